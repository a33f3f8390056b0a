"""What an output folder knows of its run, so that a killed run can go on.

Each outcome is appended to a journal as it comes, and the journal is folded into run.json when a
run starts or ends.
"""

import json
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TextIO

from .._version import __version__
from ..io.atomic import write_text
from .aside import ASIDE
from .kept_rows import RowsFile
from .outcome import PRIVATE, BatchError, Key, Outcome
from .stems import folded, stem_of_output

RECORD_NAME = "run.json"
_FORMAT, _VERSION = "napari-gpu-tools run", 3


class Record:
    """The contents of run.json and the journal.

    Attributes
    ----------
    heading
        What holds for the whole run. It is empty in a new folder.
    read
        A digest of each file that `process` has read, and None for each that it has written.
    rows
        Where the rows of this run's images go.
    tables
        A digest of each CSV file as it was written.
    """

    def __init__(self, out: Path) -> None:
        self.out = out
        self.heading: dict[str, Any] = {}
        self.outcomes: dict[Key, Outcome] = {}
        self.read: dict[str, str | None] = {}
        self.tables: dict[str, str] = {}
        self._journal = out / PRIVATE / "journal"
        self._open_journal: TextIO | None = None
        self.rows = RowsFile(out)
        if os.path.lexists(out / RECORD_NAME):
            try:
                self._load()
            except (AttributeError, KeyError, TypeError, ValueError):
                raise foreign(out, f"a {RECORD_NAME} that this version cannot read") from None

    @property
    def done(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.status == "done"]

    @property
    def is_format_1(self) -> bool:
        return self.heading.get("format_version") == 1

    def begin(self, **heading: Any) -> None:
        self.heading = {
            "format": _FORMAT,
            "format_version": _VERSION,
            "version": __version__,
            "started": datetime.now().astimezone().isoformat(timespec="seconds"),
            "run": secrets.token_hex(4),
            "folder": str(self.out),
            **heading,
        }
        self.fold()

    def add(self, outcome: Outcome) -> None:
        self.rows.take(outcome)
        line = json.dumps(_entry(outcome) | {"run": self.heading["run"]})
        self._take(outcome)
        self._open_journal = self._open_journal or self._journal.open("a", encoding="ascii")
        self._open_journal.write(f"{line}\n")
        self._open_journal.flush()

    def close(self) -> None:
        """Close the files that `add` appends to."""
        journal, self._open_journal = self._open_journal, None
        with journal or nullcontext():
            self.rows.close()

    def fold(self) -> None:
        outcomes = self.outcomes.values()
        self.close()
        record = self.heading | {
            "read": self.read,
            "tables": self.tables,
            "devices": sorted({outcome.device for outcome in outcomes if outcome.device}),
        }
        # An image on each line, since `indent` makes the encoder several times slower.
        files = ",".join([f"\n    {json.dumps(_entry(o), ensure_ascii=False)}" for o in outcomes])
        start = json.dumps(record, indent=2, ensure_ascii=False).removesuffix("\n}")
        write_text(self.out / RECORD_NAME, f'{start},\n  "files": [{files}\n  ]\n}}\n')
        self._journal.unlink(missing_ok=True)

    def _take(self, outcome: Outcome) -> None:
        for path, digest in outcome.read.items():
            before = self.read.setdefault(path, digest)
            if before is not None and before != digest:
                self.read[path] = digest and "changed during a run"  # which equals no digest
        outcome.read = {}
        self.outcomes[outcome.key] = outcome

    def _load(self) -> None:
        self.heading = json.loads((self.out / RECORD_NAME).read_bytes())
        if self.heading["format"] != _FORMAT or self.heading["format_version"] not in (1, 2, 3):
            raise ValueError
        self.read, self.tables = self.heading.pop("read", {}), self.heading.pop("tables", {})
        entries = self.heading.pop("files")
        for line in self._journal.read_bytes().splitlines() if self._journal.exists() else []:
            with suppress(ValueError):  # a kill may have cut the last line short
                entry = json.loads(line)
                # A kill may also have left the lines of the run before, with other parameters.
                entries += [entry] if entry.pop("run", None) == self.heading.get("run") else []
        for entry in entries:
            self._take(outcome := Outcome(**entry))
            names = [outcome.stem, outcome.rows_file, *outcome.outputs.values()]
            if any(re.search(r"[/\\]", name) for name in names):
                raise ValueError


def _entry(outcome: Outcome) -> dict[str, Any]:
    entry = vars(outcome).copy()
    del entry["packed_rows"]
    return entry


def foreign(out: Path, what: str) -> BatchError:
    return BatchError(f"{out} holds {what}. Choose another folder for the results.")


def result_finder() -> Callable[[Path], bool]:
    """A test of whether a run wrote a resolved path, going by the record that lies beside it."""

    @cache
    def written_in(folder: Path) -> tuple[set[str], set[str]] | None:
        """The folded names of its results, and the stems of the images that are not done."""
        try:
            record = Record(folder)
        except (BatchError, OSError):
            return None
        outcomes = record.outcomes.values()
        names = {folded(name) for outcome in outcomes for name in outcome.outputs.values()}
        unfinished = {folded(outcome.stem) for outcome in outcomes if outcome.status != "done"}
        return (names, unfinished) if record.heading else None

    def is_result(path: Path) -> bool:
        if path.parent.name == ASIDE and written_in(path.parents[1]):
            return True
        names, unfinished = written_in(path.parent) or ((), ())
        # A result that was written just before a kill is not listed yet.
        is_unlisted = ".ome." in path.name and stem_of_output(path) in unfinished
        return is_unlisted or folded(path.name) in names

    return is_result


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Hold the folder for one run."""
    import filelock

    (out / PRIVATE).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / PRIVATE / "lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BatchError(f"Another run is writing to {out}. Wait for it to end.") from None
    except NotImplementedError:  # some cluster file systems have no locks
        pass
    try:
        yield
    finally:
        lock.release()
