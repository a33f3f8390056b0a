"""A run's two CSV files, which are joined from its images' rows at the end."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .csv_text import FORMULA, Section, write_csv, write_sections
from .kept_rows import summary_rows_of, table_rows_of
from .outcome import Outcome
from .stems import short_names
from .tables import distinct, flattened, listed_rows, one_unit

RESULTS_NAME, SUMMARY_NAME = "results.csv", "summary.csv"
_ROWS_AT_ONCE = 2000  # as Python's objects they are large, and other threads wait meanwhile


def write_results(path: Path, out: Path, outcomes: Sequence[Outcome]) -> None:
    """All the tables' rows. With several tables, a column tells which.

    The series, the parts of the name and the unit come last, so that no table's column moves.
    """
    done = [outcome for outcome in outcomes if outcome.status == "done" and outcome.tables]
    files, described = short_names(outcomes), _describing_columns(outcomes)
    leading = ["file", "result"][: min(len({name for o in done for name in o.tables}), 2)]
    columns = _union(names for outcome in done for names in outcome.tables.values())
    trailing = described + ["unit"] * any(outcome.units for outcome in done)

    def sections() -> Iterator[Section]:
        for outcome in done:
            for name, rows in table_rows_of(outcome, out).items():
                start = [files[outcome.path], name][: len(leading)]
                about = _description(outcome) | {"unit": outcome.units.get(name)}
                own = {column: at for at, column in enumerate(outcome.tables[name])}
                yield Section(
                    start, rows, tuple(map(own.get, columns)), [*map(about.get, trailing)]
                )

    write_sections(path, distinct(leading + columns + trailing), sections())


def write_summary(path: Path, out: Path, outcomes: Sequence[Outcome]) -> None:
    write_csv(path, _summary_rows(out, outcomes))


def _summary_rows(out: Path, outcomes: Sequence[Outcome]) -> Iterator[list[Any]]:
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
            rows = summary_rows_of(outcome, out)
            frames = [dict(zip(outcome.summary, row, strict=True)) for row in rows]
        elif outcome.status == "done" and outcome.frames:
            frames = [{"t": t} for t in range(outcome.frames)]
        start = [files[outcome.path], *map(_description(outcome).get, described)]
        for values in frames:
            yield [*start, *map(values.get, columns), one_unit(outcome.units), outcome.status]


def table_rows(table: Any, file: str | None = None) -> Iterator[list[Any]]:
    """The header and rows of a pandas table. With its image's `file`, as in results.csv."""
    table, columns, unit = flattened(table)
    before = {} if file is None else {"file": file}
    after = {} if file is None or unit is None else {"unit": unit}
    yield distinct([*before, *columns, *after])
    for start in range(0, len(table), _ROWS_AT_ONCE):
        for row in listed_rows(table.iloc[start : start + _ROWS_AT_ONCE]):
            yield [*before.values(), *row, *after.values()]


def read_csv(path: Path, texts: Iterable[str] = ()) -> Any:
    """A run's CSV file as a pandas table. `texts` are further columns that are never numbers."""
    import pandas as pd

    def restored(cell: str) -> str:
        return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell

    converters = dict.fromkeys(["file", "series", "result", "unit", *texts], restored)
    return pd.read_csv(path, converters=converters)


def _description(outcome: Outcome) -> dict[str, str | None]:
    return {"series": outcome.series, **outcome.fields}


def _describing_columns(outcomes: Sequence[Outcome]) -> list[str]:
    has_series = any(outcome.series is not None for outcome in outcomes)
    return ["series"] * has_series + _union(outcome.fields for outcome in outcomes)


def _union(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
