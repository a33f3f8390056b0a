"""Moving a dock from where napari opens it: on the right, squeezed in below the others."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

_AREA = Qt.DockWidgetArea


def put_under_canvas(widget: QWidget, share_of_height: float, least_width: int) -> None:
    frame, window = _frame_and_window(widget)
    if window is not None:
        # The docks at the sides keep their full height, which they need on a laptop.
        window.setCorner(Qt.Corner.BottomRightCorner, _AREA.RightDockWidgetArea)
        window.setCorner(Qt.Corner.BottomLeftCorner, _AREA.LeftDockWidgetArea)
        if window.dockWidgetArea(frame) == _AREA.RightDockWidgetArea:
            window.addDockWidget(_AREA.BottomDockWidgetArea, frame)
        # A dock opens as wide as it would like, and may give some of that back.
        docks = [dock for dock in window.findChildren(QDockWidget) if dock.isVisible()]
        right = [one for one in docks if window.dockWidgetArea(one) == _AREA.RightDockWidgetArea]
        if right and (lack := least_width - window.centralWidget().width()) > 0:
            window.resizeDocks(
                right[:1], [max(right[0].width() - lack, 1)], Qt.Orientation.Horizontal
            )
        height = round(window.height() * share_of_height)
        window.resizeDocks([frame], [height], Qt.Orientation.Vertical)


def _frame_and_window(widget: QWidget) -> tuple[Any, Any]:
    frame = widget.parent()
    window = frame.parent() if isinstance(frame, QDockWidget) else None
    return frame, window if isinstance(window, QMainWindow) else None
