"""A table that can be sorted, and in which any number of rows can be selected."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QIdentityProxyModel, QModelIndex, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QStyle, QStyledItemDelegate, QTableView, QWidget

from ..background import Background
from .canvas import SELECTED
from .listing import NO_ROWS, Listing, Rows

_TOP = QModelIndex()
_ROWS_THAT_SET_WIDTHS = 12
_MOST_SORTED_AT_ONCE = 100_000  # rows; more would stall the window
_WIDEST_CELL = 190
_LONG_FLOATS = ("-0.00088888", "-8.8888e-88")  # a rare small value must not lose digits
_LONGEST_ONE_LINE = 10


class TableModel(QAbstractTableModel):
    """Reads cells on demand and sorts with NumPy, so a million rows cost no more than a screen.

    Attributes
    ----------
    order
        The table's row for each row shown.
    is_selected
        For each of the table's rows. Qt's own selection is slow with many scattered rows.
    """

    reordered = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.sorting = Background(self)
        self.table: Any = None
        self.order, self.is_selected = NO_ROWS, np.empty(0, bool)
        self.names: list[str] = []
        self.headings: list[str] = []
        self._columns: list[Any] = []

    def show(self, listing: Listing | None) -> None:
        self.sorting.forget()
        self.beginResetModel()
        self.table = table = None if listing is None else listing.table
        count = 0 if table is None else len(table)
        self.order, self.is_selected = np.arange(count), np.zeros(count, bool)
        self.names = [] if listing is None else listing.columns
        self.headings = [] if listing is None else list(map(listing.heading, self.names))
        self._columns = [self.table[name].to_numpy() for name in self.names]
        self.endResetModel()

    def rowCount(self, parent: Any = _TOP) -> int:  # noqa: N802
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Any = _TOP) -> int:  # noqa: N802
        return 0 if parent.isValid() else len(self._columns)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> Any:  # noqa: N802
        is_heading = (
            role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        )
        return self.headings[section] if is_heading and section < len(self.headings) else None

    def data(self, index: Any, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and index.isValid():
            return self.text(index.row(), index.column())
        if role == Qt.ItemDataRole.TextAlignmentRole:
            is_text = self._columns[index.column()].dtype.kind == "O"
            side = Qt.AlignmentFlag.AlignLeft if is_text else Qt.AlignmentFlag.AlignRight
            return side | Qt.AlignmentFlag.AlignVCenter
        return None

    def text(self, row: int, column: int) -> str:
        return _as_text(self._columns[column][self.order[row]])

    def likely_texts(self, column: int) -> list[str]:
        """What the column's width must suit."""
        values = self._columns[column]
        if not len(values):
            return []
        if values.dtype.kind not in "iuf":
            sample = np.linspace(0, len(values) - 1, _ROWS_THAT_SET_WIDTHS, dtype=int)
            return [self.text(row, column) for row in sample]
        ends = [_as_text(end.reduce(values)) for end in (np.fmin, np.fmax)]
        return [*ends, *(_LONG_FLOATS if values.dtype.kind == "f" else ())]

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        """A long table keeps its present order until a thread has found the new one."""
        if 0 <= column < len(self._columns):
            work = partial(_sorted, self._columns[column], order == Qt.SortOrder.AscendingOrder)
            if len(self.order) > _MOST_SORTED_AT_ONCE:
                self.sorting.start(work, lambda done: self._take_order(done.result()))
            else:
                self._take_order(work())

    def _take_order(self, order: Rows) -> None:
        self.order = order
        self.reordered.emit()


def _as_text(value: Any) -> str:
    if not isinstance(value, float | np.floating):
        return str(value)
    if np.isnan(value):
        return ""
    return f"{value:.0f}" if 1e5 <= abs(float(value)) < 1e15 else f"{value:.5g}"


class _FoldedHeadings(QIdentityProxyModel):
    """What the header draws."""

    def headerData(self, section: int, orientation: Any, role: int = 0) -> Any:  # noqa: N802
        heading = super().headerData(section, orientation, role)
        return heading and _folded(heading)


def _folded(heading: str) -> str:
    """A long heading on two lines, so that more columns are in view."""
    breaks = [at + 1 for at, letter in enumerate(heading[:-1]) if letter in "_ "]
    if len(heading) <= _LONGEST_ONE_LINE or not breaks:
        return heading
    at = min(breaks, key=lambda at: abs(2 * at - len(heading)))
    return f"{heading[:at]}\n{heading[at:]}"


