"""The series dock: the other images in the file that a layer came from."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtWidgets import QListWidget, QPushButton, QVBoxLayout, QWidget

from ..editor.status import PROBLEM_STYLE, text_label
from ..reader import in_channels, read_series
from ..session import unwrapped


class SeriesDock(QWidget):
    """Follows the selected layer, and stays with a file while other layers are selected."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        viewer = unwrapped(napari_viewer)
        self._layers, self._dims = viewer.layers, viewer.dims
        self._file: str | None = None
        self._listed: list[str] = []
        self.heading = text_label("Open a file with several scenes, positions or wells.")
        self.names = QListWidget()
        self.names.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.names.setToolTip("Double-click to open one. Shift or Ctrl selects several.")
        self.open_button = QPushButton("Open selected")
        self.problem = text_label(style=PROBLEM_STYLE)
        layout = QVBoxLayout(self)
        for widget in (self.heading, self.names, self.open_button, self.problem):
            layout.addWidget(widget)
        self.names.itemSelectionChanged.connect(self._enable_button)
        self.names.itemActivated.connect(self.open_selected)
        self.open_button.clicked.connect(self.open_selected)
        self._layers.selection.events.active.connect(self._follow_selection)
        for layer in [*self._layers, self._layers.selection.active]:
            self._follow(layer)
        self._enable_button()
        self.problem.hide()

    def open_selected(self) -> None:
        """A series that is open already is only selected."""
        problems = []
        for name in [item.text() for item in self.names.selectedItems()]:
            try:
                self._show(self._layer_of(name))
            except (ValueError, OSError) as error:
                problems.append(str(error))
        self.problem.setText("\n".join(problems))
        self.problem.setVisible(bool(problems))

    def _show(self, layer: Any) -> None:
        """The sliders may stand beyond its last plane, where another series has more."""
        for other in self._layers:  # channels blend, so those of two series would be mixed
            if other.blending == "additive" and other.metadata.get("file") == self._file:
                other.visible = other.metadata.get("series") == layer.metadata["series"]
        self._layers.selection.active = layer
        inside = np.clip(self._dims.point[-layer.ndim :], *layer.extent.world)
        self._dims.point = (*self._dims.point[: -layer.ndim], *inside)

    def _layer_of(self, name: str) -> Any:
        for layer in self._layers:
            if (layer.metadata.get("file"), layer.metadata.get("series")) == (self._file, name):
                return layer
        file = Path(self._file or "")
        layers = [Layer.create(*data) for data in in_channels(read_series(file, name), file)]
        self._layers.extend(layers)
        return layers[0]

    def _follow_selection(self) -> None:
        self._follow(self._layers.selection.active)

    def _follow(self, layer: Any) -> None:
        metadata = {} if layer is None else layer.metadata
        names = metadata.get("all_series")
        if names and (metadata["file"], names) != (self._file, self._listed):
            self._file, self._listed = metadata["file"], names
            self.heading.setText(f"{Path(metadata['file']).name} holds {len(names)} images")
            self.names.clear()
            self.names.addItems(names)
            self.names.setCurrentRow(names.index(metadata["series"]))

    def _enable_button(self) -> None:
        self.open_button.setEnabled(bool(self.names.selectedItems()))
