"""Exact sums over each labelled object, which add up across tiles.

Arrays have a leading axis of frames, and an object is one id in one frame.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, empty, kernels, traits, zeros
from ...execution import Box, as_3d

FLOAT_FRACTION_BITS = 149  # sums of floats count in float32's smallest step

# Where the fields of a row begin, in 32-bit words, as in region_sums.cl.
_ID, _LEAST, _GREATEST, _MOMENTS, _STARTS, _STOPS, _COUNT, _SUM = 0, 2, 4, 6, 12, 15, 18, 19
_VOXELS_PER_SLOT, _FEWEST_SLOTS, _MOST_SLOTS = 128, 8, 2**19


class RegionSums(NamedTuple):
    """A row for each object. The last four fields are None without an intensity image.

    `sums` and `squares` are int64 for intensities of up to 16 bits, and otherwise Python ints.
    """

    ids: NDArray[Any]
    frames: NDArray[np.int64]
    counts: NDArray[np.int64]
    moments: NDArray[np.int64]  # sums of coordinates, with a column for each axis
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    least: Any = None
    greatest: Any = None
    sums: Any = None
    squares: Any = None


_JOINS = (
    np.minimum,
    np.minimum,
    np.add,
    np.add,
    np.minimum,
    np.maximum,
    np.minimum,
    np.maximum,
    np.add,
    np.add,
)


def sum_regions(
    labels: DeviceArray,
    corner: Sequence[int],
    intensity: DeviceArray | None = None,
    part: Box | None = None,
) -> RegionSums:
    """The objects of a tile that begins at `corner`, or of a `part` of it, by frame and id."""
    *shape, depth = _stacked_shape(labels)
    values = None if intensity is None else intensity.dtype
    waiting = [Box(as_3d(part.start, 0), as_3d(part.stop, 1)) if part else Box.whole(shape)]
    found = []
    while waiting:
        box = waiting.pop()
        if (rows := _count(labels, intensity, box)) is None:
            # In four, since a pass that overflows costs more than one that fits.
            waiting += [quarter for half in _halves(box) for quarter in _halves(half)]
        else:
            frames = ~rows[:, _STARTS] // depth
            rows = rows.take(_order(_field(rows, _ID, labels.dtype)[:, 0], frames), axis=0)
            found.append(_parsed(rows, corner, depth, labels.dtype, values))
    return found[0] if len(found) == 1 else joined(found)


def keep_objects(labels: DeviceArray, counts: range, within: Box) -> DeviceArray | None:
    """Only the objects with such a count of voxels that lie within the box, with no table sent
    to the host. None if there are too many objects for that.
    """
    shape = _stacked_shape(labels)
    program, rows, state = _fill_table(labels, None, Box.whole(shape[:3]))
    if np.asarray(state)[0]:
        return None
    kept = empty(labels.shape, labels.dtype)
    program.launch(
        "keep_objects",
        ceil_div(labels.nbytes, 16),
        labels=labels,
        significant=significant_bits(labels.dtype),
        shape=shape,
        rows=rows,
        slots=len(rows),
        fewest=min(counts.start, labels.size + 1),
        most=min(counts.stop - 1, labels.size),
        start=as_3d(within.start, 0),
        stop=as_3d(within.stop, 1),
        target=kept,
        work=100,
    )
    return kept


def no_objects(ndim: int, labels: np.dtype[Any], values: np.dtype[Any] | None) -> RegionSums:
    return _parsed(np.empty((0, _words(values)[1]), np.uint32), (0,) * ndim, 1, labels, values)


def joined(parts: Sequence[RegionSums]) -> RegionSums:
    """One row for each object, in order."""
    fields = [np.concatenate(field) for field in zip(*parts, strict=True) if field[0] is not None]
    order = _order(*fields[:2])
    fields = [field.take(order, axis=0) for field in fields]
    ids, frames = fields[:2]
    is_new = np.ones(len(ids), bool)
    is_same_id = (ids[1:] == ids[:-1]) | (ids[:-1] != ids[:-1])  # NaN sorts last, as one id
    is_new[1:] = ~is_same_id | (frames[1:] != frames[:-1])
    firsts = np.flatnonzero(is_new)
    if len(firsts) < len(order):
        with np.errstate(invalid="ignore"):
            fields = [join.reduceat(f, firsts) for join, f in zip(_JOINS, fields, strict=False)]
    return RegionSums(*fields)


def as_ids(ids: NDArray[Any]) -> NDArray[Any]:
    """For a table's column: int64 where that holds them."""
    if ids.dtype.kind == "f":
        fits = bool(((ids == np.floor(ids)) & (abs(ids) < 2.0**63)).all())
    else:
        fits = int(ids.max(initial=0)) < 2**63
    return ids.astype(np.int64) if fits else ids


def region_sums_scratch(size: int, values: np.dtype[Any] | None = None) -> list[int]:
    return [4 * _slots(size) * _words(values)[1]] * 2


def significant_bits(dtype: np.dtype[Any]) -> int:
    """The bits of which one is set in a nonzero value: all but a float's sign."""
    return int(np.iinfo(bits_of(dtype)).max) >> (dtype.kind == "f")


def _stacked_shape(labels: DeviceArray) -> tuple[int, ...]:
    """The kernels' `shape`."""
    depth, height, width = as_3d(labels.shape[1:], 1)
    return len(labels) * depth, height, width, depth


