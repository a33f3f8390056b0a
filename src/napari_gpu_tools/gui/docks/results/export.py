"""Copying and saving a table, on a thread, since a million rows take many seconds."""

import csv
import io
import re
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QGuiApplication

from ....batch.csv_files import as_cell, table_rows, write_csv
from .listing import Listing


def file_name_for(listing: Listing) -> str:
    parts = [Path(listing.file).stem] if listing.file else []
    return re.sub(r"[^\w.-]+", "_", "-".join([*parts, listing.name])) + ".csv"


class Exporter(QObject):
    """`told` gives a line for the user, and whether it is about a failure."""

    told = Signal(str, bool)

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self._job: tuple[Future[Any], Callable[[Future[Any]], None]] | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def copy(self, table: Any) -> None:
        def finish(text: Future[str]) -> None:
            if clipboard := QGuiApplication.clipboard():
                clipboard.setText(text.result())
            self.told.emit(f"Copied {len(table):,} row{'s' * (len(table) != 1)}", False)

        self._start("Copying…", lambda: _tab_separated(table), finish)

    def save(self, table: Any, file: str | None, path: Path) -> None:
        def finish(saving: Future[None]) -> None:
            try:
                saving.result()
            except OSError as error:
                self.told.emit(f"{path} was not saved: {error.strerror or error}", True)
            else:
                self.told.emit(f"Saved {path.name}", False)

        self._start("Saving…", lambda: write_csv(path, table_rows(table, file)), finish)

    def _start(self, text: str, work: Callable[[], Any], finish: Callable[[Any], None]) -> None:
        if not self.is_busy:
            executor = ThreadPoolExecutor(1, "export")
            self._job = executor.submit(work), finish
            executor.shutdown(wait=False)
            self._timer.start(20)
            self.told.emit(text, False)

    def _poll(self) -> None:
        if self._job is not None and self._job[0].done():
            (future, finish), self._job = self._job, None
            self._timer.stop()
            finish(future)


def _tab_separated(table: Any) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(as_cell, row) for row in table_rows(table))
    return text.getvalue()
