"""The kinds of parameter that a declaration is made of.

A parameter checks what the caller gave, and tells widgets and docs what to show. On an
`Operation` instance, the attribute of the same name holds the checked value.
"""

import inspect
import math
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from ...engine.array.foreign import to_host
from ..axes import is_number, per_axis

if TYPE_CHECKING:
    from .operation import Operation

Value = TypeVar("Value")
REQUIRED: Any = inspect.Parameter.empty


class Parameter(Generic[Value]):
    """The base of all kinds. One whose default is None also accepts None."""

    name: str

    def __init__(self, default: Any, doc: str) -> None:
        self.default, self.doc = default, doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    if TYPE_CHECKING:

        @overload
        def __get__(self, instance: None, owner: type) -> Self: ...
        @overload
        def __get__(self, instance: object, owner: type) -> Value: ...
        def __get__(self, instance: object, owner: type) -> Self | Value: ...

    @property
    def allowed(self) -> str:
        """What is accepted, as it reads after "must be"."""
        raise NotImplementedError

    def check(self, value: Any, operation: "Operation") -> Value:
        """The value as `operation` will use it. Parameters declared earlier are set on it."""
        raise NotImplementedError

    def refusal(self, value: Any, error: type[Exception] = ValueError) -> Exception:
        shown = f"an array of shape {value.shape}" if getattr(value, "shape", ()) else repr(value)
        return error(f"{self.name} must be {self.allowed}, not {shown}")


def optional(parameter: Parameter[Value]) -> Parameter[Value | None]:
    """Tell the type checker that a parameter's default is None."""
    return cast("Parameter[Value | None]", parameter)


