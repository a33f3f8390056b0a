"""Plans: snapshots of what to compute, which a worker can use while the steps are edited.

`plan_of_call` is the one planner, and `Plan.evaluate` the one way to a complete result, for live
workflows and saved ones alike.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from ..engine import cache_key
from ..execution import Image, Job, Kind, Operation, Rearrangement, Run
from ..execution.axes import resolve_axes, spatial_axes, without
from ..execution.calls import result_in_kind
from ..execution.declaration.inputs import Input, SmallImage
from ..execution.image import blank, readable
from ..execution.running import ResultOf, empty_table
from ..ops.transform.select import Select

_LARGEST_SMALL_IMAGE = 2**26  # it is read whole, on the caller's thread


class NotReadyError(ValueError):
    """A step cannot be planned until the user has chosen or run one of its inputs."""


class Calibration(NamedTuple):
    spacing: tuple[float, ...] | None
    origin: tuple[float, ...] | None
    unit: str | None


@dataclass(eq=False)
class Plan:
    """Pixels that exist already, or one output of one checked call on other plans.

    Attributes
    ----------
    key
        Equal for plans that give equal results.
    image
        The result's axes, calibration, shape and dtype. Its data is a stand-in, never read.
        For a table or a number, it is that of the first input.
    root
        The same for the data at the top of the chain, from whose grid the result's is derived.
    inputs
        The images that are read box by box, under the job's names for them.
    tables
        The inputs that are tables. The job has only their columns, until it is evaluated.
    is_view
        Whether it is no step of its own, but one channel of its input, read where that lies.
    """

    key: Hashable
    image: Image
    kind: Kind
    root: Image
    job: Job | None = None
    output: str = ""
    inputs: Mapping[str, "Plan"] = field(default_factory=dict)
    tables: Mapping[str, "Plan"] = field(default_factory=dict)
    is_view: bool = False
    _result: Any = None

    @property
    def result(self) -> Any:
        """The complete result, once there is one."""
        if self._result is None and self.is_view and self.has_all_inputs:
            self._result = self.view()
        return self._result

    @result.setter
    def result(self, value: Any) -> None:
        self._result = value

    @property
    def axes(self) -> str:
        return resolve_axes(self.image.axes, self.image.shape)

    @property
    def operation(self) -> Operation:
        assert self.job is not None
        return self.job.operation

    @property
    def source(self) -> "Plan | None":
        return next(iter(self.inputs.values()), None)

    @property
    def has_pixels(self) -> bool:
        return self.kind.has_pixels

    @property
    def has_all_inputs(self) -> bool:
        return all(plan.result is not None for plan in self.reads)

    @property
    def reads(self) -> list["Plan"]:
        return [*self.inputs.values(), *self.tables.values()]

    @property
    def is_rearrangement(self) -> bool:
        return self.job is not None and isinstance(self.operation, Rearrangement)

    @property
    def frame_axes(self) -> str:
        """The axes of one frame of the result."""
        is_computed = self.job is not None and not self.is_rearrangement
        return self.operation.output.axes if is_computed else spatial_axes(self.axes)

    def frame_at(self, position: Mapping[str, int]) -> Run:
        """Its frame at a position, which may also be along axes that it lacks."""
        looped = without(self.axes, self.frame_axes)
        if self.job is not None and not self.has_pixels:
            looped = self.job.frames.axes
        return Run.at({letter: position.get(letter, 0) for letter in looped})

    def needs_result_of(self, name: str) -> bool:
        """Whether it cannot read an input frame by frame, as when it projects over time."""
        assert self.job is not None
        plan, axes = self.inputs[name], self.job.operands[name].layout.axes
        # Kernels cannot read a float64 result, such as an integral image, until the host rounds it.
        is_stored_wide = plan.job is not None and plan.image.dtype == "float64"
        return (
            self.operation.has_estimates
            or is_stored_wide
            or plan.frame_axes != (spatial_axes(axes) if self.is_rearrangement else axes)
        )

    def unfinished(self) -> Iterator["Plan"]:
        """This plan and those above it, as far as they have no result yet."""
        if self.result is None:
            yield self
            for plan in self.reads:
                yield from plan.unfinished()

    def alone(self) -> "Plan":
        """With its result, but keeping no input alive."""
        job = self.job and self.job.reading({})
        return replace(self, job=job, inputs={}, tables={})

    def holding(self, data: Any) -> Image:
        """`data` with this plan's geometry."""
        return self.image.with_data(data)

    def on_results(self) -> Job:
        """The job, reading what results its inputs have."""
        assert self.job is not None
        job = self.job.reading({name: plan.result for name, plan in self.inputs.items()})
        tables = {name: plan.result for name, plan in self.tables.items()}
        return job.with_tables({name: one for name, one in tables.items() if one is not None})

    def view(self) -> Any:
        """A rearrangement's result, in the memory of its inputs' results where that can be."""
        assert isinstance(self.operation, Rearrangement)
        return self.operation.view([plan.result for plan in self.inputs.values()])

    def evaluate(
        self, out: Any = None, progress: Any = None, result_of: ResultOf | None = None
    ) -> Any:
        """The complete result, just as Python's function gives it. The inputs must have theirs."""
        return result_in_kind(self.on_results(), self.output, out, progress, result_of)


