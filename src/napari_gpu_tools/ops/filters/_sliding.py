"""Minima and sums over a box around each pixel, one axis at a time.

Arrays have a leading axis of frames, and boxes are those of one frame.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ...engine import DeviceArray, Program, ceil_div, empty, kernels, traits
from ...execution import Box, as_3d
from ._borders import BORDER_MODES
from ._marching import (
    fills_patches,
    halved_radii,
    march_minima,
    march_sums,
    minimum_program,
    sum_program,
)
from ._sort_keys import key_flip, key_macros, lane_count

PAIRS = np.dtype(np.uint64)  # two floats, as in pairs.h
_FLOATS = np.dtype(np.float32)
_MINIMUM, _FLOAT_SUM, _PIXEL_PAIR_SUM, _PAIR_SUM = range(4)  # as numbered in sliding.cl
_RUN = 16
_MOST_SHORT_ON_GPU = 41


class _Axis(NamedTuple):
    """One axis of the box and of the image, as sliding.cl takes it."""

    source_length: int
    length: int
    phase: int
    taps: int
    first: int

    @property
    def runs(self) -> int:
        return ceil_div(self.phase + self.length, _RUN)

    @property
    def border_runs(self) -> int:
        return ceil_div(self.taps - 1, _RUN)

    def filtered(self) -> "_Axis":
        return _Axis(self.length, self.length, 0, 1, 0)


class _Reduction(NamedTuple):
    first: Program  # reads the image
    later: Program  # reads what a pass has written
    dtype: np.dtype[Any]
    mode: str
    option: int = 0
    scale: float = 1  # of each pixel as it is read
    cval: float = 0
    divisor: float = 1  # in the last pass


def box_extreme(data: DeviceArray, radii: Sequence[int], part: Box, least: bool) -> DeviceArray:
    """The `part` of the minimum or maximum over each box."""
    macros = key_macros(data.dtype)
    flip, result = key_flip(data.dtype, descending=not least), None
    marching = minimum_program(data.dtype, radii)
    halves = halved_radii(data.dtype, radii)
    if fills_patches((len(data), *part.shape)):
        if marching:
            result = march_minima(marching, data, radii[0], part, flip)
        elif halves and all(minimum_program(data.dtype, half) for half in halves):
            wider = part.grown(halves[1]).clipped(data.shape[1:])
            data = box_extreme(data, halves[0], wider, least)
            return box_extreme(data, halves[1], part.within(wider), least)
    program = _program(_MINIMUM, V=macros["T"], **macros)  # either way, for a later radius
    if result is not None:
        return result
    # Repeating the edge adds no new value to a box, so it is as good as ignoring what is outside.
    reduction = _Reduction(program, program, data.dtype, "nearest", flip)
    axes = _axes(tuple(radii), Box.whole(data.shape[1:]), part)
    return _slide(data, axes, reduction, part.shape)


def box_mean(
    data: DeviceArray, radii: Sequence[int], source: Box, target: Box, mode: str, cval: float
) -> DeviceArray:
    """The float32 mean over each box. `data` holds the image's `source` box."""
    count, result = box_size(radii), None
    scale = 2.0 ** -(count - 1).bit_length()  # exact, and keeps a sum of huge values finite
    # It sums in another order, so the choice must not depend on the tile.
    if (marching := sum_program(data.dtype, radii, number := BORDER_MODES.index(mode))) and radii[
        0
    ]:
        z, y, x = [2 * radius + 1 for radius in radii]
        weights = [[1.0] * z, [scale] * y, [1.0] * x]
        result = march_sums(marching, data, weights, target.within(source), number, count * scale)
    # Either way, for a later radius.
    first, later = [_program(_FLOAT_SUM, V=_FLOATS, T=dtype) for dtype in (data.dtype, _FLOATS)]
    if result is not None:
        return result
    reduction = _Reduction(first, later, _FLOATS, mode, 0, scale, cval * scale, count * scale)
    axes = _axes(tuple(radii), source, target)
    return _slide(data, axes, reduction, target.shape)


