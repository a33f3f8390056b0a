"""The values along a line, before and after the selected step."""

import html
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from napari.layers import Shapes
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QPushButton

from ....execution import Image
from ....execution.axes import spatial_axes
from ....workflow.advice import channel_read, pixels_above
from ....workflow.graph import Event
from ....workflow.nodes import Node, Step
from ...session import Session
from ...session.sources import unit_ratio
from .canvas import PLAIN, SELECTED, THIRD, Values
from .plots import Page

LINE_NAME = "Profile line"


class Curve(NamedTuple):
    """`distances` are in `unit`, and `has_ids` is true for labels and masks."""

    name: str
    distances: Values
    unit: str
    values: Values
    has_ids: bool


class Profile(Page):
    """Follows the selected layer, its previews, the sliders and the line."""

    title = "Line profile"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.node: Node | None = None
        self.line: Any = None
        self.curves: list[Curve] = []
        self.draw_button, self.same_height = QPushButton("Draw line"), QCheckBox("Same height")
        self.draw_button.setToolTip("Then drag across the image")
        self.same_height.setToolTip("Scale each curve from 0 to 1")
        self.row.addWidget(self.draw_button)
        self.row.addWidget(self.same_height, 1)
        self.legend = self.canvas.addLegend(offset=(-4, 2), verSpacing=-6, labelTextSize="8pt")
        self._items = [pg.PlotCurveItem(antialias=True) for _ in range(3)]
        for item in self._items:
            self.canvas.addItem(item)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.redraw)
        self.draw_button.clicked.connect(self.start_line)
        self.same_height.toggled.connect(self.redraw)
        session.workflow.observe(self._on_event)
        session.dims.events.point.connect(self._redraw_soon)
        session.layers.events.removed.connect(self._redraw_soon)
        session.layers.selection.events.active.connect(self._follow_selection)
        self._follow_selection()

    def start_line(self) -> None:
        """Let the user's next drag across the image draw the line."""
        self.remove_line()
        session = self.session
        if self.node is None or (placement := session.placement_of(self.node)) is None:
            return
        session.dims.ndisplay = 2
        units = (session.dims.units or placement.physical.units)[-2:]
        # With two axes, the line stays in view in every plane, frame and channel.
        self.line = Shapes(
            ndim=2,
            name=LINE_NAME,
            scale=abs(placement.physical.scale[-2:]),
            units=units,
            edge_color=SELECTED,
            opacity=1,
            edge_width=max(2 / session.camera.zoom / abs(placement.physical.scale[-1]), 0.1),
        )
        self.line.events.set_data.connect(self._redraw_soon)
        self.line.events.data.connect(self._redraw_soon)
        session.layers.append(self.line)
        self.line.mode = "add_line"
        self.redraw()

    def remove_line(self) -> None:
        line, self.line = self.line, None
        if line is not None and line in self.session.layers:
            self.session.layers.remove(line)

    def dispose(self) -> None:
        self.session.workflow.stop_observing(self._on_event)
        self.session.dims.events.point.disconnect(self._redraw_soon)
        self.session.layers.events.removed.disconnect(self._redraw_soon)
        self.session.layers.selection.events.active.disconnect(self._follow_selection)

    def showEvent(self, event: Any) -> None:  # noqa: N802
        super().showEvent(event)
        self.redraw()

    def redraw(self) -> None:
        self.node = pixels_above(self.session.focus.node or self.node)
        has_line = self.line in self.session.layers and len(self.line.data)
        self.curves = self._sample() if has_line else []
        self.draw_button.setEnabled(self.node is not None)
        if not self.curves:
            is_drawing = self.line in self.session.layers and not has_line
            self.set_notice(
                "Drag across the image."
                if is_drawing
                else "Select an image or a step, and press Draw line."
            )
            return
        self.set_notice("")
        self.legend.clear()
        self.legend.setLabelTextColor(self.canvas.text_colour)
        self.legend.setBrush(f"{self.canvas.background_colour}c0")
        heights = [np.nan_to_num(c.values).max() for c in self.curves if not c.has_ids]
        for at, item in enumerate(self._items):
            item.setVisible(at < len(self.curves))
        for item, curve, colour in zip(
            self._items, self.curves, (SELECTED, PLAIN, THIRD), strict=False
        ):
            values = curve.values
            if self.same_height.isChecked():
                values = _from_0_to_1(values)
            elif curve.has_ids and heights:  # only where it is set matters beside intensities
                values = (values != 0) * max(heights)
            item.setData(curve.distances, values, pen=colour, connect="finite")
            self.legend.addItem(item, html.escape(curve.name))
        self._leave_room_for_legend()
        self.canvas.name_axes(f"distance ({self.curves[0].unit})", "value")

    def _leave_room_for_legend(self) -> None:
        values = np.concatenate([item.getData()[1] for item in self._items[: len(self.curves)]])
        if len(known := values[np.isfinite(values)]):
            share = min(self.legend.height() / max(self.canvas.view.height(), 1), 0.5)
            self.canvas.view.setYRange(known.min(), known.min() + np.ptp(known) / (1 - share))

    def _sample(self) -> list[Curve]:
        """The selected step's result, its input, and the layer at the top of its chain."""
        ends = [self.line.data_to_world(end) for end in self.line.data[-1][[0, -1]]]
        chain: list[tuple[Node, int | str | None]] = []
        channel, node = None, self.node
        while node is not None:
            chain.append((node, channel))
            settings = node.settings.in_effect() if isinstance(node, Step) else None
            if settings is not None and settings.channel is not None:
                channel = settings.channel
            elif settings is not None and settings.is_on and channel_read(node) is not None:
                channel = channel_read(node)
            node = None if settings is None else settings.source
        wanted = chain[:2] + chain[2:][-1:]
        found = [self._curve(node, channel, np.array(ends)) for node, channel in wanted]
        return [curve for curve in found if curve is not None]

    def _curve(self, node: Node, channel: int | str | None, ends: Values) -> Curve | None:
        from skimage.measure import profile_line

        plan, placement, dims = node.plan, self.session.placement_of(node), self.session.dims
        if plan is None or placement is None or not plan.has_pixels or dims.ndisplay != 2:
            return None
        view, data = placement.view(dims), plan.result
        if data is None and isinstance(node, Step) and node.preview and node.answers(node.preview):
            data = node.preview.value
        count = placement.physical.ndim
        shown = [a for a in plan.axes if a in placement.axes[:count] and a not in view]
        if data is None or len(shown) != 2 or sorted(dims.displayed)[0] != dims.ndim - 2:
            return None
        if channel is not None and "C" in plan.axes:
            view["C"] = (
                (plan.image.channels or ()).index(channel) if isinstance(channel, str) else channel
            )
        world = np.tile([*[0.0] * count, *dims.point][-count:], (2, 1))
        world[:, -2:] = ends
        for at in range(1, min(count, len(dims.units or ())) + 1):
            world[:, -at] *= unit_ratio(dims.units[-at], placement.physical.units[-at])
        indices = np.linalg.lstsq(placement.to_world, np.c_[world, [1, 1]].T, rcond=None)[0]
        ends = indices[[placement.axes.index(letter) for letter in shown]].T.round(6)
        corner = np.floor(ends.min(axis=0)).clip(0).astype(int)
        stops = np.ceil(ends.max(axis=0)).clip(0).astype(int) + 1
        box = dict(zip(shown, map(slice, corner, stops), strict=True))
        lengths = dict(zip(plan.axes, data.shape, strict=True))
        index = [box.get(a, np.clip(view.get(a, 0), 0, n - 1)) for a, n in lengths.items()]
        if not (plane := np.asarray(data[tuple(index)], np.float64)).size:
            return None
        order = 0 if plan.kind.holds_ids else 1
        values = profile_line(plane, *(ends - corner), order=order, mode="nearest")
        along = np.linspace(ends[0], ends[1], len(values)) - corner
        values[((along < -0.5) | (along > np.subtract(plane.shape, 0.5))).any(axis=1)] = np.nan
        length, unit = _length(plan.image, shown, ends[1] - ends[0])
        distances = np.linspace(0, length, len(values))
        return Curve(node.name, distances, unit, values, plan.kind.holds_ids)

    def _follow_selection(self) -> None:
        if (node := self.session.node_of(self.session.layers.selection.active)) is not None:
            self.node = node
            self._redraw_soon()

    def _on_event(self, event: Event, node: Node) -> None:
        if event == "removed" and node is self.node:
            self.node = None
        elif event in ("added", "edited") and isinstance(node, Step):
            self.node = node
        self._redraw_soon()

    def _redraw_soon(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(30)


def _length(image: Image, letters: list[str], steps: Values) -> tuple[float, str]:
    sizes = dict(zip(spatial_axes(image.axes or ""), image.spacing or (), strict=False))
    return float(np.hypot(*steps * [sizes.get(a, 1) for a in letters])), image.unit or "px"


def _from_0_to_1(values: Values) -> Values:
    known = values[np.isfinite(values)]
    return (values - known.min()) / (np.ptp(known) or 1) if len(known) else values
