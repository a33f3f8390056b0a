"""Uploading the next tile, and downloading the last one, while the device works on this one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Self, TypeVar

from ...engine import Channel, current_runtime

Item = TypeVar("Item")


class Overlap:
    """A channel for each direction, as a context manager. All is written once it ends."""

    def __init__(self) -> None:
        runtime = current_runtime()
        self.uploads, self._downloads = Channel(runtime), Channel(runtime)
        self._last_download: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        try:
            if error is None:
                self._wait()
        finally:
            self.uploads.close()
            self._downloads.close()

    def download(self, transfer: Callable[[], None]) -> None:
        """Start it, and wait for the one before, so that one result at most holds memory."""
        started = self._downloads.submit(transfer)
        self._wait()
        self._last_download = started

    def _wait(self) -> None:
        if self._last_download is not None:
            self._last_download.result()


def one_ahead(items: Sequence[Item], prepare: Callable[[Item], None]) -> Iterator[Item]:
    """Each item, once `prepare` has been called for it and for the next."""
    if len(items) > 1:
        prepare(items[0])
    for at, item in enumerate(items):
        if at + 1 < len(items):
            prepare(items[at + 1])
        yield item
