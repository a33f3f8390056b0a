"""NumPy's operators and reductions, as methods for `DeviceArray` to inherit."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .foreign import is_foreign

if TYPE_CHECKING:
    from .device_array import DeviceArray

Operator = Callable[[Any, Any], "DeviceArray"]


def _operator(function: np.ufunc, *, reflected: bool = False) -> Operator:
    def method(self: Any, other: Any) -> Any:
        from .elementwise import apply  # it makes device arrays, so it cannot be imported first

        is_numeric = isinstance(other, Operators | int | float | np.generic | np.ndarray | list)
        if not (is_numeric or is_foreign(other)):
            return NotImplemented
        return apply(function, other, self) if reflected else apply(function, self, other)

    return method


def _both_ways(function: np.ufunc) -> tuple[Operator, Operator]:
    return _operator(function), _operator(function, reflected=True)


def _reduction(name: str) -> Callable[..., Any]:
    def method(self: Any, axis: Any = None, *, keepdims: bool = False, **unused: None) -> Any:
        from .reductions import reduce

        if any(value is not None for value in unused.values()):  # np.sum passes dtype and out
            raise TypeError(f"DeviceArray.{name} takes axis and keepdims, not {unused}")
        return reduce(self, name, axis, keepdims)

    method.__name__ = name
    method.__doc__ = f"As NumPy's `{name}`: a `DeviceArray`, or a number if no axis is left."
    return method


class Operators:
    __slots__ = ()
    __array_priority__ = 100  # so that ``ndarray + DeviceArray`` comes here
    __hash__ = object.__hash__

    dtype: np.dtype[Any]

    __add__, __radd__ = _both_ways(np.add)
    __sub__, __rsub__ = _both_ways(np.subtract)
    __mul__, __rmul__ = _both_ways(np.multiply)
    __truediv__, __rtruediv__ = _both_ways(np.true_divide)
    __floordiv__, __rfloordiv__ = _both_ways(np.floor_divide)
    __mod__, __rmod__ = _both_ways(np.remainder)
    __pow__, __rpow__ = _both_ways(np.power)
    __and__, __rand__ = _both_ways(np.bitwise_and)
    __or__, __ror__ = _both_ways(np.bitwise_or)
    __xor__, __rxor__ = _both_ways(np.bitwise_xor)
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
