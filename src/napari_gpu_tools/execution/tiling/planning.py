"""Cutting an output into tiles that fit the device."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from ...engine import (
    DeviceMemoryError,
    ceil_div,
    current_runtime,
    format_bytes,
    rounded_size,
    traits,
)
from .boxes import Box

MOST_VOXELS = 2**30  # kernels index a tile with an int
# Longer runs would gain nothing, and keep progress and previews waiting.
MOST_RUN_VOXELS = {"cpu": 2**24, "gpu": 2**27}
_MOST_RUN_BYTES = 2**31  # so that an int indexes any buffer, however its frames are padded
_FEWEST_VOXELS, _MOST_TINY_TILES = 64, 1000


class NoTileFitsError(DeviceMemoryError):
    """Smaller tiles would not help."""


@dataclass
class Allowance:
    """The bytes that plans may use, and the most that one of them has asked for."""

    most: float = math.inf
    planned: int = 0


_allowance: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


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
def planning_within(allowance: Allowance) -> Iterator[None]:
    token = _allowance.set(allowance)
    try:
        yield
    finally:
        _allowance.reset(token)


def fits(need: Need) -> bool:
    return _overload(need, *_room()) <= 1


def frames_that_fit(need: Need, most: int) -> int:
    """How many of `most` frames to take in one run, where `need` is that of one. At least 1."""
    free, largest = _room()
    most_voxels = min(MOST_RUN_VOXELS["cpu" if traits().is_cpu else "gpu"], MOST_VOXELS)
    load = max(_overload(need, min(free, _MOST_RUN_BYTES), largest), need.voxels / most_voxels)
    frames = max(min(int(1 / max(load, 1 / most_voxels)), most), 1)
    _planned([], need._replace(total=need.total * frames))
    return frames


def plan_tiles(whole: Box, need_of: Callable[[Box], Need]) -> list[Box]:
    """A grid of boxes in C order that covers `whole`, each within the free device memory."""
    room = _room()
    if _overload(need := need_of(whole), *room) <= 1:
        return _planned([whole], need)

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
                return _planned(tiles, need)
        if max(edges) == 1 or _is_hopeless(whole, edges):
            raise NoTileFitsError(
                f"Even the smallest tile needs {format_bytes(need.total)} of device memory, with "
                f"{format_bytes(need.largest)} in one buffer, but {format_bytes(room[0])} is free "
                f"and a buffer holds at most {format_bytes(room[1])}. Raise the memory limit, "
                "release device arrays, or use a smaller radius."
            )
        edges = _best_cut(whole.shape, edges, total_load)


def grid(whole: Box, edges: Sequence[int]) -> list[Box]:
    starts = map(range, whole.start, whole.stop, edges)
    return [_box_at(start, edges, whole) for start in itertools.product(*starts)]


def refined(tiles: Sequence[Box], cuts: Sequence[Sequence[int]]) -> list[Box]:
    """A grid of tiles, cut further at these positions along each axis."""
    spans = []
    for axis, (more, end) in enumerate(zip(cuts, tiles[-1].stop, strict=True)):
        spans.append(itertools.pairwise(sorted({*more, *(t.start[axis] for t in tiles), end})))
    return [Box(*map(tuple, zip(*ends, strict=True))) for ends in itertools.product(*spans)]


def _planned(tiles: list[Box], need: Need) -> list[Box]:
    if (allowance := _allowance.get()) is not None:
        allowance.planned = max(allowance.planned, need.total)
    return tiles


def _best_cut(
    shape: tuple[int, ...], edges: tuple[int, ...], total_load: Callable[[tuple[int, ...]], float]
) -> tuple[int, ...]:
    """Shorten the edge that adds the least overlap; the first on a tie, to keep rows whole."""
    before = total_load(edges)
    options = []
    for axis, (length, edge) in enumerate(zip(shape, edges, strict=True)):
        if edge > 1:
            count = math.ceil(length / edge * 1.4)
            shorter = (*edges[:axis], min(ceil_div(length, count), edge - 1), *edges[axis + 1 :])
            growth = math.log(total_load(shorter) / before) / math.log(edge / shorter[axis])
            # Where no cut helps yet, as under a halo wider than the image, cut the longest edge.
            options.append((round(growth, 1), -edge if growth > 0.5 else 0, axis, shorter))
    return min(options)[-1]


def _is_hopeless(whole: Box, edges: Sequence[int]) -> bool:
    """Whether there would be a great many tiles of a few voxels each."""
    return math.prod(edges) <= _FEWEST_VOXELS and whole.size > _MOST_TINY_TILES * math.prod(edges)


def _sample(whole: Box, edges: Sequence[int]) -> list[Box]:
    """The first tile, and one in the middle, whose halo is the least clipped."""
    middle = [a + (n - e) // 2 for a, n, e in zip(whole.start, whole.shape, edges, strict=True)]
    return [_box_at(start, edges, whole) for start in (whole.start, middle)]


def _box_at(start: Sequence[int], edges: Sequence[int], whole: Box) -> Box:
    stop = [min(a + edge, b) for a, edge, b in zip(start, edges, whole.stop, strict=True)]
    return Box(tuple(start), tuple(stop))


def _room() -> tuple[int, int]:
    pool = current_runtime().pool
    allowance = _allowance.get() or Allowance()
    return int(min(pool.available(), allowance.most)), pool.largest


def _overload(need: Need, free: int, largest: int) -> float:
    return max(need.total / max(free, 1), need.largest / largest, need.voxels / MOST_VOXELS)
