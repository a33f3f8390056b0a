"""An estimate of an image's noise, the same however the image is tiled."""

import math
from typing import Any

import numpy as np

from ...engine import Program, ceil_div, heartbeat, kernels, zeros
from ...execution import Box, Volume, as_3d
from ...execution.tiling.planning import Need, plan_tiles

_BINS = 2048  # eight for each power of two
_RUN = 32
_MEDIAN_OF_ABSOLUTE_NORMAL = 0.67449


def denoise_program(dtype: np.dtype[Any]) -> Program:
    return kernels("restoration/denoise", T=dtype, BINS=_BINS, RUN=_RUN)


def estimate_noise(volume: Volume) -> float:
    """The standard deviation of white noise, from the median size of second differences.

    They are taken within planes, since z is often sampled too coarsely to be smooth.
    """
    axes = [axis for axis, length in enumerate(volume.shape) if length >= 3][-2:]
    if not (axes and volume.whole.size):
        return 0.0
    reach = [2 * (axis in axes) for axis in range(len(volume.shape))]
    nothing = [0] * len(reach)

    def need_of(box: Box) -> Need:
        need = volume.need(box.grown(nothing, reach))
        return need._replace(total=need.total + Need.of([4 * _BINS], 0).total)

    counts = np.zeros(_BINS, np.int64)
    for box in plan_tiles(volume.whole.grown(nothing, [-n for n in reach]), need_of):
        heartbeat()
        counts += _count_residuals(volume, box, box.grown(nothing, reach), axes)
    if not counts.any():
        return 0.0
    running = counts.cumsum()
    middle = int(np.searchsorted(running, running[-1] / 2))
    edges = np.array([middle, middle + 1], np.uint32) * np.uint32(2**31 // _BINS)
    low, high = np.minimum(edges.view(np.float32), np.finfo(np.float32).max).tolist()
    median = high - (high - low) * float((running[middle] - running[-1] / 2) / counts[middle])
    return float(median / _MEDIAN_OF_ABSOLUTE_NORMAL / math.sqrt(6 ** len(axes)))


def _count_residuals(volume: Volume, box: Box, held: Box, axes: list[int]) -> Any:
    data, counts = volume.read(held), zeros(_BINS, np.uint32)
    strides = [math.prod(held.shape[axis + 1 :]) for axis in reversed(axes)]
    program = denoise_program(data.dtype)
    items = ceil_div(box.size, _RUN * program.group) * program.group
    program.launch(
        "count_residuals",
        items,
        source=data,
        counts=counts,
        held=as_3d(held.shape, 1),
        shape=as_3d(box.shape, 1),
        strides=strides,
        work=_RUN * 64,
    )
    return np.asarray(counts)
