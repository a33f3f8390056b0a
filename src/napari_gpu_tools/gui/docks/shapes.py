"""The two buttons that appear once shapes are drawn."""

from typing import Any

from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from ..session.regions import areas_of


class ShapeButtons(QWidget):
    """`shapes` is the selected Shapes layer, or else the topmost, that encloses something."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        self._layers = layers
        self.crop_button = QPushButton("Crop to shapes")
        self.measure_button = QPushButton("Measure in shapes")
        self.crop_button.setToolTip("<p>Add a Crop step that follows the shapes.</p>")
        self.measure_button.setToolTip("<p>A row for each shape, through all planes.</p>")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.crop_button)
        row.addWidget(self.measure_button)

    @property
    def shapes(self) -> Any:
        return next(
            filter(areas_of, [self._layers.selection.active, *reversed(self._layers)]), None
        )

    def follow_layers(self, is_following: bool) -> None:
        events = self._layers.events
        (events.connect if is_following else events.disconnect)(self._on_event)
        self._refresh()

    def _on_event(self, event: Any) -> None:
        if event.type in ("inserted", "removed", "data"):  # the list passes on its layers' events
            self._refresh()

    def _refresh(self) -> None:
        self.setHidden(self.shapes is None)
