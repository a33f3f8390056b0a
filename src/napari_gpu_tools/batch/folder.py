"""The files in the folder of results: taking back those that no longer hold, and the CSV files."""

import os
from contextlib import suppress
from pathlib import Path

from ..io.atomic import remove, remove_drafts
from .aside import ASIDE, in_use, kept_as, set_aside
from .csv_files import RESULTS_NAME, SUMMARY_NAME, write_results, write_summary
from .kept_rows import remove_unused_rows
from .outcome import PRIVATE, Outcome
from .record import RECORD_NAME, Record, foreign
from .stamps import digest, stamp

_TABLES = {RESULTS_NAME: write_results, SUMMARY_NAME: write_summary}


class Folder:
    """An old result is set aside at once, and deleted only if it is unchanged and made again.

    Attributes
    ----------
    warnings, errors
        What the user is told of the folder as a whole.
    """

    def __init__(self, record: Record) -> None:
        self.record, self.out = record, record.out
        self.warnings: list[str] = []
        self.errors: list[str] = []
        self._outdated: dict[str, list[Path]] = {}  # by stem, until that image is done again
        self._outdated_tables: list[Path] = []
        for name in _TABLES:
            if not record.heading and os.path.lexists(self.out / name):
                raise foreign(self.out, f"a {name} from elsewhere")

    def withdraw(self, old: Outcome, new: Outcome) -> None:
        """Take back the results of `old`. One that cannot be moved makes `new` fail."""
        if old.status == "done" and not self._outdated:  # a kill must not leave its old rows
            for name in _TABLES:
                with suppress(OSError):  # reported when the table is written
                    if self._make_way(name):
                        self._outdated_tables.append(set_aside(self.out / name))
        moved = self._outdated.setdefault(old.stem, []) if old.status == "done" else []
        for result, name in old.outputs.items():
            path, written = self.out / name, old.output_stamps.get(result, [])
            try:
                if written and stamp(path) == written:
                    moved.append(set_aside(path))
                elif os.path.lexists(path):
                    self.warnings.append(kept_as(path, set_aside(path)))
            except OSError as error:
                new.outputs[result], new.output_stamps[result] = name, written
                new.fail(in_use(path, error))

    def add(self, outcome: Outcome) -> None:
        self.record.add(outcome)
        if outcome.status == "done" and outcome.stem in self._outdated:
            _discard(self._outdated.pop(outcome.stem))

    def close(self) -> None:
        """Write the tables and the record. What cannot be written now, the next run writes."""
        self.record.close()
        for name in _TABLES:
            self._write_table(name)
        if self._outdated:
            self.warnings.append(f"the results that no longer hold were moved to {ASIDE}/")
        else:
            _discard(self._outdated_tables)
        try:
            self.record.fold()
        except PermissionError as error:
            self.errors.append(f"{in_use(self.out / RECORD_NAME, error)}, and run this again")
        else:
            with suppress(OSError):
                remove_unused_rows(self.record.done, self.out)
        with suppress(OSError):
            remove_drafts(self.out)
            remove_drafts(self.out / PRIVATE)
            (self.out / ASIDE).rmdir()  # only if it is empty

    def _write_table(self, name: str) -> None:
        spare = name.replace(".csv", ".new.csv")
        has_rows = name == SUMMARY_NAME or any(outcome.tables for outcome in self.record.done)
        try:
            self._replace(name, name, has_rows)
        except PermissionError as error:
            message = f"{in_use(self.out / name, error)}, and run this again. It is out of date"
            with suppress(PermissionError):
                self._replace(spare, name, has_rows)
                message += f", and the table is in {spare} until then" * has_rows
            self.errors.append(message)
        else:
            if spare in self.record.tables:
                with suppress(PermissionError):
                    self._replace(spare, name, has_rows=False)

    def _replace(self, name: str, table: str, has_rows: bool) -> None:
        path = self.out / name
        self._make_way(name)
        if has_rows:
            _TABLES[table](path, self.out, list(self.record.outcomes.values()))
            self.record.tables[name] = digest(path)
        else:
            path.unlink(missing_ok=True)
            self.record.tables.pop(name, None)

    def _make_way(self, name: str) -> bool:
        """Set aside a table that is not as a run wrote it. Returns whether one is left."""
        path = self.out / name
        if os.path.lexists(path) and digest(path) != self.record.tables.get(name):
            self.warnings.append(kept_as(path, set_aside(path)))
        return path.exists()


def _discard(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            remove(path)
