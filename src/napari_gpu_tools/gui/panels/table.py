"""A pandas table that can be sorted, copied and saved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QGuiApplication, QKeySequence
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QPushButton, QTableView, QVBoxLayout, QWidget

from ...io.atomic import write_text
from ..editor.status import PROBLEM_STYLE, text_label

_TOP = QModelIndex()
_ROWS_THAT_SET_WIDTHS = 30


class TableModel(QAbstractTableModel):
    """Reads cells on demand and sorts with NumPy, so a million rows cost no more than a screen."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.table: Any = None
        self.order = np.empty(0, np.intp)  # the table's row for each row shown
        self._columns: list[Any] = []
        self._headings: list[str] = []

    def show(self, table: Any, units: Mapping[str, str]) -> None:
        self.beginResetModel()
        names = [] if table is None else list(table)
        self.table, self.order = table, np.arange(len(table) if names else 0)
        self._columns = [table[name].to_numpy() for name in names]
        self._headings = [f"{name} ({units[name]})" if name in units else name for name in names]
        self.endResetModel()

    def rowCount(self, parent: Any = _TOP) -> int:  # noqa: N802
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Any = _TOP) -> int:  # noqa: N802
        return 0 if parent.isValid() else len(self._columns)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> Any:  # noqa: N802
        is_heading = (
            role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        )
        return self._headings[section] if is_heading and section < len(self._headings) else None

    def data(self, index: Any, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role != Qt.ItemDataRole.DisplayRole or not index.isValid():
            return None
        value = self._columns[index.column()][self.order[index.row()]].item()
        if isinstance(value, int):
            return str(value)
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._columns):
            values = self.table.iloc[:, column].reset_index(drop=True)
            is_rising = order == Qt.SortOrder.AscendingOrder
            self.beginResetModel()
            self.order = values.sort_values(ascending=is_rising, kind="stable").index.to_numpy()
            self.endResetModel()


class _View(QTableView):
    copy_pressed = Signal()

    def keyPressEvent(self, event: Any) -> None:  # noqa: N802
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_pressed.emit()
        else:
            super().keyPressEvent(event)


class TableWidget(QWidget):
    """`row_chosen` gives the position in the table of the row that was picked, or -1 for none."""

    row_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.model, self.view = TableModel(self), _View()
        self.copy_button, self.save_button = QPushButton("Copy"), QPushButton("Save CSV…")
        self.copy_button.setToolTip("Copy all rows, for a spreadsheet. Ctrl+C copies the selected.")
        self.problem = text_label(style=PROBLEM_STYLE)
        self.file_name = "table.csv"
        self._sorted_by: tuple[str, Any] | None = None

        view: Any = self.view
        view.setModel(self.model)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setMinimumHeight(160)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 4)
        self._header = view.horizontalHeader()
        self._header.setResizeContentsPrecision(_ROWS_THAT_SET_WIDTHS)
        self._header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        view.setSortingEnabled(True)

        self.buttons = QHBoxLayout()
        self.buttons.addWidget(self.copy_button)
        self.buttons.addWidget(self.save_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(view, 1)
        column.addLayout(self.buttons)
        column.addWidget(self.problem)
        self.problem.hide()

        self._header.sortIndicatorChanged.connect(self._on_sorted)
        view.selectionModel().currentRowChanged.connect(self._on_row)
        view.clicked.connect(self._on_row)  # a click on the current row shows its object again
        view.copy_pressed.connect(self._copy_selected)
        self.model.modelReset.connect(self._on_reset)
        self.copy_button.clicked.connect(self._copy_all)
        self.save_button.clicked.connect(self._save)

    def show_table(self, table: Any, units: Mapping[str, str]) -> None:
        """Show another table, or None, sorted as the last one was."""
        self.model.show(table, units)
        names = [] if table is None else list(table)
        name, order = self._sorted_by or (None, Qt.SortOrder.AscendingOrder)
        self.view.sortByColumn(names.index(name) if name in names else -1, order)
        self.view.resizeColumnsToContents()

    def _on_sorted(self, column: int, order: Any) -> None:
        if 0 <= column < self.model.columnCount():
            self._sorted_by = (self.model.table.columns[column], order)

    def _on_row(self, index: Any) -> None:
        self.row_chosen.emit(int(self.model.order[index.row()]) if index.isValid() else -1)

    def _on_reset(self) -> None:
        self.row_chosen.emit(-1)

    def _text(self, rows: Any, separator: str) -> str:
        chosen = self.model.table.iloc[self.model.order[rows]]
        return str(chosen.to_csv(sep=separator, index=False, lineterminator="\n"))

    def _copy(self, rows: Any) -> None:
        if self.model.table is not None and (clipboard := QGuiApplication.clipboard()):
            clipboard.setText(self._text(rows, "\t"))

    def _copy_all(self) -> None:
        self._copy(slice(None))

    def _copy_selected(self) -> None:
        view: Any = self.view
        is_selected = np.zeros(len(self.model.order), bool)
        for span in view.selectionModel().selection():
            is_selected[span.top() : span.bottom() + 1] = True
        self._copy(is_selected if is_selected.any() else slice(None))

    def _save(self) -> None:
        text = self._text(slice(None), ",")  # the table may change while the dialog is open
        name, _ = QFileDialog.getSaveFileName(self, "Save the table", self.file_name, "CSV (*.csv)")
        self.problem.hide()
        if name:
            try:
                write_text(Path(name), text)
            except OSError as error:
                self.problem.setText(f"{name} was not saved: {error.strerror or error}")
                self.problem.show()
