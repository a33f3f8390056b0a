"""A pyqtgraph plot in napari's theme, on which a drag selects, and dots that stay quick."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from qtpy.QtCore import QRectF, Qt, QTimer, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor

# These show on both themes, and differ for those who confuse red and green.
PLAIN, SELECTED, THIRD = "#3d9be9", "#ff8c1a", "#b07fd6"
CLICK_PIXELS = 8
_MOST_SYMBOLS = 5_000
_CELL_PIXELS = 2

Values = NDArray[np.float64]


class _View(pg.ViewBox):  # type: ignore[misc]
    """The left button selects. The wheel zooms, the middle button pans, and a double click fits."""

    dragged = Signal(QRectF)
    clicked = Signal(float, float)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:  # noqa: N802
        if event.button() != Qt.MouseButton.LeftButton or axis is not None:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        if event.isFinish():
            self.rbScaleBox.hide()
            corners = map(self.mapToView, (event.buttonDownPos(), event.pos()))
            self.dragged.emit(QRectF(*corners).normalized())
        else:
            self.updateScaleBox(event.buttonDownPos(), event.pos())

    def mouseClickEvent(self, event: Any) -> None:  # noqa: N802
        if event.double():
            self.enableAutoRange()
        elif event.button() == Qt.MouseButton.LeftButton:
            point = self.mapToView(event.pos())
            self.clicked.emit(point.x(), point.y())


class Canvas(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        view = _View(enableMenu=False)
        super().__init__(viewBox=view, enableMenu=False)
        self.view, self.text_colour, self.background_colour = view, "#ffffff", "#000000"
        self._names: dict[str, str] = {}
        view.sigResized.connect(self._fit_names)
        self.setMinimumSize(120, 90)
        self.plotItem.layout.setContentsMargins(2, 6, 8, 2)
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=1)

    def use_theme(self, theme: Any) -> None:
        self.text_colour = theme.text.as_hex()
        self.background_colour = QColor(theme.background.as_hex()).name()
        self.setBackground(self.background_colour)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.secondary.as_hex())
            self.getAxis(side).setTextPen(self.text_colour)

    def name_axes(self, x: str, y: str) -> None:
        self._names = {"bottom": x, "left": y}
        self._fit_names()

    def _fit_names(self) -> None:
        for side, name in self._names.items():
            room = self.width() if side == "bottom" else self.height()
            fitting = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, room - 30)
            self.getAxis(side).setLabel(html.escape(fitting))


class _Symbols(pg.ScatterPlotItem):  # type: ignore[misc]
    def mouseClickEvent(self, event: Any) -> None:  # noqa: N802
        event.ignore()  # so that the view gets it


class Dots(pg.ItemGroup):  # type: ignore[misc]
    """Symbols for a few thousand points. More are drawn as a picture of their density."""

    def __init__(self, canvas: Canvas, colour: str, size: int = 5) -> None:
        super().__init__()
        self._view, self._colour = canvas.view, QColor(colour)
        self._x = self._y = np.empty(0)
        self._bounds: list[tuple[float, float] | None] = [None, None]
        self.symbols = _Symbols(pen=None, brush=self._colour, size=size)
        self.density = pg.ImageItem(axisOrder="row-major")
        self.addItem(self.symbols)
        self.addItem(self.density)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._draw_density)
        canvas.addItem(self)
        self._view.sigRangeChanged.connect(self._on_view_changed)
        self._view.sigResized.connect(self._on_view_changed)

    def set_points(self, x: Values, y: Values) -> None:
        if not (is_finite := np.isfinite(x) & np.isfinite(y)).all():
            x, y = x[is_finite], y[is_finite]
        self._x, self._y = x, y
        self._bounds = [(v.min(), v.max()) if len(v) else None for v in (x, y)]
        self.symbols.setData(*((x, y) if len(x) <= _MOST_SYMBOLS else ([], [])))
        self.density.hide()
        self.informViewBoundsChanged()
        self._on_view_changed()

    def dataBounds(self, axis: int, *_: Any, **__: Any) -> Any:  # noqa: N802
        return self._bounds[axis]

    def _on_view_changed(self) -> None:
        if len(self._x) > _MOST_SYMBOLS:
            self._timer.start(40)

    def _draw_density(self) -> None:
        if len(self._x) <= _MOST_SYMBOLS:
            return
        area, size = self._view.viewRect(), self._view.size()
        width, height = (max(int(n) // _CELL_PIXELS, 1) for n in (size.width(), size.height()))
        # A border of one cell takes what lies out of view.
        column = ((self._x - area.left()) * (width / area.width()) + 1).clip(0, width + 1)
        row = ((self._y - area.top()) * (height / area.height()) + 1).clip(0, height + 1)
        cells = row.astype(np.int32) * (width + 2) + column.astype(np.int32)
        counts = np.bincount(cells, minlength=(height + 2) * (width + 2))
        counts = counts.reshape(height + 2, width + 2)[1:-1, 1:-1]
        picture = np.full((height, width, 4), self._colour.getRgb(), np.uint8)
        share = np.log1p(counts) / np.log1p(max(counts.max(), 1))
        picture[..., 3] = np.where(counts, 70 + 185 * share, 0)
        self.density.setImage(picture, levels=(0, 255))
        self.density.setRect(area)
        self.density.show()
