"""One table beside its plots. What is selected in either, or in the image, is selected in all."""

import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)
from superqt import QElidingLabel

from ....workflow.nodes import Step, file_of
from ...editor.editor import dispose_with
from ...editor.status import PROBLEM_STYLE, text_label
from ...session import session_of, unwrapped
from ...session.tables import count_of, table_of, tables_of
from ..placing import put_under_canvas
from .export import Exporter, file_name_for
from .in_image import Locator, Marks
from .listing import NO_ROWS, Listing, Rows
from .plots import Histogram, OverTime, Page, Scatter
from .profile import Profile
from .table import TableView

_CLICK_SLACK_PIXELS = 4
_SHARE_OF_HEIGHT, _LEAST_WIDTH = 0.36, 720
_LAYOUT_MILLISECONDS = 100
_NEARLY_ALL = 0.6
_VIEW_EVENTS = ("point", "order", "ndisplay")


class ResultsDock(QWidget):
    """Shows the table that is in front: that of the selected step, or the one chosen here."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self._viewer = weakref.ref(unwrapped(napari_viewer))
        self.session = session_of(napari_viewer)
        self.tables, self.marks = tables_of(self.session), Marks(self.session)
        self.listing: Listing | None = None
        self.selected = NO_ROWS
        self._is_open = self._is_placed = False
        self.choice, self.summary, self.table = QComboBox(), QElidingLabel(), TableView()
        self.copy_button, self.save_button = QPushButton("Copy"), QPushButton("Save CSV…")
        self.problem, self.exporter = text_label(style=PROBLEM_STYLE), Exporter(self)
        self.histogram, self.scatter, self.over_time = Histogram(), Scatter(), OverTime()
        self.plots = (self.histogram, self.scatter, self.over_time)
        self.profile = Profile(self.session)
        self.pages: tuple[Page, ...] = (*self.plots, self.profile)
        self.page_choice, self._stack = QComboBox(), QStackedWidget()
        self._lay_out()
        self.choice.activated.connect(self._on_table_chosen)
        self.page_choice.currentIndexChanged.connect(self._show_page)
        self.table.rows_picked.connect(self._on_picked_in_table)
        self.table.copy_pressed.connect(self._copy_selected)
        for plot in self.plots:
            plot.rows_picked.connect(self.select)
        self.copy_button.clicked.connect(self._copy_all)
        self.save_button.clicked.connect(self._ask_to_save)
        self.exporter.told.connect(self._tell)
        dispose_with(self, self._disconnect)
        self._connect()

    @property
    def step(self) -> Step | None:
        return self.tables.front if isinstance(self.tables.front, Step) else None

    def select(self, rows: Rows, *, goes_there: bool = True) -> None:
        """Select rows everywhere. With `goes_there`, a lone row is brought into view."""
        self.table.show_selection(rows)
        self._select_beyond_table(rows, goes_there)

    def refresh(self) -> None:
        tables, front, step = self.tables.all, self.tables.front, self.step
        self.choice.clear()
        self.choice.addItems([" ".join(table.name.splitlines()) for table in tables])
        self.choice.setCurrentIndex(tables.index(front) if front in tables else -1)
        listing = front if step is None else self._listing_of(step)
        is_current = listing is not None and (step is None or step.is_complete)
        is_new = (listing and id(listing.table)) != (self.listing and id(self.listing.table))
        if len(self.selected) and (is_new or not is_current):
            self.select(NO_ROWS)
        self.listing = listing
        if is_new:
            for view in (self.table, *self.plots):
                view.show_listing(listing)
        for part in (self.table, self.copy_button, self.save_button, *self.plots):
            part.setEnabled(is_current)
        self.choice.setHidden(len(tables) < 2)
        self._show_summary()

    def move_to_bottom(self) -> None:
        """Once, so that it stays where the user puts it."""
        if not self._is_placed:
            self._is_placed = True
            self._close_twins()
            if self._shows_whole_image():  # which it should in the smaller canvas too
                QTimer.singleShot(_LAYOUT_MILLISECONDS, self.session.fit_view)
            put_under_canvas(self, _SHARE_OF_HEIGHT, _LEAST_WIDTH)

    def sizeHint(self) -> QSize:  # noqa: N802
        return QSize(280, 240)  # narrow, or its moment on the right would widen the docks there

    def minimumSizeHint(self) -> QSize:  # noqa: N802
        return QSize(200, 130)

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.select(NO_ROWS)  # the dock was closed, for which napari sends no closeEvent
            self.profile.remove_line()
            self._disconnect()
        elif event.type() == QEvent.Type.ParentChange:
            QTimer.singleShot(0, self.move_to_bottom)
        return super().event(event)

    def _lay_out(self) -> None:
        self.choice.setToolTip("The table to show")
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.choice.setMinimumWidth(60)
        self.summary.setMinimumWidth(80)
        self.summary.setTextFormat(Qt.TextFormat.PlainText)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.copy_button.setToolTip("Copy all rows, for a spreadsheet. Ctrl+C copies the selected.")
        self.save_button.setToolTip("Save all rows, with the image's name and the unit")
        self.problem.hide()
        left, right = QHBoxLayout(), QHBoxLayout()
        for part in (self.choice, self.summary, self.copy_button, self.save_button):
            left.addWidget(part, int(part is self.summary))
        self.page_choice.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        right.addWidget(self.page_choice)
        for page in self.pages:
            self.page_choice.addItem(page.title)
            self._stack.addWidget(page)
            right.addWidget(page.controls, 1)
        self._show_page(0)
        splitter = QSplitter()
        for row, body in ((left, self.table), (right, self._stack)):
            column = QVBoxLayout(pane := QWidget())
            column.setContentsMargins(2, 0, 2, 0)
            column.setSpacing(3)
            column.addLayout(row)
            column.addWidget(body, 1)
            splitter.addWidget(pane)
        splitter.setSizes([5400, 4600])
        column = QVBoxLayout(self)
        column.setContentsMargins(2, 2, 2, 2)
        column.addWidget(splitter, 1)
        column.addWidget(self.problem)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def _connect(self) -> None:
        viewer: Any = self._viewer()
        self._is_open = True
        self.tables.changed.connect(self.refresh)
        viewer.events.theme.connect(self._use_theme)
        viewer.mouse_drag_callbacks.append(self._on_mouse)
        for name in _VIEW_EVENTS:
            getattr(viewer.dims.events, name).connect(self.marks.follow_view)
        self._use_theme()
        self.refresh()

    def _disconnect(self) -> None:
        was_open, self._is_open = self._is_open, False
        if was_open and (viewer := self._viewer()) is not None:
            viewer.events.theme.disconnect(self._use_theme)
            viewer.mouse_drag_callbacks.remove(self._on_mouse)
            for name in _VIEW_EVENTS:
                getattr(viewer.dims.events, name).disconnect(self.marks.follow_view)
            self.profile.dispose()
            self.tables.changed.disconnect(self.refresh)

    def _close_twins(self) -> None:
        """The Plugins menu does not know of the dock that a table opened, and opens another."""
        window: Any = getattr(self._viewer(), "window", None)
        for dock in list(window.dock_widgets.values()) if window and self.parent() else []:
            if isinstance(dock, ResultsDock) and dock is not self:
                window.remove_dock_widget(dock)

    def _shows_whole_image(self) -> bool:
        """Or nearly, since docks that opened after the image have taken some of the canvas."""
        viewer: Any = self._viewer()
        extent = np.ptp(viewer.layers.extent.world, axis=0)[list(viewer.dims.displayed[-2:])]
        return bool(np.all(extent * self.session.camera.zoom * _NEARLY_ALL <= viewer.canvas.size))

    def _listing_of(self, step: Step) -> Listing | None:
        if step.result is None or (table := table_of(step)) is None:
            return None
        source = self.session.root_of(step)
        path = source and self.session.layer_of(source).source.path
        file = Path(path).name if path else file_of(source).name if source else ""
        return Listing(step.name, table, file, step.result.root.interval)

    def _locator(self) -> Locator | None:
        with suppress(LookupError):
            if self.step is not None and self.step.is_complete:
                return Locator(self.session, self.step)
        return None

    def _select_beyond_table(self, rows: Rows, goes_there: bool) -> None:
        self.selected = rows
        for plot in self.plots:
            plot.show_selection(rows)
        self._show_summary()
        locator = self._locator() if len(rows) else None
        if len(rows) == 1 and self.listing is not None:
            self.listing.show_row(int(rows[0]))
            if locator is not None and goes_there:
                locator.go_to(int(rows[0]))
            if locator is not None and locator.layer is not None:
                locator.layer.selected_label = int(locator.table["label"].iloc[rows[0]])
        if locator is None:
            self.marks.remove()
        else:
            self.marks.show(locator, rows)

    def _show_summary(self) -> None:
        if self.step is not None:
            text = count_of(self.step) or "Press Run to fill the table."
        elif self.listing is not None:
            text = f"{(count := len(self.listing.table)):,} row{'s' * (count != 1)}"
        else:
            text = "Add a step that measures to get a table."
        self._tell(f"{len(self.selected):,} selected of {text}" if len(self.selected) else text)

    def _tell(self, text: str, is_problem: bool = False) -> None:
        self.problem.setText(text if is_problem else "")
        self.problem.setHidden(not is_problem)
        self.summary.setText("" if is_problem else text)

    def _show_page(self, index: int) -> None:
        self._stack.setCurrentIndex(index)
        for at, page in enumerate(self.pages):
            page.controls.setHidden(at != index)

    def _use_theme(self) -> None:
        viewer: Any = self._viewer()
        for page in self.pages:
            page.canvas.use_theme(get_theme(viewer.theme))
        self.profile.redraw()
        self.over_time.redraw()

    def _on_table_chosen(self, index: int) -> None:
        self.tables.bring_to_front(self.tables.all[index])

    def _on_picked_in_table(self, rows: Rows) -> None:
        self._select_beyond_table(rows, goes_there=True)

    def _on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        """A click in the image selects its object's row, and with Shift adds it."""
        start, active = np.array(event.pos), viewer.layers.selection.active
        if event.button != 1 or getattr(active, "mode", "pan_zoom") != "pan_zoom":
            return
        yield
        while event.type == "mouse_move":
            if abs(event.pos - start).max() > _CLICK_SLACK_PIXELS:
                return
            yield
        if self.isVisible() and (locator := self._locator()):
            rows = locator.rows_at(event)
            is_adding = "Shift" in event.modifiers
            self.select(np.setxor1d(self.selected, rows) if is_adding else rows, goes_there=False)

    def _copy_all(self) -> None:
        self.exporter.copy(self.table.in_order(only_selected=False))

    def _copy_selected(self) -> None:
        self.exporter.copy(self.table.in_order(only_selected=True))

    def _ask_to_save(self) -> None:
        if (listing := self.listing) is not None:
            table = self.table.in_order(only_selected=False)  # it may change during the dialog
            ask = QFileDialog.getSaveFileName
            if name := ask(self, "Save the table", file_name_for(listing), "CSV (*.csv)")[0]:
                self.exporter.save(table, listing.file, Path(name))
