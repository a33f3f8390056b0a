"""A control for each kind of parameter. Its `value` is what a Python caller would pass."""

import ast
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Container, Label, LineEdit, Slider, Widget
from magicgui.widgets.bases import ValuedContainerWidget
from qtpy.QtWidgets import QComboBox, QSizePolicy

from ...execution import Image
from ...execution.axes import is_number
from ...execution.declaration import parameters
from ...execution.declaration.inputs import Column, Input, MoreImages
from ...execution.declaration.parameters import REQUIRED, Parameter
from ...execution.declaration.positions import Positions, channel_choice
from ...execution.image import channel_count
from ...workflow.nodes import Node
from ...workflow.plans import Plan, columns_of
from ..private import labelled_row

_FIELD_WIDTH, _LABEL_WIDTH = 58, 84
_SLIDER_STEPS = 200
_MOST_LISTED_LAYERS = 7


class Control(ValuedContainerWidget[Any]):
    """Holds the value exactly as it was set, whatever its parts can show."""

    def __init__(self, parts: Sequence[Widget], layout: str = "horizontal", **options: Any) -> None:
        self._value: Any = None
        self._is_showing = False
        value = options.pop("value", None)
        super().__init__(widgets=parts, layout=layout, labels=False, **options)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        self.show_value(value)

    def get_value(self) -> Any:
        return self._value

    def set_value(self, value: Any) -> None:
        is_same = type(value) is type(self._value) and np.array_equal(value, self._value)
        self.show_value(value)
        if not is_same:
            self.changed.emit(value)

    def show_value(self, value: Any) -> None:
        """Set the value without a signal."""
        self._value, self._is_showing = value, True
        try:
            self._display(value)
        finally:
            self._is_showing = False

    def _display(self, value: Any) -> None:
        raise NotImplementedError

    def _take(self, value: Any) -> None:
        """For the parts' signals, which also fire while a value is displayed."""
        if not self._is_showing:
            self.set_value(value)


class TextControl(Control):
    """A number, or numbers in brackets. Empty is None; the operation judges other text."""

    def __init__(self, **options: Any) -> None:
        self.field = LineEdit()
        self.field.native.setPlaceholderText("auto")
        self.field.native.setMinimumWidth(_FIELD_WIDTH)
        self.field.native.editingFinished.connect(self._on_typed)
        super().__init__(self._parts(), **options)

    def _parts(self) -> list[Widget]:
        return [self.field]

    def _display(self, value: Any) -> None:
        self.field.value = format_value(value)
        self.field.native.setCursorPosition(0)

    def _on_typed(self) -> None:
        if self.field.value != format_value(self._value):
            self._take(parse_value(self.field.value))


class SliderControl(TextControl):
    """A slider over the usual values, once they are known, and a field that takes any."""

    rests_high = False  # while it has no value, as an upper limit should

    def __init__(
        self, span: tuple[float, float] | None, is_whole: bool = False, **options: Any
    ) -> None:
        self.slider = Slider(readout=False)
        self.slider.native.setMinimumWidth(70)
        self._is_whole, self._step = is_whole, 1.0
        super().__init__(**options)
        self.slider.native.setHidden(True)
        if span is not None:
            self.set_span(*span)
        self.slider.changed.connect(self._on_slid)

    def set_span(self, low: float, high: float) -> None:
        self.slider.native.setHidden(False)
        self.field.native.setFixedWidth(_FIELD_WIDTH)
        step = round_step((high - low) / _SLIDER_STEPS)
        self._step = max(step, 1) if self._is_whole else step
        with self.slider.changed.blocked():
            self.slider.range = (math.ceil(low / self._step), math.floor(high / self._step + 1e-9))
        self.show_value(self._value)

    def _parts(self) -> list[Widget]:
        return [self.slider, self.field]

    def _display(self, value: Any) -> None:
        super()._display(value)
        low, high = (end * self._step for end in self.slider.range)
        unset = high if self.rests_high else low
        shown = min(max(value, low), high) if is_number(value) and value == value else unset
        self.slider.value = round(shown / self._step)

    def _on_slid(self, position: int) -> None:
        value = float(f"{position * self._step:.10g}")
        self._take(round(value) if self._is_whole else value)


