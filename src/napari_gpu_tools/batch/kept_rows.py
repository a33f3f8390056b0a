"""The rows of the images that are done, kept so that the CSV files can be written again.

An image's rows are packed as one line of JSON, followed by the floats of its numeric tables. A run
appends these to one file of its own, and each outcome says where its rows lie. In records of
formats 1 and 2, each image has a file with just the JSON.
"""

import json
import os
import secrets
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .outcome import PRIVATE, Outcome
from .tables import NumericRows, Rows, Table

_SUFFIX, _FLOAT = ".rows", np.dtype("<f8")


class RowsFile:
    """The file that this run appends to. It is made when the first rows come."""

    def __init__(self, out: Path) -> None:
        self._folder, self._name, self._length = out / PRIVATE, "", 0
        self._file: BinaryIO | None = None

    def take(self, outcome: Outcome) -> None:
        """Move its packed rows into the file."""
        packed, outcome.packed_rows = outcome.packed_rows, b""
        if not packed or outcome.status != "done":
            return
        if self._file is None:
            self._name, self._length = secrets.token_hex(6) + _SUFFIX, 0
            self._file = (self._folder / self._name).open("xb")
        self._file.write(packed)
        self._file.flush()
        outcome.rows_file, outcome.rows_at[0] = self._name, self._length
        self._length += len(packed)

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with file:
                os.fsync(file.fileno())


def pack_rows(outcome: Outcome, tables: Mapping[str, Table], summary: Table) -> None:
    """The outcome gets the columns too, so that a header can be written before any row is read."""
    listed: dict[str, Any] = {}
    floats = []
    for name, (_, rows, _, _) in tables.items():
        if isinstance(rows, NumericRows):
            listed[name] = {"kinds": rows.kinds, "length": len(rows)}
            floats.append(rows.values.astype(_FLOAT, copy=False).tobytes())
        else:
            listed[name] = rows
    line = json.dumps([listed, summary.rows], default=_for_json)
    outcome.packed_rows = b"".join([line.encode(), b"\n", *floats])
    outcome.rows_at = [0, len(outcome.packed_rows), zlib.crc32(outcome.packed_rows)]
    outcome.tables = {name: table.columns for name, table in tables.items()}
    outcome.units = {name: table.unit for name, table in tables.items() if table.unit is not None}
    outcome.summary = summary.columns


def table_rows_of(outcome: Outcome, out: Path) -> dict[str, Rows]:
    line, _, floats = _packed(outcome, out).partition(b"\n")
    tables: dict[str, Any] = json.loads(line)[0]
    values = np.frombuffer(floats, _FLOAT)
    for name, rows in tables.items():
        if isinstance(rows, dict):
            shape = len(rows["kinds"]), rows["length"]
            own, values = values[: shape[0] * shape[1]], values[shape[0] * shape[1] :]
            tables[name] = NumericRows(own.reshape(shape), rows["kinds"])
    return tables


def summary_rows_of(outcome: Outcome, out: Path) -> list[list[Any]]:
    with outcome.rows_path(out).open("rb") as file:
        file.seek(outcome.rows_at[0] if outcome.rows_at else 0)
        return list(json.loads(file.readline())[1])


def are_rows_whole(outcome: Outcome, out: Path) -> bool:
    """After a power cut, the journal may tell of rows that never reached the disk."""
    try:
        packed = _packed(outcome, out)
    except FileNotFoundError:
        return False
    return not outcome.rows_at or [len(packed), zlib.crc32(packed)] == outcome.rows_at[1:]


def remove_unused_rows(done: Iterable[Outcome], out: Path) -> None:
    used = {outcome.rows_path(out) for outcome in done if outcome.tables}
    for path in (out / PRIVATE).iterdir():
        if path.suffix in (_SUFFIX, ".json") and path not in used:
            path.unlink()


def _packed(outcome: Outcome, out: Path) -> bytes:
    start, length = outcome.rows_at[:2] or (0, -1)
    with outcome.rows_path(out).open("rb") as file:
        file.seek(start)
        return file.read(length)


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
