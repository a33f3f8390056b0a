"""Uploading the next tile, and downloading the last one, while the device works on this one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Self, TypeVar

from ...engine import Channel, ceil_div, current_runtime
from .boxes import Box
from .planning import grid

LEAST_PART_BYTES = 192 * 2**20  # up and down together; each transfer takes 1 ms to reach its pace
_MOST_PARTS = 8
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


def part_count(moved_bytes: int) -> int:
    """The most parts that it can pay to cut a job into."""
    return max(min(moved_bytes // LEAST_PART_BYTES, _MOST_PARTS), 1)


def slabs(whole: Box, upload_bytes: Callable[[Box], int], download_bytes: int) -> list[Box]:
    """An output that fits the device, cut along its first axis where that saves time.

    With more slabs the two directions overlap for longer, but each slab uploads its own halo.
    """

    def cut(count: int) -> list[Box]:
        return grid(whole, (ceil_div(whole.shape[0], count), *whole.shape[1:]))

    def duration(boxes: list[Box]) -> float:
        shorter, longer = sorted([sum(map(upload_bytes, boxes)), download_bytes])
        # The directions share the host's memory, so half of the shorter one is hidden at best.
        return longer + shorter * (1 + 1 / len(boxes)) / 2 + len(boxes) * LEAST_PART_BYTES / 4

    most = part_count(upload_bytes(whole) + download_bytes)
    return min(map(cut, range(1, most + 1)), key=duration)
