"""Host arrays for a viewer's results."""

import math
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import current_runtime, host_array
from ..engine.array.transfer import host_bytes

_LARGEST_PINNED = 16 * 2**20
_LARGEST_IN_MEMORY = 4 * 2**30  # larger results are mapped from a temporary file


def result_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Small planes are pinned, which spares them the copy through a stage."""
    n_bytes = math.prod(shape) * dtype.itemsize
    if n_bytes > _LARGEST_IN_MEMORY:
        with tempfile.TemporaryFile() as file:  # the mapping outlives the handle
            return np.memmap(file, dtype, "w+", shape=shape)
    return (
        host_array(shape, dtype, _pinned)
        if n_bytes <= _LARGEST_PINNED
        else host_array(shape, dtype)
    )


def _pinned(n_bytes: int) -> NDArray[np.uint8]:
    return host_bytes(current_runtime(), n_bytes)
