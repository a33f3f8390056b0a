"""The form for one operation, generated from its declaration."""

import contextlib
import math
import re
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from magicgui.widgets import Container, Widget
from qtpy.QtWidgets import QSlider, QVBoxLayout, QWidget

from ...execution import Kind, Operation
from ...execution.axes import spatial_axes
from ...execution.declaration.inputs import ORIGINAL_IMAGE
from ...execution.declaration.parameters import REQUIRED
from ...workflow.advice import caution_of, likely_table, starting_settings
from ...workflow.evaluation import Inspection
from ...workflow.graph import Event
from ...workflow.live import Probe
from ...workflow.nodes import Node, Settings, Step
from ...workflow.units import converted, has_sizes
from ..session import Session
from .controls import (
    ChannelControl,
    ColumnControl,
    Control,
    LayerControl,
    LayersControl,
    SizeControl,
    SliderControl,
    align_labels,
    set_row_hidden,
)
from .fold import AdvancedFold
from .inputs import InputRows
from .options import OptionsControl, any_control_for
from .status import WARNING_STYLE, RunBar, explanation_of, text_label
from .wavelength import WavelengthControl

_LAYER_LIST_EVENTS = ("added", "removed", "renamed", "edited")
_ANY = object()
_waiting_hooks: set[Callable[[], None]] = set()


