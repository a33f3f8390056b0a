"""Following a live workflow, to make a recipe of what the user does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...execution import Image
from ...execution.declaration.parameters import Callback, Companion
from ..graph import Event, Workflow
from ..nodes import Node, Settings, Source, Step
from .recipe import OF_INPUT, Calibration, Call, Input, Recipe, Reference, numbered, plain

_LONGEST_LITERAL = 64  # a larger array is saved as a fixed image


@dataclass(frozen=True)
class _Taken:
    """A step as it was when it was last recorded."""

    settings: Settings
    spacing: tuple[float, ...] | None  # of its input
    calibration: Calibration | None
    has_pixels: bool

    @property
    def reads(self) -> list[Node]:
        return replace(self.settings, grid=None).inputs


class Recording:
    """Each step that was added or changed while recording, with its last values.

    A step brings along the steps that it reads, since it cannot be replayed without them.

    Attributes
    ----------
    chosen_input
        The source that stands for each file, where the user has chosen among several.
    """

    def __init__(self, workflow: Workflow) -> None:
        self.workflow, self.is_recording = workflow, False
        self.clear()
        workflow.observe(self._on_event)

    def clear(self) -> None:
        self.chosen_input: Source | None = None
        self._steps: dict[Step, _Taken] = {}
        self._images: dict[Source, Image] = {}
        self._ticks: dict[Step, bool] = {}

    def take_existing(self) -> None:
        """Replace the recorded steps with all that the workflow has now."""
        self._steps, self._images = {}, {}
        for step in self.workflow.steps:
            self._take(step)

    @property
    def possible_inputs(self) -> list[Source]:
        """The sources at the top of the chains that end in a result."""
        read = {node for taken in self._steps.values() for node in taken.reads}
        roots = [self._root(step) for step in self._steps if step not in read]
        return list(dict.fromkeys(roots))

    @property
    def input(self) -> Source | None:
        possible = self.possible_inputs
        return self.chosen_input if self.chosen_input in possible else next(iter(possible), None)

    def tick(self, index: int, is_saved: bool) -> None:
        """Choose whether the result of one of the recipe's calls is saved."""
        self._ticks[self._replayed()[index]] = is_saved

    def recipe(self) -> Recipe | None:
        main, steps = self.input, self._replayed()
        if main is None:
            return None
        sources = [node for node in self._above(steps) if isinstance(node, Source)]
        names: dict[Node, str] = {}
        for node in (*steps, *sources):
            names[node] = next(name for name in numbered(node.name) if name not in names.values())
        fixed = {names[source]: self._images[source] for source in sources if source is not main}

        def value_of(name: str, value: Any) -> Any:
            if isinstance(value, Node):
                return Reference(names[value])
            if np.size(value) <= _LONGEST_LITERAL or isinstance(value, list | tuple):
                return plain(np.asarray(value) if isinstance(value, Image) else value)
            name = next(free for free in numbered(name) if free not in (*names.values(), *fixed))
            fixed[name] = Image(np.asarray(value))
            return Reference(name)

        image, saved, calls = self._images[main], self._saved(steps), []
        for step in steps:
            taken, parameters = self._steps[step], step.declaration.parameters
            values = {
                name: value_of(name, value)
                for name, value in taken.settings.values.items()
                if not isinstance(parameters[name], Callback)
            } | dict(step.declaration.fixed_in_workflows)
            # Sizes follow a file only if they were chosen for a calibrated image like it.
            follows = taken.spacing and image.spacing and self._carries_spacing(step, main)
            spacing = OF_INPUT if follows else taken.spacing
            source = names[taken.reads[0]]
            operation, is_saved = step.declaration.name, step in saved
            calls.append(
                Call(names[step], operation, source, values, spacing, taken.calibration, is_saved)
            )
        axes, dtype = image.axes or "ZYX"[-image.ndim :], np.dtype(image.dtype).name
        shape = tuple(map(int, image.shape))
        recorded = Input(names[main], axes, shape, dtype, image.spacing, image.unit)
        return Recipe(recorded, tuple(calls), fixed)

    def warnings(self) -> list[str]:
        """Each way in which a replay would differ from what the viewer shows."""
        main, steps, found = self.input, self._replayed(), []
        needed = self._above(self._saved(steps))
        for node in needed:
            if node.is_painted and (isinstance(node, Step) or node is main):
                found.append(f"Painting and other edits by hand on {node.name!r} are not replayed.")
            if isinstance(node, Step) and (difference := self._difference(node)):
                found.append(difference)
        for source in dict.fromkeys(self._fixed_companions(needed)):
            found.append(
                f"{source.name!r} is saved as it is, and that one image is used for every file."
            )
        if main is not None and (others := [s.name for s in self._steps if s not in steps]):
            found.append(f"Left out, as not made from {main.name!r}: {', '.join(others)}.")
        return found

    def _on_event(self, event: Event, node: Node) -> None:
        if isinstance(node, Source):
            if event == "removed" and node is self.input:  # a closed image's pixels are let go
                old = self._images[node]
                blank = np.broadcast_to(np.zeros((), old.dtype), old.shape)
                self._images[node] = Image(blank, old.axes, old.spacing, old.origin, old.unit)
                self.chosen_input = node
        elif isinstance(node, Step) and self.is_recording:
            if event in ("added", "edited") or (event == "planned" and node in self._steps):
                self._take(node)
            elif event == "removed" and self._root(node) in self.workflow.sources:
                self._drop(node)

    def _take(self, step: Step) -> bool:
        """False if the step or one above it has no values that work; it then keeps its last."""
        settings, plan = step.settings, step.wanted
        if plan is None or settings.source is None or settings.source.plan is None:
            return False
        for node in replace(settings, grid=None).inputs:
            if isinstance(node, Source) and node.image is not None:
                self._images[node] = node.image
            elif isinstance(node, Step) and not self._take(node) and node not in self._steps:
                return False
        # These take the voxel size from their input unasked, and a file's may not be the layer's.
        declaration = step.declaration
        is_geometry = declaration.menu == "transform" and declaration.uses_spacing
        in_units = settings.in_units or is_geometry or declaration.takes is None
        spacing = settings.source.plan.image.spacing if in_units else None
        own = Calibration(plan.image.spacing, plan.image.origin, plan.image.unit)
        calibration = None if settings.grid is None else own
        self._steps[step] = _Taken(settings, spacing, calibration, plan.has_pixels)
        return True

    def _drop(self, step: Step) -> None:
        """As in the workflow, the steps that read it now read its input."""
        if (taken := self._steps.pop(step, None)) is not None:
            for other, reader in self._steps.items():
                settings = reader.settings
                source, *values = [
                    taken.settings.source if value is step else value
                    for value in (settings.source, *settings.values.values())
                ]
                named = dict(zip(settings.values, values, strict=True))
                settings = replace(settings, source=source, values=named)
                self._steps[other] = replace(reader, settings=settings)
        used = self._above(list(self._steps))
        self._images = {source: image for source, image in self._images.items() if source in used}

    def _root(self, node: Any) -> Any:
        while node in self._steps:
            node = self._steps[node].settings.source
        return node

    def _above(self, steps: list[Step]) -> list[Node]:
        """The steps and all that they depend on, each after its inputs."""
        found: dict[Node, None] = {}

        def visit(node: Any) -> None:
            if node not in found:
                for other in self._steps[node].reads if node in self._steps else []:
                    visit(other)
                found[node] = None

        for step in steps:
            visit(step)
        return list(found)

    def _replayed(self) -> list[Step]:
        main = self.input
        dependent = [step for step in self._steps if main in self._above([step])]
        return [node for node in self._above(dependent) if isinstance(node, Step)]

    def _saved(self, steps: list[Step]) -> list[Step]:
        """Until the user chooses: the last image of each chain, and all tables and numbers."""
        taken = [self._steps[step] for step in steps]
        read = {node for one in taken for node in one.reads if one.has_pixels}
        read.update(node for one in taken for node in one.reads[1:])
        return [step for step in steps if self._ticks.get(step, step not in read)]

    def _carries_spacing(self, step: Step, main: Source) -> bool:
        node: Any = self._steps[step].settings.source
        while node in self._steps and node.declaration.takes:
            node = self._steps[node].settings.source
        return node is main

    def _difference(self, step: Step) -> str:
        if step not in self.workflow.steps or self._root(step) not in self.workflow.sources:
            return ""
        if step.wanted is None:
            return f"{step.name!r} needs attention, so its last values that worked are used."
        if step.settings is not self._steps[step].settings:
            return f"{step.name!r} was changed during a pause, so its earlier values are used."
        return ""

    def _fixed_companions(self, nodes: list[Node]) -> list[Source]:
        """Second images of the first one's shape, which are likely to differ from file to file."""
        main, found = self.input, []
        for step in [node for node in nodes if isinstance(node, Step)]:
            settings, kinds = self._steps[step].settings, step.declaration.parameters
            seconds = [v for k, v in settings.values.items() if isinstance(kinds[k], Companion)]
            if seconds := [value for value in seconds if isinstance(value, Node)]:
                found += [self._root(node) for node in (settings.source, *seconds)]
        return [source for source in found if source is not main]
