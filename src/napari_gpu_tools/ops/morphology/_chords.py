"""Grey erosion and dilation by any footprint, from running minima along the rows."""

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, ceil_div, empty, kernels, table
from ...execution import Box
from ..filters._sort_keys import (
    key_flip,
    lane_count,
    lane_macros,
    pad_keys,
    padding_macros,
    whole_vectors,
)
from ._footprints import Footprint, cut_chords

_RUN = 8
_PASS_COST = 16  # of one trip through device memory, in reads from the cache
_MOST_BANDS = 16
_LEAST_ROOM = 2**20  # bytes; smaller levels are not worth cutting into bands


class _Level(NamedTuple):
    """An array of the minima of `length` pixels along x, and the chords that are read from it."""

    length: int
    reads: NDArray[np.int32]


class _Band(NamedTuple):
    """Some planes of the result, or some rows of its only plane."""

    first: int  # its first pixel in the result
    shape: tuple[int, ...]
    padded: Box  # what a level covers
    first_plane: int  # in a level
    level_size: int


def morph_chords(data: DeviceArray, footprint: Footprint, erodes: bool, part: Box) -> DeviceArray:
    """The `part` of each 3D frame's erosion or dilation."""
    dtype, program = data.dtype, _program(data.dtype)
    lanes, flip = lane_count(), key_flip(dtype, descending=not erodes)
    area, result = _RUN * lanes * program.group, empty((len(data), *part.shape), dtype)
    frames, most_bands = len(data), _MOST_BANDS if len(data) == 1 else 1
    bands = _bands(data.shape[1:], dtype.itemsize, footprint, part, lanes, area, most_bands)
    level_size = max([band.level_size for band in bands]) + (frames - 1) * bands[0].padded.size
    for band in bands:
        level, length, padded = empty(level_size, dtype), 1, band.padded.shape
        pad_keys(program, data, level, band.padded, "constant", _neutral(dtype, erodes), flip)
        for index, (wanted, reads) in enumerate(_levels(footprint)):
            if wanted > length:
                level = _lengthened(
                    program, level, ceil_div(frames * band.padded.size, area), length, wanted
                )
                length = wanted
            program.launch(
                "read_level",
                frames * band.shape[0] * ceil_div(band.shape[1] * padded[2], area) * program.group,
                level=level,
                target=result,
                reads=table(reads, np.int32),
                read_count=len(reads),
                padded=padded,
                shape=(*band.shape, frames),
                first_pixel=band.first,
                first_plane=band.first_plane,
                flip=flip,
                is_first=index == 0,
                work=(3 * len(reads) + 16) * _RUN,
            )
        del level  # returns its buffer to the pool, for the next band
    return result


def _lengthened(
    program: Program, level: DeviceArray, groups: int, length: int, wanted: int
) -> DeviceArray:
    longer = empty(level.size, level.dtype)
    program.launch(
        "lengthen_level",
        groups * program.group,
        shorter=level,
        longer=longer,
        shorter_length=length,
        longer_length=wanted,
        work=28 * _RUN,
    )
    return longer


def chords_scratch(
    shape: tuple[int, ...], dtype: np.dtype[Any], footprint: Footprint, part: Box
) -> list[int]:
    """The buffers of `morph_chords`, besides its input and output."""
    bands = _bands(shape, dtype.itemsize, footprint, part, lane_count(), _group_area())
    level_bytes = max([band.level_size for band in bands]) * dtype.itemsize
    table_bytes = max([level.reads.nbytes for level in _levels(footprint)])
    return [level_bytes] * _levels_held(footprint) + [table_bytes]


def join_pixels(first: DeviceArray, second: DeviceArray, subtract: bool) -> DeviceArray:
    """``first - second``, wrapping around; or else `first`, with zero wherever the two differ."""
    program, result = _program(first.dtype), empty(first.shape, first.dtype)
    program.launch(
        "join_pixels",
        ceil_div(result.size, _group_area()) * program.group,
        first=first,
        second=second,
        target=result,
        count=result.size,
        subtract=subtract,
        work=16 * _RUN,
    )
    return result


def _program(dtype: np.dtype[Any]) -> Program:
    return kernels("morphology/chords", **padding_macros(dtype), RUN=_RUN)


@cache
def _neutral(dtype: np.dtype[Any], erodes: bool) -> float:
    """The value that changes no minimum, or no maximum."""
    if dtype.kind == "f":
        return math.inf if erodes else -math.inf
    return np.iinfo(dtype).max if erodes else np.iinfo(dtype).min


def _group_area() -> int:
    return _RUN * math.prod(lane_macros().values())


@lru_cache(maxsize=16)
def _bands(
    shape: tuple[int, ...],
    itemsize: int,
    footprint: Footprint,
    part: Box,
    lanes: int,
    area: int,
    most: int = _MOST_BANDS,
) -> list[_Band]:
    """The fewest bands whose levels, plus one image, fit in two float32 copies of the part."""
    axis = 0 if part.shape[0] > 1 else 1
    length, reach = part.shape[axis], footprint.before[axis] + footprint.after[axis]

    def band(start: int, stop: int) -> _Band:
        before, after = [0, 0, 0], [0, 0, 0]
        before[axis], after[axis] = -start, min(stop - length, 0)
        made = part.grown(before, after)
        (z, y, x), (z_stop, y_stop, x_stop) = made.grown(footprint.before, footprint.after)
        padded = whole_vectors(
            Box((max(z, 0), y, x), (min(z_stop, shape[0]), y_stop, x_stop)), lanes
        )
        level_size = padded.size + area + footprint.before[2] + footprint.after[2] + 1
        first = start * part.size // length
        return _Band(first, made.shape, padded, made.start[0] - padded.start[0], level_size)

    room = max(0.96 * (8 - min(itemsize, 4)) * part.size, _LEAST_ROOM)
    # Bands that are thinner than the footprint would mostly repeat each other's work.
    for count in range(1, min(max(length // max(reach, 1), 1), most) + 1):
        step = ceil_div(length, count)
        bands = [band(start, start + step) for start in range(0, length, step)]
        if max([b.level_size for b in bands]) * itemsize * _levels_held(footprint) <= room:
            break
    return bands


def _levels_held(footprint: Footprint) -> int:
    return 2 if _levels(footprint)[-1].length > 1 else 1


@lru_cache(maxsize=16)
def _levels(footprint: Footprint) -> list[_Level]:
    """The cheapest choice of levels among powers of two, and what to read from each."""
    chords = footprint.chords + np.array([0, *footprint.before[1:], 0], np.int32)
    lengths = chords[:, 3]
    longest = int(lengths.max(initial=1))

    @cache
    def cheapest(level: int) -> tuple[int, tuple[int, ...]]:
        """The least cost and its levels for the chords of at least `level`, given that level."""
        options = []
        for following in [level << n for n in range(1, (longest // level).bit_length() + 1)]:
            served = lengths[(lengths >= level) & (lengths < following)]
            cost = int((ceil_div(served, level)).sum()) + _PASS_COST * (served.size > 0)
            rest: tuple[int, ...] = ()
            if following <= longest:
                later_cost, rest = cheapest(following)
                cost += _PASS_COST + following // level + later_cost
            options.append((cost, (level, *rest)))
        return min(options)

    chosen = cheapest(1)[1]
    levels = [
        _Level(level, cut_chords(chords[(lengths >= level) & (lengths < following)], level))
        for level, following in zip(chosen, (*chosen[1:], longest + 1), strict=True)
    ]
    return [level for level in levels if len(level.reads) or level.length > 1] or levels
