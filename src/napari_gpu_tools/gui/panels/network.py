"""Training a network, with the curve of its loss and a button to stop."""

import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar, TypeVar

from qtpy.QtCore import Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QSpinBox

from ...engine import ceil_div
from ...learn._training import STEPS_PER_REPORT, steps_per_report
from ...learn.model import Model
from ...workflow.nodes import Step
from ..editor.editor import Editor
from ..editor.status import text_label
from ..session import Session
from .convergence import FitPlot
from .training import Training, TrainingPanel

_PICTURE_SECONDS = 0.4  # at the least, between two previews


class NetworkTraining(Training):
    _reported = Signal(int, float, object)

    def __init__(self, session: Session, step: Step) -> None:
        super().__init__(session, step)
        self.steps, self.done, self.wants_stop = 0, 0, False
        self.losses: list[float] = []
        self._shown_at = 0.0
        self._reported.connect(self._on_reported, Qt.ConnectionType.QueuedConnection)

    def stop(self) -> None:
        self.is_wanted, self.wants_stop = False, True
        self.changed.emit()

    def _trainer(self, step: Step) -> Callable[..., Model] | None:
        """A function that takes `steps` and `callback`, or None while an input is computed."""
        raise NotImplementedError

    def _work(self, step: Step) -> Callable[[], Model] | None:
        if (train := self._trainer(step)) is None:
            return None
        self.losses, self.done, self.wants_stop = [], 0, False
        self.session.drag(lambda: self.is_running)  # so that one Undo takes back all its models
        return partial(train, steps=self.steps, callback=self._report)

    def _report(self, done: int, loss: float, model: Model) -> bool:
        """On the training's thread."""
        self._reported.emit(done, loss, model)
        return self.wants_stop

    def _on_reported(self, done: int, loss: float, model: Model) -> None:
        self.done = done
        self.losses.append(loss)
        step, is_due = self.step, time.monotonic() > self._shown_at + _PICTURE_SECONDS
        if step and is_due and step.progress is None and not self.session.live.is_previewing(step):
            self._shown_at = time.monotonic()
            self._hand_over(model)
        self.changed.emit()


Own = TypeVar("Own", bound=NetworkTraining)


class NetworkPanel(TrainingPanel[Own]):
    usual_steps: ClassVar[int]

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.steps = QSpinBox()
        self.steps.setRange(STEPS_PER_REPORT, 10**6)
        self.steps.setSingleStep(self.usual_steps // 2)
        self.steps.setValue(self.usual_steps)
        self.steps.setSuffix(" steps")
        self.train_button, self.stop_button = QPushButton("Train"), QPushButton("Stop and keep")
        self.train_button.clicked.connect(self._train)
        self.stop_button.clicked.connect(self._stop)
        self.plot, self.label = FitPlot(), text_label()
        self.plot.caption = "loss"
        line = QHBoxLayout()
        for part in (self.train_button, self.stop_button, self.steps):
            line.addWidget(part, 1)
        self.column.insertLayout(0, line)
        self.column.insertWidget(1, self.plot)
        self.column.insertWidget(2, self.label)

    def refresh(self) -> None:
        super().refresh()
        training = self.training
        is_busy = training is not None and training.is_busy
        self.train_button.setHidden(is_busy)
        self.train_button.setEnabled(self.editor.source is not None)
        self.stop_button.setHidden(not is_busy)
        self.steps.setEnabled(not is_busy)
        self.plot.fits = [] if training is None else list(training.losses)
        self.plot.setHidden(not self.plot.fits)
        self.label.setHidden(not (self.plot.fits or is_busy))
        if training is not None:
            self.stop_button.setEnabled(training.is_wanted or not training.wants_stop)
            self.plot.planned = ceil_div(training.steps, steps_per_report(training.steps))
            self.plot.update()
            start = "Stopped at step" if not is_busy and training.done < training.steps else "Step"
            progress = f"{start} {training.done} of {training.steps}"
            self.label.setText("Waiting for its input…" if training.is_wanted else progress)

    def _train(self) -> None:
        if training := self.begin():
            training.steps = self.steps.value()
            training.request()

    def _stop(self) -> None:
        if self.training is not None:
            self.training.stop()
