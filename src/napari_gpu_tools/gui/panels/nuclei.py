"""Correcting a step's nuclei in a Labels layer, and tuning its model on them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from numpy.typing import NDArray
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QHBoxLayout, QPushButton

from ...execution.axes import without
from ...learn._nuclei import colour_axis
from ...learn.model import Model
from ...learn.nuclei_model import nuclei_model
from ...learn.train_nuclei import TUNING, train_nuclei
from ...workflow.graph import Event
from ...workflow.nodes import Node, Step
from ..editor.controls import LayerControl
from ..editor.editor import Editor
from ..editor.status import text_label
from ..session import Session
from ..session.placement import Placement
from .network import NetworkPanel, NetworkTraining

_HINT = (
    "Where it is wrong, press Correct, and mend all nuclei of a plane with the Labels layer's "
    "tools: M gives a new number. Then press Tune."
)


class NucleiTraining(NetworkTraining):
    """Its `strokes` are complete labels: the user's own, or a corrected copy of a result."""

    def __init__(self, session: Session, step: Step) -> None:
        super().__init__(session, step)
        self._placements: dict[Node, Placement | None] = {}  # for each image
        self._uncorrected: dict[Node, NDArray[Any]] = {}  # for each copy
        self._wants_copy = False

    def use(self, strokes: Node | None) -> None:
        if (step := self.step) and (image := step.settings.source):
            self._placements[image] = self.session.placement_of(step)
        super().use(strokes)

    def correct(self) -> None:
        """Make the brush ready, in a copy of the complete result if the input has no labels yet."""
        step, session = self.step, self.session
        if step is None or (image := step.settings.source) is None:
            return
        if image not in self.strokes:
            if step.plan is None or step.problem:
                return
            result, placement = self._image_of(step, None), session.placement_of(step)
            self._wants_copy = result is None
            if result is None or placement is None:
                return
            session.update()  # so that the copy lies above the result
            data = placement.to_layer(np.array(result.data))
            options = {"name": f"Nuclei in {image.name}", "metadata": {"axes": placement.axes}}
            session.layers.append(new := Labels(data, **options, **placement.options))
            new.brush_size = 5
            copy: Any = session.node_of(new)
            self._uncorrected[copy] = np.asarray(result.data)
            self.use(copy)
        self._take_up_brush(image, int(session.layer_of(self.strokes[image]).data.max()) + 1)
        self._show_result(step, False)

    def request(self) -> None:
        super().request()
        if (step := self.step) and not self.problem:
            self._show_result(step, True)

    def _trainer(self, step: Step) -> Callable[..., Model] | None:
        if not self.strokes:
            raise ValueError("It needs labels to learn from. Press Correct, or choose a layer.")
        if step.wanted is None:
            raise ValueError(step.problem)
        images: list[Any] = [self._image_of(node, step.settings.channel) for node in self.strokes]
        if any(image is None for image in images):
            return None
        axes = [without(image.axes, colour_axis(image.axes)) for image in images]
        labels = list(map(self._labels_of, self.strokes, axes))
        if not any(each.any() for each in labels):
            raise ValueError("Nothing has been corrected yet, or no nucleus is left.")
        operation: Any = step.wanted.operation
        pixels = operation.diameter and operation.diameter / operation.spacing[-1]
        start = operation.model or nuclei_model()
        return partial(train_nuclei, images, labels, start=start, diameter=pixels)

    def _labels_of(self, image: Node, axes: str) -> NDArray[Any]:
        """Of a copy, only the planes that were changed: nobody has vouched for the others."""
        node, placement = self.strokes[image], self._placements[image]
        data = np.asarray(self.session.layer_of(node).data)
        if placement is not None and data.ndim == len(placement.axes):
            data = placement.to_array(data)
        before = self._uncorrected.get(node)
        if before is None or before.shape != data.shape or data.ndim == 2:
            return data.copy()
        plane = (axes.index("Y"), axes.index("X"))
        return np.where((data != before).any(plane, keepdims=True), data, 0)

    def _show_result(self, step: Step, is_shown: bool) -> None:
        """Under the outlines of the labels; or not, so that what is erased is seen to go."""
        self.session.update()  # which shows the selected step's layer when the layers change
        if (result := self.session.layer_of(step)) is not None:
            result.visible = is_shown
        for node in self.strokes.values():
            self.session.layer_of(node).contour = int(is_shown)

    def _on_event(self, event: Event, node: Node) -> None:
        super()._on_event(event, node)
        if event == "removed":
            self._uncorrected.pop(node, None)
            self._placements.pop(node, None)
        elif event == "result" and node is self.step and self._wants_copy:
            self._wants_copy = False
            QTimer.singleShot(0, self.correct)  # the workflow is in the middle of its event


class NucleiPanel(NetworkPanel[NucleiTraining]):
    operations = ("segment_nuclei",)
    trains = NucleiTraining
    usual_steps = TUNING.steps

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.train_button.setText("Tune")
        self.train_button.setToolTip("<p>Go on training the model, on the corrected planes.</p>")
        self.correct_button = QPushButton("Correct")
        self.correct_button.setToolTip("<p>Copy the result into a layer that you can edit.</p>")
        self.correct_button.clicked.connect(self._correct)
        self.labels = LayerControl(is_optional=True, tooltip="The Labels layer to learn from")
        self.labels.changed.connect(self._on_strokes_chosen)
        line = QHBoxLayout()
        line.addWidget(self.correct_button)
        line.addWidget(self.labels.native, 1)
        self.column.insertLayout(0, line)
        self.column.addWidget(text_label(_HINT))

    def refresh(self) -> None:
        super().refresh()
        self._offer_labels(self.labels)
        self.correct_button.setEnabled(self.editor.source is not None)

    def _correct(self) -> None:
        if training := self.begin():
            training.correct()
