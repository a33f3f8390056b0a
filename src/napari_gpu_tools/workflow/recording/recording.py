"""Following a live workflow, to make a recipe of what the user does."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...execution import Image, Kind
from ...execution.declaration.inputs import ImageInput, MoreImages
from ...execution.declaration.parameters import Callback
from ...execution.declaration.positions import channel_choice
from ...execution.image import blank
from ...ops.transform.select import Select
from ..graph import Event, Workflow, values_of
from ..nodes import Node, Settings, Source, Step, file_of
from ..plans import Calibration, among, replaced
from .recipe import OF_INPUT, Call, Input, Recipe, Reference, numbered, plain

_LONGEST_LITERAL = 64  # a larger array is saved as a fixed image


@dataclass(frozen=True)
class _Taken:
    """A step as it was when it was last recorded."""

    settings: Settings
    values: dict[str, Any]  # those that it ran with
    spacing: tuple[float, ...] | None  # of its input
    calibration: Calibration | None
    kind: Kind
    own: Settings  # before reading past the steps that were switched off

    @property
    def reads(self) -> list[Node]:
        return replace(self.settings, grid=None).inputs


class Recording:
    """Each step that was added or changed while recording, with its last values.

    A step brings along the steps that it reads, since it cannot be replayed without them. Where
    layers are channels of one file, that file is the input, and each layer is selected from it.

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
        self._ticks: dict[Hashable, bool] = {}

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
        # Drawn regions are the same for every file, which is the image that they were drawn on.
        roots = [root.lies_on if root.is_drawn else root for root in roots]
        return list(dict.fromkeys(map(file_of, roots)))

    @property
    def input(self) -> Source | None:
        possible = self.possible_inputs
        return self.chosen_input if self.chosen_input in possible else next(iter(possible), None)

    def tick(self, index: int, is_saved: bool) -> None:
        """Choose whether the result of one of the recipe's calls is saved."""
        self._ticks[list(self._calls()[0])[index]] = is_saved

    def recipe(self) -> Recipe | None:
        if (main := self.input) is None:
            return None
        calls, fixed, name = self._calls()
        image = self._image_of(main)
        axes, dtype = image.axes or "ZYX"[-image.ndim :], np.dtype(image.dtype).name
        shape, channels = tuple(map(int, image.shape)), image.channels if "C" in axes else None
        timing = image.interval if "T" in axes else None
        recorded = Input(name, axes, shape, dtype, image.spacing, image.unit, channels, timing)
        recorded = replace(recorded, corrected=tuple(sorted(main.corrected & set(recorded.stated))))
        return Recipe(recorded, tuple(calls.values()), fixed)

    def warnings(self) -> list[str]:
        """Each way in which a replay would differ from what the viewer shows."""
        main, steps, found = self.input, self._replayed(), []
        needed = self._above(self._saved(steps))
        for node in needed:
            if node.is_painted and (isinstance(node, Step) or file_of(node) is main):
                found.append(f"Painting and other edits by hand on {node.name!r} are not replayed.")
            if isinstance(node, Step) and (difference := self._difference(node)):
                found.append(difference)
        for source in dict.fromkeys(self._fixed_images_on_grid(needed)):
            found.append(
                f"{source.name!r} is saved as it is, and that one image is used for every file."
            )
        if main is not None and (others := [s.name for s in self._steps if s not in steps]):
            found.append(f"Left out, as not made from {main.name!r}: {', '.join(others)}.")
        return found

    def _on_event(self, event: Event, node: Node) -> None:
        if isinstance(node, Source):
            # The recipe needs only its input's geometry, so a closed layer's pixels can be freed.
            if event == "removed" and node in self._images and file_of(node) is self.input:
                old = self._images[node]
                self._images[node] = old.with_data(blank(old.shape, old.dtype))
                self.chosen_input = self.input
        elif isinstance(node, Step) and self.is_recording:
            if event in ("added", "edited") or (event == "planned" and node in self._steps):
                self._take(node)
            elif event == "removed" and self._root(node) in self.workflow.sources:
                self._drop(node)

    def _take(self, step: Step) -> bool:
        """False if the step or one above it has no values that work; it then keeps its last."""
        settings, plan = step.settings.in_effect(), step.wanted
        if not settings.is_on:
            self._drop(step)
        if plan is None or settings.source is None or settings.source.plan is None:
            return False
        for node in replace(settings, grid=None).inputs:
            if isinstance(node, Source) and node.image is not None:
                self._images[node] = node.image
                if node.is_drawn and node.lies_on is not None and node.lies_on.image is not None:
                    self._images[node.lies_on] = node.lies_on.image
            elif isinstance(node, Step) and not self._take(node) and node not in self._steps:
                return False
        # One that uses its input's calibration gets it stated, since a file's may differ from it.
        declaration = step.declaration
        in_units = settings.in_units or declaration.uses_calibration or declaration.takes is None
        spacing = settings.source.plan.image.spacing if in_units else None
        own = Calibration(plan.image.spacing, plan.image.origin, plan.image.unit)
        calibration = None if settings.grid is None else own
        self._steps[step] = _Taken(
            settings, values_of(step), spacing, calibration, plan.kind, step.settings
        )
        return True

    def _drop(self, step: Step) -> None:
        """As in the workflow, the steps that read it now read its input."""
        if (taken := self._steps.pop(step, None)) is not None:
            for other, reader in self._steps.items():
                settings = reader.settings.without(step, taken.settings)
                values = (
                    replace(settings, values=reader.values).without(step, taken.settings).values
                )
                self._steps[other] = replace(reader, settings=settings, values=dict(values))
        used = self._above(list(self._steps))
        used += [node.lies_on for node in used if isinstance(node, Source) and node.lies_on]
        self._images = {source: image for source, image in self._images.items() if source in used}

    def _calls(self) -> tuple[dict[Hashable, Call], dict[str, Image], str]:
        """The recipe's calls, each under what it is ticked by; its fixed images; and its input."""
        main, steps = self.input, self._replayed()
        assert main is not None
        sources = [node for node in self._above(steps) if isinstance(node, Source)]
        names: dict[Hashable, str] = {}
        calls: dict[Hashable, Call] = {}

        def name_of(key: Hashable, wish: str = "") -> str:
            if key not in names:
                names[key] = next(name for name in numbered(wish) if name not in names.values())
            return names[key]

        def select(key: Hashable, source: Node, channel: int | str, wish: str) -> str:
            is_saved, values = self._ticks.get(key, False), {"channel": channel}
            calls[key] = Call(
                name_of(key, wish), Select.name, names[source], values, saved=is_saved
            )
            return names[key]

        def value_of(name: str, value: Any) -> Any:
            if np.size(value) <= _LONGEST_LITERAL or isinstance(value, list | tuple):
                return plain(np.asarray(value) if isinstance(value, Image) else value)
            fixed[name := name_of(object(), name)] = Image(np.asarray(value))
            return Reference(name)

        for node in (*steps, *sources, main):
            name_of(node, node.name)
        fixed = {names[s]: self._images[s] for s in sources if file_of(s) is not main}
        for source in sources:
            if (part := source.channel_of) is not None and part.whole is main:
                select(source, main, channel_choice(part.names, part.index), source.name)
        saved, is_calibrated = self._saved(steps), self._image_of(main).spacing is not None
        for step in steps:
            taken, parameters = self._steps[step], step.declaration.parameters
            first, channel = taken.reads[0], taken.settings.channel
            read = names[first]
            if channel is not None:
                wish = channel if isinstance(channel, str) else f"Channel {channel}"
                read = select((first, channel), first, channel, wish)
            values = replaced(taken.values, Node, lambda node: Reference(names[node]))
            values = {
                k: value_of(k, v)
                for k, v in values.items()
                if not isinstance(parameters[k], Callback)
            }
            # Sizes follow a file only if they were chosen for a calibrated image like it.
            follows = taken.spacing and is_calibrated and self._carries_spacing(step, main)
            calls[step] = Call(
                names[step],
                step.declaration.name,
                read,
                values,
                OF_INPUT if follows else taken.spacing,
                taken.calibration,
                step in saved,
                taken.settings.output,
            )
        return calls, fixed, names[main]

    def _image_of(self, file: Source) -> Image:
        for source, image in self._images.items():
            if source.channel_of is not None and source.channel_of.whole is file:
                return source.channel_of.whole_image(image)
        return self._images[file]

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
        dependent = [step for step in self._steps if main in map(file_of, self._above([step]))]
        return [node for node in self._above(dependent) if isinstance(node, Step)]

    def _saved(self, steps: list[Step]) -> list[Step]:
        """Until the user chooses: what their workflow file saves, or else what is not used up."""
        read = {node for step in steps for node in self._steps[step].reads}
        used_up = {node for step in steps for node in self._used_up_by(self._steps[step])}

        def is_saved(step: Step) -> bool:
            if step.is_saved is None:
                return step not in used_up
            return step.is_saved or step not in read

        return [step for step in steps if self._ticks.get(step, is_saved(step))]

    def _used_up_by(self, taken: _Taken) -> list[Node]:
        """An image replaces all its inputs. A table leaves the objects that it describes."""
        if taken.kind.has_pixels:
            return taken.reads
        kinds: dict[Node, Kind] = {
            node: self._steps[node].kind for node in taken.reads if node in self._steps
        }
        tables = [node for node, kind in kinds.items() if kind is Kind.TABLE]
        others = [n for n in taken.reads[1:] if kinds.get(n) not in (Kind.LABELS, Kind.POINTS)]
        return others + (tables if len(tables) > 1 else [])  # two tables are joined into one

    def _carries_spacing(self, step: Step, main: Source) -> bool:
        node: Any = self._steps[step].settings.source
        while node in self._steps and node.declaration.takes:
            node = self._steps[node].settings.source
        return file_of(node) is main

    def _difference(self, step: Step) -> str:
        if step not in self.workflow.steps or self._root(step) not in self.workflow.sources:
            return ""
        if step.wanted is None and step.settings.is_on:
            return f"{step.name!r} needs attention, so its last values that worked are used."
        if step.settings is not self._steps[step].own:
            return f"{step.name!r} was changed during a pause, so its earlier values are used."
        return ""

    def _fixed_images_on_grid(self, nodes: list[Node]) -> list[Source]:
        """Second images of the first one's shape, which are likely to differ from file to file."""
        main, found = self.input, []
        for step in [node for node in nodes if isinstance(node, Step)]:
            settings, kinds = self._steps[step].settings, step.declaration.parameters
            tiled = {
                k: v
                for k, v in settings.values.items()
                if isinstance(kinds[k], ImageInput | MoreImages)
            }
            if seconds := among(tiled, Node):
                found += [self._root(node) for node in (settings.source, *seconds)]
        return [source for source in found if file_of(source) is not main]
