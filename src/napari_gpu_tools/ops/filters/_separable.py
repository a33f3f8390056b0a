"""Correlation with a 1D kernel along each axis in turn."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Traits, ceil_div, empty, kernels, table, traits
from ...execution import Box
from ._marching import fills_patches, march_sums, sum_program

_FLOAT32 = np.dtype(np.float32)
_ROW_RUN = 15  # odd, so that neighbours' runs start in different banks of local memory
_ROW_MOST_TAPS = 1025
_MOST_PADDED = 2**31 - 2**16
_LEAST_PLANE_YIELD = 0.6  # of a work-group's columns that become outputs
_LEAST_PAIRED = 2**22  # voxels; fewer would leave some of a GPU idle


class _Sizes(NamedTuple):
    GROUP: int
    LANES: int
    COLUMN_RUN: int
    ROW_RUN: int = _ROW_RUN
    ROW_MOST_TAPS: int = _ROW_MOST_TAPS
    PAIRED: bool = False


class _Axis(NamedTuple):
    """One axis of a pass, as the kernels take it in their `reach` argument."""

    source_length: int
    length: int
    first_tap: int
    taps: int


class _Pass(NamedTuple):
    kernel: str
    sizes: _Sizes
    groups: int
    shape: tuple[int, ...]  # of its result
    arguments: dict[str, Any]
    work: int


def correlate_axes(
    data: DeviceArray, weights: Sequence[NDArray[Any]], part: Box, mode: int, cval: float = 0
) -> DeviceArray:
    """The float32 `part` of `data`, filtered with an odd number of centred weights on each axis."""
    taps, result = tuple(map(len, weights)), None
    is_idle = [len(axis) == 1 and axis[0] == 1 for axis in weights]
    marching = sum_program(data.dtype, [count // 2 for count in taps], mode)
    if marching and _suits_marching(data.shape, part, is_idle):
        frames, box = data.reshape((-1, *data.shape[-3:])), Box(part.start[-3:], part.stop[-3:])
        lists = [axis.tolist() for axis in weights[-3:]]
        result = march_sums(marching, frames, lists, box, mode).reshape(part.shape)
    # All programs are made together, so that no later sigma has to make one.
    choices = _sizes(traits(), data.size >= _LEAST_PAIRED)
    programs = {
        (sizes, dtype): kernels("filters/separable", T=dtype, **sizes._asdict())
        for sizes in choices
        for dtype in (data.dtype, _FLOAT32)
    }
    if result is not None:
        return result
    is_idle[-1] &= data.dtype == _FLOAT32 or not all(is_idle)  # one pass has to convert
    all_weights = table(np.concatenate(weights), _FLOAT32)
    for step in _passes(data.shape, part, taps, tuple(is_idle), choices):
        result = empty(step.shape, _FLOAT32)
        programs[step.sizes, data.dtype].launch(
            step.kernel,
            step.groups * step.sizes.GROUP,
            source=data,
            target=result,
            weights=all_weights,
            mode=mode,
            cval=cval,
            **step.arguments,
            work=step.work,
        )
        data = result
    return data


def scratch_bytes(source: Box, target: Box, taps: Sequence[int]) -> list[int]:
    """The buffers of `correlate_axes`, besides its input and output."""
    # A pass holds its input and its output, and the last pass's output is the result.
    sizes = [
        4 * math.prod((*target.shape[: axis + 1], *source.shape[axis + 1 :]))
        for axis in range(len(taps) - 1)
    ]
    if len(sizes) == 2:
        sizes[0] = max(sizes[0] - 4 * target.size, 0) + sizes[0] // 32
    return [*sizes, 4 * sum(taps)]


def _suits_marching(shape: tuple[int, ...], part: Box, is_idle: list[bool]) -> bool:
    """Marching takes z last and passes take it first, so with z the choice is not a tile's own."""
    if not all(is_idle[:-3]) or part.shape[:-3] != shape[:-3]:
        return False
    return fills_patches(part.shape) or not is_idle[-3]


@lru_cache
def _sizes(device: Traits, is_large: bool) -> tuple[_Sizes, ...]:
    """Those that serve any pass, and then any for an even number of lines."""
    if device.is_cpu:
        return (_Sizes(1, 16, 8),)
    paired = _Sizes(min(device.group, 128), 1, 16, ROW_MOST_TAPS=257, PAIRED=True)
    return (_Sizes(device.group, 1, 16), *[paired] * is_large)


