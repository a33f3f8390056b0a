"""Table and number results: kept file by file, and joined into one CSV."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..execution.axes import SPATIAL_LETTERS
from ..io.atomic import replacing, write_text
from ..workflow.recording.recipe import numbered, plain

_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")  # noqa: RUF001


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]


class Part(NamedTuple):
    """One file's tables: its name in the CSV, their columns, and where they are kept."""

    file: str
    columns: Mapping[str, list[str]]
    path: Path


def split_off_tables(
    results: Mapping[str, Any], axes: str, shape: tuple[int, ...]
) -> tuple[dict[str, Table], dict[str, Any]]:
    """The tables, and the rest. Numbers become columns, with a row for the file or each frame."""
    looped = {a.lower(): n for a, n in zip(axes, shape, strict=False) if a not in SPATIAL_LETTERS}
    frames = tuple(looped.values())
    tables, numbers, rest = {}, {}, {}
    for name, result in results.items():
        if hasattr(result, "itertuples"):
            tables[name] = _from_pandas(result)
        elif isinstance(result, str | int | float | np.generic):
            numbers[name] = np.asarray(result, object)
        elif isinstance(result, np.ndarray) and result.shape in ((), frames):
            numbers[name] = result
        else:
            rest[name] = result
    if numbers:
        if not any(values.ndim for values in numbers.values()):
            looped, frames = {}, ()
        columns = [np.broadcast_to(values, frames) for values in numbers.values()]
        rows = [[*at, *[column[at] for column in columns]] for at in np.ndindex(frames)]
        name = next(name for name in numbered("numbers") if name not in tables)
        tables[name] = Table(_distinct([*looped, *numbers]), rows)
    return tables, rest


def save_tables(path: Path, tables: Mapping[str, Table]) -> None:
    rows = {name: plain(table.rows) for name, table in tables.items()}
    write_text(path, json.dumps(rows, default=str))


def write_csv(path: Path, parts: list[Part]) -> None:
    """Join the parts one at a time. With several tables for each file, a column tells which."""
    names = {name for part in parts for name in part.columns}
    lists = [columns for part in parts for columns in part.columns.values()]
    columns = list(dict.fromkeys(column for columns in lists for column in columns))
    leading = ["file", "result"][: min(len(names), 2)]
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, _distinct(leading + columns)))
        for part in parts:
            for name, rows in json.loads(part.path.read_bytes()).items():
                start = [part.file, name][: len(leading)]
                for row in rows:
                    values = dict(zip(part.columns[name], row, strict=True))
                    writer.writerow(map(_cell, [*start, *map(values.get, columns)]))


def _from_pandas(table: Any) -> Table:
    if any(name is not None for name in table.index.names):
        table = table.reset_index()
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return Table(_distinct(map(str, table.columns)), rows)


def _distinct(names: Iterable[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        found.append(next(free for free in numbered(name, "{}_{}") if free not in found))
    return found


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
