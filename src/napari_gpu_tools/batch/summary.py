"""One image's rows of summary.csv: counts, means and numbers for every frame, empty ones too."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..execution.declaration.tables import is_measurement
from .tables import Number, NumericRows, Table, by_column, distinct, longest, value_at


def summarize(tables: Mapping[str, Table], numbers: Mapping[str, Number]) -> Table:
    """A row for each frame, and for each channel if all the tables go by channel.

    Along an axis that gets no rows, a result gets a column for each position. So the count of a
    table that has no channels is not repeated for each channel of another result.
    """
    measures = [
        (f"{name}_{column}" if len(tables) > 1 else column, number)
        for name, table in tables.items()
        for column, number in _count_and_means(table)
    ]
    measures += numbers.items()
    leading = [table.looped for table in tables.values()]
    leading = leading or [number.looped for number in numbers.values() if number.looped]
    looped = {
        axis: length
        for axis, length in longest(number.looped for _, number in measures).items()
        if axis == "t" or all(axis in axes for axes in leading)
    }
    columns = []
    for name, number in measures:
        others = {axis: n for axis, n in number.looped.items() if axis not in looped}
        for place in _positions(others):
            suffix = "".join(f"_{axis}{at}" for axis, at in place.items())
            columns.append((name + suffix, number, place))
    rows = [
        [*frame.values(), *[value_at(number, frame | place) for _, number, place in columns]]
        for frame in _positions(looped)
    ]
    return Table(distinct([*looped, *[name for name, _, _ in columns]]), rows, looped)


def _count_and_means(table: Table) -> Iterator[tuple[str, Number]]:
    shape = tuple(table.looped.values())
    size, columns = math.prod(shape), _numeric_columns(table)
    frame = np.zeros(len(table.rows), int)  # each row's, counted through all the looped axes
    for axis, length in table.looped.items():
        frame = frame * length + np.array(columns.pop(axis), int)
    yield "count", Number(np.bincount(frame, minlength=size).reshape(shape), table.looped)
    names = list(filter(is_measurement, columns))
    values = np.array([columns[name] for name in names], float).reshape(len(names), len(frame))
    is_known = ~np.isnan(values)
    bins = (size * np.arange(len(names))[:, None] + frame)[is_known]  # for each column and frame
    counts = np.bincount(bins, minlength=size * len(names))
    sums = np.bincount(bins, values[is_known], minlength=len(counts))
    means = (sums / np.maximum(counts, 1)).astype(object)
    means[counts == 0] = None
    for name, own in zip(names, means.reshape(len(names), size), strict=True):
        yield f"mean_{name}", Number(own.reshape(shape), table.looped)


def _numeric_columns(table: Table) -> dict[str, Any]:
    if isinstance(table.rows, NumericRows):
        return dict(zip(table.columns, table.rows.values, strict=True))
    columns = by_column(table.columns, table.rows)
    return {name: cells for name, cells in columns.items() if _are_numbers_or_missing(cells)}


def _are_numbers_or_missing(cells: Sequence[Any]) -> bool:
    return all(issubclass(kind, int | float | None) for kind in set(map(type, cells)))


def _positions(lengths: Mapping[str, int]) -> Iterator[dict[str, int]]:
    places = itertools.product(*map(range, lengths.values()))
    return (dict(zip(lengths, at, strict=True)) for at in places)
