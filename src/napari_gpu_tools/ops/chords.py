"""Grey erosion and dilation by any footprint, from running minima along the rows."""

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine import DeviceArray, Program, empty, kernels, table
from ..execution import Box
from .footprints import Footprint, cut_chords
from .keys import key_flip, lane_macros, pad_keys, padding_macros, whole_vectors

_RUN = 8
_PASS_COST = 16  # of one trip through device memory, in reads from the cache


class _Level(NamedTuple):
    length: int
    reads: NDArray[np.int32]


def morph_chords(data: DeviceArray, footprint: Footprint, erodes: bool, part: Box) -> DeviceArray:
    """The `part` of a volume's erosion or dilation."""
    program, flip = _program(data.dtype), key_flip(data.dtype, descending=not erodes)
    padded, level_size = _padded(data.shape, footprint, part)
    pitch = padded.shape[2]

    def launch(name: str, planes: int, area: int, *arguments: Any, reads: int) -> None:
        items = planes * -(-area // _group_area()) * program.group
        program.launch(name, items, *arguments, work=(3 * reads + 16) * _RUN)

    result, level, length = empty(part.shape, data.dtype), empty(level_size, data.dtype), 1
    pad_keys(program, data, level, padded, "constant", _neutral(data.dtype, erodes), flip)
    for index, (wanted, reads) in enumerate(_levels(footprint)):
        if wanted > length:
            longer = empty(level_size, data.dtype)
            launch("lengthen_level", 1, padded.size, level, longer, length, wanted, reads=4)
            level, length = longer, wanted
        launch(
            "read_level",
            part.shape[0],
            part.shape[1] * pitch,
            level,
            result,
            table(reads, np.int32),
            len(reads),
            padded.shape,
            part.shape,
            part.start[0] - padded.start[0],
            flip,
            index == 0,
            reads=len(reads),
        )
    return result


def chords_scratch(
    shape: tuple[int, ...], dtype: np.dtype[Any], footprint: Footprint, part: Box
) -> list[int]:
    """The buffers of `morph_chords`, besides its input and output."""
    levels = _levels(footprint)
    level_bytes = _padded(shape, footprint, part)[1] * dtype.itemsize
    table_bytes = max([level.reads.nbytes for level in levels])
    return [level_bytes] * (2 if levels[-1].length > 1 else 1) + [table_bytes]


def subtract_from(other: DeviceArray, values: DeviceArray) -> DeviceArray:
    """Overwrite `values` with `other` minus `values`."""
    return _join(values, other, subtract=True)


def keep_where_equal(other: DeviceArray, values: DeviceArray) -> DeviceArray:
    """Set `values` to zero where `other` differs."""
    return _join(values, other, subtract=False)


def _join(values: DeviceArray, other: DeviceArray, subtract: bool) -> DeviceArray:
    program = _program(values.dtype)
    items = -(-values.size // _group_area()) * program.group
    program.launch("join_pixels", items, values, other, values.size, subtract, work=16 * _RUN)
    return values


def _program(dtype: np.dtype[Any]) -> Program:
    return kernels("chords", **padding_macros(dtype), RUN=_RUN)


def _neutral(dtype: np.dtype[Any], erodes: bool) -> float:
    """The value that changes no minimum, or no maximum."""
    if dtype.kind == "f":
        return math.inf if erodes else -math.inf
    return np.iinfo(dtype).max if erodes else np.iinfo(dtype).min


def _group_area() -> int:
    return _RUN * math.prod(lane_macros().values())


def _padded(shape: tuple[int, ...], footprint: Footprint, part: Box) -> tuple[Box, int]:
    """The box that a level covers, and the length of its buffer."""
    (z, y, x), (z_stop, y_stop, x_stop) = part.grown(footprint.before, footprint.after)
    padded = whole_vectors(Box((max(z, 0), y, x), (min(z_stop, shape[0]), y_stop, x_stop)))
    return padded, padded.size + _group_area() + footprint.before[2] + footprint.after[2] + 1


@lru_cache(maxsize=16)
def _levels(footprint: Footprint) -> list[_Level]:
    """The cheapest choice of levels among powers of two, and what to read from each."""
    chords = footprint.chords + np.array([0, *footprint.before[1:], 0], np.int32)
    lengths = chords[:, 3]
    longest = int(lengths.max(initial=1))

    @cache
    def cheapest(level: int) -> tuple[int, tuple[int, ...]]:
        """For the chords that are at least as long as `level`, which is at hand."""
        options = []
        for following in [level << n for n in range(1, (longest // level).bit_length() + 1)]:
            served = lengths[(lengths >= level) & (lengths < following)]
            cost = int((-(-served // level)).sum()) + _PASS_COST * (served.size > 0)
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
