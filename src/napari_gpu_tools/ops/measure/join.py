"""Two tables of the same objects as one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...execution import Kind, TableOperation, declare
from ...execution.declaration.inputs import TableInput
from ...execution.declaration.parameters import REQUIRED, Flag, Text
from ...execution.declaration.tables import looped_lengths


class Join(TableOperation):
    """Put two tables of the same objects side by side, such as nuclei and their cytoplasm.

    Rows are matched on the looped axes (``t``, ``c``) and ``label``. A table that lacks one of
    those columns serves for all its values. An object that only one table has keeps its row, with
    NaN in the other's columns.

    Returns
    -------
    table
        In order of frame and label, with the first table's columns and then the other's.

    Examples
    --------
    >>> image = np.array([8, 2, 9, 3])
    >>> inner, outer = gt.measure([1, 0, 2, 0], image), gt.measure([0, 1, 0, 2], image)
    >>> joined = gt.join(inner, outer, suffix="_ring", ratios=True)
    >>> joined[["label", "intensity_mean", "intensity_mean_ring", "intensity_mean_ratio"]]
       label  intensity_mean  intensity_mean_ring  intensity_mean_ratio
    0      1             8.0                  2.0                   4.0
    1      2             9.0                  3.0                   3.0
    """

    name = "join"
    title = "Join tables"
    menu = "measure"
    synonyms = ("merge", "ratio", "translocation", "cytoplasm", "side by side")
    positional = ("other",)
    outputs = {"table": Kind.TABLE}

    other = TableInput(REQUIRED, "The table whose columns are added.").shown("with")
    suffix = Text("_2", "Ends the names of the other table's columns that the first has too.")
    ratios = Flag(
        False,
        "For each mean intensity that both have, add the first table's over the other's, under "
        "its name with ``_ratio``. It is NaN where the other's is 0.",
    ).shown("ratios of means", start=True)

    def prepare(self) -> None:
        tables = {"table": self.table, "other": self.other}
        lengths = [looped_lengths(table) for table in tables.values()]
        self._lengths = _common_lengths(self.table, self.other, *lengths)
        has_labels = any("label" in table for table in tables.values())
        self._keys = [*self._lengths, *["label"] * has_labels]
        for name, table in tables.items():
            keys = [key for key in self._keys if key in table]
            if table.duplicated(keys).any() if keys else len(table) > 1:
                raise ValueError(
                    f"{name} must have one row for each {' and '.join(keys) or 'image'}, to be "
                    "matched, but has several"
                )
        shared = [name for name in self.other if name in self.table and name not in self._keys]
        self._renamed = {name: f"{name}{self.suffix}" for name in shared}
        means = [name for name in shared if str(name).startswith("intensity_mean")]
        self._ratios = {f"{name}_ratio": name for name in means if self.ratios}
        names = [*self._renamed.values(), *self._ratios]
        for name in names:
            if name in self.table or name in self.other or names.count(name) > 1:
                raise ValueError(
                    f"The joined table would have two columns named {name!r}. Choose another "
                    "suffix, or leave out the ratios."
                )

    def derive(self) -> Any:
        first, other = self.table, self.other.rename(columns=self._renamed)
        left, right = self._at_every_position(first), self._at_every_position(other)
        on = [key for key in self._keys if key in left and key in right]
        # A frame's values go to each of its objects, and a frame with no objects has no row.
        how = {(True, False): "left", (False, True): "right"}.get(
            ("label" in left, "label" in right)
        )
        joined = left.merge(right, how or "outer", on) if on else left.merge(right, "cross")
        joined = joined[[*self._keys, *joined.columns.drop(self._keys)]]
        joined = joined.sort_values(self._keys, ignore_index=True)
        for name, mean in self._ratios.items():
            below = joined[self._renamed[mean]]
            joined[name] = joined[mean] / below.where(below != 0)
        units = self.other.attrs.get("units", {})
        units = {self._renamed.get(name, name): unit for name, unit in units.items()}
        units |= first.attrs.get("units", {})
        joined.attrs = {
            "units": {name: units.get(name, "") for name in joined},
            "lengths": self._lengths,
            "spacing": other.attrs.get("spacing", {}) | first.attrs.get("spacing", {}),
        }
        return joined

    def _at_every_position(self, table: Any) -> Any:
        for axis, length in self._lengths.items():
            if axis not in table:
                positions = np.repeat(np.arange(length), len(table))
                table = table.iloc[np.tile(np.arange(len(table)), length)].assign(
                    **{axis: positions}
                )
        return table


def _common_lengths(
    table: Any, other: Any, first: Mapping[str, int], second: Mapping[str, int]
) -> dict[str, int]:
    stated = [one.attrs.get("lengths", {}) for one in (table, other)]
    for axis in first.keys() & second.keys():
        if all(axis in lengths for lengths in stated) and first[axis] != second[axis]:
            raise ValueError(
                f"other must be of the first table's {first[axis]} positions along "
                f"{axis.upper()}, not of {second[axis]}"
            )
    return {axis: max(first.get(axis, 0), second.get(axis, 0)) for axis in (*first, *second)}


join = declare(Join)
