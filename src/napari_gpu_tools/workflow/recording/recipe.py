"""A workflow as plain data, which can be saved, written as a script, and run on any image."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ...execution import DECLARATIONS, Image, as_image
from ...execution.cautions import warn_of
from ...execution.declaration.parameters import Callback
from ...execution.image import blank
from ...learn.model import Model
from ..plans import Calibration, Plan, among, plan_of_call, plan_of_data, replaced

OF_INPUT: Literal["input"] = "input"


@dataclass(frozen=True)
class Reference:
    """A value that is the input image, a fixed image or an earlier step's result."""

    name: str


@dataclass(frozen=True)
class Input:
    """The image that a recipe was recorded on. `shape` and `dtype` serve only to check values.

    `corrected` names the attributes that overrule a file's own. The others fill in what it lacks.
    """

    name: str
    axes: str
    shape: tuple[int, ...]
    dtype: str
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    channels: tuple[str, ...] | None = None
    interval: float | None = None
    corrected: tuple[str, ...] = ()

    @property
    def stated(self) -> dict[str, Any]:
        """The arguments of `as_image` that fill in what a file lacks."""
        names = ("axes", "spacing", "unit", "channels", "interval")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def corrections(self) -> dict[str, Any]:
        return {name: value for name, value in self.stated.items() if name in self.corrected}


@dataclass(frozen=True)
class Call:
    """One step.

    Attributes
    ----------
    input
        The name of its first argument. An operation that takes no image may have one for its
        spacing.
    values
        Numbers, strings, None, slices, `Reference`, `Model`, and lists of those.
    spacing
        None where sizes are in pixels, `OF_INPUT` where they follow the input's calibration, or
        a voxel size.
    calibration
        Replaces the result's, after resampling onto another image.
    output
        Which of the operation's outputs it gives. By default, the first.
    """

    name: str
    operation: str
    input: str | None
    values: Mapping[str, Any] = field(default_factory=dict)
    spacing: Literal["input"] | tuple[float, ...] | None = None
    calibration: Calibration | None = None
    saved: bool = True
    output: str | None = None

    @property
    def reads(self) -> list[str]:
        others = [reference.name for reference in among(self.values, Reference)]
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
        calls, results = self.needed().calls, dict[str, Any]()
        if self.input.corrected:
            image = as_image(image, **self.input.corrections, overrule=True)
        plans = self._first_plans(as_image(image, **self.input.stated))
        for index, call in enumerate(calls):
            plan = _plan_of(call, plans)
            warn_of(plan.job.cautions() if plan.job else [], stacklevel=2)
            value = plan.result = plan.evaluate()
            if plan.has_pixels:  # planned again from the pixels, whose shape may depend on the data
                value = plan.holding(value)
                plan = plan_of_data(value, plan.kind)
            else:
                plan = plan.alone()
            results |= {call.name: value} if call.saved else {}
            # Device memory is given back as soon as no later step needs it.
            later = {name for other in calls[index + 1 :] for name in other.reads}
            plans = {name: p for name, p in (plans | {call.name: plan}).items() if name in later}
        return results

    @property
    def models(self) -> list[Model]:
        return list(dict.fromkeys(one for call in self.calls for one in among(call.values, Model)))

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
            image = as_image(blank(recorded.shape, recorded.dtype), **recorded.stated)
        except (TypeError, ValueError) as error:
            raise ValueError(f"input: {error}") from None
        known = self._first_plans(image)
        if recorded.name in self.fixed:
            raise ValueError(f"the name {recorded.name!r} is used twice")
        for number, call in enumerate(self.calls, 1):
            try:
                _check_names(call, known)
                known[call.name] = _plan_of(call, known, contents=self._stand_in)
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"step {number} ({call.name!r}): {error}") from None

    def _first_plans(self, image: Image) -> dict[str, Plan]:
        images = {self.input.name: image, **self.fixed}
        return {name: plan_of_data(one) for name, one in images.items()}

    def _stand_in(self, plan: Plan) -> Any:
        """For an input whose values are checked, such as a PSF, before they are known."""
        if any(plan.result is image.data for image in self.fixed.values()):
            return plan.result
        return np.ones((1,) * len(plan.frame_axes))


def plain(value: Any) -> Any:
    """`value` without NumPy's types, and with lists for tuples and arrays."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def numbered(name: str, pattern: str = "{} {}") -> Iterator[str]:
    """Names to try in turn, until one is free."""
    yield name
    yield from (pattern.format(name, number) for number in range(2, sys.maxsize))


def _plan_of(call: Call, plans: Mapping[str, Plan], **options: Any) -> Plan:
    source = None if call.input is None else plans[call.input]
    values = replaced(call.values, Reference, lambda reference: plans[reference.name])
    own = source.image.spacing if source is not None else None
    spacing = own if call.spacing == OF_INPUT else call.spacing
    declaration = DECLARATIONS[call.operation]
    return plan_of_call(
        declaration, source, values, spacing, call.calibration, call.output, **options
    )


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
