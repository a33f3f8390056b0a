"""Filling an array on disk from one that may not fit in memory."""

import math
import sys
from typing import Any

import numpy as np

from ..engine.memory.dtypes import pieces

_PIECE = 2**25  # elements


def copy_into(target: Any, data: Any) -> None:
    """Fill a memory-mapped or zarr array without holding all of `data` in memory."""
    if not hasattr(data, "dask"):
        for index, _ in pieces(tuple(data.shape), _PIECE):
            target[index] = np.asarray(data[index])
    elif "distributed" in sys.modules and sys.modules["distributed"].futures_of(data):
        _fetch_into(target, data)
    else:
        data.store(target, lock=True, scheduler="threads")  # computes each chunk once


def _fetch_into(target: Any, data: Any) -> None:
    """For chunks that a cluster holds: only it can compute them, and it cannot reach `target`."""
    from dask.array.core import slices_from_chunks
    from dask.base import compute

    boxes, blocks = slices_from_chunks(data.chunks), data.to_delayed().ravel()
    step = max(_PIECE // math.prod(data.chunksize), 1)
    for start in range(0, len(boxes), step):
        fetched = compute(*blocks[start : start + step])
        for box, block in zip(boxes[start : start + step], fetched, strict=True):
            target[box] = np.asarray(block)
