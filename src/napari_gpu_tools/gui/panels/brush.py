"""The pixel classifier's brush: each stroke in a Labels layer trains the step's model again."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton

from ...engine import keep, to_device, usage
from ...execution import Image, Kind
from ...execution.axes import without
from ...execution.image import blank
from ...learn.model import Model
from ...learn.model_operation import CHANNEL_LETTERS
from ...learn.train_classifier import train_classifier
from ...workflow.graph import Event
from ...workflow.nodes import Node, Step
from ..editor.controls import LayerControl
from ..editor.editor import Editor
from ..editor.status import text_label
from ..session import Session
from ..session.placement import Placement
from .training import Training, TrainingPanel

_BRUSH_SIZE, _OPACITY = 3, 0.35
_OFFERED_CLASSES = 4
_HINT = (
    "Paint a little of each class, background too. Then paint where the result is wrong. To learn "
    "from another image as well, choose it as the input and paint on it."
)


class BrushTraining(Training):
    """Trains again after each stroke."""

    def __init__(self, session: Session, step: Step) -> None:
        super().__init__(session, step)
        self._is_arranged = False
        self._read: Any = None  # what the last training saw of the images

    def use(self, strokes: Node | None) -> None:
        super().use(strokes)
        self.request()

    def request(self) -> None:
        if self.strokes:  # without any, the step keeps its model
            super().request()

    def paint(self, number: int) -> None:
        """Make the brush ready for a class, in a new layer if the input has no strokes yet."""
        step, session = self.step, self.session
        if step is None or (image := step.settings.source) is None or image.plan is None:
            return
        if image not in self.strokes:
            placement, shape = self._placement_on(image)
            data = placement.to_layer(np.zeros(shape, np.uint8))
            options = {"name": f"Strokes on {image.name}", "metadata": {"axes": placement.axes}}
            session.layers.append(new := Labels(data, opacity=1, **options, **placement.options))
            new.brush_size = _BRUSH_SIZE
            strokes: Any = session.node_of(new)
            self.strokes[image] = strokes
        self._take_up_brush(image, number)

    def _placement_on(self, node: Node) -> tuple[Placement, tuple[int, ...]]:
        """Where a node's strokes lie in the viewer, and their shape: its own without channels."""
        plan, anchor = node.plan, self.session.anchor_of(node)
        if plan is None or anchor is None:
            raise ValueError(f"{node.name} has no image to paint on.")
        axes = without(plan.axes, CHANNEL_LETTERS)
        shape = tuple([plan.image.shape[plan.axes.index(letter)] for letter in axes])
        grid = Image(blank(shape, np.uint8), axes, plan.image.spacing, plan.image.origin)
        return anchor.place(plan.root, grid, Kind.LABELS), shape

    def _work(self, step: Step) -> Callable[[], Model] | None:
        self._read = self._images_now(step)
        if made := set(self.strokes).intersection(self.session.workflow.below([step])):
            raise ValueError(f"It cannot learn from {made.pop().name}, which is made from it.")
        images = [self._image_of(node, step.settings.channel) for node in self.strokes]
        if any(image is None for image in images):
            return None
        painted = []
        for node, strokes in self.strokes.items():
            data, (placement, shape) = self.session.layer_of(strokes).data, self._placement_on(node)
            is_placed = data.shape == placement.to_layer(blank(shape, bool)).shape
            painted.append(placement.to_array(data) if is_placed else data)
        keys = [(node.plan and node.plan.key, step.settings.channel) for node in self.strokes]
        return partial(_train, images, keys, painted)

    def _images_now(self, step: Step) -> Any:
        return step.settings.channel, [node.plan and node.plan.key for node in self.strokes]

    def _on_event(self, event: Event, node: Node) -> None:
        count = len(self.strokes)
        super()._on_event(event, node)
        if (step := self.step) is None:
            return
        if len(self.strokes) < count:
            # The model stays, with what it has learnt from them, until the next stroke.
            self._read = self._images_now(step)
            self.is_wanted &= bool(self.strokes)
            self.changed.emit()
        elif event in ("painted", "edited") and node in self.strokes.values():
            self.request()
        elif event == "planned" and node is step and self.strokes:
            if self._read not in (None, self._images_now(step)):  # a step above it has changed
                self.is_wanted = True
                QTimer.singleShot(0, self._start)  # the workflow is in the middle of an edit
        elif event in ("preview", "result") and node is step and not self._is_arranged:
            QTimer.singleShot(0, self._arrange)

    def _arrange(self) -> None:
        """Let the image show through the classes, and keep the strokes above them."""
        session, step = self.session, self.step
        if self._is_arranged or not self.strokes or step is None:
            return
        session.update()
        if (result := session.layer_of(step)) is not None:
            self._is_arranged, result.opacity = True, _OPACITY
            layers = session.layers
            lowest = min(layers.index(session.layer_of(one)) for one in self.strokes.values())
            if lowest < layers.index(result):
                active = layers.selection.active
                layers.move(layers.index(result), lowest)
                layers.selection.active = active


def _train(images: list[Any], keys: list[Any], strokes: list[Any]) -> Model:
    """Images that take little of the device stay there, so that a stroke uploads none again."""
    is_small = sum(np.prod(one.shape) * one.dtype.itemsize for one in images) < usage().limit / 16
    for at, (image, key) in enumerate(zip(images, keys, strict=True)):
        if is_small and isinstance(image.data, np.ndarray):
            images[at] = image.with_data(keep((BrushTraining, key), partial(to_device, image.data)))
    return train_classifier(*((images, strokes) if len(images) > 1 else (images[0], strokes[0])))


class BrushPanel(TrainingPanel[BrushTraining]):
    operations = ("classify",)
    trains = BrushTraining

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.class_buttons = [QPushButton(str(n + 1)) for n in range(_OFFERED_CLASSES)]
        self.strokes = LayerControl(is_optional=True, tooltip="The Labels layer to learn from")
        self.strokes.changed.connect(self._on_strokes_chosen)
        painting, choosing = QHBoxLayout(), QHBoxLayout()
        painting.addWidget(QLabel("paint class"))
        for number, button in enumerate(self.class_buttons, 1):
            button.setToolTip("<p>For more classes, use the Labels layer's own controls.</p>")
            button.clicked.connect(self._on_class_clicked)
            button.setProperty("number", number)
            painting.addWidget(button, 1)
        choosing.addWidget(QLabel("strokes"))
        choosing.addWidget(self.strokes.native, 1)
        self.column.insertLayout(0, painting)
        self.column.insertLayout(1, choosing)
        self.column.addWidget(text_label(_HINT))

    def refresh(self) -> None:
        super().refresh()
        source = self.editor.source
        self._offer_labels(self.strokes)
        for button in self.class_buttons:
            button.setEnabled(source is not None and source.plan is not None)

    def _on_class_clicked(self) -> None:
        button: Any = self.sender()
        if training := self.begin():
            training.paint(button.property("number"))
