"""Uploading the next tile, and downloading the last one, while the device works on this one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from numpy.typing import NDArray

from ...engine import Channel, DeviceArray, current_runtime, empty, upload_in_turn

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


class Arrivals:
    """Parts of a host array, which go up in one transfer and can be used as they come."""

    def __init__(self, overlap: Overlap, parts: Sequence[NDArray[Any]]) -> None:
        runtime = current_runtime()
        self._error: BaseException | None = None
        self._arrays = {at: empty(part.shape, part.dtype) for at, part in enumerate(parts)}
        events = self._events = [threading.Event() for _ in parts]
        # The transfer holds the arrays, so that the pool lends none of them while it is written.
        arrays = list(self._arrays.values())

        def transfer() -> None:
            buffers = [array.writable_buffer_on(runtime) for array in arrays]
            pairs = list(zip(buffers, parts, strict=True))
            try:
                upload_in_turn(runtime, pairs, lambda index: events[index].set())
            except BaseException as error:
                self._error = error
                for event in events:
                    event.set()
            arrays.clear()

        overlap.uploads.submit(transfer)

    def take(self, index: int) -> DeviceArray:
        """Wait for a part. Each can be taken once."""
        self._events[index].wait()
        if self._error is not None:
            raise self._error
        return self._arrays.pop(index)

    def clear(self) -> None:
        """A traceback would keep the parts' memory."""
        self._arrays.clear()


def one_ahead(items: Sequence[Item], prepare: Callable[[Item], None]) -> Iterator[Item]:
    """Each item, once `prepare` has been called for it and for the next."""
    if len(items) > 1:
        prepare(items[0])
    for at, item in enumerate(items):
        if at + 1 < len(items):
            prepare(items[at + 1])
        yield item
