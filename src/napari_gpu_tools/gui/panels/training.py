"""Training a step's model on a thread of its own, while the step shows what the model gives."""

import threading
import traceback
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from napari.layers import Labels
from qtpy.QtCore import QObject, Qt, Signal  # type: ignore[attr-defined]

from ...engine import listening
from ...execution import Image
from ...learn.model import Model
from ...workflow.graph import Event
from ...workflow.nodes import Node, Step
from ...workflow.plans import plan_of_channel
from ...workflow.worker import CancelledError, explain
from ..editor.controls import LayerControl
from ..editor.editor import Editor, Panel
from ..editor.status import PROBLEM_STYLE, WARNING_STYLE, text_label
from ..session import Session

trainings: "weakref.WeakKeyDictionary[Step, Training]" = weakref.WeakKeyDictionary()


class Training(QObject):
    """What trains one step's model. It is no widget, as it goes on when its panel is closed.

    A training that fails leaves the step with the last model that it was given.

    Attributes
    ----------
    strokes
        The Labels layer to learn from, for each image that has been the step's input and has one.
    is_wanted
        Whether to train as soon as the inputs are there, and the last training has ended.
    """

    changed = Signal()
    _ended = Signal(object, str)

    def __init__(self, session: Session, step: Step) -> None:
        super().__init__()
        self.session, self._step = weakref.proxy(session), weakref.ref(step)
        self.problem = ""
        self.strokes: dict[Node, Node] = {}
        self.is_wanted = self.is_running = self._is_cancelled = False
        self._ended.connect(self._on_ended, Qt.ConnectionType.QueuedConnection)
        session.workflow.observe(self._on_event)

    @property
    def step(self) -> Step | None:
        """None once it has left the workflow."""
        step = self._step()
        return step if step in self.session.workflow.steps else None

    @property
    def is_busy(self) -> bool:
        return self.is_wanted or self.is_running

    def request(self) -> None:
        self.is_wanted, self.problem = True, ""
        self._start()

    def use(self, strokes: Node | None) -> None:
        """Take these as the strokes on the step's present input."""
        if (step := self.step) and (image := step.settings.source):
            self.strokes.pop(image, None)
            self.strokes |= {} if strokes is None else {image: strokes}
            self.changed.emit()

    def _take_up_brush(self, image: Node, number: int) -> None:
        layer, selection = self.session.layer_of(self.strokes[image]), self.session.layers.selection
        layer.visible, layer.mode, layer.selected_label = True, "paint", number
        selection.active = None  # so that views hear of it, now that it is ours
        selection.active = layer
        self.changed.emit()

    def _work(self, step: Step) -> Callable[[], Model] | None:
        """What the thread is to do, or None while an input is still being computed."""
        raise NotImplementedError

    def _image_of(self, node: Node | None, channel: int | str | None) -> Image | None:
        """A node's complete result. If it has none, it is run."""
        if node is None or node.plan is None or node.problem:
            raise ValueError(f"{node.name}: {node.problem}" if node else "Choose an input layer.")
        plan = plan_of_channel(node.plan, channel)
        if plan.result is None and isinstance(node, Step) and node.progress is None:
            self.session.run(node)
        return None if plan.result is None else plan.holding(plan.result)

    def _start(self) -> None:
        if self.is_wanted and not self.is_running and (step := self.step):
            self.is_wanted = False  # meanwhile, since running an input sends events
            try:
                work = self._work(step)
                self.is_wanted, self.is_running = work is None, work is not None
            except (TypeError, ValueError) as error:
                work, self.problem = None, str(error)
            if work is not None:
                self._is_cancelled = False
                threading.Thread(target=self._run, args=(work,), name="gpu-tools-train").start()
        self.changed.emit()

    def _run(self, work: Callable[[], Model]) -> None:
        model, problem = None, ""
        try:
            with listening(self._check):
                model = work()
        except Exception as error:  # shown in the panel
            problem = "" if isinstance(error, CancelledError) else explain(error)
            traceback.clear_frames(error.__traceback__)
        if threading.main_thread().is_alive():
            self._ended.emit(model, problem)

    def _check(self) -> None:
        if self._is_cancelled or not threading.main_thread().is_alive():
            raise CancelledError

    def _hand_over(self, model: Model) -> None:
        if (step := self.step) and step.settings.values.get("model") != model:
            if self.strokes:
                self.session.step_layers[step].is_new = False  # or it would take their selection
            self.session.workflow.set_values(step, model=model)

    def _on_ended(self, model: Model | None, problem: str) -> None:
        if model is not None:
            self._hand_over(model)
        self.is_running, self.problem = False, problem
        self._start()

    def _on_event(self, event: Event, node: Node) -> None:
        if event == "removed":
            self.strokes = {k: v for k, v in self.strokes.items() if node not in (k, v)}
        if (step := self.step) is None or step.settings.source is None:
            self.is_wanted, self._is_cancelled = False, True
        elif event == "result" and self.is_wanted:
            self._start()
        elif event == "status" and self.is_wanted and not self.session.live.is_busy:
            self.is_wanted = False  # its input's run was cancelled, or has failed
            self.changed.emit()


def step_painted_for(node: Node | None) -> Node | None:
    """The step whose strokes a node is, so that its form stays open. Else the node itself."""
    for training in trainings.values():
        if node in training.strokes.values():
            return training.step or node
    return node


Own = TypeVar("Own", bound=Training)


class TrainingPanel(Panel, Generic[Own]):
    """Follows the training of the editor's step, and shows its problem and the model's warnings."""

    trains: type[Own]

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.training: Own | None = None
        self.problem, self.caution = (
            text_label(style=PROBLEM_STYLE),
            text_label(style=WARNING_STYLE),
        )
        self.column.addWidget(self.problem)
        self.column.addWidget(self.caution)

    def begin(self) -> Own | None:
        """The training, for which a step is made if there is none."""
        if self.editor.step is None:
            self.editor.apply(self.editor.settings())
        self.refresh()
        return self.training

    def _offer_labels(self, control: LayerControl) -> None:
        """Let a control choose among the user's Labels layers, and show the input's strokes."""
        session, source = self.editor.session, self.editor.source
        others = [node for node in session.source_layers if node is not source]
        control.offer([node for node in others if isinstance(session.layer_of(node), Labels)])
        control.show_value(self.training.strokes.get(source) if self.training and source else None)

    def _on_strokes_chosen(self, strokes: Any) -> None:
        if training := self.begin():
            training.use(self.editor.session.node_of(strokes) or strokes)

    def refresh(self) -> None:
        step = self.editor.step
        if step is not None and step not in trainings:
            trainings[step] = self.trains(self.editor.session, step)
        training: Any = None if step is None else trainings[step]
        if training is not self.training:
            if self.training is not None:
                self.training.changed.disconnect(self.refresh)
            if training is not None:
                training.changed.connect(self.refresh)
            self.training = training
        job = step.wanted.job if step is not None and step.wanted is not None else None
        self.problem.setText("" if training is None else training.problem)
        self.caution.setText("" if job is None else "\n".join(job.cautions()))
        for label in (self.problem, self.caution):
            label.setHidden(not label.text())