def box_sum_in_pairs(
    data: DeviceArray,
    radii: Sequence[int],
    source: Box,
    target: Box,
    mode: str,
    scale: float,
    squared: bool = False,
) -> DeviceArray:
    """The sum over each box of the pixels times `scale`, a power of two, or of their squares."""
    first = _program(_PIXEL_PAIR_SUM, V=PAIRS, T=data.dtype)
    later = _program(_PAIR_SUM, V=PAIRS, T=PAIRS)
    axes = _axes(tuple(radii), source, target)
    return _slide(data, axes, _Reduction(first, later, PAIRS, mode, squared, scale), target.shape)


def box_size(radii: Sequence[int]) -> int:
    return math.prod([2 * radius + 1 for radius in radii])


def sliding_scratch(
    radii: Sequence[int], source: Box, target: Box, dtype: np.dtype[Any]
) -> list[int]:
    """The buffers of the functions above, besides their input and their output of `dtype`."""
    between_halves = [source.size * dtype.itemsize] if halved_radii(dtype, radii) else []
    return max(_passes_scratch(radii, source, target, dtype), between_halves, key=sum)


def _passes_scratch(
    radii: Sequence[int], source: Box, target: Box, dtype: np.dtype[Any]
) -> list[int]:
    z, y, x = _axes(tuple(radii), source, target)
    between = z.length * y.source_length * x.source_length * dtype.itemsize
    if max(z.taps, y.taps, x.taps) <= _most_short_taps(dtype):
        return [between] * (z.taps > 1)
    if z.source_length == z.taps == 1:
        between = y.length * x.source_length * dtype.itemsize
    blocks = [
        _block_values(1, z, y.source_length * x.source_length, dtype),
        _block_values(z.length, y, x.source_length, dtype),
        _block_values(1, x, z.length * y.length, dtype),
    ]
    # A pass holds its input and its output. The result's size is counted by the caller, so it
    # is taken off the second.
    second = between - target.size * dtype.itemsize + between // 16
    return [between, second, max(blocks) * dtype.itemsize]


@lru_cache(maxsize=16)
def _axes(radii: tuple[int, ...], source: Box, target: Box) -> tuple[_Axis, ...]:
    """Three axes, with idle ones first. The grid of runs starts at the image's corner."""
    part, corner = target.within(source), target.start
    axes = [
        _Axis(n, stop - start, at % _RUN, 2 * radius + 1, start - at % _RUN - radius)
        for n, radius, start, stop, at in zip(source.shape, radii, *part, corner, strict=True)
        if n > 1 or radius
    ]
    return as_3d(axes, _Axis(1, 1, 0, 1, 0))


def _slide(
    data: DeviceArray, axes: Sequence[_Axis], reduction: _Reduction, shape: tuple[int, ...]
) -> DeviceArray:
    (z, y, x), frames = axes, len(data)
    shape, planes = (frames, *shape), frames * z.length
    most_short = _most_short_taps(reduction.dtype)
    first_plane = z.first + z.phase
    # Planes are cropped by whichever pass comes first.
    has_long_plane = max(y.taps, x.taps) > most_short
    if z.taps > 1 or (has_long_plane and z.length < z.source_length):
        data = _slide_columns(data, frames, z, y.source_length * x.source_length, reduction)
        reduction, first_plane = _after(reduction, z), 0
    if has_long_plane:
        data = _slide_columns(data, planes, y, x.source_length, reduction)
        reduction, y = _after(reduction, y), y.filtered()
    if x.taps > most_short:
        rows = planes * y.length
        if _suits_slide_rows(rows, x, reduction.dtype):
            return _slide_rows(data, rows, x, reduction, shape)
        data = _transposed(data, rows, x.source_length, reduction.later)
        data = _slide_columns(data, 1, x, rows, reduction, reduction.divisor)
        return _transposed(data, x.length, rows, reduction.later).reshape(shape)
    program, result = reduction.first, empty(shape, reduction.dtype)
    band_runs = ceil_div(x.phase + x.length + x.taps - 1, _RUN)
    useful_runs = (program.group * lane_count() - x.taps + 1) // _RUN
    program.launch(
        "slide_planes",
        ceil_div(planes * y.runs * band_runs, useful_runs) * program.group,
        source=data,
        target=result,
        planes=planes,
        first_plane=first_plane,
        y=y,
        x=x,
        mode=BORDER_MODES.index(reduction.mode),
        outside_y=reduction.cval,
        outside_x=reduction.cval * y.taps,
        option=reduction.option,
        scale=reduction.scale,
        count=reduction.divisor,
        work=_work(y.taps, reduction) + _work(x.taps, reduction),
    )
    return result


