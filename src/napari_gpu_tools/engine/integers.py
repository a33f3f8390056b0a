"""Whole-number arithmetic for sizes of grids and buffers."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Whole = TypeVar("Whole", int, NDArray[np.integer[Any]])


def ceil_div(dividend: Whole, divisor: int) -> Whole:
    """The quotient rounded up, of an int or an array of them."""
    return -(-dividend // divisor)
