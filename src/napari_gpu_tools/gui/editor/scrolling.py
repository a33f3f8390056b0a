"""A form that scrolls, so that it never makes the window taller than the screen."""

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QScrollArea, QWidget

_LEAST_HEIGHT = 60


class ScrollingPage(QScrollArea):
    """As wide as its page needs, and as tall as there is room for."""

    def __init__(self, page: QWidget) -> None:
        super().__init__()
        self._page = page
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def sizeHint(self) -> QSize:  # noqa: N802
        return QSize(self.minimumSizeHint().width(), self._page.sizeHint().height())

    def minimumSizeHint(self) -> QSize:  # noqa: N802
        bar = self.verticalScrollBar()
        bar_width = 0 if bar is None else bar.sizeHint().width()
        return QSize(self._page.minimumSizeHint().width() + bar_width, _LEAST_HEIGHT)
