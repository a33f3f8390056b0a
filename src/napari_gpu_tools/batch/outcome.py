"""One image of a run: where it comes from, and what has become of it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

PRIVATE = ".run"  # the subfolder of the results that holds what is needed to resume

Key = tuple[str, str | None]


class BatchError(Exception):
    """The run cannot start. The message says what to do."""


class MixedResultsError(BatchError):
    """The folder's results may not go with this run's, unless they are overwritten."""

    def __init__(self, out: Path, what: str) -> None:
        self.reason = f"{out} holds {what}."
        super().__init__(f"{self.reason} Choose another folder, or add --overwrite to start again.")


@dataclass
class Outcome:
    """One image's entry in the record.

    Attributes
    ----------
    path
        Its file, or the first of them.
    stem
        What the names of its results begin with.
    series, series_index
        Which of the file's images it is, where there are several.
    joined
        Each channel's file, from the folder of `path`, where channels are separate files.
    fields
        The parts of its name that the pattern picks out.
    outputs, output_stamps
        Each image result's file, and that file's stamp as it was written.
    tables, units
        Each table's columns, and its unit if it states one.
    summary
        Its columns in summary.csv. Its rows are kept with those of the tables.
    rows_file, rows_at
        The file that has its rows, and their start, length and checksum there.
    packed_rows
        Its rows, until the record takes them over.
    frames
        How many frames its results have, where they are all images.
    stamp
        Changes when one of its files does.
    read
        The other files that `process` used, until the record takes them over.
    """

    path: str
    stem: str = ""
    series: str | None = None
    series_index: int | None = None
    joined: dict[str, str] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    status: Literal["pending", "done", "failed"] = "pending"
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    output_stamps: dict[str, list[int]] = field(default_factory=dict)
    tables: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    rows_file: str = ""
    rows_at: list[int] = field(default_factory=list)
    packed_rows: bytes = field(default=b"", repr=False)
    frames: int | None = None
    axes: str | None = None
    device: str | None = None
    seconds: float = 0.0
    stamp: list[int] = field(default_factory=list)
    read: dict[str, str | None] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        return self.path, self.series

    @property
    def files(self) -> list[Path]:
        """A file for each channel that is joined, or else its own."""
        path = Path(self.path)
        return [Path(os.path.normpath(path.parent / f)) for f in self.joined.values()] or [path]

    def rows_path(self, out: Path) -> Path:
        return out / PRIVATE / (self.rows_file or f"{self.stem}.json")

    def afresh(self) -> "Outcome":
        """The same image, with nothing done."""
        source = (self.path, self.stem, self.series, self.series_index, self.joined, self.fields)
        return Outcome(*source, stamp=self.stamp)

    def fail(self, error: str) -> None:
        self.status, self.error = "failed", error
