"""The histogram of the frame in view, with the threshold as a line to drag."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from ...engine import ceil_div
from ...execution.axes import is_number
from ...ops.statistics._histogram import histogram
from ...workflow.evaluation import Inspection
from ..editor.controls import format_value, round_step
from ..editor.editor import Editor, Panel
from ..editor.status import text_label
from ..session.appearance import PREVIEW_COLOUR

_MOST_BARS = 128


@dataclass(frozen=True)
class Bars:
    counts: NDArray[Any]
    low: float
    high: float
    is_whole: bool


class HistogramPlot(QWidget):
    """Counts on a log scale. Clicking or dragging anywhere moves the line."""

    dragged = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.bars: Bars | None = None
        self.value: float | None = None
        self.setFixedHeight(72)
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.setToolTip("Drag the line to set the threshold. Counts are on a log scale.")

    def value_at(self, x: float) -> float:
        assert self.bars is not None
        low, span = self.bars.low, self.bars.high - self.bars.low
        value = low + span * min(max(x / self.width(), 0), 1)
        step = round_step(span / 1000)
        return round(value) if self.bars.is_whole else float(f"{round(value / step) * step:.10g}")

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: Any) -> None:  # noqa: N802
        if self.bars is not None and event.buttons() & Qt.MouseButton.LeftButton:
            self.dragged.emit(self.value_at(event.pos().x()))

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        painter, ink = QPainter(self), self.palette().windowText().color()
        painter.fillRect(self.rect(), QColor(128, 128, 128, 40))
        if self.bars is None:
            return
        bars, width = self.bars, self.width()
        floor = self.height() - self.fontMetrics().height()
        line = math.inf
        if self.value is not None:
            fraction = (self.value - bars.low) / (bars.high - bars.low or 1)
            line = min(max(fraction * width, 1), width - 1)
        heights, step = np.log1p(bars.counts), width / len(bars.counts)
        for index, height in enumerate((heights / heights.max() * (floor - 2)).tolist()):
            shade = QColor(ink)
            shade.setAlpha(210 if (index + 0.5) * step > line else 100)
            painter.fillRect(QRectF(index * step, floor - height, step, height), shade)
        ends = QRectF(2, floor, width - 4, self.height() - floor)
        painter.setPen(ink)
        painter.drawText(ends, Qt.AlignmentFlag.AlignLeft, f"{bars.low:.5g}")
        painter.drawText(ends, Qt.AlignmentFlag.AlignRight, f"{bars.high:.5g}")
        if self.value is not None:
            painter.setPen(QPen(QColor(PREVIEW_COLOUR), 2))
            painter.drawLine(QPointF(line, 0), QPointF(line, floor))


class ThresholdPanel(Panel):
    operations = ("threshold",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.plot, self.label, self.auto_button = HistogramPlot(), text_label(), QPushButton("Auto")
        self.auto_button.setToolTip("Let the method choose the threshold again")
        self._last: tuple[Hashable, Bars | None] = (None, None)
        line = QHBoxLayout()
        line.addWidget(self.label, 1)
        line.addWidget(self.auto_button)
        self.column.addWidget(self.plot)
        self.column.addLayout(line)
        self.plot.dragged.connect(self._set_value)
        self.auto_button.clicked.connect(self._use_method)
        # Whoever picks a method wants to see it, so the value of their own gives way.
        editor.controls["method"].changed.connect(self._drop_value)

    def refresh(self) -> None:
        value = self.editor.controls["value"].value
        self.auto_button.setEnabled(value is not None)
        if self.editor.step is None:
            self.tell((None, None))
        elif is_number(value):
            self.tell((self.plot.bars, value))

    def ask(self, inspection: Inspection) -> tuple[Bars | None, float | None]:
        assert inspection.plan.source is not None
        question = (inspection.plan.source.key, inspection.frame)
        if self._last[0] != question:
            self._last = (question, _bars(inspection))
        levels = inspection.statistics()  # none where the user has given the value
        return self._last[1], levels and levels[0]

    def tell(self, answer: tuple[Bars | None, float | None]) -> None:
        own = self.editor.controls["value"].value
        value = own if is_number(own) else answer[1]
        self.plot.bars, self.plot.value = answer[0], value if value == value else None
        self.plot.update()
        self.label.setText("" if value is None else f"Keeps values above {format_value(value)}")

    def _set_value(self, value: float | None) -> None:
        self.editor.controls["value"].value = value

    def _use_method(self) -> None:
        self._set_value(None)

    def _drop_value(self) -> None:
        self.editor.controls["value"].show_value(None)


def _bars(inspection: Inspection) -> Bars | None:
    source = inspection.source()
    found = histogram(source)
    if not found.counts.size:
        return None
    group = ceil_div(found.counts.size, _MOST_BARS)
    counts = np.add.reduceat(found.counts, np.arange(0, found.counts.size, group))
    low, high = (found.centres[at].item() + found.offset for at in (0, -1))
    return Bars(counts, low, high, source.dtype.kind != "f")
