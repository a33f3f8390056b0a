"""What a table says about itself: the frames that its rows are of, and its coordinates' steps.

Our tables state these in ``attrs``. One from a CSV file does not, and its columns have to tell.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..axes import SPATIAL_LETTERS
from ..tiling.runs import Run

_IDS = ("label", "parent", "track", "parent_track")


def looped_lengths(table: Any) -> dict[str, int]:
    """The columns that count along a looped axis, such as ``t``, each with that axis's length."""
    stated, lengths = table.attrs.get("lengths", {}), {}
    for name in table.columns:
        is_letter = isinstance(name, str) and len(name) == 1 and "a" <= name <= "z"
        if not is_letter or name.upper() in SPATIAL_LETTERS or table[name].dtype.kind not in "iu":
            break  # they come first
        lengths[name] = 0
    lengths |= {name: length for name, length in stated.items() if name in table}
    return {
        name: max(n, int(table[name].to_numpy().max(initial=-1)) + 1) for name, n in lengths.items()
    }


def is_measurement(column: str) -> bool:
    """Whether its mean says something: it neither names an object nor places it."""
    return column not in _IDS and not column.startswith(("label", "centroid_", "bbox_"))


def check_columns(name: str, table: Any, needed: list[str]) -> None:
    if missing := [column for column in needed if column not in table]:
        raise ValueError(
            f"{name} must have the column {missing[0]!r}, but has "
            f"{', '.join(map(repr, table.columns)) or 'none'}"
        )


def centroids_in_pixels(table: Any, axes: str, spacing: tuple[float, ...]) -> NDArray[np.float64]:
    """A column for each of the axes. `spacing` serves for a table that does not state its own."""
    steps = dict(zip(axes.lower(), spacing, strict=True)) | table.attrs.get("spacing", {})
    columns = [
        table[f"centroid_{a}"].to_numpy(float, na_value=np.nan) / steps[a] for a in axes.lower()
    ]
    return np.stack(columns).T


def check_frames(name: str, table: Any, frames: Run, may_have_more: bool) -> None:
    """Refuse a table that was not made from frames like these."""
    lengths = dict(zip(frames.axes.lower(), frames.box.shape, strict=True))
    stated = table.attrs.get("lengths", {})
    for axis, length in looped_lengths(table).items():
        if axis in lengths:
            if length > lengths[axis] or stated.get(axis, lengths[axis]) != lengths[axis]:
                raise ValueError(
                    f"{name} must be of the image's {lengths[axis]} positions along "
                    f"{axis.upper()}, not of {length}"
                )
        elif not may_have_more and (table[axis].nunique() if len(table) else length) > 1:
            raise ValueError(
                f"{name} must have one row for each object, but has rows for each position along "
                f"{axis.upper()}, an axis that the labels lack. Measure one of those positions."
            )


class RowsByFrame:
    """Finds the rows of a run's frames. A table that lacks a looped axis serves for all of it."""

    def __init__(self, table: Any) -> None:
        self.lengths = looped_lengths(table)
        self._positions = {axis: table[axis].to_numpy() for axis in self.lengths}
        self._count = len(table)
        self._sorted: dict[str, tuple[NDArray[np.intp], NDArray[np.int64]]] = {}

    def of(self, run: Run) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows in order of frame, and each one's frame, counted from the run's first."""
        positions = {letter.lower(): at for letter, at in run.positions().items()}
        shared = [axis for axis in positions if axis in self.lengths]
        if not shared and run.frames == 1:
            return np.arange(self._count), np.zeros(self._count, np.intp)
        if run.axes not in self._sorted:
            keys = self._keys(self._positions, shared, self._count)
            order = np.argsort(keys, kind="stable")
            self._sorted[run.axes] = order, keys[order]
        order, keys = self._sorted[run.axes]
        wanted = self._keys(positions, shared, run.frames)
        starts = np.searchsorted(keys, wanted)
        counts = np.searchsorted(keys, wanted, "right") - starts
        frames = np.repeat(np.arange(run.frames), counts)
        skipped = starts - (np.cumsum(counts) - counts)
        return order[np.arange(len(frames)) + skipped[frames]], frames

    def _keys(self, positions: Mapping[str, Any], axes: list[str], count: int) -> NDArray[np.int64]:
        keys = np.zeros(count, np.int64)
        for axis in axes:  # all positions past the table's last one share a key that no row has
            length = self.lengths[axis]
            keys = keys * (length + 1) + np.minimum(positions[axis], length).astype(np.int64)
        return keys
