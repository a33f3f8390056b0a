"""Finding an operation by its purpose, its title or a synonym."""

import inspect
import re
from collections.abc import Iterator
from typing import Any, cast

from qtpy.QtCore import QEvent, QSize, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QFont
from qtpy.QtWidgets import (
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QVBoxLayout,
    QWidget,
)

from ...execution import DECLARATIONS, Operation
from .starters import list_starters

# By the package that declares the operation, in the order in which a job needs them.
PURPOSES = {
    "filters": "Smooth, enhance, remove background",
    "restoration": "Denoise and deconvolve",
    "segmentation": "Find objects",
    "learn": "Learn from examples",
    "morphology": "Grow and shrink",
    "measure": "Measure",
    "time": "Time-lapses",
    "transform": "Crop, project, resample",
}
_OTHER = "Other"
_CHOICE, _HELP = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_MARGIN = 4
_CURRENT = QColor(30, 144, 255, 90)


def purpose_of(declaration: type[Operation]) -> str:
    packages = declaration.__module__.split(".")
    return next((PURPOSES[name] for name in packages if name in PURPOSES), _OTHER)


def summary_of(declaration: type[Operation]) -> str:
    """The docstring's first sentence, without the Python function that it is likened to."""
    paragraph = inspect.cleandoc(declaration.__doc__ or "").partition("\n\n")[0]
    text = " ".join(paragraph.replace("`", "").split())
    return re.sub(r",? (as|in the direction of) (in )?\w+\.\w+.*", ".", text)


def find_operations(query: str) -> list[type[Operation]]:
    """Those that hold every word: in their title first, then in synonyms, then anywhere."""
    query, found = query.lower().strip(), []
    for declaration in DECLARATIONS.values():
        title, purpose = declaration.title.lower(), purpose_of(declaration)
        names = f"{title} {declaration.name} {' '.join(declaration.synonyms)}".lower()
        text = f"{names} {declaration.menu} {summary_of(declaration).lower()}"
        if all(word in text for word in query.split()):
            is_named = all(re.search(rf"\b{re.escape(word)}", names) for word in query.split())
            group = [*PURPOSES.values(), _OTHER].index(purpose)
            in_title = (query != declaration.name, not title.startswith(query), query not in title)
            rank = (*in_title, not is_named, group, title)
            found.append((rank, declaration))
    return [declaration for _, declaration in sorted(found, key=lambda pair: pair[0])]


class _TwoLines(QStyledItemDelegate):
    """Draws a title, and its wrapped help in paler type below."""

    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view: Any = view

    def sizeHint(self, option: Any, index: Any) -> QSize:  # noqa: N802
        width, metrics = self._view.viewport().width() - 2 * _MARGIN, self._view.fontMetrics()
        help_box = metrics.boundingRect(0, 0, width, 0, Qt.TextFlag.TextWordWrap, index.data(_HELP))
        help_height = help_box.height() if index.data(_HELP) else _MARGIN
        return QSize(width, metrics.height() + help_height + 2 * _MARGIN)

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        ink = self._view.palette().text().color()
        painter.save()
        painter.setPen(ink)
        is_heading = index.data(_CHOICE) is None
        if is_heading:
            ink.setAlpha(35)
            painter.fillRect(option.rect, ink)
        elif index == self._view.currentIndex():
            painter.fillRect(option.rect, _CURRENT)
        box, font = option.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, 0), QFont(self._view.font())
        font.setBold(True)
        painter.setFont(font)
        painter.drawText(box, Qt.AlignmentFlag.AlignHCenter if is_heading else 0, index.data())
        painter.setFont(self._view.font())
        painter.setOpacity(0.75)
        box.setTop(box.top() + self._view.fontMetrics().height())
        painter.drawText(box, Qt.TextFlag.TextWordWrap, index.data(_HELP))
        painter.restore()


class Picker(QWidget):
    """A search field, and while it is in use, the list of what it finds.

    `chosen` gives an operation's name, or the path of a starter workflow.
    """

    chosen = Signal(object)
    searching = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.search, self.matches = QLineEdit(), QListWidget()
        self.search.setClearButtonEnabled(True)
        self.matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.matches.setItemDelegate(_TwoLines(self.matches))
        self.matches.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.matches.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.matches.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.matches.setMouseTracking(True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.search)
        column.addWidget(self.matches, 1)
        self.matches.hide()
        self.search.installEventFilter(cast("Any", self))
        self.search.textChanged.connect(self.show_matches)
        self.search.returnPressed.connect(self._choose)
        self.matches.itemClicked.connect(self._on_clicked)
        self.matches.itemEntered.connect(self._on_hovered)

    def show_matches(self) -> None:
        self.matches.clear()
        for title, help_text, choice in _entries(self.search.text()):
            item = QListWidgetItem(title, self.matches)
            item.setData(_CHOICE, choice)
            item.setData(_HELP, help_text)
            if choice is None:
                item.setFlags(Qt.ItemFlag.NoItemFlags)
            elif self.matches.currentItem() is None:
                self.matches.setCurrentItem(item)
        self._set_searching(True)

    def eventFilter(self, watched: Any, event: Any) -> bool:  # noqa: N802
        kind = event.type()
        if kind == QEvent.Type.MouseButtonPress:
            self.show_matches()
        elif kind == QEvent.Type.FocusOut and not self.matches.underMouse():
            self._set_searching(False)
        elif kind == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
            self._end_search()
            return True
        elif kind == QEvent.Type.KeyPress and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            if self.matches.isHidden():
                self.show_matches()
            else:
                self.matches.keyPressEvent(event)
            return True
        return False

    def _set_searching(self, is_searching: bool) -> None:
        self.matches.setHidden(not is_searching)
        self.searching.emit(is_searching)

    def _end_search(self) -> None:
        self.search.clear()
        self._set_searching(False)

    def _on_hovered(self, item: QListWidgetItem) -> None:
        if item.data(_CHOICE) is not None:
            self.matches.setAutoScroll(False)  # or the list would run away under the pointer
            self.matches.setCurrentItem(item)
            self.matches.setAutoScroll(True)

    def _on_clicked(self, item: QListWidgetItem) -> None:
        if item.data(_CHOICE) is not None:
            self._choose()

    def _choose(self) -> None:
        item = None if self.matches.isHidden() else self.matches.currentItem()
        if choice := item and item.data(_CHOICE):
            self.chosen.emit(choice)
            self._end_search()


def _entries(query: str) -> Iterator[tuple[str, str, Any]]:
    """Each row's title, help and choice. A heading has no choice."""
    operations, heading = find_operations(query), ""
    words = query.lower().split()
    starters = [one for one in list_starters() if all(w in one.title.lower() for w in words)]
    starter_rows = [("Starter workflows", "", None), *starters] if starters else []
    yield from [] if words else starter_rows
    for declaration in operations:
        if not words and heading != (heading := purpose_of(declaration)):
            yield heading, "", None
        yield declaration.title, summary_of(declaration), declaration.name
    yield from starter_rows if words else []
    if not (operations or starters):
        yield "No operation matches", "", None
