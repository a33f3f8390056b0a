"""The form for one operation, generated from its declaration."""

import contextlib
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from magicgui.widgets import Container, Widget

from ...execution import Operation
from ...execution.axes import is_number, spatial_axes
from ...execution.declaration.parameters import Size
from ...workflow.graph import Event
from ...workflow.live import Probe
from ...workflow.nodes import Node, Settings, Step
from ..panels import panels_for
from ..session import Session
from .controls import Control, LayerControl, SizeControl, align_labels, control_for, set_row_hidden
from .inputs import InputRows, is_calibrated, starts_in_units
from .status import RunBar, explanation_of

_LAYER_LIST_EVENTS = ("added", "removed", "renamed", "edited")
_waiting_hooks: set[Callable[[], None]] = set()


class Editor(Container[Widget]):
    """Edits `step`. Without one, the first change of a value, or Run, makes one.

    Each parameter's control is an attribute of the same name, and is also in `controls`.
    """

    def __init__(self, session: Session, declaration: type[Operation]) -> None:
        self.session, self.declaration = session, declaration
        self.step: Step | None = None
        self.rows = InputRows(session, declaration)
        found = map(control_for, declaration.adjustable().values())
        self.controls = {control.name: control for control in found}
        super().__init__(widgets=[*self.rows.widgets, *self.controls.values()])
        self.native.layout().setSpacing(3)
        self.native.layout().setContentsMargins(4, 4, 4, 4)
        align_labels(self)
        self._probes: list[Probe] = []
        self._grid: Node | None = None
        self._sizes: tuple[str, float] | None = None
        self._is_open = False
        self.panels = [panel(self) for panel in panels_for(declaration.name)]
        self.run_bar = RunBar()
        for part in (*self.panels, self.run_bar):
            self.native.layout().addWidget(part)
        for name in [name for panel in self.panels for name in panel.replaces]:
            set_row_hidden(self.controls[name], True)
        self.rows.input.changed.connect(self._on_input_chosen)
        self.rows.in_units.changed.connect(self._on_unit_chosen)
        for control in self.controls.values():  # after the panels, which may add to an edit
            control.changed.connect(self._on_value_changed)
        self.run_bar.run_button.clicked.connect(self.run)
        self.run_bar.cancel_button.clicked.connect(session.live.cancel)
        dispose_with(self.native, self.dispose)
        self.open()

    @property
    def source(self) -> Node | None:
        node: Node | None = self.rows.input.value
        return node

    def open(self) -> None:
        if not self._is_open:
            self._is_open = True
            self.session.workflow.observe(self._on_event)
            self.bind(self.step if self.step in self.session.workflow.steps else None)

    def dispose(self) -> None:
        """Stop following the workflow. The step and its layer stay."""
        self._is_open = False
        self.session.workflow.stop_observing(self._on_event)
        self._set_probes(None)
        self._drop_callbacks()

    def bind(self, step: Step | None) -> None:
        """Edit this step from now on."""
        self._drop_callbacks()
        self.step, self._grid = step, None
        self._set_probes(step)
        if step is not None:
            self.session.workflow.set_callbacks(step, self._callbacks())
        self.refresh()

    def choose_input(self, node: Node | None) -> None:
        """Set the input of the step that is yet to be made."""
        self.rows.input.show_value(node)
        self.rows.in_units.show_value(starts_in_units(self.declaration, node))
        self.refresh()

    def settings(self) -> Settings:
        """What the controls say."""
        values = {name: control.value for name, control in self.controls.items()}
        in_units = bool(self.rows.in_units.value) and is_calibrated(self.source)
        grid = self._grid if self.step is None else self.step.settings.grid
        return Settings(self.source, values, in_units, grid)

    def set_values(self, **values: Any) -> None:
        """Change several parameters in one edit."""
        self.apply(replace(self.settings(), values={**self.settings().values, **values}))

    def apply(self, settings: Settings) -> None:
        if self.step is not None:
            self.session.workflow.edit(self.step, settings)
        elif settings.source is not None:
            self.bind(self.session.add_step(self.declaration, settings))
        else:
            self._show(settings)

    def run(self) -> None:
        """Compute the complete result."""
        if self.step is None:
            self.apply(self.settings())
        if self.step is not None:
            self.session.run(self.step)

    def refresh(self) -> None:
        if self.step is not None:
            self._show(self.step.settings)
        self._offer_layers()
        self.rows.refresh()
        self._adapt_sizes()
        for panel in self.panels:
            panel.refresh()
        self._show_state()

    def _show(self, settings: Settings) -> None:
        self._grid = settings.grid
        shown: list[tuple[Control, Any]] = [(self.rows.input, settings.source)]
        shown.append((self.rows.in_units, settings.in_units))
        for name, control in self.controls.items():
            default = self.declaration.parameters[name].default
            shown.append((control, settings.values.get(name, default)))
        for control, value in shown:
            if control.value is not value:
                control.show_value(value)

    def _show_state(self) -> None:
        step, source = self.step, self.source
        if step is not None:
            can_run = step.wanted is not None and (step.is_painted or not step.is_complete)
            message = explanation_of(step, self.session.live)
            self.run_bar.show_state(message, bool(step.problem), can_run, step.progress)
        elif source is None:
            self.run_bar.show_state("Open an image, or choose a layer.", False, False, None)
        else:
            message = source.problem or "Change a value, or press Run."
            self.run_bar.show_state(message, bool(source.problem), not source.problem, None)

    def usable_inputs(self) -> list[Node]:
        """The layers and steps with pixels that are not made from this editor's step."""
        workflow = self.session.workflow
        excluded = [self.step, *workflow.below([self.step])] if self.step else []
        nodes = [node for node in (*workflow.sources, *workflow.steps) if node not in excluded]
        return [node for node in nodes if node.plan is None or node.plan.has_pixels]

    def _offer_layers(self) -> None:
        nodes = self.usable_inputs()
        self.rows.input.offer(nodes)
        for name, control in self.controls.items():
            if isinstance(control, LayerControl):
                control.offer(nodes)
                if self.step is None and control.value is None:
                    # A layer named "PSF" is surely meant for the parameter of that name.
                    named = [node for node in nodes if name in node.name.lower().split()]
                    control.show_value(named[-1] if named else None)

    def _adapt_sizes(self) -> None:
        plan = self.source.plan if self.source is not None else None
        if plan is not None and plan.image.spacing is not None:
            unit_size = plan.image.spacing[-1] if self.settings().in_units else 1.0
            if (sizes := (spatial_axes(plan.axes), unit_size)) != self._sizes:
                self._sizes = sizes
                for name, control in self.controls.items():
                    if isinstance(control, SizeControl):
                        is_length = isinstance(self.declaration.parameters[name], Size)
                        control.adapt(sizes[0], unit_size if is_length else 1)

    def _callbacks(self) -> dict[str, Any]:
        return {name: call for panel in self.panels for name, call in panel.callbacks().items()}

    def _drop_callbacks(self) -> None:
        if self.step is not None and self.step.callbacks == self._callbacks():
            self.session.workflow.set_callbacks(self.step, {})

    def _set_probes(self, step: Step | None) -> None:
        live = self.session.live
        live.probes = [probe for probe in live.probes if probe not in self._probes]
        asking = [panel for panel in self.panels if panel.asks]
        self._probes = [Probe(step, panel.ask, panel.tell) for panel in asking] if step else []
        live.probes += self._probes
        if self._probes:
            self.session.request_previews()

    def _on_event(self, event: Event, node: Node) -> None:
        if event == "removed" and node is self.step:
            self.bind(None)
        elif node is self.step and event in ("preview", "status", "painted"):
            self._show_state()
        elif event in (("planned", "result") if node is self.step else _LAYER_LIST_EVENTS):
            self.refresh()

    def _on_value_changed(self) -> None:
        for control in self.controls.values():
            if isinstance(control, LayerControl) and (node := self.session.node_of(control.value)):
                control.show_value(node)  # a script gave it a layer
        self.apply(self.settings())

    def _on_input_chosen(self, chosen: Any) -> None:
        node = (
            chosen if chosen is None or isinstance(chosen, Node) else self.session.node_of(chosen)
        )
        if self.step is None:
            self.choose_input(node)
            return
        self.rows.input.show_value(node)
        self._adapt_sizes()
        self.apply(self.settings())

    def _on_unit_chosen(self, in_units: bool) -> None:
        """Convert the sizes, so that they stay as long as they were along the last axis."""
        settings = self.settings()
        plan = settings.source.plan if settings.source is not None else None
        spacing = (plan.image.spacing if plan is not None else None) or (1.0,)
        factors = [step if in_units else 1 / step for step in spacing]
        values = dict(settings.values)
        for name, value in values.items():
            if isinstance(self.declaration.parameters[name], Size):
                values[name] = _scaled(value, factors)
        if self.step is None:
            self._show(replace(settings, values=values))
            self.refresh()
        else:
            self.apply(replace(settings, values=values))


def dispose_with(native: Any, dispose: Callable[[], None]) -> None:
    """Call a method if Qt destroys a widget whose Python side lives on, as when a viewer closes."""
    reference = weakref.WeakMethod(dispose)

    def on_destroyed() -> None:
        _waiting_hooks.discard(on_destroyed)
        with contextlib.suppress(RuntimeError):  # at exit, the session's timers may be gone too
            if (method := reference()) is not None:
                method()

    # The collector must not take it apart along with the widget, or PyQt crashes on calling it.
    _waiting_hooks.add(on_destroyed)
    native.destroyed.connect(on_destroyed)


def _scaled(size: Any, factors: list[float]) -> Any:
    if isinstance(size, tuple | list):
        return tuple([_scaled(one, [factor]) for one, factor in zip(size, factors, strict=False)])
    return float(f"{size * factors[-1]:.12g}") if is_number(size) else size
