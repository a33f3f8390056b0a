"""The live workflow: its nodes, the edits to them, and undo. It does no device work."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from ..execution import Image, Kind, Operation
from ..execution.axes import resolve_axes, spatial_axes
from ..execution.declaration.parameters import REQUIRED
from .history import History, State
from .nodes import Node, Outcome, Settings, Source, Step, chain_of
from .plans import (
    Calibration,
    NotReadyError,
    Plan,
    plan_of_call,
    plan_of_channel,
    plan_of_data,
    replaced,
)

# "edited" is about a node's own settings or data; "planned" is about what it would now compute.
Event = Literal[
    "added", "removed", "edited", "renamed", "painted", "planned", "result", "preview", "status"
]
Observer = Callable[[Event, Node], None]

_MEND = "Mend its input first."


class Workflow:
    """Sources and steps. Use it from one thread.

    Attributes
    ----------
    steps
        In an order in which each comes after its inputs.
    """

    def __init__(self) -> None:
        self.sources: list[Source] = []
        self.steps: list[Step] = []
        self._observers: list[weakref.WeakMethod[Observer]] = []
        self.history = History()

    def observe(self, method: Observer) -> None:
        """Call a bound method with each event, for as long as its object lives."""
        self._observers.append(weakref.WeakMethod(method))

    def stop_observing(self, method: Observer) -> None:
        self._observers = [ref for ref in self._observers if ref() not in (None, method)]

    def notify(self, event: Event, node: Node) -> None:
        for reference in list(self._observers):
            if reference in self._observers and (observer := reference()) is not None:
                observer(event, node)

    def add_source(self, name: str, image: Image | None = None, kind: str = "image") -> Source:
        source = Source(name)
        self.sources.append(source)
        if image is not None:
            source.image, source.plan = image, _plan_on_grid(image, kind)
        self.notify("added", source)
        return source

    def include(self, source: Source, image: Image, kind: str = "image") -> None:
        """Give data to a source that `lies_on` another, and add it if it is new."""
        self.set_data(source, image, kind)
        if source not in self.sources:
            self.sources.append(source)
            self.notify("added", source)

    def set_data(self, source: Source, image: Image, kind: str = "image") -> None:
        """Give a source new pixels, axes or calibration."""
        host = None if source.lies_on is None else source.lies_on.plan
        source.plan = _plan_on_grid(image, kind, None if host is None else host.root)
        source.image, source.problem = image, None
        self._replan([source])
        self.notify("edited", source)

    def set_problem(self, source: Source, problem: str) -> None:
        """Say why a source cannot be used for now."""
        source.image, source.plan, source.problem = None, None, problem
        self._replan([source])
        self.notify("edited", source)

    def remove_source(self, source: Source) -> None:
        """The steps that read it keep their results, and wait for another input."""
        if self.readers_of(source) or self.history.mentions(source):
            self.history.clear()
        self.sources.remove(source)
        source.image = source.plan = None
        self.notify("removed", source)
        readers = self.readers_of(source)
        for step in readers:
            step.preview = step.preview if step.result is None else None
            if step.frozen is None and step.result is not None and step.plan is not None:
                step.frozen = _plan_of_outcome(step.result) if step.plan.has_pixels else None
        self._apply(self._state() | {s: s.settings.without(source) for s in readers})

    def rewire(self, changed: Mapping[Step, Settings]) -> None:
        """Point steps at sources of other axes. Their results go, and this cannot be undone."""
        self.history.clear()
        for step in (*changed, *self.below(changed)):
            step.result = step.preview = step.frozen = None
        self._apply(self._state() | dict(changed))

    def add_step(
        self,
        declaration: type[Operation],
        settings: Settings,
        before: Step | None = None,
        name: str | None = None,
    ) -> Step:
        """With `before`, it goes between that step and its input."""
        taken = {node.name for node in (*self.sources, *self.steps)}
        wish = name or declaration.title
        names = [wish, *[f"{wish} {number}" for number in range(2, len(taken) + 3)]]
        step = Step(next(name for name in names if name not in taken), declaration, settings)
        self._commit(_inserted(self._state(), step, settings, before))
        return step

    def move_step(self, step: Step, row: int) -> None:
        """Take a step out of its chain, and put it in before the step that is now at `row`.

        Where that does not read the one above it, the step goes to the end of that one's chain.
        """
        if step in self.steps[max(row - 1, 0) : row + 1]:
            return
        state, above = self._without(step), self.steps[row - 1] if row else None
        below = self.steps[row] if row < len(self.steps) else None
        if below is not None and above in (None, below.settings.source):
            state = _inserted(state, step, step.settings, below)
        else:
            items = list(state.items())
            at = list(state).index(below) if below else len(items)
            items.insert(at, (step, replace(step.settings, source=above, channel=None)))
            state = dict(items)
        for reader, settings in state.items():
            plan = None if settings.source is None else settings.source.plan
            if plan is not None and plan.kind.form != reader.declaration.reads:
                assert settings.source is not None
                raise ValueError(
                    f"{reader.name} cannot follow {settings.source.name}, "
                    f"which gives {'an image' if plan.has_pixels else f'a {plan.kind}'}."
                )
        list(_inputs_first(state))  # which refuses a circle
        self._commit(state)

    def switch(self, step: Step, is_on: bool) -> None:
        if is_on != step.settings.is_on:
            self._commit(self._state() | {step: replace(step.settings, is_on=is_on)})

    def check(self, declaration: type[Operation], settings: Settings) -> Plan:
        """The plan of a step with these settings. It raises what would become its problem."""
        return _plan_of_step(Step("", declaration, settings))

    def set_values(self, step: Step, **values: Any) -> None:
        self.edit(step, replace(step.settings, values={**step.settings.values, **values}))

    def edit(self, step: Step, settings: Settings) -> None:
        """Change a step. A bad value is no exception: it becomes the step's `problem`."""
        for node in settings.inputs:
            if node is step or node in self.below([step]):
                raise ValueError(f"{step.name!r} cannot read {node.name!r}, which is made from it")
        before = step.settings.values
        changed = [name for name, value in settings.values.items() if value is not before.get(name)]
        reads = [(one.inputs, one.channel) for one in (settings, step.settings)]
        gesture = (step, *changed) if reads[0] == reads[1] else None
        self._commit(self._state() | {step: settings}, gesture)

    def remove_step(self, step: Step) -> None:
        """Take a step out of its chain: the steps that read it now read its input."""
        is_orphan = not isinstance(chain_of(step)[-1], Source)
        self._commit(self._without(step))
        if is_orphan:  # its source is closed, so Undo could bring back neither pixels nor input
            self.history.clear()

    def rename(self, node: Node, name: str) -> None:
        if name != node.name:
            node.name = name
            self.notify("renamed", node)

    def paint(self, node: Node, pixels: Any) -> None:
        """Pixels were changed by hand. The steps below a painted step read them until it is run."""
        node.is_painted = True
        if isinstance(node, Step) and node.result is not None:
            node.result = replace(node.result, value=pixels)
            node.frozen = _plan_of_outcome(node.result)
        elif isinstance(node, Source) and node.image is not None and node.plan is not None:
            node.plan = _plan_on_grid(node.image, node.plan.kind)
        self._replan([node])
        self.notify("painted", node)

    def accept(self, step: Step, outcome: Outcome) -> None:
        """Take a complete result, which replaces any painting."""
        step.result, step.preview = outcome, None
        was_frozen, step.frozen, step.is_painted = step.frozen is not None, None, False
        if step.wanted is not None and step.is_complete:
            step.wanted.result = outcome.value
        self.notify("result", step)
        # A step that needs this one's pixels, as a PSF, could not be planned before.
        waiting = [reader for reader in self.readers_of(step) if reader.wanted is None]
        self._replan([step] if was_frozen else waiting)

    def amend(self, step: Step, **values: Any) -> None:
        """Record the values that the result was really made with, as when it was stopped early."""
        if step.result is not None and step.is_complete:
            step.settings = replace(step.settings, values={**step.settings.values, **values})
            step.result = replace(step.result, key=_plan_of_step(step).key)
            self._replan([step])
            self.notify("edited", step)

    def set_callbacks(self, step: Step, callbacks: Mapping[str, Any]) -> None:
        if callbacks != step.callbacks:
            step.callbacks = dict(callbacks)
            self._replan([step])

    def show_interim(self, step: Step, volume: Any) -> None:
        """Show one volume of a running step, such as an estimate, as its preview."""
        if step.wanted is not None and step.progress is not None:
            frame_axes = step.wanted.frame_axes
            index = tuple([slice(None) if a in frame_axes else None for a in step.wanted.axes])
            step.preview = replace(Outcome.of(step.wanted, volume[index]), key=None)
            self.notify("preview", step)

    def readers_of(self, node: Node) -> list[Step]:
        return [step for step in self.steps if node in step.settings.inputs]

    def tables_of(self, node: Node) -> list[Step]:
        """The steps that give a table of this node, in order."""
        readers = [step for step in self.steps if step.settings.source is node]
        return [step for step in readers if step.plan and step.plan.kind.form == "rows"]

    def below(self, nodes: Iterable[Node]) -> list[Step]:
        """The steps that depend on any of the nodes, in order."""
        reached, found = set(nodes), []
        for step in self.steps:
            if reached.intersection(step.settings.inputs):
                reached.add(step)
                found.append(step)
        return found

    def keys(self) -> frozenset[Hashable]:
        """The keys of all plans that still matter."""
        plans = [node.plan for node in (*self.sources, *self.steps)]
        plans += [step.wanted for step in self.steps]
        plans += [plan.source for plan in plans if plan and plan.source and plan.source.is_view]
        return frozenset([plan.key for plan in plans if plan is not None])

    @property
    def can_undo(self) -> bool:
        return bool(self.history.undos)

    @property
    def can_redo(self) -> bool:
        return bool(self.history.redos)

    def undo(self) -> None:
        self._travel(is_back=True)

    def redo(self) -> None:
        self._travel(is_back=False)

    def _travel(self, is_back: bool) -> None:
        if (state := self.history.travel(self._state(), is_back)) is not None:
            self._apply(state)

    def _state(self) -> State:
        return {step: step.settings for step in self.steps}

    def _without(self, step: Step) -> State:
        state = self._state()
        del state[step]
        return state | {s: s.settings.without(step, step.settings) for s in self.readers_of(step)}

    def _commit(self, state: State, gesture: Hashable = None) -> None:
        self.history.note(self._state(), gesture)
        self._apply(state)

    def _apply(self, state: State) -> None:
        before = self._state()
        added = [step for step in state if step not in before]
        edited = [step for step in before if state.get(step, step.settings) is not step.settings]
        for step, settings in state.items():
            step.settings = settings
        self.steps = list(_inputs_first(state))
        removed = [step for step in before if step not in state]
        for step in removed:  # the history keeps the step, but not its pixels
            step.plan = step.wanted = step.frozen = step.result = step.preview = None
            step.is_painted, step.progress = False, None
        replanned = self._plan_from(added + edited)
        events: dict[Event, list[Step]] = {"removed": removed, "added": added, "edited": edited}
        events["planned"] = replanned
        for event, steps in events.items():
            for step in steps:
                self.notify(event, step)

    def _replan(self, nodes: Iterable[Node]) -> None:
        for step in self._plan_from(list(nodes)):
            self.notify("planned", step)

    def _plan_from(self, nodes: list[Any]) -> list[Step]:
        affected = {*nodes, *self.below(nodes)}
        steps = [step for step in self.steps if step in affected]
        for step in steps:
            if not step.settings.is_on:
                source, step.wanted, step.problem = step.settings.source, None, None
                step.plan = None if source is None else source.plan
                continue
            try:
                step.wanted, step.problem = _plan_of_step(step), None
            except (TypeError, ValueError, OverflowError) as error:
                step.wanted, step.problem = None, str(error)
            if step.wanted and not step.is_painted:
                step.frozen = None
            if step.wanted and step.result and step.is_complete and step.frozen is None:
                step.wanted.result = step.result.value
            step.plan = step.frozen or step.wanted
        return steps


