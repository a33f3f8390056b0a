"""The line that shows and hides an editor's rarely used controls."""

from collections.abc import Sequence

from qtpy.QtWidgets import QPushButton

from .controls import Control, set_row_hidden


class AdvancedFold(QPushButton):
    def __init__(self, controls: Sequence[Control]) -> None:
        super().__init__()
        self.controls = controls
        self.setCheckable(True)
        self.setStyleSheet("text-align: left; background: transparent; padding: 2px 0;")
        self.toggled.connect(self._show)
        self._show(False)

    def _show(self, is_open: bool) -> None:
        self.setText("▾ Advanced" if is_open else "▸ Advanced")
        for control in self.controls:
            set_row_hidden(control, not is_open)
