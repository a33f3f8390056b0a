"""The files of a run, failures first, to step through; and its tables, for the Results dock."""

from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QHBoxLayout,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ....batch.csv_files import RESULTS_NAME, SUMMARY_NAME, read_csv
from ....batch.outcome import BatchError, Outcome
from ....batch.record import Record
from ....batch.stages import describe_error
from ....batch.stems import short_names
from ...editor.status import PROBLEM_STYLE, WARNING_STYLE, text_label
from ...session import Session
from ...session.tables import tables_of
from ..background import Background
from ..results.listing import Listing
from .form import in_form_words
from .overlay import Loaded, Overlay, load

_LARGEST_CSV = 2**29  # bytes
_STATES = {"failed": "failed", "pending": "not done"}


class Run(NamedTuple):
    """What a folder of results holds. `names` has each outcome's file as the CSV files give it."""

    record: Record
    outcomes: list[Outcome]
    names: dict[str, str]
    tables: dict[str, Any]


def read_run(out: Path) -> Run:
    record = Record(out.resolve())
    outcomes = sorted(record.outcomes.values(), key=lambda outcome: outcome.status != "failed")
    texts = {name for outcome in outcomes for name in outcome.fields}
    paths = [out / name for name in (SUMMARY_NAME, RESULTS_NAME) if name in record.tables]
    paths = [path for path in paths if path.exists() and path.stat().st_size <= _LARGEST_CSV]
    tables = {path.name: read_csv(path, texts) for path in paths}
    return Run(record, outcomes, short_names(outcomes), tables)


