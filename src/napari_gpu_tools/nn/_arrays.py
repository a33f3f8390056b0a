"""Checks of arguments, and shapes as the kernels take them."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np

from ..engine import DeviceArray, DeviceMemoryError, empty, to_device

MOST_VALUES = 2**30  # kernels index with an int
Shape = tuple[int, ...]


def whole_number(name: str, value: Any, lowest: int = 1, highest: int = MOST_VALUES) -> int:
    bounds = f"of {lowest} or more" if highest == MOST_VALUES else f"from {lowest} to {highest}"
    message = f"{name} must be a whole number {bounds}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(message)
    if not lowest <= int(value) <= highest:
        raise ValueError(message)
    return int(value)


def is_list(value: Any) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def per_axis(
    name: str, value: int | Sequence[int], ndim: int, lowest: int = 1, highest: int = MOST_VALUES
) -> Shape:
    values = list(value) if is_list(value) else [value] * ndim
    if len(values) != ndim:
        raise ValueError(f"{name} must be one number, or one for each of {ndim} axes, not {value}")
    return tuple([whole_number(name, each, lowest, highest) for each in values])


def number_below(name: str, value: Any, limit: float = math.inf) -> float:
    bounds = "of 0 or more" if limit == math.inf else f"from 0 to below {limit:g}"
    message = f"{name} must be a finite number {bounds}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(message)
    if not 0 <= float(value) < limit:
        raise ValueError(message)
    return float(value)


def as_floats(name: str, array: Any) -> DeviceArray:
    """A batch as float32 on the current device."""
    shape = tuple(np.shape(array))
    if not shape or 0 in shape:
        raise ValueError(f"{name} must be a batch that is not empty, but its shape is {shape}")
    check_size(shape)
    return to_device(array).astype(np.float32, copy=False)


def new(shape: Shape) -> DeviceArray:
    check_size(shape)
    return empty(shape)


def check_size(shape: Shape) -> None:
    # As a shortage of memory, so that an operation tries again with smaller tiles.
    if math.prod(shape) > MOST_VALUES:
        raise DeviceMemoryError(
            f"A network's arrays hold at most 2^30 values, but this one has the shape {shape}. "
            "Use a smaller batch, or cut the image into tiles."
        )


def xyz(lengths: Shape, fill: int = 1) -> Shape:
    """One value for each spatial axis, as a kernel's x, y and z."""
    return (*lengths[::-1], fill, fill, fill)[:3]


def xyzw(shape: Shape) -> Shape:
    """A batch's shape as the kernels' int4."""
    return (*xyz(shape[2:]), shape[1])