def _slide_columns(
    data: DeviceArray,
    outer: int,
    axis: _Axis,
    inner: int,
    reduction: _Reduction,
    divisor: float = 1,
) -> DeviceArray:
    program, blocks = reduction.first, None
    columns = outer * ceil_div(inner, lane_count())
    span = min(columns, program.group)
    columns = ceil_div(columns, span) * span
    launch = partial(
        program.launch,
        source=data,
        outer=outer,
        inner=inner,
        axis=axis,
        mode=BORDER_MODES.index(reduction.mode),
        outside=reduction.cval,
        option=reduction.option,
        scale=reduction.scale,
    )
    work = _work(axis.taps, reduction)
    if size := _block_values(outer, axis, inner, reduction.dtype):
        blocks, steps = empty(size, reduction.dtype), _block_count(axis)
        work = _work(axis.taps // _RUN, reduction)
        launch(
            "total_blocks", columns * steps, blocks=blocks, steps=steps, work=_work(1, reduction)
        )
    result = empty((outer, axis.length, inner), reduction.dtype)
    launch(
        "slide_columns", columns * axis.runs, target=result, blocks=blocks, count=divisor, work=work
    )
    return result


def _slide_rows(
    data: DeviceArray, rows: int, axis: _Axis, reduction: _Reduction, shape: tuple[int, ...]
) -> DeviceArray:
    program, result = reduction.later, empty(shape, reduction.dtype)
    groups = ceil_div(rows * (axis.runs + axis.border_runs), program.group - axis.border_runs)
    work = 2 * _work(axis.taps // _RUN, reduction)
    program.launch(
        "slide_rows",
        groups * program.group,
        source=data,
        target=result,
        rows=rows,
        x=axis,
        mode=BORDER_MODES.index(reduction.mode),
        outside=reduction.cval,
        option=reduction.option,
        count=reduction.divisor,
        work=work,
    )
    return result


def _suits_slide_rows(rows: int, axis: _Axis, dtype: np.dtype[Any]) -> bool:
    """False where the border would fill most of a work-group or row, or an index would overflow."""
    most_border = min(_stretch(dtype) // 2, 4 * axis.runs)
    is_indexable = rows * (axis.runs + axis.border_runs) < 2**29
    return (
        lane_count() == 1 and axis.taps > _RUN and axis.border_runs <= most_border and is_indexable
    )


def _transposed(data: DeviceArray, rows: int, columns: int, program: Program) -> DeviceArray:
    result = empty((columns, rows), data.dtype)
    items = ceil_div(rows, 32) * ceil_div(columns, 32) * program.group
    program.launch(
        "transpose",
        items,
        source=data,
        target=result,
        rows=rows,
        columns=columns,
        work=16384 / program.group,
    )
    return result


def _after(reduction: _Reduction, axis: _Axis) -> _Reduction:
    return reduction._replace(first=reduction.later, scale=1, cval=reduction.cval * axis.taps)


def _block_count(axis: _Axis) -> int:
    return axis.runs + axis.taps // _RUN - 1


def _block_values(outer: int, axis: _Axis, inner: int, dtype: np.dtype[Any]) -> int:
    """The size of the array of blocks, or 0 where it would not pay."""
    if axis.taps <= _most_short_taps(dtype) or _block_count(axis) > axis.length or axis.runs == 1:
        return 0
    return _block_count(axis) * outer * ceil_div(inner, lane_count()) * lane_count()


def _work(taps: int, reduction: _Reduction) -> int:
    return (4 * _RUN + taps) * max(reduction.dtype.itemsize, 4)


def _stretch(dtype: np.dtype[Any]) -> int:
    """How many columns a work-group holds in local memory."""
    return min(128 if dtype.itemsize == 8 else 256, traits().group * lane_count())


def _most_short_taps(dtype: np.dtype[Any]) -> int:
    return min(_stretch(dtype) // 2 + 1, 97 if traits().is_cpu else _MOST_SHORT_ON_GPU)


def _program(reduction: int, **types: Any) -> Program:
    return kernels(
        "filters/sliding",
        REDUCTION=reduction,
        **types,
        LANES=lane_count(),
        GROUP=_stretch(types["V"]) // lane_count(),
        MOST_SHORT_TAPS=_most_short_taps(types["V"]),
    )
