"""Copying and saving a table, on a thread, since a million rows take many seconds."""

import csv
import io
import re
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from qtpy.QtCore import QObject, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QGuiApplication

from ....batch.csv_files import table_rows
from ....batch.csv_text import as_cell, write_csv
from ..background import Background, Finish
from .listing import Listing


def file_name_for(listing: Listing) -> str:
    parts = [Path(listing.file).stem] if listing.file else []
    return re.sub(r"[^\w.-]+", "_", "-".join([*parts, listing.name.removesuffix(".csv")])) + ".csv"


class Exporter(QObject):
    """`told` gives a line for the user, and whether it is about a failure."""

    told = Signal(str, bool)

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self._thread = Background(self, delays_exit=True)

    @property
    def is_busy(self) -> bool:
        return self._thread.is_busy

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

    def _start(self, text: str, work: Callable[[], Any], finish: Finish) -> None:
        if not self.is_busy:
            self._thread.start(work, finish)
            self.told.emit(text, False)


def _tab_separated(table: Any) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(as_cell, row) for row in table_rows(table))
    return text.getvalue()
