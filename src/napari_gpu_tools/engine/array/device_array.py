"""Arrays that stay on the device, with NumPy's operators and reductions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .elementwise import apply
from .foreign import is_foreign
from .reductions import reduce
from .storage import Storage
from .thumbnail import summary_html

Operator = Callable[[Any, Any], "DeviceArray"]


def _operator(function: np.ufunc, *, reflected: bool = False) -> Operator:
    def method(self: Any, other: Any) -> Any:
        is_numeric = isinstance(other, Storage | int | float | np.generic | np.ndarray | list)
        if not (is_numeric or is_foreign(other)):
            return NotImplemented
        return apply(function, other, self) if reflected else apply(function, self, other)

    return method


def _three_ways(function: np.ufunc) -> tuple[Operator, Operator, Operator]:
    """The methods for ``array + other``, ``other + array`` and ``array += other``."""
    forward = _operator(function)

    def in_place(self: Any, other: Any) -> Any:
        result = forward(self, other)
        if result is NotImplemented:
            return result
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(
                f"{function.__name__} gives {result.dtype} here, which cannot be stored in place "
                f"in an array of {self.dtype}"
            )
        self[...] = result
        return self

    return forward, _operator(function, reflected=True), in_place


def _reduction(name: str) -> Callable[..., Any]:
    def method(self: Any, axis: Any = None, *, keepdims: bool = False, **unused: None) -> Any:
        if any(value is not None for value in unused.values()):  # np.sum passes dtype and out
            raise TypeError(f"DeviceArray.{name} takes axis and keepdims, not {unused}")
        return reduce(self, name, axis, keepdims)

    method.__name__ = name
    method.__doc__ = f"As NumPy's `{name}`: a `DeviceArray`, or a number if no axis is left."
    return method


class DeviceArray(Storage):
    """A C-ordered array in device memory. Make one with `to_device`; `np.asarray` brings it back.

    Slicing, operators and reductions run on the device and follow NumPy, except that a slice is
    a copy and that every float is float32. Its memory returns to the pool when the
    last reference to it dies.
    """

    __slots__ = ()
    __array_priority__ = 100  # so that ``ndarray + DeviceArray`` comes here
    __hash__ = object.__hash__

    __add__, __radd__, __iadd__ = _three_ways(np.add)
    __sub__, __rsub__, __isub__ = _three_ways(np.subtract)
    __mul__, __rmul__, __imul__ = _three_ways(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _three_ways(np.true_divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _three_ways(np.floor_divide)
    __mod__, __rmod__, __imod__ = _three_ways(np.remainder)
    __pow__, __rpow__, __ipow__ = _three_ways(np.power)
    __and__, __rand__, __iand__ = _three_ways(np.bitwise_and)
    __or__, __ror__, __ior__ = _three_ways(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _three_ways(np.bitwise_xor)
    __eq__: Any = _operator(np.equal)
    __ne__: Any = _operator(np.not_equal)
    __lt__ = _operator(np.less)
    __le__ = _operator(np.less_equal)
    __gt__ = _operator(np.greater)
    __ge__ = _operator(np.greater_equal)

    sum = _reduction("sum")
    mean = _reduction("mean")
    min = _reduction("min")
    max = _reduction("max")

    def __neg__(self) -> "DeviceArray":
        if self.dtype.kind == "b":
            raise TypeError("A bool array cannot be negated with -; use ~")
        return self * -1 if self.dtype.kind == "f" else 0 - self

    def __abs__(self) -> "DeviceArray":
        return _operator(np.absolute)(self, self)

    def __invert__(self) -> "DeviceArray":
        return self ^ ~np.zeros((), self.dtype)

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __int__(self) -> int:
        return int(np.asarray(self))

    def __float__(self) -> float:
        return float(np.asarray(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (np.asarray(self),)

    def _repr_html_(self) -> str:
        return summary_html(self)


def empty(
    shape: int | tuple[int, ...], dtype: DTypeLike = np.float32, *, exact: bool = False
) -> DeviceArray:
    """An array on the current device, with undefined values.

    Floats are float32, unless `exact` asks for float64 as mere storage: kernels write it as
    ulong bits, and it is rounded to float32 before anything computes with it.
    """
    return DeviceArray.empty(shape, dtype, exact)


def full(shape: int | tuple[int, ...], value: float, dtype: DTypeLike = np.float32) -> DeviceArray:
    """An array on the current device, filled with one value."""
    return DeviceArray.full(shape, value, dtype)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> DeviceArray:
    """An array of zeros on the current device."""
    return DeviceArray.full(shape, 0, dtype)


def to_device(array: DeviceArray | ArrayLike) -> DeviceArray:
    """Copy an array to the current device, unless it is there already.

    Bool and integer dtypes are kept. Floats are rounded to float32; where that makes finite
    values infinite or a varying array constant, a `ValueError` says so.
    """
    return DeviceArray.to_device(array)


upload, table = DeviceArray.upload, DeviceArray.table