class Review(QWidget):
    """Hidden while the folder of results holds no run."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.run: Run | None = None
        self.overlay, self._tables = Overlay(session), tables_of(session)
        self._run_reader, self._image_reader = Background(self), Background(self)
        self.files, self.remarks = QTreeWidget(), text_label()
        self.previous_button, self.next_button = QPushButton("Previous"), QPushButton("Next")
        self.summary_button = QPushButton("Summary")
        self._listings: list[Listing] = []
        self._lay_out()
        self.files.currentItemChanged.connect(self._show_current)
        self.previous_button.clicked.connect(self._go_back)
        self.next_button.clicked.connect(self._go_on)
        self.summary_button.clicked.connect(self.show_summary)
        self.hide()

    @property
    def is_busy(self) -> bool:
        return self._run_reader.is_busy or self._image_reader.is_busy

    def open(self, out: Path | None, is_fresh: bool = False) -> None:
        """List the run in a folder. One that `is_fresh` also shows its summary and first file."""
        if out is None:
            self._run_reader.forget()
            self._list(None)
        else:
            self._run_reader.start(partial(read_run, out), partial(self._on_run_read, is_fresh))

    def show_summary(self) -> None:
        if self._listings:
            self._tables.bring_to_front(self._listings[0])
            self._tables.open_dock()

    def leave(self) -> None:
        """Give the viewer back to the user's own layers."""
        self.files.setCurrentItem(None)

    def _lay_out(self) -> None:
        self.files.setColumnCount(2)
        self.files.setHeaderHidden(True)
        self.files.setRootIsDecorated(False)
        self.files.setUniformRowHeights(True)
        self.files.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.files.setMinimumHeight(80)
        if header := self.files.header():
            header.setStretchLastSection(False)
            header.setResizeContentsPrecision(50)
            header.setSectionResizeMode(0, header.ResizeMode.Stretch)
            header.setSectionResizeMode(1, header.ResizeMode.ResizeToContents)
        self.summary_button.setToolTip("Show a row for each file in the Results dock")
        row = QHBoxLayout()
        for button in (self.previous_button, self.next_button, self.summary_button):
            row.addWidget(button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row)
        column.addWidget(self.files, 1)
        column.addWidget(self.remarks)
        self.remarks.hide()

    def _on_run_read(self, is_fresh: bool, reading: Future[Run]) -> None:
        try:
            self._list(reading.result())
        except (BatchError, OSError, ValueError):  # a run into that folder would give the reason
            self._list(None)
        if is_fresh and self.run is not None and self.isVisible():
            if self._listings and self._listings[0].numbers:  # else it only repeats the list
                self.show_summary()
            self._go_on()

    def _list(self, run: Run | None) -> None:
        self.leave()
        self.files.clear()
        self.run = run if run and run.outcomes else None
        self.setHidden(self.run is None)
        had_listings, self._listings = bool(self._listings), []
        if run is not None:
            counts = _counts(run.tables.get(SUMMARY_NAME))
            for outcome in run.outcomes:
                count = counts.get((run.names[outcome.path], outcome.series or ""))
                words = [_STATES.get(outcome.status, count or "done")]
                words += ["⚠"] * bool(outcome.warnings and not outcome.error)
                QTreeWidgetItem(self.files, [_title(run, outcome), " ".join(words)])
            for name, table in run.tables.items():
                self._listings.append(Listing(name, table, show_row=partial(self._show_row, table)))
        self.summary_button.setEnabled(bool(self._listings))
        if had_listings or self._listings:
            self._tables.set_others(list(self._listings))

    def _show_row(self, table: Any, row: int) -> None:
        if self.run is not None and self.isVisible():
            key = (table["file"].iloc[row], table["series"].iloc[row] if "series" in table else "")
            keys = [(self.run.names[one.path], one.series or "") for one in self.run.outcomes]
            if key in keys:
                self.files.setCurrentItem(self.files.topLevelItem(keys.index(key)))

    def _go_back(self) -> None:
        self._go_to(max(self.files.currentIndex().row(), 0) - 1)

    def _go_on(self) -> None:
        self._go_to(self.files.currentIndex().row() + 1)

    def _go_to(self, row: int) -> None:
        self.files.setCurrentItem(self.files.topLevelItem(row % self.files.topLevelItemCount()))

    def _show_current(self, item: QTreeWidgetItem | None) -> None:
        if item is None or self.run is None:
            self._image_reader.forget()
            self.overlay.clear()
            self._tell("")
            return
        outcome, record = self.run.outcomes[self.files.indexOfTopLevelItem(item)], self.run.record
        if outcome.error:
            self._tell(f"Failed: {outcome.error}", PROBLEM_STYLE)
        else:
            self._tell("\n".join([f"Warning: {text}" for text in outcome.warnings]), WARNING_STYLE)
        reading = partial(load, outcome, item.text(0), record)
        self._image_reader.start(reading, partial(self._on_image_read, outcome))

    def _on_image_read(self, outcome: Outcome, reading: Future[Loaded]) -> None:
        try:
            self.overlay.show(loaded := reading.result())
            if loaded.remark:
                self._tell(f"{loaded.remark}\n{self.remarks.text()}".strip(), WARNING_STYLE)
        except (ImportError, MemoryError, OSError, ValueError) as error:
            self.overlay.show(None)
            if outcome.error is None:
                self._tell(describe_error(error), PROBLEM_STYLE)

    def _tell(self, text: str, style: str = "") -> None:
        self.remarks.setText(in_form_words(text))
        self.remarks.setStyleSheet(style)
        self.remarks.setHidden(not text)


def _title(run: Run, outcome: Outcome) -> str:
    name = run.names[outcome.path] + ("" if outcome.series is None else f" ({outcome.series})")
    return " ".join(name.splitlines())


def _counts(summary: Any) -> dict[tuple[str, str], str]:
    """The number of rows in each image's first table, by its file and series."""
    columns = [] if summary is None else [name for name in summary if name.endswith("count")]
    if not columns:
        return {}
    series = summary["series"] if "series" in summary else summary["file"].str[:0]
    sums = summary[columns[0]].groupby([summary["file"], series]).sum()
    return {key: f"{count:,.0f} row{'s' * int(count != 1)}" for key, count in sums.items()}
