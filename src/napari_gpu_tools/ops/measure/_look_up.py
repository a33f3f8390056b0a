"""Painting objects with values from a table's rows, and reading the labels at points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, empty, kernels, table, to_device
from ...execution import Run
from ...execution.declaration.tables import RowsByFrame
from ._region_sums import significant_bits

_MOST_QUEUED = 2**19  # bytes that are sent without waiting; the host keeps a copy for a while


class LookUp:
    """A value for each object of a table, which has one row for each frame and label.

    Parameters
    ----------
    dtype
        That of the labels which it will paint.
    """

    def __init__(self, table: Any, dtype: np.dtype[Any]) -> None:
        stated = table["label"].to_numpy()
        if stated.dtype.kind not in "biuf" and len(stated):
            raise TypeError(f"table must have numbers in its column 'label', not {stated.dtype}")
        with np.errstate(invalid="ignore", over="ignore"):
            self.ids: NDArray[Any] = stated.astype(dtype)
        is_possible = self.ids == stated  # else the cast would name another object
        self._is_possible = None if is_possible.all() else is_possible
        self._rows = RowsByFrame(table)
        self.frame_rows = _most_rows_in_a_frame(table, list(self._rows.lengths))

    def scratch(self, values: np.dtype[Any]) -> list[int]:
        return [self.frame_rows * self.ids.itemsize, self.frame_rows * values.itemsize, 8]

    def paint(
        self, labels: DeviceArray, run: Run, values: NDArray[Any], missing: float
    ) -> DeviceArray:
        """`values` has one for each row of the table. Objects with no row get `missing`."""
        ids = self.ids.view(bits_of(self.ids.dtype))
        is_whole = len(labels) == 1 and not self._rows.lengths and self._is_possible is None
        if is_whole and (ids[1:] > ids[:-1]).all():  # the usual table needs no picking or sorting
            return _painted(labels, ids, None, values, missing)
        rows, frames = self._rows.of(run)
        if self._is_possible is not None:
            rows, frames = rows[is_kept := self._is_possible[rows]], frames[is_kept]
        ids = ids.take(rows)
        if not _is_ascending(ids, frames):
            order = np.lexsort((ids, frames))
            ids, rows, frames = ids[order], rows[order], frames[order]
            if not _is_ascending(ids, frames):
                raise ValueError("table must have one row for each object, but a label has two")
        return paint_objects(labels, ids, frames, values.take(rows), missing)


def numbers_in(column: Any) -> NDArray[Any]:
    """A pandas column with NaN for what is missing. NumPy's arithmetic starts far more quickly."""
    values: NDArray[Any] = column.to_numpy()
    return column.to_numpy(float, na_value=np.nan) if values.dtype == object else values


def paint_objects(
    labels: DeviceArray,
    ids: NDArray[Any],
    frames: NDArray[Any],
    values: NDArray[Any],
    missing: float = 0,
) -> DeviceArray:
    """`ids` are the labels' unsigned bits. Objects are in order of frame, and then of those."""
    starts = frames.searchsorted(np.arange(len(labels) + 1)) if len(labels) > 1 else None
    return _painted(labels, ids, starts, values, missing)


def _painted(
    labels: DeviceArray,
    ids: NDArray[Any],
    starts: NDArray[np.intp] | None,
    values: NDArray[Any],
    missing: float,
) -> DeviceArray:
    """`starts` has each frame's first object, and then the count of all; None for one frame."""
    bits = bits_of(values.dtype)
    painted, lanes = empty(labels.shape, values.dtype), _lanes(labels.dtype, values.dtype)
    _program(labels.dtype, values.dtype).launch(
        "paint_values",
        ceil_div(labels.size, lanes),
        labels=labels,
        count=labels.size,
        frame_size=labels.size // len(labels),
        significant=significant_bits(labels.dtype),
        starts=None if starts is None else table(starts, np.int32),
        objects=len(ids),
        ids=None if _count_from_one(ids, starts) else _sent(ids),
        values=_sent(values.view(bits)),
        missing=int(np.array(missing, values.dtype).view(bits)),
        target=painted,
        work=50,
    )
    return painted


def labels_at(labels: DeviceArray, pixels: NDArray[Any]) -> NDArray[Any]:
    """The labels at these indices into the flattened array, and 0 at a negative one."""
    if not len(pixels):
        return np.empty(0, labels.dtype)
    found = empty(pixels.shape, labels.dtype)
    _program(labels.dtype, labels.dtype).launch(
        "labels_at",
        len(pixels),
        labels=labels,
        pixels=_sent(pixels.astype(np.int32, copy=False)),
        count=len(pixels),
        target=found,
    )
    return np.asarray(found)


def _sent(values: NDArray[Any]) -> DeviceArray:
    return table(values, values.dtype) if values.nbytes <= _MOST_QUEUED else to_device(values)


def _program(ids: np.dtype[Any], values: np.dtype[Any]) -> Program:
    return kernels("measure/look_up", T=bits_of(ids), V=bits_of(values), LANES=_lanes(ids, values))


def _lanes(ids: np.dtype[Any], values: np.dtype[Any]) -> int:
    """Buffers are padded to 16 bytes, so no work-item may take more."""
    return 16 // max(ids.itemsize, values.itemsize)


def _is_ascending(ids: NDArray[Any], frames: NDArray[Any]) -> bool:
    return bool(((ids[1:] > ids[:-1]) | (frames[1:] != frames[:-1])).all())


def _count_from_one(ids: NDArray[Any], starts: NDArray[np.intp] | None) -> bool:
    """Whether each frame's ascending ids are 1, 2, 3 ..., as those from `label` are."""
    if starts is None:
        return not len(ids) or (int(ids[0]), int(ids[-1])) == (1, len(ids))
    counts = np.diff(starts)
    lasts = ids[starts[1:][counts > 0] - 1]
    return bool(ids.all() and (lasts == counts[counts > 0]).all())


def _most_rows_in_a_frame(table: Any, looped: list[str]) -> int:
    return int(table.value_counts(looped).max()) + 1 if looped and len(table) else len(table) + 1
