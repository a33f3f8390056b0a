"""Host arrays for a viewer's results."""

import math
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import host_array

_LARGEST_IN_MEMORY = 4 * 2**30  # larger results are mapped from a temporary file


def result_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    if math.prod(shape) * dtype.itemsize <= _LARGEST_IN_MEMORY:
        return host_array(shape, dtype)
    with tempfile.TemporaryFile() as file:  # the mapping outlives the handle
        return np.memmap(file, dtype, "w+", shape=shape)
