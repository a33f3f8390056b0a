"""Sorting what `process` returns into tables, numbers and images."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..execution import Image
from ..execution.axes import SPATIAL_LETTERS
from ..workflow.recording.recipe import numbered

NUMBERS = "numbers"  # the name of the table that all numbers go into

Lengths = dict[str, int]  # of looped axes, by the name of their column

_LARGEST_EXACT = 2**53  # of the integers that a float holds


@dataclass(frozen=True)
class NumericRows:
    """The rows of a table of numbers alone, with no Python object for each cell.

    Attributes
    ----------
    values
        Column by column. NaN is a missing value.
    kinds
        NumPy's letter for what each column stands for: ``f``, ``i`` or ``b``.
    """

    values: NDArray[np.float64]
    kinds: str

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def __getitem__(self, rows: slice) -> "NumericRows":
        return NumericRows(self.values[:, rows], self.kinds)


Rows = list[list[Any]] | NumericRows


class Table(NamedTuple):
    """`looped` has the columns that say which frame a row is of, and `unit` is None if unstated."""

    columns: list[str]
    rows: Rows
    looped: Lengths
    unit: str | None = None


class Number(NamedTuple):
    """One value for each position along the `looped` axes."""

    values: np.ndarray[Any, Any]
    looped: Lengths


class Results(NamedTuple):
    tables: dict[str, Table]
    numbers: dict[str, Number]
    arrays: dict[str, Any]


def sort_results(results: Mapping[str, Any], of_input: Lengths, notes: list[str]) -> Results:
    """A result may have fewer looped axes than the input, or fewer frames, after `select`."""
    images = [result for result in results.values() if isinstance(result, Image)]
    known = [looped_lengths(image.axes, image.shape) for image in images]
    tables = {
        name: from_pandas(result, [*known, of_input])
        for name, result in results.items()
        if hasattr(result, "itertuples")
    }
    known += [table.looped for table in tables.values()]
    numbers, arrays = {}, {}
    for name, result in results.items():
        if isinstance(result, str | int | float | np.generic):
            numbers[name] = Number(np.asarray(result, object), {})
        elif (looped := _axes_of_numbers(name, result, of_input, known, notes)) is not None:
            numbers[name] = Number(result.copy(), looped)  # `process` may fill it again
        elif name not in tables:
            arrays[name] = result
    return Results(tables, numbers, arrays)


def with_numbers(results: Results, order: Lengths) -> dict[str, Table]:
    """The tables, and one more with a column for each number and a row for each frame."""
    if not results.numbers:
        return results.tables
    lengths = longest(number.looped for number in results.numbers.values())
    looped = {axis: lengths[axis] for axis in order | lengths if axis in lengths}
    rows = []
    for at in np.ndindex(*looped.values()):
        position = dict(zip(looped, at, strict=True))
        rows.append([*at, *[value_at(number, position) for number in results.numbers.values()]])
    name = next(name for name in numbered(NUMBERS) if name not in results.tables)
    return results.tables | {name: Table(distinct([*looped, *results.numbers]), rows, looped)}


def value_at(number: Number, position: Mapping[str, int]) -> Any:
    """A number that lacks an axis serves for all its positions."""
    if any(position[axis] >= length for axis, length in number.looped.items()):
        return None
    return number.values[tuple([position[axis] for axis in number.looped])]


def longest(lengths: Iterable[Lengths]) -> Lengths:
    merged: Lengths = {}
    for some in lengths:
        merged |= {axis: max(length, merged.get(axis, 0)) for axis, length in some.items()}
    return merged


def looped_lengths(axes: str | None, shape: Sequence[int]) -> Lengths:
    pairs = zip(axes or "", shape, strict=False)
    return {letter.lower(): int(n) for letter, n in pairs if letter not in SPATIAL_LETTERS}


def looped_columns(columns: list[str], rows: Rows, known: list[Lengths]) -> Lengths:
    """The columns that count along a looped axis, each with the first known length that fits."""
    looped: Lengths = {}
    for at, name in enumerate(columns):
        for length in [lengths[name] for lengths in known if name in lengths]:
            if _counts_below(length, rows, at):
                looped.setdefault(name, length)
    return looped


def by_column(columns: list[str], rows: list[list[Any]]) -> dict[str, Sequence[Any]]:
    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    return dict(zip(columns, cells, strict=True))


def one_unit(units: Mapping[str, str]) -> str:
    """The unit of length that all have, or else each one's name with its unit."""
    shared = {unit.rstrip("²³") for unit in units.values()}
    if len(shared) > 1:
        return "; ".join(f"{name}: {unit}" for name, unit in units.items() if unit)
    return "".join(shared)


def distinct(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        if name in found:
            name = next(free for free in numbered(name, "{}_{}") if free not in found)
        found[name] = None
    return list(found)


def from_pandas(table: Any, known: list[Lengths]) -> Table:
    known = [table.attrs.get("lengths", {}), *known]
    table, columns, unit = flattened(table)
    rows = _numeric_rows(table) or listed_rows(table)
    return Table(columns, rows, looped_columns(columns, rows, known), unit)


def flattened(table: Any) -> tuple[Any, list[str], str | None]:
    """A pandas table with its named index as columns; distinct names for them; and its unit."""
    units = table.attrs.get("units")
    if any(name is not None for name in table.index.names):
        table = table.reset_index()
    columns, unit = distinct(map(str, table.columns.tolist())), None
    if isinstance(units, Mapping):
        unit = one_unit({name: str(units[name]) for name in columns if units.get(name)})
    return table, columns, unit


def listed_rows(table: Any) -> list[list[Any]]:
    rows: list[list[Any]] = table.to_numpy(object, na_value=None).tolist()
    return rows


def _numeric_rows(table: Any) -> NumericRows | None:
    dtypes = table.dtypes.tolist()
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        return None
    kinds = "".join([dtype.kind for dtype in dtypes]).replace("u", "i")
    values = table.to_numpy(np.float64, copy=True).T
    integers = values[[at for at, kind in enumerate(kinds) if kind == "i"]]
    return NumericRows(values, kinds) if abs(integers).max(initial=0) < _LARGEST_EXACT else None


def _counts_below(length: int, rows: Rows, at: int) -> bool:
    if isinstance(rows, NumericRows):
        values = rows.values[at]
        return rows.kinds[at] != "f" and bool(values.min() >= 0 and values.max() < length)
    return all(isinstance(row[at], int) and 0 <= row[at] < length for row in rows)


def _axes_of_numbers(
    name: str, result: Any, of_input: Lengths, of_others: list[Lengths], notes: list[str]
) -> Lengths | None:
    """The looped axes that have the shape of `result`, or None if it is no array of numbers."""
    if not isinstance(result, np.ndarray):
        return None
    choices = map(dict, combinations(of_input.items(), result.ndim))
    fitting = []
    for looped in [*choices, *of_others]:
        if tuple(looped.values()) == result.shape and looped not in fitting:
            fitting.append(looped)
    if len(fitting) < 2 or result.size == 1:
        return next(iter(fitting), None)
    either = " or ".join("".join(looped) for looped in fitting)
    shared = [looped for looped in fitting if looped in of_others]
    if len(shared) != 1:
        raise ValueError(
            f"The numbers {name!r} could be along {either}, which are equally long. Return the "
            "image that they were measured on too, or a table with a column for their axis"
        )
    notes.append(f"{name!r} is taken to be along {''.join(shared[0])}, like the other results")
    return shared[0]
