"""Exact percentiles of each frame's finite values, by radix selection over a volume's tiles."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, bits_of, empty, zeros
from ...execution import Volume
from ..statistics._extent import numeric
from ._pixelwise import launch_pixelwise, pixelwise_program
from ._sort_keys import key_flip, key_macros

_RANKS, _WORDS = 4, 10  # of a frame's Percentiles in percentiles.h
_GPU_PIXELS_EACH = 128
COUNTER_BYTES = 8 * (_RANKS * 256 + _WORDS)  # of device memory, for each frame


class Percentiles(NamedTuple):
    """A row of two for each frame. A percentile lies `fraction` of the way from below to above."""

    below: NDArray[Any]
    above: NDArray[Any]
    fraction: NDArray[np.float64]


def percentiles(volume: Volume, low: float, high: float) -> Percentiles:
    """Placed as `numpy.percentile` does. They are 0 in a frame with no finite value."""
    found, dtype = np.asarray(select_percentiles(volume, low, high)), numeric(volume.dtype)
    values = found[:, :_RANKS].astype(bits_of(dtype)).view(dtype)
    return Percentiles(values[:, :2], values[:, 2:], found[:, _RANKS : _RANKS + 2] * 2.0**-32)


def select_percentiles(volume: Volume, low: float, high: float) -> DeviceArray:
    """`percentiles` as in percentiles.h, with no pause in the device's work."""
    dtype, frames = numeric(volume.dtype), volume.frames
    macros = key_macros(dtype)
    program = pixelwise_program("filters/percentiles", macros, _GPU_PIXELS_EACH)
    found, counts = empty((frames, _WORDS), np.uint64), zeros((frames, _RANKS, 256), np.uint64)
    for shift in range(8 * dtype.itemsize - 8, -1, -8):
        known_bits = 256**dtype.itemsize - (256 << shift)
        byte: dict[str, Any] = {"flip": key_flip(dtype), "known_bits": known_bits, "shift": shift}
        for tile in volume.tiles():
            launch_pixelwise(
                "filters/percentiles",
                "count_bytes",
                tile,
                macros,
                gpu_pixels_each=_GPU_PIXELS_EACH,
                source=tile,
                found=found,
                counts=counts,
                **byte,
            )
            del tile
        program.launch(
            "choose_bytes",
            frames * program.group,
            counts=counts,
            found=found,
            shares=[int(percent / 100 * 2**63) for percent in (low, high)],
            work=8 * _RANKS * 256 / program.group,
            **byte,
        )
    return found
