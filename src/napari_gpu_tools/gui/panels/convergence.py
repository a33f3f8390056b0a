"""Watching a deconvolution: its estimate, the curve of its fit, and a button to stop there."""

import time
import weakref
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QPointF, QRectF, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from ...engine import DeviceArray
from ...ops.restoration.richardson_lucy import RichardsonLucy
from ...workflow.graph import Event, Workflow
from ...workflow.live import frames_of
from ...workflow.nodes import Node, Step
from ..editor.editor import Editor, Panel
from ..editor.status import text_label
from ..session.appearance import PREVIEW_COLOUR

_PICTURE_SECONDS = (0.3, 5)  # the shortest and the longest time between two pictures
_WORK_PER_DOWNLOAD = 5  # so that showing a large estimate takes little of the time

_watches: "weakref.WeakKeyDictionary[Step, Watch]" = weakref.WeakKeyDictionary()


class Watch(QObject):
    """One step's latest run. It is no widget, as a run goes on when its panel is closed.

    It follows the first volume. The others do as many iterations as that one did, so that one
    number in the step's settings gives the same result again. With "auto" each has its own, and
    `counts` tells how many those were.
    """

    changed = Signal()

    def __init__(self, workflow: Workflow, step: Step) -> None:
        super().__init__()
        self._workflow, self._step = weakref.proxy(workflow), weakref.ref(step)
        self._was_running = step.progress is not None
        self._start_over(step)
        workflow.observe(self._on_event)

    def _start_over(self, step: Step) -> None:
        self.fits: list[float] = []
        self.counts: list[int] = []
        self._picture: Any = None
        self.wants_stop, self._next_picture = False, 0.0
        self.done: int | None = None
        self.planned, self.shape = 0, tuple[int, ...]()  # none are planned for "auto"
        self._is_one_volume, self._is_complete = True, False
        if step.wanted is not None and isinstance(step.wanted.operation, RichardsonLucy):
            operation = step.wanted.operation
            self.planned, self.shape = operation.iterations, operation.output.shape
            self._is_one_volume = frames_of(step.wanted) == 1

    @property
    def can_stop(self) -> bool:
        # Other volumes might stop sooner by themselves, and then no one number would be right.
        is_repeatable = bool(self.planned) or self._is_one_volume
        is_going = self._was_running and bool(self.fits) and not (self.wants_stop or self.done)
        return is_repeatable and is_going

    @property
    def has_stopped_early(self) -> bool:
        return self.done is not None and self.done != self.planned

    @property
    def summary(self) -> str:
        if self.planned:
            start = "Stopped at iteration" if self.has_stopped_early else "Iteration"
            return f"{start} {len(self.fits)} of {self.planned}"
        if self.has_stopped_early:
            return f"Stopped at iteration {self.done}"
        if not self.counts:
            return "Choosing the number of iterations…" if self._was_running else ""
        if not self._is_complete:
            return f"Iteration {self.counts[-1]}"
        low, high = min(self.counts), max(self.counts)
        numbers = f"{low}" if low == high else f"{low} to {high}"
        return f"Auto chose {numbers} iteration{'s' * (high > 1)}"

    def report(self, iteration: int, estimate: DeviceArray, fit: float) -> bool:
        """The operation's callback, on the worker's thread."""
        if iteration == 1 and not self._is_one_volume:
            self.counts.append(1)
        self.counts[-1:] = [iteration]
        if self.done is None and (self.planned or len(self.counts) == 1):
            self.fits[iteration - 1 :] = [fit]
            if self.wants_stop or iteration == self.planned:
                self.done = iteration
            elif estimate.shape == self.shape and (now := time.monotonic()) > self._next_picture:
                self._picture = np.asarray(estimate)
                took = time.monotonic() - now
                self._next_picture = now + np.clip(_WORK_PER_DOWNLOAD * took, *_PICTURE_SECONDS)
        return self.done is not None and iteration >= self.done

    def _on_event(self, event: Event, node: Node) -> None:
        step = self._step()
        if step is None or node is not step:
            return
        is_running = step.progress is not None
        if is_running and (event == "edited" or not self._was_running):
            self._start_over(step)
        self._was_running = is_running
        picture, self._picture = self._picture, None
        if picture is not None:
            self._workflow.show_interim(step, picture)
        self._is_complete |= event == "result"
        if event == "result" and self.has_stopped_early:
            self._workflow.amend(step, iterations=self.done)
        self.changed.emit()


class FitPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.fits: list[float] = []
        self.planned, self.caption = 0, "misfit"
        self.setFixedHeight(64)
        self.setToolTip(
            "<p>How far the blurred estimate is from the image, on a log scale. Once the curve is "
            "flat, more iterations add mostly noise.</p>"
        )

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        painter, area = QPainter(self), QRectF(self.rect()).adjusted(4, 4, -4, -4)
        painter.fillRect(self.rect(), QColor(128, 128, 128, 40))
        if not self.fits:
            return
        painter.setPen(self.palette().windowText().color())
        corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
        painter.drawText(area, corner, f"{self.caption} {self.fits[-1]:.4g}")
        logs = np.log(np.maximum(self.fits, 1e-6 * max(self.fits) or 1))
        falls = (logs.max() - logs) / (np.ptp(logs) or 1)
        step = area.width() / max(self.planned - 1, 1)
        every = len(falls) // self.width() + 1
        points = [
            QPointF(area.left() + at * step, area.top() + falls[at] * area.height())
            for at in range(0, len(falls), every)
        ]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(PREVIEW_COLOUR), 2))
        painter.drawPolyline(QPolygonF(points))


class ConvergencePanel(Panel):
    operations = ("richardson_lucy",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.plot, self.label = FitPlot(), text_label()
        self.stop_button = QPushButton("Stop and keep")
        self.stop_button.setToolTip(
            "<p>End after this iteration, and keep the estimate. Other frames, channels and tiles "
            "then get as many iterations as the first.</p>"
        )
        # If a click gave it the focus, that would jump on when it is disabled, and scroll the form.
        self.stop_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.stop_button.clicked.connect(self._stop)
        line = QHBoxLayout()
        line.addWidget(self.label, 1)
        line.addWidget(self.stop_button)
        self.column.addWidget(self.plot)
        self.column.addLayout(line)
        self.watch: Watch | None = None
        editor.controls["iterations"].changed.connect(self._spell_auto)

    def callbacks(self) -> dict[str, Any]:
        self._follow_step()
        return {} if self.watch is None else {"callback": self.watch.report}

    def refresh(self) -> None:
        self._follow_step()
        watch = self.watch
        self.plot.fits = [] if watch is None else list(watch.fits)
        self.plot.setHidden(not self.plot.fits)
        self.setHidden(watch is None or not (watch.fits or (watch.summary and not watch.planned)))
        if watch is not None:
            self.plot.planned = watch.planned or len(self.plot.fits)
            self.plot.update()
            self.stop_button.setEnabled(watch.can_stop)
            self.label.setText(watch.summary)

    def _follow_step(self) -> None:
        step = self.editor.step
        if step is not None and step not in _watches:
            _watches[step] = Watch(self.editor.session.workflow, step)
        watch = None if step is None else _watches[step]
        if watch is not self.watch:
            if self.watch is not None:
                self.watch.changed.disconnect(self.refresh)
            if watch is not None:
                watch.changed.connect(self.refresh)
            self.watch = watch

    def _spell_auto(self, iterations: Any) -> None:
        if iterations is None:
            self.editor.controls["iterations"].show_value("auto")

    def _stop(self) -> None:
        if self.watch is not None:
            self.watch.wants_stop = True
        self.refresh()
