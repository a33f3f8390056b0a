"""What an output folder knows of its run, so that a killed run can go on.

Each outcome is appended to a journal as it comes, and the journal is folded into run.json when a
run starts or ends. Each input is given its outputs' stem before any work, and owns it for good.
"""

import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from .._version import __version__
from ..io.atomic import remove_drafts, write_text
from ..workflow.recording.recipe import numbered
from .inputs import BatchError, stamp
from .tables import Part, write_csv

RECORD_NAME, TABLE_NAME = "run.json", "results.csv"
_FORMAT, _VERSION = "napari-gpu-tools run", 1
_PRIVATE = ".run"
_OUTPUT = re.compile(r"(.+)-\w+(\.ome\.tif|\.tif|\.ome\.zarr)", re.DOTALL | re.IGNORECASE)
_STEM_BYTES = 130  # leaves room for a result's name within the 255 that file systems allow


@dataclass
class Outcome:
    """One input's part of the record."""

    path: str
    stem: str
    status: Literal["pending", "done", "failed"] = "pending"
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    tables: dict[str, list[str]] = field(default_factory=dict)
    axes: str | None = None
    device: str | None = None
    seconds: float = 0.0
    stamp: list[int] = field(default_factory=list)

    def fail(self, error: str) -> None:
        self.status, self.error = "failed", error


def table_path(out: Path, outcome: Outcome) -> Path:
    return out / _PRIVATE / f"{outcome.stem}.json"


class Record:
    _heading: dict[str, Any]
    _outcomes: dict[str, Outcome]

    def __init__(self, out: Path) -> None:
        self.out = out
        self._journal = out / _PRIVATE / "journal"
        self._read()

    def is_output(self, path: Path) -> bool:
        """Whether a resolved path is one that this record's runs write."""
        if path.parent != self.out or not self._heading:
            return False
        if (owner := self._stems.get(_stem_of_output(path) or "")) is None:
            return path.name in (RECORD_NAME, TABLE_NAME)
        is_unlisted = owner.status != "done" and ".ome." in path.name  # written just before a kill
        return is_unlisted or _folded(path.name) in map(_folded, owner.outputs.values())

    def is_done(self, outcome: Outcome) -> bool:
        files = [self.out / name for name in outcome.outputs.values()]
        files += [table_path(self.out, outcome)] if outcome.tables else []
        is_whole = outcome.status == "done" and all(file.exists() for file in files)
        return is_whole and outcome.stamp == stamp(Path(outcome.path))

    @contextmanager
    def running(
        self, inputs: list[Path], parameters: dict[str, Any], axes: str | None
    ) -> Iterator[list[Outcome]]:
        """Hold the folder for one run, and give each input's outcome so far."""
        (self.out / _PRIVATE).mkdir(parents=True, exist_ok=True)
        with _locked(self.out):
            self._read()
            parameters = json.loads(json.dumps(parameters))
            self._refuse_to_mix(parameters, axes)
            self._heading = {
                "format": _FORMAT,
                "format_version": _VERSION,
                "version": __version__,
                "started": datetime.now().astimezone().isoformat(timespec="seconds"),
                "parameters": parameters,
                "axes": axes,
            }
            self._enrol(inputs)
            self._fold()
            try:
                yield [self._outcomes[str(path)] for path in inputs]
            finally:
                self._fold()
                self._write_table()
                remove_drafts(self.out)
                remove_drafts(self.out / _PRIVATE)

    def add(self, outcome: Outcome) -> None:
        self._outcomes[outcome.path] = outcome
        with self._journal.open("a", encoding="ascii") as journal:
            journal.write(f"{json.dumps(asdict(outcome))}\n")

    def _read(self) -> None:
        self._heading, self._outcomes = {}, {}
        path = self.out / RECORD_NAME
        if os.path.lexists(path):
            try:
                self._heading = json.loads(path.read_bytes())
                if (self._heading["format"], self._heading["format_version"]) != (
                    _FORMAT,
                    _VERSION,
                ):
                    raise ValueError
                self._outcomes = {o["path"]: Outcome(**o) for o in self._heading.pop("files")}
            except (KeyError, TypeError, ValueError):
                raise self._refusal(f"a {RECORD_NAME} that this version cannot read") from None
            lines = self._journal.read_bytes().splitlines() if self._journal.exists() else []
            for line in lines:
                with suppress(ValueError):  # a kill may have cut the last line short
                    entry = json.loads(line)
                    self._outcomes[entry["path"]] = Outcome(**entry)
        elif os.path.lexists(self.out / TABLE_NAME):
            raise self._refusal(f"a {TABLE_NAME} from elsewhere")
        self._stems = {_folded(outcome.stem): outcome for outcome in self._outcomes.values()}
        if any(re.search(r"[/\\]", stem) for stem in self._stems):
            raise self._refusal(f"a damaged {RECORD_NAME}")

    def _refusal(self, what: str) -> BatchError:
        return BatchError(f"{self.out} holds {what}. Choose another folder for the results.")

    def _refuse_to_mix(self, parameters: dict[str, Any], axes: str | None) -> None:
        done = [outcome for outcome in self._outcomes.values() if outcome.status == "done"]
        if not done:
            return
        if difference := _first_difference(self._heading["parameters"], parameters):
            raise self._refusal(f"results made with other parameters ({difference})")
        # --axes may be added for the files that asked for it, if it changes none that is done.
        before = [o.axes for o in done if axes and len(o.axes or "") == len(axes)]
        for other in [self._heading["axes"], *before]:
            if other not in (None, axes):
                raise self._refusal(f"results made with other parameters (the axes were {other})")

    def _enrol(self, inputs: list[Path]) -> None:
        # Files that lie here already may be inputs, or anyone's, so their stems are not free.
        taken = self._stems.keys() | {_stem_of_output(path) for path in self.out.iterdir()}
        new = [path for path in inputs if str(path) not in self._outcomes]
        folders: dict[str, set[Path]] = {}
        for path in inputs:
            folders.setdefault(_folded(_stem(path)), set()).add(path.parent)
        for path in new:
            own = _stem(path)
            if len(folders[_folded(own)]) > 1 or _folded(own) in self._stems:
                own = _shortened(f"{path.parent.name}_{own}")
            stem = next(name for name in numbered(own, "{}_{}") if _folded(name) not in taken)
            taken.add(_folded(stem))
            self._outcomes[str(path)] = Outcome(str(path), stem)

    def _fold(self) -> None:
        outcomes = self._outcomes.values()
        devices = sorted({outcome.device for outcome in outcomes if outcome.device})
        record = self._heading | {"devices": devices, "files": list(map(vars, outcomes))}
        write_text(self.out / RECORD_NAME, json.dumps(record, indent=2, ensure_ascii=False) + "\n")
        self._journal.unlink(missing_ok=True)

    def _write_table(self) -> None:
        outcomes = [o for o in self._outcomes.values() if o.status == "done" and o.tables]
        names = short_names(list(self._outcomes))
        parts = [Part(names[o.path], o.tables, table_path(self.out, o)) for o in outcomes]
        if parts := [part for part in parts if part.path.exists()]:
            write_csv(self.out / TABLE_NAME, parts)


