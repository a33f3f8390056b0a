"""One viewer's live workflow, kept in step with its layers and sliders."""

import contextlib
import importlib
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import QObject, Qt, QTimer, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QGuiApplication

from ...execution import Operation
from ...workflow.advice import channel_read
from ...workflow.graph import Event, Workflow
from ...workflow.live import Live, is_quick
from ...workflow.nodes import Node, Settings, Source, Step, View, chain_of
from ...workflow.worker import PATIENCE_SECONDS
from ..preferences import restore_device
from ..private import history_size, show_tool_outlines
from .focus import Focus
from .mirror import Mirror
from .placement import Anchor, Placement
from .results import StepLayers, Waits, plain_name
from .sources import kind_of, level_data
from .splitting import show_volumes

REST_SECONDS = 0.6
_RELEASE_SECONDS = 0.03  # how often a drag is checked for its end
_TURN_MILLISECONDS = 20  # for drawing and the mouse, between two slow changes of the layers
_OUTLINE_SECONDS = 0.15  # after a layer was added, by when it is drawn and selected
_CALIBRATION_EVENTS = ("scale", "units", "axis_labels", "metadata")
_POSITION_EVENTS = ("translate", "rotate", "shear", "affine")


def unwrapped(proxy: Any) -> Any:
    """napari hands plugins proxies, which are new objects at each access."""
    return getattr(proxy, "__wrapped__", proxy)


