"""The part of the recorder dock that runs a recipe over a folder."""

import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from qtpy.QtCore import QCoreApplication, QTimer, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from ...batch.outcome import BatchError, MixedResultsError
from ...batch.record import RECORD_NAME
from ...batch.report import Report
from ...batch.runner import Batch
from ...batch.stages import describe_error
from ...workflow.recording.recipe import Recipe

_POLL_MILLISECONDS = 100
_MOST_REMARKS = 2


class BatchBar(QWidget):
    """A progress bar with Cancel, shown while a run goes on in another thread."""

    ended = Signal(str, bool)  # what to tell the user, and whether anything failed

    def __init__(self) -> None:
        super().__init__()
        self.progress, self.cancel_button = QProgressBar(), QPushButton("Cancel")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.progress, 1)
        row.addWidget(self.cancel_button)
        self._stop = threading.Event()
        self._run: Future[Report] | None = None
        self._latest: dict[str, Report] = {}  # the thread writes here, and never touches Qt
        self._out = Path()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self.cancel_button.clicked.connect(self.cancel)
        weakref.finalize(self, self._stop.set)
        application: Any = QCoreApplication.instance()
        if application is not None:
            application.aboutToQuit.connect(self.cancel)
        self.hide()

    @property
    def is_running(self) -> bool:
        return self._run is not None

    def start(self, recipe: Recipe, folder: Path, out: Path) -> None:
        self._stop.clear()
        self._latest.clear()
        latest = self._latest
        self._out, executor = out, ThreadPoolExecutor(1, "batch")
        batch = Batch(recipe, [str(folder)], out)
        self._run = executor.submit(batch.run, lambda r: latest.update(now=r), self._stop.is_set)
        executor.shutdown(wait=False)
        self.progress.setRange(0, 0)
        self.cancel_button.setEnabled(True)
        self._timer.start(_POLL_MILLISECONDS)
        self.show()

    def cancel(self) -> None:
        self._stop.set()
        self.cancel_button.setEnabled(False)

    def _poll(self) -> None:
        if report := self._latest.get("now"):
            self.progress.setFormat(f"%v of %m {report.noun}s")
            self.progress.setMaximum(report.total)
            self.progress.setValue(report.finished)
        if self._run is None or not self._run.done():
            return
        run, self._run = self._run, None
        self._timer.stop()
        self.hide()
        if isinstance(error := run.exception(), MixedResultsError):
            self.ended.emit(f"{error.reason} Choose another folder for the results.", True)
        elif error:
            self.ended.emit(
                str(error) if isinstance(error, BatchError) else describe_error(error), True
            )
        else:
            self.ended.emit(self._account(run.result()), run.result().has_failed)

    def _account(self, report: Report) -> str:
        outcomes = sorted(report.outcomes, key=lambda outcome: outcome.error is None)
        remarks = [line for outcome in outcomes for line in reversed(report.remarks(outcome))]
        if len(remarks) > _MOST_REMARKS:
            remarks[_MOST_REMARKS:] = [f"{len(remarks) - _MOST_REMARKS} more are in {RECORD_NAME}."]
        remarks += [*report.closing_remarks, *report.passed_over]
        return "\n".join([f"{report} Results are in {self._out}", *remarks])
