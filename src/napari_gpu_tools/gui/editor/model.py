"""The control for a model: what it is, and buttons that open and save one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from magicgui.widgets import PushButton
from qtpy.QtWidgets import QFileDialog

from ...learn.load_model import load_model
from ...learn.model import SUFFIX, Model
from .controls import Control, row
from .status import PROBLEM_STYLE, text_label

_FILTER = f"Models (*{SUFFIX})"


class ModelControl(Control):
    """A file that cannot be opened or saved is reported here, and the model stays as it was."""

    def __init__(self, is_optional: bool = False, **options: Any) -> None:
        self._none = "The built-in one." if is_optional else "None yet: train or open one."
        self.open_button, self.save_button = PushButton(text="Open…"), PushButton(text="Save…")
        self.text = text_label()
        self.reset_button = PushButton(text="Built-in")
        buttons = [self.open_button, self.save_button, *[self.reset_button] * is_optional]
        super().__init__([row(*buttons)], "vertical", **options)
        self.reset_button.changed.connect(lambda: self.set_value(None))
        self.native.layout().addWidget(self.text)
        self.open_button.changed.connect(self._ask_to_open)
        self.save_button.changed.connect(self._ask_to_save)

    def open(self, path: Path) -> None:
        self._attempt(lambda: self.set_value(load_model(path)), f"Opened {path.name}")

    def save(self, path: Path) -> None:
        self._attempt(lambda: self._value.save(path), f"Saved as {path.name}")

    def _attempt(self, action: Callable[[], None], success: str) -> None:
        try:
            action()
        except (OSError, ValueError) as error:
            self._say(str(error), PROBLEM_STYLE)
        else:
            self._say(success)

    def _display(self, value: Any) -> None:
        self.save_button.enabled = self.reset_button.enabled = isinstance(value, Model)
        self._say(value._summary if isinstance(value, Model) else self._none)

    def _say(self, text: str, style: str = "") -> None:
        if style != self.text.styleSheet():
            self.text.setStyleSheet(style)
        self.text.setText(text)

    def _ask_to_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self.native, "Open a model", "", _FILTER)[0]:
            self.open(Path(name))

    def _ask_to_save(self) -> None:
        wish = f"{self._value.kind}{SUFFIX}"
        if name := QFileDialog.getSaveFileName(self.native, "Save the model", wish, _FILTER)[0]:
            self.save(Path(name))