class Session(QObject):
    """Every image or labels layer is a source or shows a step.

    The workflow changes at once, and the layers follow on the next turn of the event loop, so
    that nothing is added or removed while napari itself is going through them.
    """

    _woken = Signal()

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.layers, self.dims = viewer.layers, viewer.dims
        self.camera = viewer.scene.camera
        self.workflow = Workflow()
        self.live = Live(self.workflow, self._woken.emit)
        self.live.worker.call_first(restore_device())
        self.live.worker.call_first(_prepare_what_labels_need)
        self._mirror, self._viewer = Mirror(self.workflow), weakref.ref(viewer)
        self.source_layers = self._mirror.entries
        self.axes_of, self.channels_of = self._mirror.axes_of, self._mirror.channels_of
        self.step_layers: dict[Step, StepLayers] = {}
        self.views: weakref.WeakSet[Any] = weakref.WeakSet()  # the open widgets
        self._watched: dict[Any, tuple[int, int]] = {}  # each layer, and its paint history's size
        self._painted: list[Any] = []
        self._arrivals: dict[Step, float] = {}  # when results came that are yet to be shown
        self._is_held: Callable[[], bool] | None = None
        self._turned_to: Any = None
        self.focus = Focus(self)
        self.is_rearranging = self._needs_previews = self._was_edited = False
        self._update_timer = self._timer(0, self.update)
        self._mark_timer = self._timer(PATIENCE_SECONDS, self._update_soon)
        self._outline_timer = self._timer(_OUTLINE_SECONDS, self._show_tool_outlines)
        self._rest_timer = self._timer(REST_SECONDS, self._on_rest)
        self._release_timer = self._timer(_RELEASE_SECONDS, self._check_release)
        self._woken.connect(self._on_woken, Qt.ConnectionType.QueuedConnection)
        application: Any = QGuiApplication.instance()
        if application is not None:
            application.aboutToQuit.connect(self._on_quit)
        self.workflow.observe(self._on_workflow_event)
        for name in ("inserted", "removed", "changed"):
            getattr(self.layers.events, name).connect(self._on_layers_changed)
        for name in ("point", "order", "ndisplay"):
            getattr(self.dims.events, name).connect(self.request_previews)
        self._on_layers_changed()

    @property
    def is_busy(self) -> bool:
        """Whether anything is still to happen without the user."""
        timers = (self._update_timer, self._mark_timer, self._rest_timer, self._outline_timer)
        return self.live.is_busy or any(timer.isActive() for timer in timers)

    @property
    def is_dragging(self) -> bool:
        return self._is_held is not None or _is_mouse_held()

    def node_of(self, layer: Any) -> Node | None:
        layer = unwrapped(layer)
        for source, entry in self.source_layers.items():
            if entry.layer is layer:
                return source
        for step, shown in self.step_layers.items():
            if layer is not None and (layer is shown.result.layer or layer is shown.preview.layer):
                return step
        return None

    def layer_of(self, node: Node | None) -> Any:
        """A source's layer, or a step's preview or else its result; None if there is none."""
        if isinstance(node, Source) and node in self.source_layers:
            return self.source_layers[node].layer
        return self.step_layers[node].front if node in self.step_layers else None

    def root_of(self, node: Node | None) -> Source | None:
        """The source at the top of a node's chain, or if that has no layer, the one it lies on."""
        top = None if node is None else chain_of(node)[-1]
        top = top.lies_on or top if isinstance(top, Source) else None
        return top if top in self.source_layers else None

    def placement_of(self, node: Node) -> Placement | None:
        plan = node.wanted or node.plan if isinstance(node, Step) else node.plan
        anchor = self.anchor_of(node)
        return anchor.place(plan.root, plan.image, plan.kind) if plan and anchor else None

    def set_axes(self, source: Source, axes: str) -> None:
        self.source_layers[source].axes = axes.strip().upper() or None
        self._read(source, is_new_data=False)
        show_volumes(self.dims, self.axes_of(source)[: self.layer_of(source).ndim])

    def set_level(self, source: Source, level: int) -> None:
        self.source_layers[source].level = level
        self._read(source, is_new_data=False)

    def add_step(self, declaration: type[Operation], settings: Settings) -> Step:
        """Add a step. Its layer will be selected, and will hide the result that it covers."""
        return self.workflow.add_step(declaration, settings)

    def drag(self, is_held: Callable[[], bool]) -> None:
        """The edits from now until the mouse is let go are one Undo. Call it before each edit."""
        self._is_held = is_held
        self._check_release()

    def look_at(self, node: Node | None, is_before: bool = False) -> None:
        """Show a node, or its input, over the image that it came from."""
        self.focus.node, self.focus.is_before = node, is_before
        self._update_soon()

    def fit_view(self, layers: Any = None) -> None:
        if (viewer := self._viewer()) is not None:
            viewer.fit_to_view(layers=layers)

    @contextlib.contextmanager
    def replacing(self, source: Source, layers: list[Any]) -> Iterator[list[Source]]:
        """Swap a source's layer for others, whose sources its steps are to be pointed at meanwhile.

        The old layers go first, since napari warns of layers whose axes have different units.
        """
        with self._rearranging():
            for step in self.workflow.below([source]):
                self.step_layers[step].remove(self.layers)
            at = self.layers.index(self.layer_of(source))
            del self.layers[at]
            for place, layer in enumerate(layers, at):
                self.layers.insert(place, layer)
            yield [self._mirror.add(layer) for layer in layers]
        self._on_layers_changed()

    def run(self, step: Step) -> None:
        self._take_paint()
        self.step_layers[step].is_dismissed = False
        self.live.run(step)
        self.request_previews()

    def close_view(self, view: Any) -> None:
        """A widget was closed. The steps stay live, but without widgets they hold no copies."""
        self.views.discard(view)
        if not self.views:
            self.live.worker.drop_copies(cancel=False)

    def request_previews(self, *_: Any) -> None:
        self._needs_previews = True
        self._update_soon()

    def update(self) -> None:
        """Send off the newest request, and show what the steps have."""
        self._take_paint()
        self._turn_to_channel_of(self.focus.node)
        for step in self.workflow.steps:
            shown = self.step_layers[step]
            shown.anchor = self.anchor_of(step)
            is_away = shown.is_passing and not self.focus.needs_layer(step)
            self._needs_previews |= is_away != shown.is_away
            shown.is_away = is_away
        if self._needs_previews:
            self._needs_previews = False
            self._ask_for_previews()
        if self._was_edited:
            self._was_edited = False
            if not (self._rest_timer.isActive() or self.is_dragging):
                self.live.run_quick()  # a lone edit, not part of a drag
            self._rest_timer.start()
        histories = [layer for layer in self._watched if any(_history_size(layer))]
        with self._rearranging():
            for step in [step for step in self.step_layers if step not in self.workflow.steps]:
                self._clear_away(step)
            before = list(self.layers)
            for step in list(self.workflow.steps):
                self._show(step)
                if list(self.layers) != before:  # which is slow, so the user gets a turn in between
                    self._update_timer.start(_TURN_MILLISECONDS)
                    self._outline_timer.start()
                    break
        # Showing a new result clears a layer's paint history, which must not be taken for an undo.
        self._watched |= {layer: _history_size(layer) for layer in histories}
        self._watch_layers()
        self.focus.apply()
        if self._mirror.fit_kernels():
            if not getattr(self.layers.selection.active, "visible", True):  # as the PSF now is
                in_sight = (layer for layer in reversed(self.layers) if layer.visible)
                self.layers.selection.active = next(in_sight, None)
            self.dims.current_step = [(count - 1) // 2 for count in self.dims.nsteps]
            self.fit_view()
        arrivals, self._arrivals = self._arrivals, {}
        for step, then in arrivals.items():
            step.seconds = (step.seconds or 0) + time.monotonic() - then
            self.workflow.notify("status", step)

    def _ask_for_previews(self) -> None:
        visible: dict[Step, View] = {}
        hidden: dict[Step, View] = {}
        for step in self.workflow.steps:
            if placement := self.placement_of(step):
                views = visible if self.step_layers[step].wants_preview else hidden
                views[step] = placement.view(self.dims)
        self.live.show(visible, hidden)

    def _show(self, step: Step) -> None:
        shown, source = self.step_layers[step], step.settings.in_effect().source
        model = self.layer_of(source)
        if shown.is_away:
            shown.put_away(self.layers)
            return
        if not step.settings.is_on:
            shown.switch_off(self.layers)
            return
        below = [self.layer_of(other) for other in self.workflow.below([step])]
        places = [self.layers.index(layer) for layer in below if layer in self.layers]
        is_soon = step.progress is not None and is_quick(step)
        is_dragging = self._rest_timer.isActive() and self.is_dragging
        waits = Waits(self.live.is_previewing(step), is_soon, is_dragging, is_quick(step))
        at = min(places, default=len(self.layers))
        if shown.front is None and step.wanted is not None and step.wanted.kind.layer == "image":
            images = [place for place, layer in enumerate(self.layers) if isinstance(layer, Image)]
            at = min(at, max(images, default=-1) + 1)  # below labels, points and shapes
        like = next((one for one in map(self.layer_of, chain_of(source)) if one is not None), None)
        had_layer = shown.front is not None
        if shown.update(self.layers, like, at, waits) and not self._mark_timer.isActive():
            self._mark_timer.start()
        if shown.is_new and had_layer and shown.front is not None:  # a turn after it was added
            shown.is_new = False
            if not places or step is self.focus.node:
                self.layers.selection.active = shown.front
            may_hide = isinstance(source, Step) or kind_of(model) == "labels"
            if isinstance(source, Source) and source.channel_of and isinstance(shown.front, Image):
                shown.front.blending, may_hide = "additive", True  # in its place among the channels
            if source and may_hide and type(model) is type(shown.front) and model.visible:
                model.visible, shown.covered = False, source
                self.focus.hidden.add(source)

    def _turn_to_channel_of(self, node: Node | None) -> None:
        """Where channels lie along a slider, move it to the one that the node was made from.

        That is done once, so the user can go on to look at the others.
        """
        root = self.root_of(node)
        chosen = [one for one in map(channel_read, chain_of(node)) if one is not None]
        last, self._turned_to = self._turned_to, (node, chosen)
        if last == self._turned_to or not chosen or root is None or root.image is None:
            return
        layer, at, channel = self.layer_of(root), self.axes_of(root).find("C"), chosen[-1]
        if channel in (names := root.image.channels or ()):
            channel = names.index(str(channel))
        if 0 <= at < layer.ndim and isinstance(channel, int):
            place = layer.data_to_world(np.eye(layer.ndim)[at] * (channel % root.image.shape[at]))
            self.dims.set_point(self.dims.ndim - layer.ndim + at, place[at])

    def _clear_away(self, step: Step) -> None:
        shown = self.step_layers.pop(step)
        shown.remove(self.layers)
        if (covered := self.layer_of(shown.covered)) is not None:
            covered.visible = self._needs_previews = True
            self._update_soon()

    def _is_abandoned(self, step: Step) -> bool:
        """Whether nothing reads it, and its layer or all those above it were deleted."""
        node: Node | None = step
        while isinstance(node, Step) and self.layer_of(node) is None:
            node = node.settings.source
        is_unwanted = self.step_layers[step].is_dismissed or node is None
        return is_unwanted and not self.workflow.readers_of(step)

    def anchor_of(self, node: Node | None) -> Anchor | None:
        if isinstance(node, Source):
            root = self.root_of(node)
            return None if root is None else self.source_layers[root].anchor
        if not isinstance(node, Step):
            return None
        above = self.anchor_of(node.settings.grid or node.settings.source)
        return above or (self.step_layers[node].anchor if node in self.step_layers else None)

    def _read(self, source: Source, is_new_data: bool) -> None:
        self._mirror.read(source, is_new_data)
        self.request_previews()

    def _take_paint(self) -> None:
        # napari sends no event for undoing paint, so it is told from the history's size.
        undone = [layer for layer, size in self._watched.items() if size != _history_size(layer)]
        painted, self._painted = dict.fromkeys(self._painted + undone), []
        for layer in filter(self._watched.__contains__, painted):
            self._watched[layer] = _history_size(layer)
            node = self.node_of(layer)
            if isinstance(node, Source):
                self.workflow.paint(node, layer.data)
            elif isinstance(node, Step):
                slot = self.step_layers[node].result
                if slot.layer is layer and (pixels := slot.pixels()) is not None:
                    self.workflow.paint(node, pixels)
                    slot.outcome = node.result

    def _on_workflow_event(self, event: Event, node: Node) -> None:
        if isinstance(node, Step):
            if event == "added":
                self.step_layers.setdefault(node, StepLayers(node))
            if event in ("added", "edited"):
                self.step_layers[node].is_dismissed = False
            if event == "result":
                self._arrivals[node] = time.monotonic()
        if event in ("planned", "removed", "result"):
            self._needs_previews = True
        if event == "planned":
            self._was_edited = True
        if event == "result" and self.workflow.readers_of(node) and not self._rest_timer.isActive():
            self._rest_timer.start()
        self._update_soon()

    def _on_woken(self) -> None:
        self._take_paint()
        self.live.collect()

    def _show_tool_outlines(self) -> None:
        for layer in self._watched:
            show_tool_outlines(layer)

    def _on_quit(self) -> None:
        self.live.cancel()  # or Python would wait for the run to end

    def _check_release(self) -> None:
        with contextlib.suppress(RuntimeError):  # the widget may be gone
            if self._is_held is not None and (_is_mouse_held() or self._is_held()):
                self.workflow.history.begin_drag()
                self._release_timer.start()
                return
        self._is_held = None
        self.workflow.history.end_drag()

    def _on_rest(self) -> None:
        if self.is_dragging or any(map(self.live.is_previewing, self.workflow.steps)):
            self._rest_timer.start()
        else:
            self.live.run_quick()
            self._update_soon()

    def _on_layers_changed(self, *_: Any) -> None:
        if self.is_rearranging:
            return
        for source, entry in list(self.source_layers.items()):
            if entry.layer not in self.layers:
                self._mirror.remove(source)
        for step, shown in list(self.step_layers.items()):
            if shown.preview.layer is not None and shown.preview.layer not in self.layers:
                shown.forget_preview()
                shown.refused_preview, step.preview = step.wanted and step.wanted.key, None
                shown.is_dismissed = shown.result.layer is None
            if shown.result.layer is not None and shown.result.layer not in self.layers:
                shown.result.remove(self.layers)
                shown.is_dismissed = True
        for step in reversed(list(self.workflow.steps)):
            if self._is_abandoned(step):
                self.workflow.remove_step(step)
        for layer in self.layers:
            if isinstance(layer, Image | Labels) and self.node_of(layer) is None:
                show_volumes(self.dims, self.axes_of(self._mirror.add(layer))[: layer.ndim])
                self._needs_previews = True
        self._watch_layers()
        self._update_soon()

    def _watch_layers(self) -> None:
        layers = [layer for layer in self.layers if self.node_of(layer) is not None]
        for layer in [layer for layer in self._watched if layer not in layers]:
            layer.events.disconnect(self._on_layer_event)
            del self._watched[layer]
        for layer in layers:
            if layer not in self._watched:
                layer.events.connect(self._on_layer_event)
                self._watched[layer] = _history_size(layer)

    def _on_layer_event(self, event: Any) -> None:
        layer, kind = event.source, event.type
        if self.is_rearranging or layer not in self._watched or not (node := self.node_of(layer)):
            return
        is_undo = kind == "set_data" and self._watched[layer] != _history_size(layer)
        if kind == "paint" or is_undo or (kind == "data" and _is_painting(layer, node)):
            self._painted.append(layer)
            self._update_soon()
        elif kind == "name":
            if isinstance(node, Step):
                self.step_layers[node].is_passing = False  # whoever names a layer wants to keep it
            self.workflow.rename(
                node, plain_name(layer.name) if node in self.step_layers else layer.name
            )
        elif kind == "visible":
            self.request_previews()
        elif isinstance(node, Source) and kind in ("data", *_CALIBRATION_EVENTS, *_POSITION_EVENTS):
            entry = self.source_layers[node]
            if kind == "data" and len(entry.axes or "") != len(level_data(layer).shape):
                entry.axes = node.channel_of = None
            self._read(node, is_new_data=kind == "data")

    @contextlib.contextmanager
    def _rearranging(self) -> Iterator[None]:
        self.is_rearranging = True
        try:
            yield
        finally:
            self.is_rearranging = False

    def _update_soon(self) -> None:
        if not self._update_timer.isActive():
            self._update_timer.start(0)

    def _timer(self, seconds: float, slot: Any) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.setInterval(round(seconds * 1000))
        timer.timeout.connect(slot)
        return timer


def _prepare_what_labels_need() -> None:
    """napari would do so on Qt's thread for the first labels layer, and stall the window."""
    for module in ("pandas", "skimage.color.colorconv"):
        importlib.import_module(module)
    importlib.import_module("vispy.visuals.line.dash_atlas").DashAtlas()  # its patterns are cached


def _is_painting(layer: Any, node: Node) -> bool:
    return isinstance(node, Step) and isinstance(layer, Image | Labels)


def _is_mouse_held() -> bool:
    return QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton


def _history_size(layer: Any) -> tuple[int, int]:
    return history_size(layer) if isinstance(layer, Labels) else (0, 0)
