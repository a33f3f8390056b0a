"""The control for several of a list of options: one button, with check boxes in its menu."""

from collections.abc import Collection, Sequence
from typing import Any

from magicgui.widgets import PushButton
from qtpy.QtWidgets import QCheckBox, QMenu, QSizePolicy, QVBoxLayout, QWidget, QWidgetAction

from ...execution.declaration.options import Options
from ...execution.declaration.parameters import Parameter, Wavelength
from ...learn.model_operation import ModelInput
from .controls import Control, control_for, tooltip_of
from .model import ModelControl
from .wavelength import WavelengthControl


class OptionsControl(Control):
    """Its value is a tuple of names. One that is ticked stays listed, even if it does not suit."""

    def __init__(self, names: Sequence[str], **options: Any) -> None:
        self.button, self._offered = PushButton(), set(names)
        self.boxes = {name: QCheckBox(_words(name)) for name in names}
        # In a widget of their own, since a menu would close at each tick.
        menu, sheet = QMenu(self.button.native), QWidget()
        column = QVBoxLayout(sheet)
        for box in self.boxes.values():
            column.addWidget(box)
        action = QWidgetAction(menu)
        action.setDefaultWidget(sheet)
        menu.addAction(action)
        self.button.native.setMenu(menu)
        self.button.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.button.native.setStyleSheet("text-align: left;")
        super().__init__([self.button], **options)
        for box in self.boxes.values():
            box.toggled.connect(self._on_ticked)

    def offer(self, names: Collection[str]) -> None:
        if set(names) != self._offered:
            self._offered = set(names)
            self.show_value(self._value)

    def _display(self, value: Any) -> None:
        chosen = [value] if isinstance(value, str) else list(value or ())
        for name, box in self.boxes.items():
            box.setChecked(name in chosen)
            box.setHidden(name not in self._offered and name not in chosen)
        count = f"{len(chosen)}: " if len(chosen) > 1 else ""
        self.button.text = count + ", ".join(map(_words, chosen)) or "choose…"

    def _on_ticked(self) -> None:
        self._take(tuple([name for name, box in self.boxes.items() if box.isChecked()]))


def any_control_for(parameter: Parameter[Any]) -> Control:
    """As `control_for`, with the controls that have modules of their own too."""
    if isinstance(parameter, ModelInput):
        is_optional = parameter.default is None
        return ModelControl(is_optional, name=parameter.name, tooltip=tooltip_of(parameter))
    shown = {"name": parameter.name, "label": parameter.caption, "tooltip": tooltip_of(parameter)}
    if isinstance(parameter, Options):
        return OptionsControl(parameter.options, value=parameter.default, **shown)
    if isinstance(parameter, Wavelength):
        control = WavelengthControl(**shown)
        control.field.native.setPlaceholderText("auto" if parameter.default is None else "")
        return control
    return control_for(parameter)


def _words(name: Any) -> str:
    return str(name).replace("_", " ")
