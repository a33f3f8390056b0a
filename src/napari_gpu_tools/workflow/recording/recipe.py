"""A workflow as plain data, which can be saved, written as a script, and run on any image."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ...execution import DECLARATIONS, Image, Job, as_image
from ...execution.declaration.parameters import Callback, SmallImage

OF_INPUT: Literal["input"] = "input"


@dataclass(frozen=True)
class Reference:
    """A value that is the input image, a fixed image or an earlier step's result."""

    name: str


class Calibration(NamedTuple):
    spacing: tuple[float, ...] | None
    origin: tuple[float, ...] | None
    unit: str | None


@dataclass(frozen=True)
class Input:
    """The image that a recipe was recorded on. `shape` and `dtype` serve only to check values."""

    name: str
    axes: str
    shape: tuple[int, ...]
    dtype: str
    spacing: tuple[float, ...] | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Call:
    """One step.

    Attributes
    ----------
    input
        The name of its first argument. An operation that takes no image may have one for its
        spacing.
    values
        Numbers, strings, None, lists of those, and `Reference`.
    spacing
        None where sizes are in pixels, `OF_INPUT` where they follow the input's calibration, or
        a voxel size.
    calibration
        Replaces the result's, after resampling onto another image.
    """

    name: str
    operation: str
    input: str | None
    values: Mapping[str, Any] = field(default_factory=dict)
    spacing: Literal["input"] | tuple[float, ...] | None = None
    calibration: Calibration | None = None
    saved: bool = True

    @property
    def reads(self) -> list[str]:
        others = [value.name for value in self.values.values() if isinstance(value, Reference)]
        return others if self.input is None else [self.input, *others]


@dataclass(frozen=True)
class Recipe:
    """Calls, each after those that it reads. Calling the recipe on an image gives its results.

    Attributes
    ----------
    fixed
        Second inputs that are the same for every image, such as a PSF.
    """

    input: Input
    calls: tuple[Call, ...]
    fixed: Mapping[str, Image] = field(default_factory=dict)

    def __call__(self, image: Any) -> dict[str, Any]:
        recorded, calls = self.input, self.needed().calls
        image = as_image(image, axes=recorded.axes, spacing=recorded.spacing, unit=recorded.unit)
        known: dict[str, Any] = {recorded.name: image, **self.fixed}
        for index, call in enumerate(calls):
            known[call.name] = _perform(call, known, _function(call.operation))
            # Device memory is given back as soon as no later step needs it.
            later = {name for other in calls[index + 1 :] for name in other.reads}
            later.update(other.name for other in calls if other.saved)
            known = {name: value for name, value in known.items() if name in later}
        return {call.name: known[call.name] for call in calls if call.saved}

    def needed(self) -> "Recipe":
        """Without what no saved result depends on."""
        names = {call.name for call in self.calls if call.saved}
        for call in reversed(self.calls):
            names.update(call.reads if call.name in names else [])
        calls = tuple([call for call in self.calls if call.name in names])
        fixed = {name: image for name, image in self.fixed.items() if name in names}
        return replace(self, calls=calls, fixed=fixed)

    def check(self) -> None:
        """Raise a `ValueError` that names the step and its fault. No pixels are touched."""
        recorded = self.input
        try:
            blank = _blank(recorded.shape, recorded.dtype)
            image = Image(blank, recorded.axes, recorded.spacing, None, recorded.unit)
        except (TypeError, ValueError) as error:
            raise ValueError(f"input: {error}") from None
        known: dict[str, Any] = {recorded.name: image, **self.fixed}
        if recorded.name in self.fixed:
            raise ValueError(f"the name {recorded.name!r} is used twice")
        for number, call in enumerate(self.calls, 1):
            try:
                _check_names(call, known)
                known[call.name] = _rehearse(call, known, self.fixed)
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"step {number} ({call.name!r}): {error}") from None


def plain(value: Any) -> Any:
    """`value` without NumPy's types, and with lists for tuples and arrays."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def numbered(name: str, pattern: str = "{} {}") -> Iterator[str]:
    """Names to try in turn, until one is free."""
    yield name
    yield from (pattern.format(name, number) for number in range(2, sys.maxsize))


def _function(operation: str) -> Callable[..., Any]:
    module = sys.modules[DECLARATIONS[operation].__module__]
    function: Callable[..., Any] = getattr(module, operation)
    return function


def _perform(call: Call, known: Mapping[str, Any], function: Callable[..., Any]) -> Any:
    source = None if call.input is None else as_image(known[call.input])
    inputs = [source] if DECLARATIONS[call.operation].takes else []
    values = {
        name: known[value.name] if isinstance(value, Reference) else value
        for name, value in call.values.items()
    }
    if call.spacing is not None:
        values["spacing"] = source and source.spacing if call.spacing == OF_INPUT else call.spacing
    result = function(*inputs, **values)
    if call.calibration is not None:
        return Image(result.data, result.axes, *call.calibration)
    return result


def _check_names(call: Call, known: Mapping[str, Any]) -> None:
    if call.operation not in DECLARATIONS:
        raise ValueError(
            f"there is no operation {call.operation!r}. This version has "
            f"{', '.join(sorted(DECLARATIONS))}"
        )
    declaration = DECLARATIONS[call.operation]
    if call.name in known:
        raise ValueError(f"the name {call.name!r} is used twice")
    for name in call.reads:
        if name not in known:
            raise ValueError(
                f"it reads {name!r}, which is no input and no earlier step: {list(known)}"
            )
    if call.input is None and (declaration.takes or call.spacing == OF_INPUT):
        raise ValueError(f"{call.operation} takes an input")
    names = [
        name for name, kind in declaration.parameters.items() if not isinstance(kind, Callback)
    ]
    for name in call.values.keys() - names:
        raise ValueError(f"{call.operation} has no parameter {name!r}; it has {', '.join(names)}")


def _rehearse(call: Call, known: Mapping[str, Any], fixed: Mapping[str, Image]) -> Image | None:
    """A blank image with the result's geometry, or None where the result is a number or table."""
    declaration = DECLARATIONS[call.operation]
    known = dict(known)
    for name in call.reads:
        if known[name] is None:
            raise ValueError(f"it reads {name!r}, which is no image")
    for parameter, value in call.values.items():
        is_small = isinstance(declaration.parameters[parameter], SmallImage)
        if is_small and isinstance(value, Reference) and value.name not in fixed:
            # Its values are checked, and are not known yet.
            shape, axes = (1,) * known[value.name].ndim, known[value.name].axes
            if value.name != call.input:
                known[value.name] = Image(np.ones(shape), axes)

    def describe(image: Image | None = None, spacing: Any = None, **values: Any) -> Image | None:
        job = Job(declaration, image, values, spacing=spacing)
        output = job.operation.output
        if output.kind not in ("image", "mask", "labels"):
            if call.calibration is not None:
                raise ValueError(f"calibration is for images, and the result is a {output.kind}")
            return None
        return as_image(job.with_geometry(_blank(job.output_shape, output.dtype)))

    result: Image | None = _perform(call, known, describe)
    return result


def _blank(shape: tuple[int, ...], dtype: Any) -> Any:
    return np.broadcast_to(np.ones((), dtype), shape)