class SizeControl(Control):
    """One number for all spatial axes, or one for each."""

    def __init__(self, span: tuple[float, float], **options: Any) -> None:
        self._span, self._axes = span, "ZYX"
        self.linked = CheckBox(value=True, text="same along each axis")
        self.sliders = [SliderControl(span) for _ in self._axes]
        self._letters = [Label(value=letter) for letter in self._axes]
        pairs = zip(self._letters, self.sliders, strict=True)
        self._rows = [row(*pair) for pair in pairs]
        super().__init__([*self._rows, self.linked], "vertical", **options)
        self.linked.changed.connect(self._on_part_changed)
        for slider in self.sliders:
            slider.changed.connect(self._on_part_changed)

    def adapt(self, axes: str, unit_size: float) -> None:
        """Offer these axes, in units of which a pixel has `unit_size`."""
        self._axes = axes
        for slider in self.sliders:
            slider.set_span(self._span[0] * unit_size, self._span[1] * unit_size)
        if isinstance(self._value, tuple | list) and len(self._value) != len(axes):
            self._value = self._value[-1]
        self.show_value(self._value)

    def _display(self, value: Any) -> None:
        is_linked = not isinstance(value, tuple | list)
        values = [value] if is_linked else list(value)
        self.linked.value = is_linked
        for index, (line, letter) in enumerate(zip(self._rows, self._letters, strict=True)):
            line.native.setHidden(index >= len(values))
            letter.native.setHidden(is_linked)
            letter.value = self._axes[index : index + 1]
        for slider, one in zip(self.sliders, values, strict=False):
            slider.show_value(one)

    def _on_part_changed(self) -> None:
        values = [slider.value for slider in self.sliders[: len(self._axes)]]
        was_linked = not isinstance(self._value, tuple | list)
        if self.linked.value:
            self._take(values[0 if was_linked else -1])
        else:
            self._take(tuple([values[0]] * len(values) if was_linked else values))


class ChoiceControl(Control):
    """One of several values. A value from elsewhere, such as an array, is listed as "custom"."""

    def __init__(
        self, choices: Sequence[tuple[str, Any]] = (), more: Sequence[Widget] = (), **options: Any
    ) -> None:
        self.combo, self._choices = ComboBox(), list(choices)
        native = self.combo.native
        native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        native.setMinimumContentsLength(6)
        super().__init__([self.combo, *more], **options)
        self.combo.changed.connect(self._on_chosen)

    @property
    def choices(self) -> list[Any]:
        return [value for _, value in self._choices]

    def set_choices(self, choices: Sequence[tuple[str, Any]]) -> None:
        if list(choices) != self._choices:
            self._choices = list(choices)
            self.show_value(self._value)

    def _display(self, value: Any) -> None:
        labels = [label for label, _ in self._choices]
        is_plain = not isinstance(value, np.ndarray)
        index = self.choices.index(value) if is_plain and value in self.choices else len(labels)
        if index == len(labels):
            labels.append("choose…" if value is None else "custom")
        # The combo holds positions, so that it keeps no layer alive, and labels may repeat.
        native = self.combo.native
        if labels != [native.itemText(at) for at in range(native.count())]:
            with self.combo.changed.blocked():
                native.clear()
                for at, label in enumerate(labels):
                    native.addItem(label, at)
        native.setCurrentIndex(index)

    def reset_choices(self, *_: Any) -> None:
        self.show_value(self._value)

    def _on_chosen(self) -> None:
        if 0 <= (index := self.combo.native.currentIndex()) < len(self._choices):
            self._take(self._choices[index][1])


class LayerControl(ChoiceControl):
    """A layer or a step, as its `Node`; or None, or a number, where the parameter takes them."""

    def __init__(self, is_optional: bool = False, or_number: bool = False, **options: Any) -> None:
        self._extras: list[tuple[str, Any]] = [("none", None)] if is_optional else []
        self._extras += [("a number", _NUMBER)] if or_number else []
        self.number = TextControl(value=1)
        super().__init__(self._extras, [self.number], **options)
        self.number.changed.connect(self._take)

    def offer(self, nodes: Sequence[Node]) -> None:
        if isinstance(self._value, Node) and self._value not in nodes:
            self.show_value(None)
        self.set_choices([(" ".join(node.name.split()), node) for node in nodes] + self._extras)

    def set_value(self, value: Any) -> None:
        super().set_value(self.number.value if value is _NUMBER else value)

    def _display(self, value: Any) -> None:
        is_layer = value is None or isinstance(value, Node | np.ndarray)
        super()._display(value if is_layer else _NUMBER)
        self.number.native.setHidden(is_layer)
        if not is_layer:
            self.number.show_value(value)


class LayersControl(Control):
    """A list of layers or steps, with an empty row for one more."""

    def __init__(self, **options: Any) -> None:
        self.rows = [LayerControl(is_optional=True) for _ in range(_MOST_LISTED_LAYERS)]
        super().__init__(self.rows, "vertical", **options)
        for line in self.rows:
            line.changed.connect(self._on_row_changed)

    def offer(self, nodes: Sequence[Node]) -> None:
        for line in self.rows:
            line.offer(nodes)

    def _display(self, value: Any) -> None:
        for at, line in enumerate(self.rows):
            line.show_value(value[at] if at < len(value) else None)
            line.native.setHidden(at > len(value))

    def _on_row_changed(self) -> None:
        self._take([line.value for line in self.rows if line.value is not None])


class ChannelControl(ChoiceControl):
    """One channel of an image, or None for all of them."""

    def __init__(self, everything: str, **options: Any) -> None:
        self._everything = [(everything, None)]
        super().__init__(self._everything, **options)

    def adapt(self, image: Image | None) -> None:
        values = []
        if image is not None and "C" in (image.axes or ""):
            count = channel_count(image.axes, image.shape)
            values = [channel_choice(image.channels, at) for at in range(count)]
        labels = [" ".join(v.split()) if isinstance(v, str) else f"channel {v}" for v in values]
        self.set_choices([*self._everything, *zip(labels, values, strict=True)])


