"""The plots of a table: a histogram, a scatter plot and a plot over time."""

from typing import Any, ClassVar

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QRectF, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from ....execution.declaration.tables import looped_lengths
from ...editor.status import text_label
from .canvas import CLICK_PIXELS, PLAIN, SELECTED, Canvas, Dots, Values
from .listing import NO_ROWS, Listing, Rows

COUNT = "number of rows"
_MOST_BINS = 100
_MOST_JOINED_ROWS = 20_000


class Page(QWidget):
    """A canvas under a row of `controls`, or a `notice` of why there is nothing to draw."""

    title: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.canvas, self.notice, self.controls = Canvas(), text_label(), QWidget()
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.row = QHBoxLayout(self.controls)
        self.row.setContentsMargins(0, 0, 0, 0)
        self.stack = QVBoxLayout(self)
        self.stack.setContentsMargins(0, 0, 0, 0)
        self.stack.setSpacing(0)
        self.stack.addWidget(self.canvas)
        self.stack.addWidget(self.notice)

    def set_notice(self, text: str) -> None:
        self.notice.setText(text)
        self.notice.setHidden(not text)
        self.canvas.setHidden(bool(text))


class ColumnChoice(QComboBox):
    """Keeps the user's column for as long as the tables have it."""

    def __init__(self, tooltip: str) -> None:
        super().__init__()
        self._wanted = ""
        self.setToolTip(tooltip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumWidth(50)
        self.setMaxVisibleItems(20)
        self.activated.connect(self._remember)

    def offer(self, names: list[str], first: int = 0) -> None:
        if names != [self.itemText(at) for at in range(self.count())]:
            self.clear()
            self.addItems(names)
            self.setCurrentIndex(names.index(self._wanted) if self._wanted in names else first)
            if view := self.view():
                view.setMinimumWidth(view.sizeHintForColumn(0) + 30)

    def _remember(self) -> None:
        self._wanted = self.currentText()


class Plot(Page):
    """Draws a table and its selected rows, but only while it is in view."""

    rows_picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.listing: Listing | None = None
        self.selected = NO_ROWS
        self.x_values = self.y_values = np.empty(0)  # each row's place
        self._is_drawn = False
        self.canvas.setToolTip("Click or drag to select. The wheel zooms, and a double click fits.")
        self.canvas.view.dragged.connect(self._on_dragged)
        self.canvas.view.clicked.connect(self._on_clicked)

    def show_listing(self, listing: Listing | None) -> None:
        self.listing, self.selected, self._is_drawn = listing, NO_ROWS, False
        if self.isVisible():
            self.redraw()

    def show_selection(self, rows: Rows) -> None:
        self.selected = rows
        if self._is_drawn:
            self.draw_selection()

    def showEvent(self, event: Any) -> None:  # noqa: N802
        super().showEvent(event)
        if not self._is_drawn:
            self.redraw()

    def redraw(self) -> None:
        listing = self.listing
        self.set_notice(notice := self.lack(listing) if listing else "There is no table yet.")
        self._is_drawn = not notice
        self.controls.setEnabled(self._is_drawn)
        if listing and self._is_drawn:
            self.draw(listing)
            self.draw_selection()
            self.canvas.view.enableAutoRange()

    def add_choice(self, tooltip: str) -> ColumnChoice:
        choice = ColumnChoice(tooltip)
        choice.activated.connect(self.redraw)
        self.row.addWidget(choice, 1)
        return choice

    def lack(self, listing: Listing) -> str:
        """Why this table cannot be plotted, if so."""
        return "" if listing.numbers and len(listing.table) else "The table has no numbers."

    def draw(self, listing: Listing) -> None:
        raise NotImplementedError

    def draw_selection(self) -> None:
        raise NotImplementedError

    def rows_in(self, area: QRectF) -> Rows:
        x, y = self.x_values, self.y_values
        is_inside = (x >= area.left()) & (x <= area.right())
        return np.flatnonzero(is_inside & (y >= area.top()) & (y <= area.bottom()))

    def rows_at(self, x: float, y: float) -> Rows:
        """The nearest row, if it is near."""
        width, height = np.multiply(self.canvas.view.viewPixelSize(), CLICK_PIXELS)
        near = self.rows_in(QRectF(x - width, y - height, 2 * width, 2 * height))
        distances = np.hypot((self.x_values[near] - x) / width, (self.y_values[near] - y) / height)
        return near[np.argsort(distances)[:1]]

    def _on_dragged(self, area: QRectF) -> None:
        self.rows_picked.emit(self.rows_in(area))

    def _on_clicked(self, x: float, y: float) -> None:
        self.rows_picked.emit(self.rows_at(x, y))


def bin_edges(values: Values) -> Values:
    """Equal bins. Whole numbers get whole widths, or the bars would alternate in height."""
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    count = int(np.clip(2 * np.sqrt(len(values)), 1, _MOST_BINS))
    if low == high or (values == np.floor(values)).all():
        width = max(np.ceil((high - low + 1) / count), np.spacing(high) * 4)
        return np.asarray(low - 0.5 + width * np.arange((high - low) // width + 2))
    return np.linspace(low, high, count + 1)


class Histogram(Plot):
    title = "Histogram"

    def __init__(self) -> None:
        super().__init__()
        self.column = self.add_choice("The column to count")
        self.edges, self._bins = np.arange(2.0), NO_ROWS
        self.bars, self.selected_bars = (
            pg.PlotCurveItem(
                self.edges, [0], stepMode="center", fillLevel=0, brush=colour, pen=None
            )
            for colour in (PLAIN, SELECTED)
        )
        self.canvas.addItem(self.bars)
        self.canvas.addItem(self.selected_bars)
        self.canvas.view.setMouseEnabled(y=False)

    def draw(self, listing: Listing) -> None:
        self.column.offer(listing.numbers)
        values = listing.values(name := self.column.currentText())
        self.edges = edges = bin_edges(values)
        count = len(edges) - 1
        bins = ((values - edges[0]) * (count / (edges[-1] - edges[0]))).clip(0, count - 1)
        self._bins = np.where(np.isfinite(values), bins, count).astype(np.intp)
        self.bars.setData(edges, self._counts(self._bins))
        self.canvas.name_axes(listing.heading(name), COUNT)

    def draw_selection(self) -> None:
        self.selected_bars.setData(self.edges, self._counts(self._bins[self.selected]))

    def rows_in(self, area: QRectF) -> Rows:
        """Those of every bar that the area touches."""
        is_touched = (self.edges[1:] > area.left()) & (self.edges[:-1] <= area.right())
        return np.flatnonzero(np.append(is_touched, False)[self._bins])

    def rows_at(self, x: float, y: float) -> Rows:
        return self.rows_in(QRectF(x, y, 0, 0))

    def _counts(self, bins: Rows) -> Rows:
        return np.bincount(bins, minlength=len(self.edges))[:-1]  # the last has the NaNs


class Scatter(Plot):
    title = "Scatter"

    def __init__(self) -> None:
        super().__init__()
        self.y_column = self.add_choice("The column along the vertical axis")
        self.x_column = self.add_choice("The column along the horizontal axis")
        self.stack.addWidget(self.x_column)  # under its axis, since the row has room for one name
        self.dots, self.selected_dots = Dots(self.canvas, PLAIN), Dots(self.canvas, SELECTED, 8)

    def set_notice(self, text: str) -> None:
        super().set_notice(text)
        self.x_column.setHidden(bool(text))

    def draw(self, listing: Listing) -> None:
        self.x_column.offer(listing.numbers)
        self.y_column.offer(listing.numbers, min(1, len(listing.numbers) - 1))
        names = self.x_column.currentText(), self.y_column.currentText()
        self.x_values, self.y_values = map(listing.values, names)
        self.dots.set_points(self.x_values, self.y_values)
        x_heading, y_heading = map(listing.heading, names)
        self.canvas.name_axes("" if x_heading == names[0] else x_heading, y_heading)

    def draw_selection(self) -> None:
        self.selected_dots.set_points(self.x_values[self.selected], self.y_values[self.selected])


class OverTime(Plot):
    """Each row, each track's course and each frame's mean; or the number of rows in each frame."""

    title = "Over time"

    def __init__(self) -> None:
        super().__init__()
        self.column = self.add_choice("The column to follow. The thick line is each frame's mean")
        self.courses = pg.PlotCurveItem(pen=f"{PLAIN}70")
        self.selected_courses = pg.PlotCurveItem(pen=SELECTED)
        self.canvas.addItem(self.courses)
        self.dots = Dots(self.canvas, f"#90{PLAIN[1:]}", 4)
        self.mean = pg.PlotCurveItem(antialias=True)
        self.canvas.addItem(self.mean)
        self.canvas.addItem(self.selected_courses)
        self.selected_dots = Dots(self.canvas, SELECTED, 8)
        self._tracks = NO_ROWS

    def lack(self, listing: Listing) -> str:
        return super().lack(listing) if "t" in listing.table else "The table has no frames."

    def draw(self, listing: Listing) -> None:
        table, frames = listing.table, np.nan_to_num(listing.values("t")).astype(np.intp)
        length = max(looped_lengths(table).get("t", 0), frames.max() + 1)
        counts, times = np.bincount(frames, minlength=length), np.arange(length, dtype=float)
        times *= listing.interval or 1
        self.column.offer([*[name for name in listing.numbers if name != "t"], COUNT])
        if (name := self.column.currentText()) == COUNT:
            means = counts.astype(float)
            values = means[frames]
        else:
            values = listing.values(name)
            is_known = np.isfinite(values)
            sums = np.bincount(frames, np.where(is_known, values, 0), length)
            with np.errstate(invalid="ignore"):
                means = sums / np.bincount(frames, is_known, length)
        self.x_values, self.y_values = times[frames], values
        self._tracks = _tracks_of(table) if name != COUNT else NO_ROWS
        self.dots.set_points(self.x_values, values)
        self._join(self.courses, np.arange(len(self._tracks)))
        pen = pg.mkPen(self.canvas.text_colour, width=2)
        self.mean.setData(times, means, connect="finite", pen=pen)
        self.canvas.name_axes("time (s)" if listing.interval else "frame", listing.heading(name))

    def draw_selection(self) -> None:
        self.selected_dots.set_points(self.x_values[self.selected], self.y_values[self.selected])
        is_few = len(self._tracks) and len(self.selected) <= _MOST_JOINED_ROWS
        chosen = self._tracks[self.selected] if is_few else NO_ROWS
        self._join(self.selected_courses, np.flatnonzero(np.isin(self._tracks, chosen)))

    def rows_at(self, x: float, y: float) -> Rows:
        rows = super().rows_at(x, y)
        if len(rows) and self.column.currentText() == COUNT:  # the dot stands for its whole frame
            return np.flatnonzero(self.x_values == self.x_values[rows[0]])
        return rows

    def _join(self, curve: Any, rows: Rows) -> None:
        """Draw a line through the rows of each track."""
        rows = rows[: len(rows) * (len(rows) <= _MOST_JOINED_ROWS)]
        rows = rows[np.isfinite(self.y_values[rows])]
        rows = rows[np.lexsort((self.x_values[rows], self._tracks[rows]))]
        goes_on = np.append(np.diff(self._tracks[rows]) == 0, False)[: len(rows)]
        curve.setData(self.x_values[rows], self.y_values[rows], connect=goes_on)


def _tracks_of(table: Any) -> Rows:
    """A number for each row that is the same for one thing in all frames, if there is one.

    A `label` alone says nothing, since each frame's objects are usually numbered afresh.
    """
    if "track" not in table and "label" in table:
        return NO_ROWS
    keys = {"file", "series", "track", "c", *looped_lengths(table)}.intersection(table) - {"t"}
    return (
        np.asarray(table.groupby([*keys], sort=False, dropna=False).ngroup()) if keys else NO_ROWS
    )
