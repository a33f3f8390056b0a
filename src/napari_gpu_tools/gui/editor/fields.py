"""A text field that shows a value from elsewhere, and reports what the user enters."""

from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QLineEdit


class Field(QLineEdit):
    entered = Signal(str)

    def __init__(self, tooltip: str) -> None:
        super().__init__()
        self._shown = ""
        self.setToolTip(tooltip)
        self.setMinimumWidth(40)
        self.editingFinished.connect(self._on_finished)

    def show_text(self, text: str) -> None:
        """Unless the user is typing."""
        self._shown = text
        if text != self.text() and not (self.hasFocus() and self.isModified()):
            self.setText(text)
            self.setCursorPosition(0)
            if self.hasFocus():  # reached by Tab, and about to be typed over
                self.selectAll()

    def _on_finished(self) -> None:
        self.setModified(False)
        if self.text() != self._shown:
            self.entered.emit(self.text())