class Editor(Container[Widget]):
    """Edits `step`. Without one, the first change of a value, or Run, makes one.

    Each parameter's control is an attribute of the same name, and is also in `controls`.
    """

    def __init__(
        self, session: Session, declaration: type[Operation], panels: Sequence[type["Panel"]] = ()
    ) -> None:
        self.session, self.declaration = session, declaration
        self.step: Step | None = None
        self.rows = InputRows(session, declaration)
        found = map(any_control_for, declaration.adjustable().values())
        self.controls = {control.name: control for control in found}
        rare = [
            one for name, one in self.controls.items() if declaration.parameters[name].is_advanced
        ]
        usual = [one for one in self.controls.values() if all(one is not other for other in rare)]
        super().__init__(widgets=[*self.rows.widgets, *usual, *rare])
        self.native.layout().setSpacing(3)
        self.native.layout().setContentsMargins(4, 4, 4, 4)
        align_labels(self)
        self._probes: list[Probe] = []
        self._grid: Node | None = None
        self._sizes: tuple[str, tuple[float, ...]] | None = None
        self._overruled: dict[str, Any] = {}
        self._is_open = self._has_own_values = False
        self.panels = [panel(self) for panel in panels]
        self.run_bar, self.caution = RunBar(), text_label(style=WARNING_STYLE)
        replaced = [name for panel in self.panels for name in panel.replaces]
        self.advanced = AdvancedFold([control for control in rare if control.name not in replaced])
        column = self.native.layout()
        for part in (self.caution, *self.panels, self.advanced):
            column.insertWidget(column.count() - len(rare), part)
        column.addWidget(self.run_bar)
        self.advanced.setHidden(not self.advanced.controls)
        for name in replaced:
            set_row_hidden(self.controls[name], True)
        self._show(starting_settings(declaration, None))
        self.rows.input.changed.connect(self._on_input_chosen)
        self.rows.channel.changed.connect(self._on_channel_chosen)
        self.rows.output.changed.connect(self._on_value_changed)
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
            self._has_own_values = True
            self.session.workflow.set_callbacks(step, self._callbacks())
        self.refresh()

    def choose_input(self, node: Node | None) -> None:
        """Set the input of the step that is yet to be made."""
        own, start = self.settings(), starting_settings(self.declaration, node)
        parameters = self.declaration.parameters
        # Values that the user has set stay, unless they are in units that this input lacks.
        if self._has_own_values and (start.in_units or not own.in_units):
            kept = {
                k: v for k, v in own.values.items() if parameters[k].start is not ORIGINAL_IMAGE
            }
            in_units = own.in_units if has_sizes(self.declaration) else start.in_units
            start = replace(start, values={**start.values, **kept}, in_units=in_units)
        self._show(replace(start, channel=own.channel if node is own.source else None))
        self.refresh()

    def settings(self) -> Settings:
        """What the controls say."""
        values = {name: control.value for name, control in self.controls.items()}
        in_units = (
            bool(self.rows.in_units.value) and self.source is not None and self.source.is_calibrated
        )
        # A control that is locked shows the value in use, while the user's own is kept for later.
        values |= self._overruled
        grid = self._grid if self.step is None else self.step.settings.grid
        output = self.rows.output.value if len(self.declaration.outputs) > 1 else None
        is_on = self.step is None or self.step.settings.is_on
        return Settings(self.source, values, in_units, grid, self.rows.channel.value, output, is_on)

    def set_values(self, **values: Any) -> None:
        """Change several parameters in one edit."""
        self.apply(replace(self.settings(), values={**self.settings().values, **values}))

    def apply(self, settings: Settings) -> None:
        sliders = self.native.findChildren(QSlider)
        self.session.drag(lambda: any(slider.isSliderDown() for slider in sliders))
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
        self._adapt_to_input()
        self.caution.setText(caution_of(self.declaration, self.source))
        self.caution.setHidden(not self.caution.text())
        for panel in self.panels:
            panel.refresh()
        self._show_state()

    def _show(self, settings: Settings) -> None:
        self._grid = settings.grid
        shown: list[tuple[Control, Any]] = [(self.rows.input, settings.source)]
        shown += [(self.rows.in_units, settings.in_units), (self.rows.channel, settings.channel)]
        shown.append((self.rows.output, settings.output or next(iter(self.declaration.outputs))))
        self._overruled = {}
        for name, control in self.controls.items():
            default = self.declaration.parameters[name].default
            value = settings.values.get(name, None if default is REQUIRED else default)
            shown.append((control, value))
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

    def usable_inputs(self, form: str | None = None) -> list[Node]:
        """Those of this form, or of the first input's, that are not made from this step."""
        workflow, form = self.session.workflow, form or self.declaration.reads
        excluded = [self.step, *workflow.below([self.step])] if self.step else []
        nodes = [node for node in (*workflow.sources, *workflow.steps) if node not in excluded]
        return [node for node in nodes if node.plan is None or node.plan.kind.form == form]

    def _offer_layers(self) -> None:
        self.rows.input.offer(self.usable_inputs())
        for name, control in self.controls.items():
            if isinstance(control, LayerControl | LayersControl):
                parameter: Any = self.declaration.parameters[name]
                control.offer(nodes := self.usable_inputs(parameter.form))
                if self.step is None and control.value is None and parameter.form == "rows":
                    control.show_value(likely_table(parameter, self.source, nodes))
                elif self.step is None and control.value is None:
                    # A layer named "PSF" is surely meant for the parameter of that name.
                    named = [n for n in nodes if name in re.findall("[a-z]+", n.name.lower())]
                    named = [node for node in named if node is not self.source]
                    control.show_value(named[-1] if named else None)

    def _adapt_sizes(self) -> None:
        plan = self.source.plan if self.source is not None else None
        if plan is None or plan.image.spacing is None:
            return
        axes = spatial_axes(plan.axes)
        voxel = plan.image.spacing if self.settings().in_units else (1.0,)
        if (axes, voxel) != self._sizes:
            self._sizes = (axes, voxel)
            for name, control in self.controls.items():
                parameter: Any = self.declaration.parameters[name]
                is_size = parameter.is_length or parameter.is_extent
                unit = math.prod(voxel) if parameter.is_extent else voxel[-1] if is_size else 1
                if isinstance(control, SizeControl):
                    control.adapt(axes, unit)
                elif isinstance(control, SliderControl) and is_size and parameter.usual:
                    control.set_span(*[end * unit for end in parameter.usual])

    def _adapt_to_input(self) -> None:
        """Offer its channels, and lock the values that its kind decides, as for labels."""
        plan = None if self.source is None else self.source.plan
        own = self.settings().values
        suited = self.declaration.suited_to(
            Kind.IMAGE if plan is None else plan.kind, dict.fromkeys(own, _ANY)
        )
        self._overruled = {name: own[name] for name in own if suited[name] is not _ANY}
        for name, control in self.controls.items():
            if isinstance(control, ChannelControl):
                control.adapt(None if plan is None else plan.image)
            elif isinstance(control, WavelengthControl):
                control.adapt(None if plan is None else plan.image.unit)
            elif isinstance(control, ColumnControl):
                table = own.get("table", self.source)
                control.adapt(table.plan if isinstance(table, Node) else None)
            elif isinstance(control, OptionsControl) and plan is not None:
                parameter: Any = self.declaration.parameters[name]
                voxel = plan.image.spacing if self.settings().in_units else None
                control.offer(parameter.suiting(voxel or (1,) * len(spatial_axes(plan.axes)), own))
            is_free = name not in self._overruled
            if control.enabled != is_free:
                control.enabled = is_free
            if control.value is not (value := own[name] if is_free else suited[name]):
                control.show_value(value)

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
        self._has_own_values = True
        for control in self.controls.values():
            if isinstance(control, LayerControl) and (node := self.session.node_of(control.value)):
                control.show_value(node)  # a script gave it a layer
            elif isinstance(control, LayersControl):
                control.show_value([self.session.node_of(item) or item for item in control.value])
        self.apply(self.settings())

    def _on_input_chosen(self, chosen: Any) -> None:
        node = (
            chosen if chosen is None or isinstance(chosen, Node) else self.session.node_of(chosen)
        )
        if self.step is None:
            self.choose_input(node)
            return
        self.rows.input.show_value(node)
        self.rows.channel.adapt(node.plan.image if node is not None and node.plan else None)
        if self.rows.channel.value not in self.rows.channel.choices:
            self.rows.channel.show_value(None)
        self._adapt_sizes()
        self.apply(self.settings())

    def _on_channel_chosen(self) -> None:
        if self.step is not None:
            self.apply(self.settings())

    def _on_unit_chosen(self) -> None:
        settings = converted(self.declaration, self.settings())
        if self.step is None:
            self._has_own_values = True
            self._show(settings)
            self.refresh()
        else:
            self.apply(settings)


