"""Exact percentiles of each frame's finite values, by radix selection over a volume's tiles."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import bits_of, table, zeros
from ...execution import Volume
from ..statistics._extent import numeric
from ._pixelwise import launch_pixelwise
from ._sort_keys import key_flip, key_macros, values_of_keys

_RANKS = 4  # the two values on either side of two percentiles
COUNTER_BYTES = _RANKS * 256 * 4  # of device memory, for each frame


class Percentiles(NamedTuple):
    """A row of two for each frame. A percentile lies `fraction` of the way from below to above."""

    below: NDArray[Any]
    above: NDArray[Any]
    fraction: NDArray[np.float64]


def percentiles(volume: Volume, low: float, high: float) -> Percentiles:
    """Placed as `numpy.percentile` does. They are 0 in a frame with no finite value."""
    dtype = numeric(volume.dtype)
    keys = np.zeros((volume.frames, _RANKS), bits_of(dtype))
    shifts = range(8 * dtype.itemsize - 8, -1, -8)
    counts = _count_bytes(volume, keys, shifts[0])
    totals = counts[:, 0].sum(axis=1, keepdims=True, dtype=np.int64)
    places = np.maximum(totals - 1, 0) * (np.array([low, high]) / 100)
    ranks = np.hstack([np.floor(places), np.ceil(places)]).astype(np.int64)
    for shift in shifts:
        if shift != shifts[0]:
            counts = _count_bytes(volume, keys, shift)
        is_before = counts.cumsum(axis=2, dtype=np.int64) <= ranks[..., None]
        ranks -= counts.sum(axis=2, where=is_before, dtype=np.int64)
        keys |= is_before.sum(axis=2).astype(keys.dtype) << shift
    values = np.where(totals, values_of_keys(keys, dtype), 0)
    return Percentiles(values[:, :2], values[:, 2:], places % 1)


def _count_bytes(volume: Volume, prefixes: NDArray[Any], shift: int) -> NDArray[Any]:
    """For each frame and rank: the histogram of the next byte, among the keys with its prefix."""
    dtype, shape = numeric(volume.dtype), (volume.frames, _RANKS, 256)
    total: NDArray[Any] = np.zeros(shape, np.uint32 if volume.whole.size < 2**32 else np.int64)
    for tile in volume.tiles(spare_bytes=volume.frames * COUNTER_BYTES + prefixes.nbytes):
        counts = zeros(shape, np.uint32)
        launch_pixelwise(
            "filters/percentiles",
            "count_bytes",
            tile,
            key_macros(dtype),
            gpu_pixels_each=128,
            source=tile,
            prefixes=table(prefixes, prefixes.dtype),
            counts=counts,
            flip=key_flip(dtype),
            known_bits=256**dtype.itemsize - (256 << shift),
            shift=shift,
        )
        total += np.asarray(counts)
        del counts
    first_equal = (prefixes[:, :, None] == prefixes[:, None, :]).argmax(axis=2)
    return np.asarray(total[np.arange(volume.frames)[:, None], first_equal])