def _plan_of_step(step: Step) -> Plan:
    settings = step.settings.in_effect()
    for node in settings.inputs:
        if node.plan is None:
            is_passed_on = (node.problem or "").startswith(_MEND)  # only the cause is named
            raise NotReadyError(
                node.problem if is_passed_on else f"{_MEND} {node.name}: {node.problem}"
            )
    if settings.source is None or settings.source.plan is None:
        raise NotReadyError("Choose an input layer.")
    for name, parameter in step.declaration.parameters.items():
        if parameter.default is REQUIRED and settings.values.get(name) is None:
            raise NotReadyError(f"{parameter.verb} the {parameter.caption}.")
    declaration, source = step.declaration, plan_of_channel(settings.source.plan, settings.channel)
    values = replaced(values_of(step), Node, lambda node: node.plan) | step.callbacks
    spacing = source.image.spacing if settings.in_units or declaration.takes is None else None
    if settings.grid is None or (grid := settings.grid.plan) is None:
        return plan_of_call(declaration, source, values, spacing, output=settings.output)
    if spatial_axes(grid.axes) != (axes := spatial_axes(source.axes)):
        raise ValueError(f"The layer to resample onto must have the axes {axes} too.")
    calibration = Calibration(grid.image.spacing, grid.image.origin, grid.image.unit)
    plan = plan_of_call(declaration, source, values, spacing, calibration, settings.output)
    return replace(plan, root=grid.root)


