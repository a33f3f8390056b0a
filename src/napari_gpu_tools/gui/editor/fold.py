"""A line that shows and hides what is below it."""

import html
from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton, QSizePolicy

from .controls import Control, set_row_hidden


class Fold(QPushButton):
    """A title too long for the line is shortened, and is whole in the tooltip."""

    def __init__(self, title: str, is_open: bool = False) -> None:
        super().__init__()
        self.setCheckable(True)
        self.setChecked(is_open)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setStyleSheet("QPushButton { text-align: left; background: none; padding: 2px 0; }")
        self.toggled.connect(self._show_title)
        self.set_title(title)

    def set_title(self, title: str, note: str = "") -> None:
        self._title, self._note = " ".join(title.split()), note
        self._show_title()

    def resizeEvent(self, event: Any) -> None:  # noqa: N802
        self._show_title()

    def _show_title(self) -> None:
        arrow, metrics = "▾" if self.isChecked() else "▸", self.fontMetrics()
        room = self.width() - metrics.horizontalAdvance(f"{arrow}     {self._note}")
        title = metrics.elidedText(self._title, Qt.TextElideMode.ElideMiddle, room)
        self.setText(f"{arrow} {title}   {self._note}".replace("&", "&&").strip())
        self.setToolTip("" if title == self._title else f"<p>{html.escape(self._title)}</p>")


class AdvancedFold(Fold):
    def __init__(self, controls: Sequence[Control]) -> None:
        super().__init__("Advanced")
        self.controls = controls
        self.toggled.connect(self._show)
        self._show(False)

    def _show(self, is_open: bool) -> None:
        for control in self.controls:
            set_row_hidden(control, not is_open)
