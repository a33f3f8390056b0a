"""Running a batch on another thread, under a progress bar."""

import threading
import weakref
from concurrent.futures import Future
from functools import partial
from typing import Any

from qtpy.QtCore import QCoreApplication, QTimer, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from ....batch.outcome import BatchError, MixedResultsError
from ....batch.report import Report
from ....batch.runner import Batch
from ....batch.stages import describe_error
from ..background import Background

_POLL_MILLISECONDS = 100


class BatchBar(QWidget):
    """A progress bar with Cancel, shown while a run goes on."""

    ended = Signal(str, bool)  # what to tell the user, and whether anything failed

    def __init__(self) -> None:
        super().__init__()
        self.progress, self.cancel_button = QProgressBar(), QPushButton("Cancel")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.progress, 1)
        row.addWidget(self.cancel_button)
        self._stop, self._thread = threading.Event(), Background(self, delays_exit=True)
        self._latest: dict[str, Report] = {}  # the thread writes here, and never touches Qt
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._show_progress)
        self.cancel_button.clicked.connect(self.cancel)
        weakref.finalize(self, self._stop.set)
        application: Any = QCoreApplication.instance()
        if application is not None:
            application.aboutToQuit.connect(self.cancel)
        self.hide()

    @property
    def is_running(self) -> bool:
        return self._thread.is_busy

    def start(self, batch: Batch) -> None:
        self._stop.clear()
        self._latest.clear()
        tell = partial(self._latest.__setitem__, "now")
        self._thread.start(partial(batch.run, tell, partial(_must_stop, self._stop)), self._finish)
        self.progress.setRange(0, 0)
        self.cancel_button.setEnabled(True)
        self._timer.start(_POLL_MILLISECONDS)
        self.show()

    def cancel(self) -> None:
        self._stop.set()
        self.cancel_button.setEnabled(False)

    def _show_progress(self) -> None:
        if report := self._latest.get("now"):
            self.progress.setFormat(f"%v of %m {report.noun}s")
            self.progress.setMaximum(report.total)
            self.progress.setValue(report.finished)

    def _finish(self, run: Future[Report]) -> None:
        self._timer.stop()
        self.hide()
        if isinstance(error := run.exception(), MixedResultsError):
            self.ended.emit(f"{error.reason} Choose another folder, or tick Overwrite.", True)
        elif error:
            text = str(error) if isinstance(error, BatchError) else describe_error(error)
            self.ended.emit(text, True)
        else:
            report = run.result()
            self.ended.emit("\n".join([str(report), *report.closing_remarks]), report.has_failed)


def _must_stop(stop: threading.Event) -> bool:
    """A script that ends sends no Qt signal, and Python would wait for the whole run."""
    return stop.is_set() or not threading.main_thread().is_alive()
