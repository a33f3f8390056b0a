"""Rows are kept image by image as a run goes, and joined into its two CSV files at the end."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..io.atomic import replacing, write_text
from .outcome import Outcome
from .stems import short_names
from .tables import Table, by_column, distinct, from_pandas, one_unit

RESULTS_NAME, SUMMARY_NAME = "results.csv", "summary.csv"
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")  # noqa: RUF001
_ROWS_AT_ONCE = 2000  # as Python's objects they are large, and other threads wait meanwhile

Rows = Iterator[list[Any]]


def save_rows(out: Path, outcome: Outcome, tables: Mapping[str, Table], summary: Table) -> None:
    """The outcome gets the columns, so that a header can be written before any row is read."""
    rows = {name: table.rows for name, table in tables.items()}
    write_text(outcome.rows_path(out), json.dumps([rows, summary.rows], default=_for_json))
    outcome.tables = {name: table.columns for name, table in tables.items()}
    outcome.units = {name: table.unit for name, table in tables.items() if table.unit is not None}
    outcome.summary = summary.columns


def result_rows(out: Path, outcomes: Sequence[Outcome]) -> Rows:
    """The header and all the tables' rows. With several tables, a column tells which.

    The series, the parts of the name and the unit come last, so that no table's column moves.
    """
    done = [outcome for outcome in outcomes if outcome.status == "done" and outcome.tables]
    files, described = short_names(outcomes), _describing_columns(outcomes)
    leading = ["file", "result"][: min(len({name for o in done for name in o.tables}), 2)]
    columns = _union(names for outcome in done for names in outcome.tables.values())
    trailing = described + ["unit"] * any(outcome.units for outcome in done)
    yield distinct(leading + columns + trailing)
    for outcome in done:
        for name, rows in json.loads(outcome.rows_path(out).read_bytes())[0].items():
            start = [files[outcome.path], name][: len(leading)]
            about = _description(outcome) | {"unit": outcome.units.get(name)}
            own, end = outcome.tables[name], [about.get(column) for column in trailing]
            if own != columns:
                cells, blanks = by_column(own, rows), [None] * len(rows)
                rows = zip(*[cells.get(column, blanks) for column in columns], strict=True)
            for row in rows:
                yield [*start, *row, *end]


def summary_rows(out: Path, outcomes: Sequence[Outcome]) -> Rows:
    """The header and a row for every frame. An image that is not done has one, with no numbers."""
    files, described = short_names(outcomes), _describing_columns(outcomes)
    columns = _union(o.summary or ["t"] * bool(o.frames) for o in outcomes if o.status == "done")
    columns.sort(key=lambda name: name not in ("t", "c"))  # even if the first image has neither
    # A result keeps its name, even if one of the other columns has it too.
    names = distinct(["file", *columns, *described, "unit", "status"])
    end = 1 + len(columns)
    yield [names[0], *names[end:-2], *names[1:end], *names[-2:]]
    for outcome in outcomes:
        frames: list[dict[str, Any]] = [{}]
        if outcome.status == "done" and outcome.tables:
            rows = json.loads(outcome.rows_path(out).read_bytes())[1]
            frames = [dict(zip(outcome.summary, row, strict=True)) for row in rows]
        elif outcome.status == "done" and outcome.frames:
            frames = [{"t": t} for t in range(outcome.frames)]
        start = [files[outcome.path], *map(_description(outcome).get, described)]
        for values in frames:
            yield [*start, *map(values.get, columns), one_unit(outcome.units), outcome.status]


def table_rows(table: Any, file: str | None = None) -> Rows:
    """The header and rows of a pandas table. With its image's `file`, as in results.csv."""
    empty = from_pandas(table[:0], [])
    before = {} if file is None else {"file": file}
    after = {} if file is None or empty.unit is None else {"unit": empty.unit}
    yield distinct([*before, *empty.columns, *after])
    for start in range(0, len(table), _ROWS_AT_ONCE):
        for row in from_pandas(table[start : start + _ROWS_AT_ONCE], []).rows:
            yield [*before.values(), *row, *after.values()]


def write_csv(path: Path, rows: Rows) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            # Nearly all cells are numbers, for which a call would double the time.
            [as_cell(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )


def read_csv(path: Path, texts: Iterable[str] = ()) -> Any:
    """A run's CSV file as a pandas table. `texts` are further columns that are never numbers."""
    import pandas as pd

    def restored(cell: str) -> str:
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell

    converters = dict.fromkeys(["file", "series", "result", "unit", *texts], restored)
    return pd.read_csv(path, converters=converters)


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _description(outcome: Outcome) -> dict[str, str | None]:
    return {"series": outcome.series, **outcome.fields}


def _describing_columns(outcomes: Sequence[Outcome]) -> list[str]:
    has_series = any(outcome.series is not None for outcome in outcomes)
    return ["series"] * has_series + _union(outcome.fields for outcome in outcomes)


def _union(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
