"""What a step is doing, in words, and the bar that runs and cancels it."""

from typing import Any

import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QHBoxLayout, QLabel, QProgressBar, QPushButton, QVBoxLayout, QWidget

from ...workflow.live import Live, frames_of, is_quick, waits_for_run
from ...workflow.nodes import Step
from ...workflow.worker import PATIENCE_SECONDS

# Legible on both the dark and the light theme.
PROBLEM_STYLE = "background: #b3261e; color: white; padding: 4px; border-radius: 3px;"
WARNING_STYLE = "background: #ffd27f; color: black; padding: 4px; border-radius: 3px;"


class _WrappingLabel(QLabel):
    """Asks for the height of all its lines, which a dock would otherwise cut off."""

    def setText(self, text: str | None) -> None:  # noqa: N802
        if text != self.text():
            super().setText(text)
            self._make_room()

    def resizeEvent(self, event: Any) -> None:  # noqa: N802
        super().resizeEvent(event)
        self._make_room()

    def _make_room(self) -> None:
        if self.isVisible() and self.wordWrap():
            self.setMinimumHeight(0)
            self.setMinimumHeight(max(self.heightForWidth(self.width()), 0))


def text_label(text: str = "", style: str = "") -> QLabel:
    """A wrapping label in which layer names and errors stay plain text."""
    label = _WrappingLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    label.setStyleSheet(style)
    return label


def format_seconds(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def state_of(step: Step, live: Live) -> str:
    """A word or two, or none for a step that is up to date."""
    if not step.settings.is_on:
        return "off"
    if step.problem:
        return "needs attention"
    if step.progress is not None:
        return "running"
    if step.is_complete:
        return "painted on" if step.is_painted else ""
    if live.is_previewing(step):
        return "computing"
    return "preview" if step.answers(step.preview) else "out of date"


def explanation_of(step: Step, live: Live) -> str:
    """The state in a sentence, with what to do about it."""
    plan = step.wanted
    if not step.settings.is_on:
        return "Switched off: the steps below read its input."
    if step.problem or plan is None:
        return _in_plain_words(step.problem or "", step)
    if step.progress is not None:
        return "Running…"
    if step.is_painted:
        return "The steps below use your painting. Run replaces it."
    if step.is_complete and step.result is not None:
        took = "" if step.seconds is None else f" ({format_seconds(step.seconds)})"
        return f"{_summary(step.result.value) if plan.kind == 'number' else 'Up to date'}{took}"
    if live.is_previewing(step) or (is_quick(step) and not waits_for_run(plan)):
        return "Preview of what is in view." if step.preview else "Computing…"
    frames = frames_of(plan)
    start = "Preview." if step.answers(step.preview) else "Out of date." if step.result else ""
    return f"{start} Run computes {f'all {frames} frames' if frames > 1 else 'it'}.".strip()


def _in_plain_words(problem: str, step: Step) -> str:
    """A refusal begins with the parameter's name in Python, which its control may not show."""
    name, _, rest = problem.partition(" ")
    parameter = step.declaration.parameters.get(name)
    return problem if parameter is None else f"{parameter.caption} {rest}"


def _summary(value: Any) -> str:
    return f"Value: {np.array2string(np.asarray(value), precision=4, threshold=12, separator=', ')}"


class RunBar(QWidget):
    """A step's state, with Run, or with progress and Cancel."""

    def __init__(self) -> None:
        super().__init__()
        self.message, self.progress = text_label(), QProgressBar()
        self.run_button, self.cancel_button = QPushButton("Run"), QPushButton("Cancel")
        self.run_button.setToolTip("Compute the whole result, and the steps that go with it")
        self.buttons = QHBoxLayout()
        self.buttons.addWidget(self.run_button, 1)
        self.buttons.addWidget(self.progress, 1)
        self.buttons.addWidget(self.cancel_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(self.buttons)
        column.addWidget(self.message)
        self._delay = QTimer(self)  # so that the buttons do not flicker for quick work
        self._delay.setSingleShot(True)
        self._delay.timeout.connect(self._show_progress)
        self._show_progress(False)

    def show_state(self, message: str, is_problem: bool, can_run: bool, done: float | None) -> None:
        style = PROBLEM_STYLE if is_problem else ""
        if style != self.message.styleSheet():
            self.message.setStyleSheet(style)
        self.message.setText(message)
        self.run_button.setEnabled(can_run and done is None)
        self.progress.setValue(round(100 * (done or 0)))
        if done is None:
            self._delay.stop()
            self._show_progress(False)
        elif self.progress.isHidden() and not self._delay.isActive():
            self._delay.start(round(PATIENCE_SECONDS * 1000))

    def _show_progress(self, is_running: bool = True) -> None:
        self.run_button.setHidden(is_running)
        self.cancel_button.setHidden(not is_running)
        self.progress.setHidden(not is_running)