def plan_of_data(image: Image, kind: Kind = Kind.IMAGE, root: Image | None = None) -> Plan:
    """A plan for pixels that exist."""
    data = readable(image)
    geometry = image.with_data(blank(tuple(data.shape), data.dtype))
    return Plan(object(), geometry, kind, root or geometry, _result=data)


def plan_of_channel(source: Plan, channel: int | str | None) -> Plan:
    """One channel of a plan, or with None all of it."""
    if channel is None:
        return source
    return replace(plan_of_call(Select, source, {"channel": channel}), is_view=True)


def plan_of_call(
    declaration: type[Operation],
    source: Plan | None,
    values: Mapping[str, Any],
    spacing: tuple[float, ...] | None = None,
    calibration: Calibration | None = None,
    output: str | None = None,
    contents: Callable[[Plan], Any] = lambda plan: plan.result,
) -> Plan:
    """Check a call, without device work. A further input is given as its plan.

    Parameters
    ----------
    calibration
        Replaces the result's, after resampling onto another image.
    output
        Which of the operation's outputs the plan is for. By default, the first.
    contents
        Gives the value of an input that is used whole, such as a PSF.
    """
    output = output or next(iter(declaration.outputs))
    if output not in declaration.outputs:
        raise ValueError(f"output must be one of {list(declaration.outputs)}, not {output!r}")
    first, named = declaration.takes or "image", _plans_among(values)
    if declaration.takes and source is not None:
        named = {first: source} | named
    arguments = dict(values)
    for name, value in values.items():
        arguments |= replaced({name: value}, Plan, partial(_argument, declaration, name, contents))
    if declaration.takes and source is not None and source.kind.form != declaration.reads:
        wanted = "an image" if declaration.reads == "pixels" else "a table"
        raise ValueError(f"{first} must be {wanted}, not {_described(source)}")
    tables = {name: plan for name, plan in named.items() if plan.kind.form == "rows"}
    kinds = {name: plan.kind for name, plan in named.items()}
    argument = source and (columns_of(source) if first in tables else source.image)
    job = Job(declaration, argument, arguments, spacing=spacing, kinds=kinds)
    # An operation without an input reads an empty array. Its source lends only the voxel size.
    inputs = {name: named.get(name) or plan_of_data(Image(job.array)) for name in job.operands}

    kind, image = declaration.outputs[output], (inputs | tables)[first].image
    if kind.has_pixels:
        kind = job.operation.output.kind
        image = job.as_image(blank(job.output_shape, job.operation.output.dtype))
        if source is not None and not declaration.takes:
            image = replace(image, unit=source.image.unit)
    if calibration is not None:
        if not kind.has_pixels:
            raise ValueError(f"calibration is for images, and the result is a {kind}")
        image = replace(image, **calibration._asdict())
    plain = {name: value for name, value in values.items() if not callable(value)}
    settings = cache_key((replaced(plain, Plan, lambda _: "plan"), spacing, calibration))
    key = (
        declaration.name,
        output,
        settings,
        *[(name, plan.key) for name, plan in sorted(named.items())],
    )
    root = source.root if source else image
    if source is not None and not declaration.takes:
        root = _centring(root, source.image, image)
    return Plan(key, image, kind, root, job, output, inputs, tables)