def short_names(paths: list[str]) -> dict[str, str]:
    """Each path from the deepest folder that holds them all."""
    try:
        root = os.path.commonpath([Path(path).parent for path in paths])
    except ValueError:  # on several drives
        return {path: path for path in paths}
    return {path: Path(path).relative_to(root).as_posix() for path in paths}


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(out / _PRIVATE / "lock", timeout=0)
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


def _first_difference(old: Any, new: Any, place: str = "") -> str:
    if old == new:
        return ""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(old.get(key), new.get(key), key) for key in old | new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(a, b, place) for a, b in zip(old, new, strict=True)]
    else:
        old, new = [value.strip() if isinstance(value, str) else value for value in (old, new)]
        return f"{place} was {old!r:.120}, and is now {new!r:.120}"
    return next(filter(None, (_first_difference(*pair) for pair in pairs)), "they differ")


def _stem(path: Path) -> str:
    stem = re.sub(r"(\.ome)?\.\w+$", "", path.name, flags=re.IGNORECASE)
    return _shortened(stem)


def _shortened(stem: str) -> str:
    """What every file system takes, and none hides."""
    stem = re.sub(r'^\.|[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", stem)
    return stem.encode()[:_STEM_BYTES].decode(errors="ignore") or "image"


def _stem_of_output(path: Path) -> str | None:
    match = _OUTPUT.fullmatch(unicodedata.normalize("NFC", path.name))
    return match and _folded(match[1])


def _folded(name: str) -> str:
    """Equal for names that are one file on Windows or macOS."""
    return unicodedata.normalize("NFC", name).casefold()