@lru_cache(maxsize=64)
def _passes(
    shape: tuple[int, ...],
    part: Box,
    taps: tuple[int, ...],
    is_idle: tuple[bool, ...],
    choices: tuple[_Sizes, ...],
) -> list[_Pass]:
    axes = [
        _Axis(n, length, start - count // 2, count)
        for n, length, start, count in zip(shape, part.shape, part.start, taps, strict=True)
    ]
    passes: list[_Pass] = []
    plain, paired = choices[0], choices[-1]
    for at, axis in enumerate(axes):
        if is_idle[at] and axis.length == axis.source_length:
            continue
        outer, inner = math.prod(part.shape[:at]), math.prod(shape[at + 1 :])
        first_weight = sum(taps[:at])
        if at == len(axes) - 2 and (plane := _plane_pass(axis, axes[-1], outer, plain)):
            groups, width, work = plane
            arguments = {
                "first_weight": first_weight,
                "y_reach": axis,
                "planes": outer,
                "x_reach": axes[-1],
                "width": width,
            }
            return [*passes, _Pass("correlate_planes", plain, groups, part.shape, arguments, work)]
        result = (*part.shape[: at + 1], *shape[at + 1 :])
        # correlate_rows wastes work on the padding of short rows, and correlate_columns reads
        # long rows with a slow stride. On a CPU it would also leave all lanes but one idle.
        shortest = plain.COLUMN_RUN if plain.LANES == 1 else 1
        is_long = axis.length > shortest and axis.taps <= plain.ROW_MOST_TAPS
        if inner == 1 and is_long and outer * (axis.length + axis.taps - 1) < _MOST_PADDED:
            sizes = paired if outer % 2 == 0 and axis.taps <= paired.ROW_MOST_TAPS else plain
            step = _row_pass(axis, outer, result, sizes)
        else:
            step = _column_pass(axis, outer, inner, result, plain if inner % 2 else paired)
        passes.append(step._replace(arguments=step.arguments | {"first_weight": first_weight}))
    return passes


def _row_pass(axis: _Axis, rows: int, result: tuple[int, ...], sizes: _Sizes) -> _Pass:
    rows, run = rows >> sizes.PAIRED, sizes.ROW_RUN * sizes.LANES
    groups = ceil_div(rows * (axis.length + axis.taps - 1), run * sizes.GROUP)
    work = run * axis.taps << sizes.PAIRED
    return _Pass("correlate_rows", sizes, groups, result, {"reach": axis, "rows": rows}, work)


def _column_pass(
    axis: _Axis, outer: int, inner: int, result: tuple[int, ...], sizes: _Sizes
) -> _Pass:
    inner, runs = inner >> sizes.PAIRED, ceil_div(axis.length, sizes.COLUMN_RUN)
    columns = outer * ceil_div(inner, sizes.LANES)
    # Runs that follow each other in a work-group find each other's inputs in the cache.
    stacked = min(max(sizes.GROUP // 32, 1), 4, 1 << (runs.bit_length() - 1))
    groups = ceil_div(runs, stacked) * ceil_div(columns, sizes.GROUP // stacked)
    work = sizes.COLUMN_RUN * sizes.LANES * axis.taps << sizes.PAIRED
    arguments = {"reach": axis, "outer": outer, "inner": inner, "stacked": stacked}
    return _Pass("correlate_columns", sizes, groups, result, arguments, work)


def _plane_pass(y: _Axis, x: _Axis, planes: int, sizes: _Sizes) -> tuple[int, int, int] | None:
    """Work-groups, outputs along x for each, and work; None where two passes are quicker."""
    widest = min(sizes.GROUP - x.taps + 1, sizes.GROUP // sizes.COLUMN_RUN * sizes.ROW_RUN)
    if 4 * widest < 3 * sizes.GROUP:  # the rest would only filter the border
        return None
    across = ceil_div(x.length, widest)
    groups = planes * ceil_div(y.length, sizes.COLUMN_RUN) * across
    is_small = groups <= 1024  # then the launches cost more than idle work-items do
    if not is_small and x.length < _LEAST_PLANE_YIELD * across * sizes.GROUP:
        return None
    width = min(ceil_div(x.length, 8 * across) * 8, widest)
    return groups, width, sizes.COLUMN_RUN * (y.taps + x.taps)