def _centring(root: Image, source: Image, made: Image) -> Image:
    """`root`, moved so that an image made from nothing, such as a PSF, lies amid its source."""
    axes = resolve_axes(source.axes, source.shape)
    if not (root.origin and source.origin and source.spacing) or len(root.origin) != made.ndim:
        return root
    lengths = [source.shape[axes.index(letter)] for letter in spatial_axes(axes)]
    sides = zip(root.origin, source.origin, source.spacing, lengths, made.shape, strict=True)
    origin = [at - start - ((n - 1) // 2 - m // 2) * step for at, start, step, n, m in sides]
    return replace(root, origin=tuple(origin))


def among(values: Mapping[str, Any], kind: type) -> list[Any]:
    """The values of this type, those within lists too."""
    lists = [value if isinstance(value, list | tuple) else [value] for value in values.values()]
    return [item for items in lists for item in items if isinstance(item, kind)]


def replaced(values: Mapping[str, Any], kind: type, by: Callable[[Any], Any]) -> dict[str, Any]:
    """`values`, with what `among` finds replaced. In a list, None drops the item."""
    return {name: _replaced(value, kind, by) for name, value in values.items()}


def _replaced(value: Any, kind: type, by: Callable[[Any], Any]) -> Any:
    # No inner function: a recursive one is a cycle, which would keep `by`'s device memory.
    if isinstance(value, list | tuple) and any(isinstance(item, kind) for item in value):
        return [new for item in value if (new := _replaced(item, kind, by)) is not None]
    return by(value) if isinstance(value, kind) else value


def _plans_among(values: Mapping[str, Any]) -> dict[str, Plan]:
    """Under the names that a job gives its inputs."""
    named = {}
    for name, value in values.items():
        for at, plan in enumerate(among({name: value}, Plan)):
            named[name if plan is value else f"{name}[{at}]"] = plan
    return named


def _described(plan: Plan) -> str:
    return {"pixels": "an image", "rows": "a table", "numbers": "a number"}[plan.kind.form]


def columns_of(plan: Plan) -> Any:
    """The table that a plan gives, with no rows."""
    assert plan.job is not None
    return empty_table(plan.job, plan.output)


def _argument(
    declaration: type[Operation], name: str, contents: Callable[[Plan], Any], plan: Plan
) -> Any:
    """What stands for a plan while the call is checked."""
    parameter = declaration.parameters.get(name)
    if plan.kind.form != getattr(parameter, "form", "pixels"):
        raise ValueError(f"{name} cannot be read from {_described(plan)}")
    if plan.kind.form == "rows":
        return columns_of(plan)
    if isinstance(parameter, Input) and plan.has_pixels and not isinstance(parameter, SmallImage):
        return plan.image
    if plan.has_pixels and math.prod(plan.image.shape) > _LARGEST_SMALL_IMAGE:
        raise ValueError(
            f"{name} must have at most {_LARGEST_SMALL_IMAGE:,} voxels, not shape "
            f"{plan.image.shape}. Choose another layer."
        )
    if (value := contents(plan)) is None:
        raise NotReadyError(f"Run the step that makes the {name} first.")
    is_named = plan.has_pixels and value.shape == plan.image.shape
    return plan.holding(value) if is_named and isinstance(parameter, Input) else value
