"""The kinds of parameter that a declaration is made of.

A parameter checks what the caller gave, and tells widgets and docs what to show. On an
`Operation` instance, the attribute of the same name holds the checked value.
"""

import inspect
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar, cast, overload

import numpy as np

from ..axes import check_spacing, is_number, per_axis
from .layout import Kind, Layout

Value = TypeVar("Value")
REQUIRED: Any = inspect.Parameter.empty


class Context(Protocol):
    """What a parameter may ask of the call that it is checked for."""

    source: Layout
    given_spacing: tuple[float, ...] | None
    spacing: tuple[float, ...]  # the caller's units for each pixel


class Parameter(Generic[Value]):
    """The base of all kinds. One whose default is None also accepts None."""

    name: str
    annotation: str  # the type that callers pass, as it stands in the package's stub
    is_length = False  # it is in pixels, or in the units of `spacing`
    is_extent = False  # likewise, but an area in 2D and a volume in 3D
    is_per_axis = True  # several lengths are one for each axis, rather than a list of scales
    hint = "auto"  # what an empty field shows, where None is allowed
    verb = "Choose"  # what a widget asks the user to do about a missing value
    label: str | None = None
    is_advanced = False
    words: Mapping[Any, str] = {}

    def __init__(self, default: Any, doc: str) -> None:
        self.default = self.start = default
        self.doc = doc

    def shown(
        self,
        label: str | None = None,
        *,
        advanced: bool = False,
        start: Any = REQUIRED,
        words: Mapping[Any, str] | None = None,
        hint: str | None = None,
    ) -> Self:
        """Say how widgets offer it. Python's name and default stay as they are.

        Parameters
        ----------
        label
            Plain words in place of its name.
        advanced
            Fold it away, since it is rarely changed.
        start
            The value of a new widget, where that is better than the default; or a function that
            gives it for a number of spatial axes. Sizes are in pixels.
        words
            Plain words in place of some of its options.
        hint
            What its empty field says, where None does not mean automatic.
        """
        self.hint = hint or self.hint
        self.label, self.is_advanced, self.words = label, advanced, words or {}
        self.start = self.default if start is REQUIRED else start
        return self

    @property
    def caption(self) -> str:
        """What widgets call it."""
        return self.label or self.name.replace("_", " ")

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

    def check(self, value: Any, call: Context) -> Value:
        """The value as the operation will use it."""
        raise NotImplementedError

    def suited_to(self, kind: Kind, value: Any) -> Any:
        """The value to use where the first input is known to be of this kind, as a layer is."""
        return value

    def refusal(self, value: Any, error: type[Exception] = ValueError) -> Exception:
        shown = f"an array of shape {value.shape}" if getattr(value, "shape", ()) else repr(value)
        return error(f"{self.name} must be {self.allowed}, not {shown}")


def optional(parameter: Parameter[Value]) -> Parameter[Value | None]:
    """Tell the type checker that a parameter's default is None."""
    return cast("Parameter[Value | None]", parameter)


class _Ranged(Parameter[Value]):
    """`minimum` and `maximum` are enforced; `usual` is the span that a slider offers."""

    noun = "a finite number"
    annotation = "float"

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

    def check(self, value: Any, call: Context) -> float:
        if not is_number(value):
            raise self.refusal(value, TypeError)
        is_whole = isinstance(value, int) or np.asarray(value).dtype.kind in "iu"
        number = int(value) if is_whole else float(value)
        if not self._accepts(number):
            raise self.refusal(value)
        return number

    def _accepts(self, number: float) -> bool:
        return abs(number) <= sys.float_info.max and self._is_in_range(number)


class Distance(Number):
    """One length for all directions, given and held in the units of `spacing`."""

    is_length = True


class Wavelength(Number):
    """Given and held in the units of `spacing`. Widgets show it in nanometres."""

    def __init__(self, default: Any, doc: str) -> None:
        super().__init__(default, doc, minimum=0, above_minimum=True)

    @property
    def allowed(self) -> str:
        return "above 0, in the units of spacing: 0.52 for green light in µm"


class Extent(Number):
    """An object's area or volume, given and held in the units of `spacing`."""

    is_extent = True


class PixelValue(Number):
    """A number in the image's own units, which may be NaN or infinite."""

    noun = "a number that a float can hold"

    def check(self, value: Any, call: Context) -> float:
        return super().check(int(value) if isinstance(value, bool | np.bool_) else value, call)

    def _accepts(self, number: float) -> bool:
        return isinstance(number, float) or abs(number) <= sys.float_info.max


