"""One checked call of an operation: its inputs, its frames, and the geometry of its result."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .axes import SPATIAL_LETTERS, check_spacing, spatial_axes, without
from .binding import bind
from .cautions import mismatches
from .declaration.inputs import SmallImage, TableInput
from .declaration.layout import Kind
from .declaration.operation import Operation
from .declaration.tables import check_frames
from .image import Image, readable
from .matching import (
    Operand,
    SmallStack,
    common_loop,
    first_axes,
    image_inputs,
    other_axes,
    with_inputs_replaced,
)
from .rearrangement import Rearrangement
from .results import ResultVolume
from .tiling.overlap import Overlap
from .tiling.runs import Run
from .tiling.volumes import ArrayVolume, Volume


class Job:
    """Making one does no device work, and reads no pixels but those of a small image.

    Parameters
    ----------
    kinds
        What the inputs hold, by name, where that is known.

    Attributes
    ----------
    operation
        The declaration, bound to one frame.
    operands, arrays
        The images that are tiled, by name. The first is the operation's first argument.
    frames
        All of them.
    output_axes, output_shape
        With the looped axes included.
    estimated
        Holds the operation's estimates, once `running.estimate` has made them. The copies from
        `reading` share it, since they read the same pixels.
    """

    def __init__(
        self,
        declaration: type[Operation],
        image: Any,
        values: Mapping[str, Any],
        axes: str | None = None,
        spacing: Any = None,
        kinds: Mapping[str, Kind] | None = None,
    ) -> None:
        if declaration.takes is None:
            image = _no_input(declaration, spacing)
        elif declaration.reads == "rows":
            image, values = np.empty(0, np.float32), {**values, declaration.takes: image}
        self.returns_image = isinstance(image, Image)
        self._match(declaration, image, values, axes, kinds or {})
        first, *_ = self.operands.values()
        self.frames = Run.over(common_loop(self.operands))
        layouts = {name: operand.layout for name, operand in self.operands.items()}
        self._values = with_inputs_replaced(values, dict(list(layouts.items())[1:]))
        self._small = {
            name: stack
            for name, value in values.items()
            if isinstance(declaration.parameters.get(name), SmallImage)
            and (stack := SmallStack.of(name, value, first))
        }
        given = None if spacing is None else check_spacing(spacing, spatial_axes(first.axes))
        values = self._values_at(Run.at(self.frames.first))
        layout = first.layout
        if declaration.has_estimates:
            layout = replace(layout, series=self.frames)
        self.operation = bind(declaration, layout, values, given)
        self.estimated: list[Any] = []
        self._overlap: Overlap | None = None
        self._check_tables()
        self.takes_runs = declaration.takes_runs and not self._has_varying_values

        output = self.operation.output
        lengths = self.loop | output.lengths
        self.output_axes = self._ordered("".join(lengths))
        self.output_shape = tuple([lengths[letter] for letter in self.output_axes])

    @property
    def array(self) -> Any:
        """The first input's pixels."""
        return next(iter(self.arrays.values()))

    @property
    def loop(self) -> dict[str, int]:
        """The length of each looped axis."""
        return self.frames.lengths

    def cautions(self) -> list[str]:
        """What is doubtful about the call, such as a PSF that is off centre."""
        operation, found = self.operation, self.operation.cautions()
        for name, parameter in operation.parameters.items():
            if isinstance(parameter, SmallImage) and parameter.noun:
                frame, given = operation.source, operation.given_spacing
                found += mismatches(parameter.noun, self._values[name], frame, given)
                stack = self._small.get(name) or SmallStack(getattr(operation, name), "")
                for at in np.ndindex(stack.array.shape[: len(stack.looped)]):
                    place = ", ".join(map("{}={}".format, stack.looped, at))
                    prefix = f"At {place}: " if stack.varies else ""
                    found += [prefix + text for text in parameter.cautions(stack.array[at])]
        return found

    def reading(self, arrays: Mapping[str, Any]) -> "Job":
        """The same call on other arrays of the same shapes and dtypes."""
        job = copy.copy(self)
        job.arrays = dict(arrays)
        return job

    def overlapping(self, overlap: Overlap) -> "Job":
        """The same call, with transfers beside the work. All its arrays must be NumPy's."""
        job = copy.copy(self)
        job._overlap = overlap
        return job

    def with_tables(self, tables: Mapping[str, Any]) -> "Job":
        """The same call on other tables that have the same columns."""
        if not tables:
            return self
        job, old = copy.copy(self), self.operation
        job._values = self._values | dict(tables)
        values = job._values_at(Run.at(self.frames.first))
        job.operation = bind(type(old), old.source, values, old.given_spacing)
        return job

    def operation_at(self, run: Run) -> Operation:
        """`operation`, unless a small image or the estimates differ from frame to frame."""
        first = self.operation
        if first.has_estimates and self.estimated:
            part = self.estimated[0][run.box.slices]
            return first.knowing(part.reshape(run.frames, *part.shape[len(run.axes) :]))
        if not (self._has_varying_values and any(run.box.start)):
            return first
        return bind(type(first), first.source, self._values_at(run), first.given_spacing)

    def volume_of(self, name: str, run: Run) -> ArrayVolume:
        operand = self.operands[name]
        return ArrayVolume(self.arrays[name], operand.axes, operand.layout.axes, run, self._overlap)

    def result_of(self, run: Run, volumes: Mapping[str, Volume] | None = None) -> ResultVolume:
        """The result for some frames, from `arrays` or from a volume for each operand."""
        volumes = volumes or {name: self.volume_of(name, run) for name in self.operands}
        (_, source), *others = volumes.items()
        inputs = {} if self.operation.has_estimates else dict(others)
        result = ResultVolume(self.operation_at(run), source, inputs, run)
        result.results_held += self._overlap is not None
        return result

    def destination(self, array: Any, run: Run) -> ArrayVolume:
        """Where some frames' result goes, in an array that has the output's axes."""
        return ArrayVolume(array, self.output_axes, self.operation.output.axes, run, self._overlap)

    def as_image(self, data: Any) -> Image:
        """`data` with the geometry of the output."""
        output, axes = self.operation.output, self.output_axes

        def spatial(field: str) -> Any:
            if not (values := getattr(output, field)):
                return values
            known = dict(zip(self._whole.axes, getattr(self._whole, field) or (), strict=False))
            known |= dict(zip(output.axes, values, strict=True))
            return [known[letter] for letter in spatial_axes(axes)]

        channels, interval = output.channels, output.interval
        if not isinstance(self.operation, Rearrangement):
            channels, interval = self._kept("C", channels), self._kept("T", interval)
        geometry = (spatial("spacing"), spatial("origin"), output.unit)
        return Image(data, axes, *geometry, channels, interval)

    def _match(
        self,
        declaration: type[Operation],
        image: Any,
        values: Mapping[str, Any],
        given: str | None,
        kinds: Mapping[str, Kind],
    ) -> None:
        name = declaration.takes if declaration.takes and declaration.reads == "pixels" else "image"
        array = readable(image)
        others = image_inputs(declaration, values)
        axes = first_axes(image, array, given, others, declaration.axes_of_plain(array.shape))
        together = declaration.axes_together(axes, values)
        first = Operand.of(name, image, array, axes, together, kinds.get(name, Kind.IMAGE))
        self.operands, self.arrays = {name: first}, {name: array}
        # An operation may loop over a spatial axis, which then keeps the input's calibration.
        self._whole = first.layout
        if without(spatial_axes(axes), together):
            self._whole = Operand.of(name, image, array, axes, axes, Kind.IMAGE).layout
        is_guess = given is None and getattr(image, "axes", None) is None
        is_rearranged = issubclass(declaration, Rearrangement)
        if is_rearranged:  # channels are joined, so they need not match
            lengths = {a: n for a, n in first.lengths.items() if a != "C"}
            first = replace(first, axes="".join(lengths), shape=tuple(lengths.values()))
        for name, other in others.items():
            array = self.arrays[name] = readable(other)
            own = other if isinstance(other, Image) else array
            if is_rearranged and getattr(own, "axes", None) is None and own.ndim == len(axes):
                own = Image(array, axes)
            letters = other_axes(name, own, first, given, is_guess and not is_rearranged)
            wanted = getattr(declaration.parameters.get(name), "together", "")
            leading = "".join([a for a in wanted if a in letters and a not in axes])
            frame = letters if is_rearranged else leading + together
            kind = kinds.get(name, Kind.IMAGE)
            self.operands[name] = Operand.of(name, other, array, letters, frame, kind)

    def _check_tables(self) -> None:
        for name, parameter in self.operation.parameters.items():
            if isinstance(parameter, TableInput) and self.operation.reads == "pixels":
                table = getattr(self.operation, name)
                check_frames(name, table, self.frames, parameter.may_have_more_axes)

    @property
    def _has_varying_values(self) -> bool:
        return any(stack.varies for stack in self._small.values())

    def _values_at(self, frame: Run) -> Mapping[str, Any]:
        return self._values | {name: stack.at(frame) for name, stack in self._small.items()}

    def _ordered(self, letters: str) -> str:
        """As in the input that has most of them, with the other looped axes in front."""
        if not self.frames.axes:
            return letters
        fullest = max([operand.axes for operand in self.operands.values()], key=len)
        ordered = without(letters, fullest) + "".join([a for a in fullest if a in letters])
        # An axis that the operation adds stays with the frame, in front of its other axes.
        frame = self.operation.output.axes
        added = without(frame, self.operation.source.axes)
        ordered = without(ordered, added)
        at = min([ordered.index(a) for a in without(frame, added)])
        return ordered[:at] + added + ordered[at:]

    def _kept(self, letter: str, own: Any) -> Any:
        """The channel names or the interval: those of the input that gave the output this axis."""
        field = {"C": "channels", "T": "interval"}[letter]
        having = [operand for operand in self.operands.values() if letter in operand.axes]
        if letter in self.frames.axes:
            return next(filter(None, [getattr(o.layout, field) for o in having]), None)
        is_lost = letter in self.operation.source.axes and letter not in self.output_axes
        return None if is_lost else own


def _no_input(declaration: type[Operation], spacing: Any) -> Any:
    if np.ndim(spacing) != 1 or not 1 <= len(spacing) <= len(SPATIAL_LETTERS):
        raise ValueError(
            f"{declaration.name} needs spacing: the voxel size along each of one to three axes, "
            f"such as (0.2, 0.1, 0.1), not {spacing!r}"
        )
    return np.empty((0,) * len(spacing), np.float32)
