"""One line on a step's table, which the Results dock shows in full."""

from typing import Any

from qtpy.QtWidgets import QHBoxLayout, QPushButton

from ...workflow.nodes import Step
from ..editor.editor import Editor, Panel
from ..editor.status import text_label
from ..session.tables import count_of, gives_rows, tables_of


class RowsPanel(Panel):
    """For every operation that can give a table, points or tracks."""

    operations = ()

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.summary, self.button = text_label(style="font-weight: bold;"), QPushButton("Results")
        self.button.setToolTip("Show the table and its plots")
        self.button.clicked.connect(self._show)
        self._followed: Step | None = None
        row = QHBoxLayout()
        row.addWidget(self.summary, 1)
        row.addWidget(self.button)
        self.column.addLayout(row)

    def refresh(self) -> None:
        step = self.editor.step if gives_rows(self.editor.step) else None
        if step is not self._followed:
            self._followed = step
            self._bring_to_front()
        text = "" if step is None else count_of(step)
        self.summary.setText(text)
        for part in (self.summary, self.button):
            part.setHidden(not text)

    def showEvent(self, event: Any) -> None:  # noqa: N802
        super().showEvent(event)
        if not event.spontaneous():
            self._bring_to_front()

    def _bring_to_front(self) -> None:
        if self._followed is not None:
            tables_of(self.editor.session).bring_to_front(self._followed)

    def _show(self) -> None:
        self._bring_to_front()
        tables_of(self.editor.session).open_dock()
