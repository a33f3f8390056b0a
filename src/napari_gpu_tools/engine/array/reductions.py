"""Sums, means, minima and maxima of device arrays."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..device.selection import pinned_to
from ..integers import ceil_div
from ..programs.program import kernels
from .elementwise import apply
from .storage import Array, Storage

STEPS_PER_LEVEL = 128  # few enough for a float32 sum to stay accurate


def reduce(array: Storage, method: str, axis: Any, keepdims: bool) -> Any:
    """NumPy's `method` over `axis`: a `DeviceArray`, or a NumPy scalar if no axis is left."""
    axes = range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim)
    shape = [
        1 if at in axes else n for at, n in enumerate(array.shape) if keepdims or at not in axes
    ]
    with pinned_to(array.runtime):
        if array.size == 0:  # NumPy gives the result, or its own error, for an empty array
            host = getattr(np.empty(array.shape, array.dtype), method)(axis, keepdims=keepdims)
            return array.to_device(host) if shape else host
        if not shape:
            return _scalar(array, method)
        result = array
        for at in sorted(axes, reverse=True):
            result = reduce_axis(result, method, at)
        return (result if axes else result.copy()).reshape(*shape)


def reduce_axis(array: Array, method: str, axis: int) -> Array:
    """Reduce one axis of a non-empty array away."""
    outer, inner = math.prod(array.shape[:axis]), math.prod(array.shape[axis + 1 :])
    length = array.shape[axis]
    if array.dtype == np.float64 or (method == "mean" and array.dtype.itemsize == 8):
        # Kernels cannot read float64, and a sum of 64-bit integers may overflow.
        array = array.astype(np.float32)
    level = array
    while level is array or level.size > outer * inner:
        steps = level.size // (outer * inner)
        parts = ceil_div(steps, STEPS_PER_LEVEL)
        program = kernels("engine/reduce", T=level.dtype, SUM=sum_dtype(level.dtype))
        is_sum = method in ("sum", "mean")
        reduced = array.empty(
            outer * parts * inner, sum_dtype(level.dtype) if is_sum else level.dtype
        )
        kernel, extra = (
            ("add_up", {}) if is_sum else ("pick_extreme", {"is_maximum": method == "max"})
        )
        program.launch(
            kernel,
            reduced.size,
            source=level,
            outer=outer,
            length=steps,
            inner=inner,
            parts=parts,
            target=reduced,
            **extra,
            work=16 * steps / parts,
        )
        level = reduced
    level = level.reshape((*array.shape[:axis], *array.shape[axis + 1 :]))
    if method == "mean":
        level = apply(np.true_divide, level, length)
    return level


def sum_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype({"f": np.float32, "u": np.uint64}.get(dtype.kind, np.int64))


def _scalar(array: Storage, method: str) -> Any:
    if array.dtype == np.float64:  # reduced on the host, since float32 would lose its digits
        return getattr(np.asarray(array), method)()
    if method == "mean" and array.dtype.kind != "f" and array.dtype.itemsize < 8:
        return _scalar(array, "sum") / array.size
    return np.asarray(reduce_axis(array.reshape(-1), method, 0))[()]
