"""A table as the dock's views see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....execution.declaration.tables import is_measurement, looped_lengths

Rows = NDArray[np.intp]  # positions in a table, in rising order
NO_ROWS: Rows = np.empty(0, np.intp)

_PLACES = ("centroid_", "bbox_")
_DETAILS = ("intensity_min", "intensity_max", "intensity_sum", "intensity_std")


@dataclass(eq=False)
class Listing:
    """A pandas table, and what is known about it.

    Attributes
    ----------
    file
        The image that it describes, or None if a column says so for each row.
    interval
        Seconds between frames.
    show_row
        Called with a row's position when it alone is selected.
    """

    name: str
    table: Any
    file: str | None = None
    interval: float | None = None
    show_row: Callable[[int], None] = lambda row: None

    def heading(self, column: str) -> str:
        unit = self.table.attrs.get("units", {}).get(column, "")
        return f"{column} ({unit})" if unit and "px" not in unit else column

    def values(self, column: str) -> NDArray[np.float64]:
        return np.asarray(self.table[column].to_numpy(np.float64, na_value=np.nan))

    @cached_property
    def columns(self) -> list[str]:
        """In the order shown, with details and places last, so that sizes and means are in view."""
        return sorted(self.table, key=lambda n: (n.startswith(_PLACES), n.startswith(_DETAILS)))

    @cached_property
    def numbers(self) -> list[str]:
        """The columns that can be plotted: first measurements, then places, then ids."""
        looped = {"t", "c", *looped_lengths(self.table)}  # a batch's CSV files list none
        names = [name for name in self.columns if self.table[name].dtype.kind in "biuf"]
        names = [name for name in names if self.table[name].first_valid_index() is not None]
        return sorted(
            names, key=lambda n: (n in looped, not is_measurement(n), not n.startswith(_PLACES))
        )
