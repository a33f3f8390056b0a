"""The host's side of shared_network.cl."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import DeviceArray, Program, ceil_div, current_runtime, kernels, table, traits
from ._shared_network import Network, shared_network
from ._sort_keys import CPU_LANES, key_macros, lane_count

_FEWEST_STEPS = 1.8  # for each pixel of a box, in any large network
_LONGEST_PATCH, _LONGEST_IN_3D = 16, (4, 8)  # longer ones would save little, and leave the cache
_SHARE_OF_MEMORY = 1 / 16  # for the table, which smaller tiles do not shrink
_WIRE_BYTES = 64  # with wider ones, too few would fit


def table_program(dtype: np.dtype[Any]) -> Program | None:
    """None on a GPU, whose local memory is far too small for each work-item's wires."""
    if not traits().is_cpu:
        return None
    sizes = {"LANES": lane_count(), "VECTORS": _vectors(dtype), "WIRES": _most_wires(dtype)}
    return kernels("filters/shared_network", **key_macros(dtype), **sizes, GROUP=1)


def network_for(
    taps: tuple[int, ...], shape: Sequence[int], dtype: np.dtype[Any], most_steps: float
) -> Network | None:
    """For medians of this shape; None on a GPU, or if each would take more than `most_steps`."""
    if not traits().is_cpu or math.prod(taps) * _FEWEST_STEPS > most_steps:
        return None
    longest = _LONGEST_IN_3D if min(taps[0], shape[0]) > 1 else (1, _LONGEST_PATCH)
    # Powers of two halve evenly, and keep the networks few.
    z, y = [1 << min(ends).bit_length() - 1 for ends in zip(longest, taps, shape, strict=False)]
    most, most_bytes = _most_wires(dtype), current_runtime().pool.limit * _SHARE_OF_MEMORY
    while y:
        if (z + taps[0] - 1) * (y + taps[1] - 1) * taps[2] <= most:
            network = shared_network(taps, (z, y))
            if len(network.steps) > z * y * most_steps:
                break
            if network.wires <= most and network.steps.nbytes <= most_bytes:
                return network
        z, y = (z // 2, y) if z > y else (z, y // 2)
    return None


def find_medians(
    network: Network, keys: DeviceArray, padded: Sequence[int], result: DeviceArray, flip: int
) -> None:
    program, (depth, height, width) = table_program(result.dtype), result.shape
    assert program is not None
    patches = ceil_div(depth, network.patch[0]) * ceil_div(height, network.patch[1])
    program.launch(
        "median_by_table",
        patches * ceil_div(width, _vectors(result.dtype) * lane_count()),
        keys=keys,
        target=result,
        padded=padded,
        shape=result.shape,
        flip=flip,
        taps=network.taps,
        patch=network.patch,
        steps=table(network.steps, np.uint16),
        count=len(network.steps),
        medians=table(network.medians, np.uint16),
        work=4 * (len(network.steps) + network.wires),
    )


def _vectors(dtype: np.dtype[Any]) -> int:
    return max(_WIRE_BYTES // (CPU_LANES * dtype.itemsize), 1)


def _most_wires(dtype: np.dtype[Any]) -> int:
    room = traits().local_memory * 7 // 8  # a driver may want some for itself
    return min(room // (_vectors(dtype) * lane_count() * dtype.itemsize), 2**16)