def _sorted(values: Any, is_rising: bool) -> Any:
    """The rows in order. Equal values keep theirs, and missing ones come last."""
    ranks = _ranks(values, is_rising)
    # NumPy's plain sort is several times as quick as its stable argsort.
    return np.sort(ranks << 32 | np.arange(len(ranks))) & 0xFFFFFFFF


def _ranks(values: Any, is_rising: bool) -> Any:
    import pandas as pd

    if values.dtype.kind == "O":
        ranks = pd.factorize(values, sort=True)[0]
    else:
        order, ranks = np.argsort(values), np.zeros(len(values), np.int64)
        ordered = values[order]
        ranks[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    return np.where(pd.isna(values), len(ranks) + 1, ranks if is_rising else len(ranks) - ranks)


class _Highlighter(QStyledItemDelegate):
    def initStyleOption(self, option: Any, index: Any) -> None:  # noqa: N802
        super().initStyleOption(option, index)
        model = index.model()
        if model.is_selected[model.order[index.row()]]:
            option.state |= QStyle.StateFlag.State_Selected


class TableView(QTableView):
    """`rows_picked` gives the rows that the user selected here."""

    rows_picked = Signal(object)
    copy_pressed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows = TableModel(self)
        self._sorted_by: tuple[str, Any] | None = None
        self._is_quiet = False
        view: Any = self
        view.setModel(self.rows)
        view.setItemDelegate(_Highlighter(self))
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        view.setWordWrap(False)
        view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        view.setStyleSheet(f"QTableView::item:selected {{ background: {SELECTED}; color: black; }}")
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 4)
        self._header, headings = view.horizontalHeader(), _FoldedHeadings(self)
        headings.setSourceModel(self.rows)
        self._header.setModel(headings)
        # With the view's selection, the header would ask about every row when all are selected.
        self._header.setSelectionModel(type(view.selectionModel())(headings, self))
        self._header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        view.setSortingEnabled(True)
        self._header.sortIndicatorChanged.connect(self._on_sorted)
        self.rows.reordered.connect(self._on_reordered)
        view.selectionModel().selectionChanged.connect(self._on_selection)
        view.clicked.connect(self._on_selection)  # a click on the selected row shows it again

    def show_listing(self, listing: Listing | None) -> None:
        """Show another table, or none, sorted as the last one was."""
        self.rows.show(listing)
        names = self.rows.names
        name, order = self._sorted_by or (None, Qt.SortOrder.AscendingOrder)
        self.sortByColumn(names.index(name) if name in names else -1, order)
        width_of = self.fontMetrics().horizontalAdvance
        for column, heading in enumerate(self.rows.headings):
            cells = self.rows.likely_texts(column)
            width = min(max(map(width_of, cells), default=0), _WIDEST_CELL)
            lines = [f"{line} " for line in _folded(heading).splitlines()]
            self.setColumnWidth(column, max(width, *map(width_of, lines), 0) + 14)

    def show_selection(self, rows: Rows) -> None:
        """Mark rows that were selected elsewhere, and scroll to the first."""
        self.rows.is_selected[:] = False
        self.rows.is_selected[rows] = True
        view: Any = self
        self._is_quiet = True
        view.selectionModel().clear()
        if len(rows):
            first = int(np.argmax(self.rows.is_selected[self.rows.order]))
            index = self.rows.index(first, max(self.columnAt(0), 0))
            view.setCurrentIndex(index)
            view.scrollTo(index)
        self._is_quiet = False
        view.viewport().update()

    def in_order(self, only_selected: bool) -> Any:
        """The table as it is sorted."""
        order, is_selected = self.rows.order, self.rows.is_selected
        is_part = only_selected and is_selected.any()
        return self.rows.table.iloc[order[is_selected[order]] if is_part else order]

    def keyPressEvent(self, event: Any) -> None:  # noqa: N802
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_pressed.emit()
        elif event.key() == Qt.Key.Key_Escape:
            self.show_selection(NO_ROWS)
            self.rows_picked.emit(NO_ROWS)
        else:
            super().keyPressEvent(event)

    def _on_sorted(self, column: int, order: Any) -> None:
        if 0 <= column < self.rows.columnCount():
            self._sorted_by = (self.rows.names[column], order)

    def _on_reordered(self) -> None:
        self.show_selection(np.flatnonzero(self.rows.is_selected))

    def _on_selection(self) -> None:
        if not self._is_quiet:
            view: Any = self
            self.rows.is_selected[:] = False
            for span in view.selectionModel().selection():
                self.rows.is_selected[self.rows.order[span.top() : span.bottom() + 1]] = True
            view.viewport().update()
            self.rows_picked.emit(np.flatnonzero(self.rows.is_selected))
