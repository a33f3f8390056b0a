"""Correlation with a 1D kernel along each axis in turn."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import DeviceArray, Program, empty, kernels, table, traits
from ..execution import Box

_ROW_RUN = 15  # odd, so that neighbours' runs start in different banks of local memory
_ROW_MOST_TAPS = 1025
_CPU_LANES = 16


def correlate_axes(
    data: DeviceArray,
    weights: Sequence[NDArray[Any]],
    part: Box,
    mode: int,
    cval: float = 0,
) -> DeviceArray:
    """The float32 `part` of `data`, filtered with an odd number of centred weights on each axis."""
    # Built together, so that no later sigma has to build anything.
    programs = {dtype: _program(dtype) for dtype in (data.dtype, np.dtype(np.float32))}
    all_weights = table(np.concatenate(weights), np.float32)
    first_weight = 0
    for axis, (start, length) in enumerate(zip(part.start, part.shape, strict=True)):
        taps = len(weights[axis])
        is_last_chance = axis == data.ndim - 1 and data.dtype != np.float32
        if taps > 1 or weights[axis][0] != 1 or length < data.shape[axis] or is_last_chance:
            result = empty((*data.shape[:axis], length, *data.shape[axis + 1 :]))
            reach = (data.shape[axis], length, start - taps // 2, taps)
            arguments = (data, result, all_weights, first_weight, reach, mode, cval)
            _launch_pass(programs[data.dtype], result.shape, axis, taps, arguments)
            data = result
        first_weight += taps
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


def _program(dtype: np.dtype[Any]) -> Program:
    device = traits()
    return kernels(
        "separable",
        T=dtype,
        GROUP=1 if device.is_cpu else min(device.group, 128),
        LANES=_CPU_LANES if device.is_cpu else 1,
        COLUMN_RUN=8 if device.is_cpu else 16,
        ROW_RUN=_ROW_RUN,
        ROW_MOST_TAPS=_ROW_MOST_TAPS,
    )


def _launch_pass(
    program: Program, shape: tuple[int, ...], axis: int, taps: int, arguments: tuple[Any, ...]
) -> None:
    outer, length, inner = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
    lanes, column_run = (int(str(program.defines[name])) for name in ("LANES", "COLUMN_RUN"))
    padded_size = outer * (length + taps - 1)
    # Rows pay for their padding and columns for their stride; both give the same bits.
    if (
        inner == 1
        and length > column_run
        and taps <= _ROW_MOST_TAPS
        and padded_size < 2**31 - 2**16
    ):
        run = _ROW_RUN * lanes
        groups = -(-padded_size // (run * program.group))
        program.launch("correlate_rows", groups * program.group, *arguments, outer, work=run * taps)
        return
    runs = -(-length // column_run)
    columns = outer * -(-inner // lanes)
    # Runs that follow each other in a work-group find each other's inputs in the cache.
    stacked = min(max(program.group // 32, 1), 1 << (runs.bit_length() - 1))
    groups = -(-runs // stacked) * -(-columns // (program.group // stacked))
    program.launch(
        "correlate_columns",
        groups * program.group,
        *arguments,
        outer,
        inner,
        stacked,
        work=column_run * lanes * taps,
    )
