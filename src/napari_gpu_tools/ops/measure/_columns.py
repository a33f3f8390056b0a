"""What the tables of objects and of spots have in common."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import Operation


def length_unit(operation: Operation) -> str:
    """The unit of a call's coordinates, which is empty where it is not known."""
    if operation.given_spacing is None:
        return "px"
    is_own_spacing = operation.given_spacing == operation.source.spacing
    return (operation.source.unit or "") if is_own_spacing else ""


def widened(values: NDArray[Any]) -> NDArray[Any]:
    """Pixel values in 64 bits, so that arithmetic on their column does not wrap around."""
    if values.dtype.kind == "f":
        return np.asarray(np.add(values, 0.0, dtype=np.float64))  # no -0
    return values.astype(np.int64) if values.dtype.itemsize < 8 else values