class Panel(QWidget):
    """Sits below an editor's generated controls, and edits through ``editor.set_values``."""

    operations: ClassVar[tuple[str, ...]]
    replaces: ClassVar[tuple[str, ...]] = ()  # parameters whose own rows are hidden

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(3)

    @property
    def asks(self) -> bool:
        return type(self).ask is not Panel.ask

    def refresh(self) -> None:
        """The editor's step, input, values or result have changed."""

    def ask(self, inspection: Inspection) -> Any:
        """Find something out about the frame in view. This runs on the worker's thread."""

    def tell(self, answer: Any) -> None:
        """Show what `ask` returned."""

    def callbacks(self) -> dict[str, Any]:
        """Bound methods for the `Callback` parameters, while the editor has the step."""
        return {}


def dispose_with(native: Any, dispose: Callable[[], None]) -> None:
    """Call a method if Qt destroys a widget whose Python side lives on, as when a viewer closes."""
    reference = weakref.WeakMethod(dispose)

    def on_destroyed() -> None:
        _waiting_hooks.discard(on_destroyed)
        with contextlib.suppress(RuntimeError):  # at exit, the session's timers may be gone too
            if (method := reference()) is not None:
                method()

    # Kept alive here: PyQt crashes if it calls a function that was collected with the widget.
    _waiting_hooks.add(on_destroyed)
    native.destroyed.connect(on_destroyed)
