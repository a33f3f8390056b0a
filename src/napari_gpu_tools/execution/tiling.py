"""Cutting an output into tiles that fit the device."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..engine import DeviceMemoryError, current_runtime, format_bytes, rounded_size
from .boxes import Box

MOST_VOXELS = 2**30  # kernels index a tile with an int
_FEWEST_VOXELS = 64  # smaller tiles would take for ever

_share: ContextVar[float] = ContextVar("share of the free memory to plan with", default=1.0)


class Need(NamedTuple):
    """What one tile asks of the device."""

    total: int  # bytes at the peak
    largest: int  # bytes of the largest buffer
    voxels: int  # of the largest box that is read or written

    @classmethod
    def of(cls, buffers: Sequence[int], voxels: int) -> "Need":
        sizes = [rounded_size(n_bytes) for n_bytes in buffers if n_bytes]
        return cls(sum(sizes), max(buffers, default=0), voxels)


@contextmanager
def planning_with(share: float) -> Iterator[None]:
    """Plan with only this share of the free memory, after the device has refused some of it."""
    token = _share.set(share)
    try:
        yield
    finally:
        _share.reset(token)


def fits(need: Need) -> bool:
    return _overload(need, *_room()) <= 1


def plan_tiles(whole: Box, need_of: Callable[[Box], Need]) -> list[Box]:
    """A grid of boxes in C order that covers `whole`, each within the free device memory."""
    room = _room()
    if _overload(need_of(whole), *room) <= 1:
        return [whole]

    def worst(boxes: Sequence[Box]) -> Need:
        return Need(*map(max, zip(*map(need_of, boxes), strict=True)))

    def total_load(edges: tuple[int, ...]) -> float:
        count = math.prod(n / edge for n, edge in zip(whole.shape, edges, strict=True))
        return count * _overload(worst(_sample(whole, edges)), *room)

    edges = whole.shape
    while True:
        need = worst(_sample(whole, edges))
        if _overload(need, *room) <= 1:
            tiles = grid(whole, edges)
            need = worst(tiles)  # a transform's regions differ from tile to tile
            if _overload(need, *room) <= 1:
                return tiles
        if math.prod(edges) <= _FEWEST_VOXELS:
            raise DeviceMemoryError(
                f"Even the smallest tile needs {format_bytes(need.total)} of device memory, with "
                f"{format_bytes(need.largest)} in one buffer, but {format_bytes(room[0])} is free "
                f"and a buffer holds at most {format_bytes(room[1])}. Raise the memory limit, "
                "release device arrays, or use a smaller radius."
            )
        edges = _best_cut(whole.shape, edges, total_load)


def grid(whole: Box, edges: Sequence[int]) -> list[Box]:
    starts = map(range, whole.start, whole.stop, edges)
    return [_box_at(start, edges, whole) for start in itertools.product(*starts)]


def _best_cut(
    shape: tuple[int, ...], edges: tuple[int, ...], total_load: Callable[[tuple[int, ...]], float]
) -> tuple[int, ...]:
    """Shorten the edge that adds the least overlap; the first on a tie, to keep rows whole."""
    before = total_load(edges)
    options = []
    for axis, (length, edge) in enumerate(zip(shape, edges, strict=True)):
        if edge > 1:
            count = math.ceil(length / edge * 1.4)
            shorter = (*edges[:axis], min(-(-length // count), edge - 1), *edges[axis + 1 :])
            growth = math.log(total_load(shorter) / before) / math.log(edge / shorter[axis])
            # Where no cut helps yet, as under a halo wider than the image, cut the longest edge.
            options.append((round(growth, 1), -edge if growth > 0.5 else 0, axis, shorter))
    return min(options)[-1]


def _sample(whole: Box, edges: Sequence[int]) -> list[Box]:
    """The first tile, and one in the middle, whose halo is the least clipped."""
    middle = [a + (n - e) // 2 for a, n, e in zip(whole.start, whole.shape, edges, strict=True)]
    return [_box_at(start, edges, whole) for start in (whole.start, middle)]


def _box_at(start: Sequence[int], edges: Sequence[int], whole: Box) -> Box:
    stop = [min(a + edge, b) for a, edge, b in zip(start, edges, whole.stop, strict=True)]
    return Box(tuple(start), tuple(stop))


def _room() -> tuple[int, int]:
    pool = current_runtime().pool
    return int(pool.available() * _share.get()), pool.largest


def _overload(need: Need, free: int, largest: int) -> float:
    return max(need.total / max(free, 1), need.largest / largest, need.voxels / MOST_VOXELS)