def _order(ids: NDArray[Any], frames: NDArray[Any]) -> NDArray[np.intp]:
    """What sorts objects by frame, and then by id."""
    if not frames.any():
        return np.argsort(ids)
    if ids.dtype.kind == "f" or ids.dtype.itemsize == 8:
        return np.lexsort((ids, frames))
    return np.argsort((frames.astype(np.int64) << 32) + ids)  # one key is several times quicker


def _slots(size: int) -> int:
    return min(max(1 << (size // _VOXELS_PER_SLOT).bit_length(), _FEWEST_SLOTS), _MOST_SLOTS)


def _words(values: np.dtype[Any] | None) -> tuple[int, int]:
    """The words of a row's sum, and of the whole row, which is aligned for 64-bit fields."""
    if values is None:
        return 0, _SUM + 1
    sums, squares = (10, 19) if values.kind == "f" else (3, 6) if values.itemsize == 8 else (2, 3)
    return sums, _SUM + sums + squares


def _count(labels: DeviceArray, intensity: DeviceArray | None, box: Box) -> NDArray[Any] | None:
    """The rows of the objects in `box`, or None if they are too many for the table."""
    program, rows, state = _fill_table(labels, intensity, box)
    listed = empty(rows.shape, np.uint32)
    program.launch(
        "list_objects",
        len(rows),
        labels=labels,
        values=intensity,
        rows=rows,
        slots=len(rows),
        state=state,
        listed=listed,
    )
    del rows
    is_full, count = np.asarray(state)
    return None if is_full else np.asarray(listed[:count])


def _fill_table(
    labels: DeviceArray, intensity: DeviceArray | None, box: Box
) -> tuple[Program, DeviceArray, DeviceArray]:
    """The program, the hash table, and a state whose first entry says that the table is full."""
    sum_words, row_words = _words(None if intensity is None else intensity.dtype)
    patch = (1, 32, 16 if traits().is_cpu else 4)
    program = kernels(
        "measure/region_sums",
        T=bits_of(labels.dtype),
        V=np.dtype(np.uint8) if intensity is None else intensity.dtype,
        SUM_WORDS=sum_words,
        ROW_WORDS=row_words,
        PATCH_HEIGHT=patch[1],
        PATCH_WIDTH=patch[2],
    )
    slots = _slots(labels.size)
    rows, state = zeros((slots, row_words), np.uint32), zeros(2, np.int32)
    patches = math.prod(ceil_div(n, edge) for n, edge in zip(box.shape, patch, strict=True))
    program.launch(
        "count_objects",
        patches,
        labels=labels,
        significant=significant_bits(labels.dtype),
        values=intensity,
        shape=_stacked_shape(labels),
        start=box.start,
        stop=box.stop,
        rows=rows,
        slots=slots,
        is_full=state,
        work=30 * box.size / patches,
    )
    return program, rows, state


def _halves(box: Box) -> list[Box]:
    axis = int(np.argmax(box.shape))
    middle = box.start[axis] + box.shape[axis] // 2
    return [
        Box(box.start, (*box.stop[:axis], middle, *box.stop[axis + 1 :])),
        Box((*box.start[:axis], middle, *box.start[axis + 1 :]), box.stop),
    ]


def _field(rows: NDArray[Any], word: int, dtype: Any, length: int = 1) -> NDArray[Any]:
    kind = np.dtype(np.uint8 if dtype == np.bool_ else dtype)
    return rows.view(np.uint8)[:, 4 * word : 4 * word + length * kind.itemsize].view(kind)


def _parsed(
    rows: NDArray[Any],
    corner: Sequence[int],
    depth: int,
    labels: np.dtype[Any],
    values: np.dtype[Any] | None,
) -> RegionSums:
    def by_axis(word: int, dtype: Any) -> NDArray[np.int64]:
        # Column by column, since NumPy is slow along rows of three.
        return _field(rows, word, dtype, 3)[:, 3 - len(corner) :].astype(np.int64, order="F")

    def whole_numbers(word: int, stop: int) -> NDArray[Any]:
        if values is not None and values.itemsize <= 2:
            return _field(rows, word, np.int64)[:, 0].copy()
        data, step = rows[:, word:stop].tobytes(), 4 * (stop - word)
        pieces = (data[at : at + step] for at in range(0, len(data), step))
        return np.array([int.from_bytes(piece, "little", signed=True) for piece in pieces], object)

    counts = rows[:, _COUNT].astype(np.int64)
    moments = by_axis(_MOMENTS, np.int64)
    starts, stops = ~by_axis(_STARTS, np.int32), by_axis(_STOPS, np.int32)
    frames = (~rows[:, _STARTS] // depth).astype(np.int64)
    for axis, start in enumerate(corner):
        if start or len(corner) - axis == 3:
            shift = start - frames * depth if len(corner) - axis == 3 else start
            moments[:, axis] += counts * shift
            starts[:, axis] += shift
            stops[:, axis] += shift
    regions = RegionSums(
        _field(rows, _ID, labels)[:, 0].copy(), frames, counts, moments, starts, stops
    )
    if values is None:
        return regions
    sum_words, row_words = _words(values)
    return regions._replace(
        least=_field(rows, _LEAST, values)[:, 0].copy(),
        greatest=_field(rows, _GREATEST, values)[:, 0].copy(),
        sums=whole_numbers(_SUM, _SUM + sum_words),
        squares=whole_numbers(_SUM + sum_words, row_words),
    )