class _Ranged(Parameter[Value]):
    """`minimum` and `maximum` are enforced; `usual` is the span that a slider offers."""

    noun = "a finite number"

    def __init__(
        self,
        default: Any,
        doc: str,
        *,
        minimum: float = -math.inf,
        maximum: float = math.inf,
        above_minimum: bool = False,
        usual: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(default, doc)
        self.minimum, self.maximum, self.above_minimum = minimum, maximum, above_minimum
        self.usual = usual

    @property
    def allowed(self) -> str:
        limits = []
        if self.minimum > -math.inf:
            limits.append(f"{'above' if self.above_minimum else 'at least'} {self.minimum:g}")
        if self.maximum < math.inf:
            limits.append(f"at most {self.maximum:g}")
        return f"{self.noun} ({' and '.join(limits)})" if limits else self.noun

    def _is_in_range(self, value: float) -> bool:
        is_excluded = self.above_minimum and value == self.minimum
        return self.minimum <= value <= self.maximum and not is_excluded


class Number(_Ranged[float]):
    """A number. An integer stays a Python int, so that 64-bit values are exact."""

    def check(self, value: Any, operation: "Operation") -> float:
        if not is_number(value):
            raise self.refusal(value, TypeError)
        is_whole = isinstance(value, int) or np.asarray(value).dtype.kind in "iu"
        number = int(value) if is_whole else float(value)
        if not self._accepts(number):
            raise self.refusal(value)
        return number

    def _accepts(self, number: float) -> bool:
        return abs(number) <= sys.float_info.max and self._is_in_range(number)


class PixelValue(Number):
    """A number in the image's own units, which may be NaN or infinite."""

    noun = "a number that a float can hold"

    def check(self, value: Any, operation: "Operation") -> float:
        return super().check(int(value) if isinstance(value, bool | np.bool_) else value, operation)

    def _accepts(self, number: float) -> bool:
        return isinstance(number, float) or abs(number) <= sys.float_info.max


class Integer(_Ranged[int]):
    noun = "a whole number"

    def check(self, value: Any, operation: "Operation") -> int:
        if not is_number(value):
            raise self.refusal(value, TypeError)
        if not (-math.inf < value < math.inf and value == int(value) and self._is_in_range(value)):
            raise self.refusal(value)
        return int(value)


class Size(_Ranged[tuple[float, ...]]):
    """A length along each spatial axis, given in the units of `spacing` and held in pixels."""

    noun = "a size in pixels"

    def __init__(self, default: Any, doc: str, *, maximum: float, usual: tuple[float, float]):
        super().__init__(default, doc, minimum=0, maximum=maximum, usual=usual)

    @property
    def allowed(self) -> str:
        return f"from 0 to {self.maximum:g} pixels, as one number or one for each spatial axis"

    def check(self, value: Any, operation: "Operation") -> tuple[float, ...]:
        lengths = per_axis(value, self.name, operation.source.axes)
        pixels = tuple([n / step for n, step in zip(lengths, operation.spacing, strict=True)])
        if all(map(self._is_in_range, pixels)):
            return pixels
        note = "" if pixels == lengths else f", which is {pixels} pixels at this spacing"
        raise ValueError(f"{self.refusal(value)}{note}")


class Choice(Parameter[Value]):
    def __init__(self, default: Value, doc: str, options: Sequence[Value]) -> None:
        super().__init__(default, doc)
        self.options = tuple(options)

    @property
    def allowed(self) -> str:
        return f"one of {', '.join(map(repr, self.options))}"

    def check(self, value: Any, operation: "Operation") -> Value:
        if not (isinstance(value, str) or is_number(value)) or value not in self.options:
            raise self.refusal(value)
        return self.options[self.options.index(value)]


class Flag(Parameter[bool]):
    @property
    def allowed(self) -> str:
        return "True or False"

    def check(self, value: Any, operation: "Operation") -> bool:
        if not isinstance(value, bool | np.bool_):
            raise self.refusal(value, TypeError)
        return bool(value)


class Shape(Parameter[tuple[int, ...]]):
    @property
    def allowed(self) -> str:
        return "a whole number of pixels, 0 or more, for each spatial axis"

    def check(self, value: Any, operation: "Operation") -> tuple[int, ...]:
        lengths = per_axis(value, self.name, operation.source.axes)
        if not all(n == int(n) and 0 <= n < 2**31 for n in lengths):
            raise self.refusal(value)
        return tuple(map(int, lengths))


class SmallImage(Parameter[NDArray[np.float64]]):
    """A second array that is used whole, such as a PSF. A widget takes it from a layer."""

    @property
    def allowed(self) -> str:
        return "a non-empty array of finite numbers, with one axis for each spatial axis"

    def check(self, value: Any, operation: "Operation") -> NDArray[np.float64]:
        array = to_host(value)
        if array.dtype.kind not in "biuf":
            raise self.refusal(value, TypeError)
        if array.ndim != operation.source.ndim or array.size == 0:
            raise ValueError(f"{self.refusal(array)}; those axes are {operation.source.axes}")
        if not np.isfinite(array).all():
            raise ValueError(f"{self.name} must be finite, but it holds NaN or infinity")
        return array.astype(np.float64, order="C")


class Companion(Parameter[Any]):
    """A second image of the first one's shape, which is looped over and tiled along with it.

    The operation holds its `Layout`, and finds its pixels in ``tile.companion``. With `or_number`,
    a number is accepted too, and held as it is.
    """

    def __init__(self, default: Any, doc: str, *, or_number: bool = False) -> None:
        super().__init__(default, doc)
        self.or_number = or_number

    @property
    def allowed(self) -> str:
        return f"{'a number or ' if self.or_number else ''}an array of the first one's shape"

    def check(self, value: Any, operation: "Operation") -> Any:
        if isinstance(value, type(operation.source)):
            return value
        if not (self.or_number and (is_number(value) or isinstance(value, bool | np.bool_))):
            raise self.refusal(value, TypeError)
        return np.asarray(value).item()


class Callback(Parameter[Callable[..., Any]]):
    """A function of the caller's. Widgets and saved workflows leave it out."""

    @property
    def allowed(self) -> str:
        return "a callable"

    def check(self, value: Any, operation: "Operation") -> Callable[..., Any]:
        if not callable(value):
            raise self.refusal(value, TypeError)
        return cast("Callable[..., Any]", value)