class ColumnControl(ChoiceControl):
    """A column of numbers in a step's table."""

    def __init__(self, parameter: Column, **options: Any) -> None:
        self._unset = [(parameter.hint, None)] if parameter.default is None else []
        super().__init__(self._unset, **options)

    def adapt(self, table: Plan | None) -> None:
        is_table = table is not None and table.kind.form == "rows"
        names = Column.choices(columns_of(table)) if table and is_table else []
        self.set_choices([*self._unset, *zip(names, names, strict=True)])


class WordsControl(TextControl):
    """Text that stays text, whatever it looks like."""

    def _on_typed(self) -> None:
        self._take(self.field.value)


class FlagControl(Control):
    def __init__(self, **options: Any) -> None:
        self.box = CheckBox(text="")
        super().__init__([self.box], **options)
        self.box.changed.connect(self._take)

    def _display(self, value: Any) -> None:
        self.box.value = bool(value)


_NUMBER = object()


def control_for(parameter: Parameter[Any]) -> Control:
    options: dict[str, Any] = {
        "name": parameter.name,
        "label": parameter.caption,
        "value": None if parameter.default is REQUIRED else parameter.default,
        "tooltip": tooltip_of(parameter),
    }
    is_optional = parameter.default is None
    if isinstance(parameter, MoreImages):
        return LayersControl(**options)
    if isinstance(parameter, Positions) and parameter.letter == "C":
        return ChannelControl("all", **options)
    if isinstance(parameter, Input):
        return LayerControl(is_optional, getattr(parameter, "or_number", False), **options)
    if isinstance(parameter, Column):
        return ColumnControl(parameter, **options)
    if isinstance(parameter, parameters.Text):
        return WordsControl(**options)
    if isinstance(parameter, parameters.Flag):
        return FlagControl(**options)
    if choices := choices_of(parameter):
        return ChoiceControl(choices, **options)
    span = getattr(parameter, "usual", None)
    is_whole = isinstance(parameter, parameters.Integer)
    is_single = is_whole or isinstance(parameter, parameters.Number)
    if span is not None and not is_single:
        return SizeControl(span, **options)
    control = SliderControl(span, is_whole, **options) if is_single else TextControl(**options)
    control.field.native.setPlaceholderText(parameter.hint if is_optional else "")
    return control


def choices_of(parameter: Parameter[Any]) -> list[tuple[str, Any]]:
    """The labels and values, if a parameter has only a few."""
    values = list(getattr(parameter, "options", ()))
    if isinstance(parameter, parameters.Integer) and parameter.maximum - parameter.minimum < 5:
        values = list(range(int(parameter.minimum), int(parameter.maximum) + 1))
    automatic = (
        [(parameter.words.get(None, "auto"), None)] if values and parameter.default is None else []
    )
    return automatic + [(parameter.words.get(value, str(value)), value) for value in values]


def tooltip_of(parameter: Parameter[Any]) -> str:
    in_python = f"<p>In Python: {parameter.name}</p>" if parameter.label else ""
    return f"<p>{parameter.doc.replace('`', '')}</p>{in_python}"  # as rich text, it is wrapped


def row(*parts: Widget) -> Container[Widget]:
    line = Container(widgets=parts, layout="horizontal", labels=False)
    line.margins = (0, 0, 0, 0)
    line.native.layout().setSpacing(4)
    return line


def set_row_hidden(widget: Any, is_hidden: bool) -> None:
    """Hide a control with its label. magicgui's own way would show a row that has no window."""
    (labelled_row(widget) or widget).native.setHidden(is_hidden)


def align_labels(form: Container[Any]) -> None:
    """One width for all labels, in a way that napari's style sheet does not undo."""
    labels = [line[0].native for widget in form if (line := labelled_row(widget)) is not None]
    for label in labels:
        label.ensurePolished()
    width = max(label.fontMetrics().horizontalAdvance(label.text()) for label in labels)
    for label in labels:
        label.setStyleSheet(f"min-width: {max(width, _LABEL_WIDTH)}px; padding: 0; margin: 0;")
        label.setIndent(0)


def round_step(step: float) -> float:
    """The nearest of 1, 2 or 5 times a power of ten."""
    if not 0 < step < math.inf:
        return 1.0
    power = 10.0 ** math.floor(math.log10(step))
    return min((1, 2, 5, 10), key=lambda factor: abs(math.log(factor * power / step))) * power


def format_value(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, slice):
        ends = (value.start, value.stop, value.step)
        return ":".join(map(format_value, ends if value.step else ends[:2]))
    if isinstance(value, list | tuple):
        forms = ["[{}]" if isinstance(part, list | tuple) else "{}" for part in value]
        return ", ".join(map(str.format, forms, map(format_value, value)))
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def parse_value(text: str) -> Any:
    text = text.strip()
    if text.lower() in ("", "auto", "none"):
        return None
    if re.fullmatch(r"(-?\d+)?(\s*:\s*(-?\d+)?){1,2}", text):
        return slice(*[int(end) if end.strip() else None for end in text.split(":")])
    for parse in (int, float, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    return text
