"""NumPy's element-wise functions on device arrays, with float32 where NumPy would use float64."""

import math
from typing import Any

import numpy as np

from ..device.selection import pinned_to
from ..memory.dtypes import device_dtype
from ..programs.program import kernels
from .storage import Array, Storage

# As numbered in elementwise.cl.
_ARITHMETIC: list[np.ufunc] = [
    *(np.add, np.subtract, np.multiply, np.true_divide, np.floor_divide, np.remainder, np.power),
    *(np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.absolute),
]
_COMPARISONS: list[np.ufunc] = [
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
]
_ON_BOOLS: dict[np.ufunc, np.ufunc] = {np.add: np.bitwise_or}


def apply(function: np.ufunc, first: Any, second: Any) -> Any:
    """`function` of two arrays of one shape, or an array and a number; one is on the device."""
    lead = first if isinstance(first, Storage) else second
    with pinned_to(lead.runtime):
        first, second = (_operand(value, lead) for value in (first, second))
        if function in _COMPARISONS:
            return _compare(function, first, second)
        dtype = result_dtype(function, _kind(first), _kind(second))
        if function is np.power and dtype.kind == "i" and lead.size and np.min(second) < 0:
            raise ValueError("Integers to negative integer powers are not allowed")
        if dtype.kind == "b":
            function = _ON_BOOLS.get(function, function)
        operation = _ARITHMETIC.index(function)
        return _launch("arithmetic", operation, first, second, dtype, lead.empty(lead.shape, dtype))


def result_dtype(function: np.ufunc, first: Any, second: Any) -> np.dtype[Any]:
    """The operands are dtypes, or `int` or `float` for Python's numbers, which adapt."""
    resolving = np.maximum if function is np.absolute else function
    return device_dtype(resolving.resolve_dtypes((first, second, None))[0])


def _operand(value: Any, lead: Storage) -> Any:
    shape = lead.shape
    if np.ndim(value) == 0 and not (isinstance(value, Storage) and shape == ()):
        return value if type(value) in (int, float) else np.asarray(value)[()]
    if tuple(np.shape(value)) != shape:
        raise ValueError(
            f"The other operand must be a number or have shape {shape}, not {np.shape(value)}"
        )
    return lead.to_device(value)


def _kind(operand: Any) -> Any:
    return getattr(operand, "dtype", type(operand))


def _compare(function: np.ufunc, first: Array, second: Any) -> Array:
    """Python turns ``number < array`` around, so only `second` can be a number."""
    if first.dtype.kind != "f" and not isinstance(second, Storage):
        # Integers are compared exactly, with the number moved to an integer in their range.
        number = np.asarray(second).item()
        limits = np.iinfo(np.uint8 if first.dtype == bool else first.dtype)
        if not limits.min <= number <= limits.max:
            return first.full(first.shape, function(0.0, float(number)), bool)
        if number != int(number) and function in (np.equal, np.not_equal):
            return first.full(first.shape, function is np.not_equal, bool)
        rounding = math.ceil if function in (np.less, np.greater_equal) else math.floor
        dtype, second = np.dtype(limits.dtype), rounding(number)
    else:
        dtype = result_dtype(np.maximum, first.dtype, _kind(second))
    operation = _COMPARISONS.index(function)
    return _launch("compare", operation, first, second, dtype, first.empty(first.shape, bool))


def _launch(
    kernel: str, operation: int, first: Any, second: Any, dtype: np.dtype[Any], result: Array
) -> Array:
    kernels("engine/elementwise", T=dtype).launch(
        kernel,
        result.size,
        operation=operation,
        first=_on_device(first, dtype),
        first_step=isinstance(first, Storage),
        second=_on_device(second, dtype),
        second_step=isinstance(second, Storage),
        target=result,
        count=result.size,
    )
    return result


def _on_device(value: Any, dtype: np.dtype[Any]) -> Storage:
    if isinstance(value, Storage):
        return value.astype(dtype, copy=False)
    return Storage.table(value, dtype)  # a number is one value that is read with a step of 0