class Integer(_Ranged[int]):
    noun = "a whole number"
    annotation = "int"

    def check(self, value: Any, call: Context) -> int:
        if not is_number(value):
            raise self.refusal(value, TypeError)
        if not (-math.inf < value < math.inf and value == int(value) and self._is_in_range(value)):
            raise self.refusal(value)
        return int(value)


class Size(_Ranged[tuple[float, ...]]):
    """A length along each spatial axis, given in the units of `spacing` and held in pixels."""

    noun = "a size in pixels"
    is_length = True
    annotation = "PerAxis"

    def __init__(self, default: Any, doc: str, *, maximum: float, usual: tuple[float, float]):
        super().__init__(default, doc, minimum=0, maximum=maximum, usual=usual)

    @property
    def allowed(self) -> str:
        return f"from 0 to {self.maximum:g} pixels, as one number or one for each spatial axis"

    def check(self, value: Any, call: Context) -> tuple[float, ...]:
        lengths = per_axis(value, self.name, call.source.axes)
        pixels = tuple([n / step for n, step in zip(lengths, call.spacing, strict=True)])
        if all(map(self._is_in_range, pixels)):
            return pixels
        note = "" if pixels == lengths else f", which is {pixels} pixels at this spacing"
        raise ValueError(f"{self.refusal(value)}{note}")


class Choice(Parameter[Value]):
    def __init__(self, default: Value, doc: str, options: Sequence[Value]) -> None:
        super().__init__(default, doc)
        self.options = tuple(options)
        self.annotation = f"Literal{list(self.options)}"

    @property
    def allowed(self) -> str:
        return f"one of {', '.join(map(repr, self.options))}"

    def check(self, value: Any, call: Context) -> Value:
        if not (isinstance(value, str) or is_number(value)) or value not in self.options:
            raise self.refusal(value)
        return self.options[self.options.index(value)]


class Interpolation(Choice[int]):
    """The order of an interpolation. Labels and masks are never interpolated."""

    def __init__(self, has_cubic: bool = True) -> None:
        super().__init__(
            1,
            "The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 "
            f"is linear{'; 3 is a cubic spline' if has_cubic else ''}.",
            (0, 1, 3) if has_cubic else (0, 1),
        )
        self.shown("interpolation", words={0: "nearest", 1: "linear", 3: "cubic"})

    def suited_to(self, kind: Kind, value: Any) -> Any:
        return 0 if kind.holds_ids else value


class Flag(Parameter[bool]):
    annotation = "bool"

    @property
    def allowed(self) -> str:
        return "True or False"

    def check(self, value: Any, call: Context) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise self.refusal(value, TypeError)
        return bool(value)


class Text(Parameter[str]):
    annotation = "str"

    @property
    def allowed(self) -> str:
        return "some text"

    def check(self, value: Any, call: Context) -> str:
        if not (isinstance(value, str) and value):
            raise self.refusal(value, ValueError if isinstance(value, str) else TypeError)
        return value


class PositivePerAxis(Parameter[tuple[float, ...]]):
    """Unlike a `Size`, it is never converted to pixels. `usual` is the span of a slider."""

    annotation = "PerAxis"

    def __init__(self, default: Any, doc: str, *, usual: tuple[float, float]) -> None:
        super().__init__(default, doc)
        self.usual = usual

    @property
    def allowed(self) -> str:
        return "a number above 0, or one for each spatial axis"

    def check(self, value: Any, call: Context) -> tuple[float, ...]:
        return check_spacing(value, call.source.axes, self.name)


class Shape(Parameter[tuple[int, ...]]):
    annotation = "PerAxis"

    @property
    def allowed(self) -> str:
        return "a whole number of pixels, 0 or more, for each spatial axis"

    def check(self, value: Any, call: Context) -> tuple[int, ...]:
        lengths = per_axis(value, self.name, call.source.axes)
        if not all(n == int(n) and 0 <= n < 2**31 for n in lengths):
            raise self.refusal(value)
        return tuple(map(int, lengths))


class Callback(Parameter[Callable[..., Any]]):
    """A function of the caller's. Widgets and saved workflows leave it out."""

    annotation = "Callable[..., Any]"

    @property
    def allowed(self) -> str:
        return "a callable"

    def check(self, value: Any, call: Context) -> Callable[..., Any]:
        if not callable(value):
            raise self.refusal(value, TypeError)
        return cast("Callable[..., Any]", value)