def values_of(step: Step) -> dict[str, Any]:
    """The values that a step runs with: its settings', but labels are never interpolated."""
    settings = step.settings.in_effect()
    source = settings.source
    kind = source.plan.kind if source is not None and source.plan is not None else Kind.IMAGE
    values = {**settings.values, **step.declaration.fixed_in_workflows}
    return step.declaration.suited_to(kind, values)


def _plan_on_grid(image: Image, kind: str, root: Image | None = None) -> Plan:
    """Uncalibrated pixels get a grid of unit steps, which operations can move and scale."""
    geometry = (resolve_axes(image.axes, image.shape), image.spacing or 1, image.origin or 0)
    placed = Image(image.data, *geometry, image.unit, image.channels, image.interval)
    return plan_of_data(placed, Kind(kind), root)


def _plan_of_outcome(outcome: Outcome) -> Plan:
    return _plan_on_grid(outcome.image.with_data(outcome.value), outcome.kind, outcome.root)


def _inserted(state: State, step: Step, settings: Settings, before: Step | None) -> State:
    """The step takes over the input and the channel of `before`, which then reads it."""
    if before is None:
        return state | {step: settings}
    old, items = state[before], list(state.items())
    taken = replace(settings, source=old.source, channel=old.channel)
    items.insert(list(state).index(before), (step, taken))
    return dict(items) | {before: replace(old, source=step, channel=None)}


def _inputs_first(state: State) -> Iterator[Step]:
    waiting = list(state)
    while waiting:
        ready = (step for step in waiting if not set(state[step].inputs).intersection(waiting))
        if (step := next(ready, None)) is None:
            raise ValueError(f"{waiting[0].name} would be made from its own result.")
        waiting.remove(step)
        yield step
