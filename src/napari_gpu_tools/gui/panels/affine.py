"""Angle, scale, shear and shift controls, a matrix field, and resampling onto another layer."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import Container
from numpy.typing import NDArray
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPlainTextEdit

from ...execution.axes import is_number, spatial_axes
from ...workflow.nodes import Node
from ...workflow.plans import Plan
from ..editor.controls import (
    ChoiceControl,
    LayerControl,
    SliderControl,
    align_labels,
    format_value,
    parse_value,
    set_row_hidden,
)
from ..editor.editor import Editor, Panel
from ..session.sources import unit_ratio

Matrix = NDArray[np.float64]
_COLUMN_WIDTH, _LINE_HEIGHT = 62, 13


def centred_matrix(
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    plane: tuple[int, int],
    angle: float,
    scale: float,
    shear: float,
    shift: list[float],
) -> Matrix:
    """The output-to-input matrix that shears, turns and scales about the centre, then shifts.

    The turn has the sign of `scipy.ndimage.rotate`, and is rigid in physical space.
    """
    ndim = len(shape)
    forward = np.eye(ndim)
    if ndim > 1:
        sine, cosine = math.sin(math.radians(angle)), math.cos(math.radians(angle))
        forward[np.ix_(plane, plane)] = np.array([[cosine, -sine], [sine, cosine]]) @ [
            [1, 0],
            [shear, 1],
        ]
    backward = np.linalg.inv(forward * scale) * np.array(spacing) / np.array(spacing)[:, None]
    centre = (np.array(shape) - 1) / 2
    matrix = np.eye(ndim + 1)
    matrix[:ndim, :ndim], matrix[:ndim, ndim] = backward, centre - backward @ (centre + shift)
    return np.round(matrix, 12) + 0.0


class MatrixField(QPlainTextEdit):
    """One row a line. It is read when the focus leaves it."""

    def __init__(self, panel: "AffinePanel") -> None:
        super().__init__()
        self._panel = panel
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabChangesFocus(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTabStopDistance(_COLUMN_WIDTH)
        self.setStyleSheet("QPlainTextEdit { border: 1px solid gray; font-size: 10px; }")
        self.setToolTip("<p>The matrix from output to input pixels. Click elsewhere to apply.</p>")

    def show_matrix(self, matrix: Any) -> None:
        rows = matrix if isinstance(matrix, list | tuple | np.ndarray) else [matrix]
        lines = [format_value(row).replace(", ", "\t") for row in rows]
        self.setPlainText("\n".join(lines))
        self.setFixedHeight(_LINE_HEIGHT * max(len(lines), 2) + 14)

    def commit(self) -> None:
        text = self.toPlainText().replace("],", "\n").replace(";", "\n")
        lines = text.translate(str.maketrans("[],", "   ")).splitlines()
        self._panel.set_matrix(
            [list(map(parse_value, line.split())) for line in lines if line.strip()]
        )

    def focusOutEvent(self, event: Any) -> None:  # noqa: N802
        super().focusOutEvent(event)
        if (document := self.document()) is not None and document.isModified():
            self.commit()


class AffinePanel(Panel):
    operations = ("affine_transform",)
    replaces = ("matrix",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.plane = ChoiceControl(name="plane", tooltip="The axes that the angle and shear mix")
        self.angle = SliderControl((-180, 180), name="angle", tooltip="Degrees, about the centre")
        self.scale = SliderControl((0.2, 4), name="scale", tooltip="About the centre")
        self.shear = SliderControl((-1, 1), name="shear", tooltip="About the centre")
        self.shifts = {
            a: SliderControl((-1, 1), name=f"shift_{a}", tooltip="Pixels") for a in "ZYX"
        }
        self.onto = LayerControl(
            is_optional=True,
            name="onto",
            tooltip="<p>Resample onto another layer's pixels, by both layers' transforms.</p>",
        )
        self._knobs = [self.plane, self.angle, self.scale, self.shear, *self.shifts.values()]
        self.form: Container[Any] = Container(widgets=[*self._knobs, self.onto])
        self.form.margins = (0, 0, 0, 0)
        self.form.native.layout().setSpacing(3)
        align_labels(self.form)
        self.field = MatrixField(self)
        self.column.addWidget(self.form.native)
        self.column.addWidget(self.field)
        self._input: Any = None
        self._known: dict[str, list[Any]] = {}  # the knobs behind each matrix, for undo
        for knob in self._knobs:
            knob.changed.connect(self._on_knob_turned)
        self.onto.changed.connect(self._on_target_chosen)

    @property
    def _plan(self) -> Plan | None:
        return self.editor.source.plan if self.editor.source is not None else None

    def refresh(self) -> None:
        editor, plan = self.editor, self._plan
        self.onto.offer([node for node in editor.usable_inputs() if node is not editor.source])
        self.onto.show_value(editor.settings().grid)
        if plan is None:
            return
        axes, shape = spatial_axes(plan.axes), _spatial_shape(plan)
        if (axes, shape) != self._input:
            self._input = (axes, shape)
            self._adapt(axes, shape)
            if editor.step is None:
                editor.controls["matrix"].show_value(np.eye(len(axes) + 1).tolist())
        matrix = editor.controls["matrix"].value
        neutral = [axes[-2:], 0, 1, 0, 0, 0, 0]
        for knob, value in zip(self._knobs, self._known.get(repr(matrix), neutral), strict=True):
            if knob.value != value:
                knob.show_value(value)
        self.field.show_matrix(matrix)

    def set_matrix(self, matrix: Any, grid: Node | None = None, **values: Any) -> None:
        settings = self.editor.settings()
        if settings.grid is not None:
            values.setdefault("output_shape", None)
        values = {**settings.values, **values, "matrix": matrix}
        self.editor.apply(replace(settings, values=values, grid=grid))

    def _adapt(self, axes: str, shape: tuple[int, ...]) -> None:
        pairs = [axes[1:], axes[::2], axes[:2]] if len(axes) == 3 else [axes]
        self.plane.set_choices([(pair, pair) for pair in pairs])
        set_row_hidden(self.plane, len(axes) < 3)
        self._known.clear()
        for letter, shift in self.shifts.items():
            set_row_hidden(shift, letter not in axes)
            if letter in axes:
                reach = max(shape[axes.index(letter)] / 2, 1)
                shift.set_span(-reach, reach)

    def _are_knobs_valid(self) -> bool:
        values = [knob.value for knob in self._knobs[1:]]
        return all(is_number(v) and math.isfinite(v) for v in values) and self.scale.value != 0

    def _on_knob_turned(self) -> None:
        plan = self._plan
        if plan is None or plan.image.spacing is None:
            return
        if not self._are_knobs_valid():
            self.refresh()  # puts the last good value back
            return
        axes = spatial_axes(plan.axes)
        plane = (axes.index(self.plane.value[0]), axes.index(self.plane.value[-1]))
        numbers = (self.angle.value, self.scale.value, self.shear.value)
        shift = [self.shifts[letter].value for letter in axes]
        matrix = centred_matrix(_spatial_shape(plan), plan.image.spacing, plane, *numbers, shift)
        self._known[repr(matrix.tolist())] = [knob.value for knob in self._knobs]
        self.set_matrix(matrix.tolist())

    def _on_target_chosen(self, chosen: Any) -> None:
        session, source = self.editor.session, self.editor.source
        target = chosen if isinstance(chosen, Node) else session.node_of(chosen)
        if source is None or self._plan is None:
            return
        if target is None or target.plan is None:
            self.set_matrix(np.eye(len(spatial_axes(self._plan.axes)) + 1).tolist())
            return
        ours, theirs = session.placement_of(source), session.placement_of(target)
        source_to_world, units = _spatial_to_world(ours)
        target_to_world, target_units = _spatial_to_world(theirs)
        matrix = np.eye(len(source_to_world))
        if len(units) == len(target_units):  # else the step says that the axes differ
            conversion = np.diag([*map(unit_ratio, target_units, units), 1])
            matrix = np.linalg.pinv(source_to_world) @ conversion @ target_to_world
        shape = _spatial_shape(target.plan) if len(units) == len(target_units) else None
        self.set_matrix((np.round(matrix, 12) + 0.0).tolist(), target, output_shape=shape)


def _spatial_shape(plan: Plan) -> tuple[int, ...]:
    return tuple([plan.image.shape[plan.axes.index(a)] for a in spatial_axes(plan.axes)])


def _spatial_to_world(placement: Any) -> tuple[Matrix, list[Any]]:
    places = [placement.axes.index(letter) for letter in spatial_axes(placement.array_axes)]
    units = [placement.physical.units[at] for at in places]
    return placement.to_world[np.ix_([*places, -1], [*places, -1])], units
