"""Exact sums over each labelled object, which add up across tiles.

Arrays have a leading axis of frames, and an object is one id in one frame.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import (
    DeviceArray,
    Program,
    bits_of,
    ceil_div,
    empty,
    kernels,
    table,
    traits,
    zeros,
)
from ...execution import Box, as_3d

FLOAT_FRACTION_BITS = 149  # sums of floats count in float32's smallest step

_SUM = 17  # the 32-bit words of a row that come before its sums, as in region_sums.cl
_PRODUCT_WORDS = 12
_VOXELS_PER_SLOT, _FEWEST_SLOTS, _MOST_SLOTS = 128, 8, 2**19


class RegionSums(NamedTuple):
    """A row for each object. `least` to `squares` are None without an intensity image.

    `sums` and `squares` are int64 for intensities of up to 16 bits, and otherwise Python ints.
    `products` is None unless it was asked for. It has the sums of zz, zy, zx, yy, yx and xx, or
    those of them that there are axes for, modulo 2**64.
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
    products: Any = None


_JOINS = {
    **dict.fromkeys(["ids", "frames", "starts", "least"], np.minimum),
    **dict.fromkeys(["stops", "greatest"], np.maximum),
    **dict.fromkeys(["counts", "moments", "sums", "squares", "products"], np.add),
}


def sum_regions(
    labels: DeviceArray,
    corner: Sequence[int],
    intensity: DeviceArray | None = None,
    part: Box | None = None,
    with_products: bool = False,
) -> RegionSums:
    """The objects of a tile that begins at `corner`, or of a `part` of it, by frame and id."""
    values = None if intensity is None else intensity.dtype
    whole = Box.whole(_stacked_shape(labels)[:3])
    waiting = [Box(as_3d(part.start, 0), as_3d(part.stop, 1)) if part else whole]
    found = []
    while waiting:
        box = waiting.pop()
        if (listed := _list_objects(labels, intensity, box, corner, with_products)) is None:
            # In four, since a pass that overflows costs more than one that fits.
            waiting += [quarter for half in _halves(box) for quarter in _halves(half)]
        else:
            found.append(_parsed(listed, len(corner), labels.dtype, values, with_products))
    return found[0] if len(found) == 1 else joined(found)


def keep_objects(labels: DeviceArray, counts: range, within: Box) -> DeviceArray | None:
    """Only the objects with such a count of voxels that lie within the box, with no table sent
    to the host. None if there are too many objects for that.
    """
    shape = _stacked_shape(labels)
    program, rows = _fill_table(labels, None, Box.whole(shape[:3]))
    if _summary(rows, len(labels))[0]:
        return None
    kept = empty(labels.shape, labels.dtype)
    program.launch(
        "keep_objects",
        ceil_div(labels.nbytes, 16),
        labels=labels,
        significant=significant_bits(labels.dtype),
        shape=shape,
        rows=rows,
        slots=_slots(labels.size),
        fewest=min(counts.start, labels.size + 1),
        most=min(counts.stop - 1, labels.size),
        start=as_3d(within.start, 0),
        stop=as_3d(within.stop, 1),
        target=kept,
        work=100,
    )
    return kept


def no_objects(
    ndim: int, labels: np.dtype[Any], values: np.dtype[Any] | None, with_products: bool = False
) -> RegionSums:
    listed = np.empty((_columns(ndim, values, with_products), 0), np.int64)
    return _parsed(listed, ndim, labels, values, with_products)


def joined(parts: Sequence[RegionSums]) -> RegionSums:
    """One row for each object, in order."""
    shares = zip(RegionSums._fields, zip(*parts, strict=True), strict=True)
    fields = {name: np.concatenate(field) for name, field in shares if field[0] is not None}
    order = _order(fields["ids"], fields["frames"])
    fields = {name: field.take(order, axis=0) for name, field in fields.items()}
    ids, frames = fields["ids"], fields["frames"]
    is_new = np.ones(len(ids), bool)
    is_same_id = (ids[1:] == ids[:-1]) | (ids[:-1] != ids[:-1])  # NaN sorts last, as one id
    is_new[1:] = ~is_same_id | (frames[1:] != frames[:-1])
    firsts = np.flatnonzero(is_new)
    if len(firsts) < len(order):
        with np.errstate(invalid="ignore"):
            fields = {name: _JOINS[name].reduceat(field, firsts) for name, field in fields.items()}
    return RegionSums(**fields)


def as_ids(ids: NDArray[Any]) -> NDArray[Any]:
    """For a table's column: int64 where that holds them."""
    if ids.dtype.kind == "f":
        fits = bool(((ids == np.floor(ids)) & (abs(ids) < 2.0**63)).all())
    else:
        fits = ids.dtype != np.uint64 or int(ids.max(initial=0)) < 2**63
    return ids.astype(np.int64) if fits else ids


def region_sums_scratch(
    size: int, values: np.dtype[Any] | None = None, with_products: bool = False
) -> list[int]:
    slots, words = _slots(size), _row_words(values, with_products)
    return [4 * (slots * words + 3), 8 * slots * _columns(3, values, with_products)]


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
    """The words of a row's sum, and of its sum of squares."""
    if values is None:
        return 0, 0
    return (10, 19) if values.kind == "f" else (3, 6) if values.itemsize == 8 else (2, 3)


def _row_words(values: np.dtype[Any] | None, with_products: bool) -> int:
    return _SUM + sum(_words(values)) + _PRODUCT_WORDS * with_products


def _columns(ndim: int, values: np.dtype[Any] | None, with_products: bool) -> int:
    """The 64-bit columns of a list of objects."""
    sums, squares = _words(values)
    brightness = 2 + ceil_div(sums, 2) + ceil_div(squares, 2) if sums else 0
    return 3 + 3 * ndim + _pairs(ndim) * with_products + brightness


def _pairs(ndim: int) -> int:
    return ndim * (ndim + 1) // 2


def _list_objects(
    labels: DeviceArray,
    intensity: DeviceArray | None,
    box: Box,
    corner: Sequence[int],
    with_products: bool,
) -> NDArray[np.int64] | None:
    """The columns of the objects in `box`, in order. None if they are too many for the table."""
    program, rows = _fill_table(labels, intensity, box, with_products)
    summary = _summary(rows, len(labels))
    if summary[0]:
        return None
    counts, highest, slots = summary[1::2], summary[2::2], _slots(labels.size)
    stops, values = counts.cumsum(), None if intensity is None else intensity.dtype
    shape = _columns(len(corner), values, with_products), int(stops[-1])
    listed = empty(shape[0] * slots, np.int64)  # of a fixed size, so that the pool has it
    program.launch(
        "list_objects",
        slots,
        labels=labels,
        values=intensity,
        depth=_stacked_shape(labels)[3],
        corner=as_3d(corner, 0),
        ndim=len(corner),
        rows=rows,
        slots=slots,
        firsts=table(stops - counts, np.int32),
        listed=listed,
        pitch=shape[1],
    )
    columns, negative = listed.download_run(0, shape), 256**labels.dtype.itemsize // 2
    if (counts == highest).all() and int(highest.max()) < negative:  # the kernel's are unsigned
        return columns
    return columns.take(_order(_narrowed(columns[0], labels.dtype), columns[1]), axis=1)


def _summary(rows: DeviceArray, frames: int) -> NDArray[np.uint32]:
    """Whether the table is full, and then each frame's count of objects and its highest id."""
    return rows.download_run(rows.size - 1 - 2 * frames, (1 + 2 * frames,))


def _fill_table(
    labels: DeviceArray, intensity: DeviceArray | None, box: Box, with_products: bool = False
) -> tuple[Program, DeviceArray]:
    """The program, and the hash table, which ends in its `_summary`."""
    values = None if intensity is None else intensity.dtype
    row_words = _row_words(values, with_products)
    patch = (1, 32, 16 if traits().is_cpu else 4)
    program = kernels(
        "measure/region_sums",
        T=bits_of(labels.dtype),
        V=np.dtype(np.uint8) if values is None else values,
        SUM_WORDS=_words(values)[0],
        PRODUCT_WORDS=_PRODUCT_WORDS * with_products,
        ROW_WORDS=row_words,
        PATCH_HEIGHT=patch[1],
        PATCH_WIDTH=patch[2],
    )
    slots = _slots(labels.size)
    rows = zeros(slots * row_words + 1 + 2 * len(labels), np.uint32)
    patches = math.prod(map(ceil_div, box.shape, patch))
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
        work=30 * box.size / patches,
    )
    return program, rows


def _halves(box: Box) -> list[Box]:
    axis = int(np.argmax(box.shape))
    middle = box.start[axis] + box.shape[axis] // 2
    return [
        Box(box.start, (*box.stop[:axis], middle, *box.stop[axis + 1 :])),
        Box((*box.start[:axis], middle, *box.start[axis + 1 :]), box.stop),
    ]


def _narrowed(column: NDArray[np.int64], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The values in the first bytes of a column's cells."""
    return column.view(np.uint8 if dtype.kind == "b" else dtype)[:: 8 // dtype.itemsize].copy()


def _whole_numbers(columns: NDArray[np.int64], values: np.dtype[Any]) -> NDArray[Any]:
    """From their 64-bit digits, the lowest first."""
    if values.itemsize <= 2:
        return np.asarray(columns[0])
    data, step = columns.T.tobytes(), 8 * len(columns)
    pieces = (data[at : at + step] for at in range(0, len(data), step))
    return np.array([int.from_bytes(piece, "little", signed=True) for piece in pieces], object)


def _parsed(
    listed: NDArray[np.int64],
    ndim: int,
    labels: np.dtype[Any],
    values: np.dtype[Any] | None,
    with_products: bool,
) -> RegionSums:
    moments, starts, stops = [listed[3 + k * ndim : 3 + (k + 1) * ndim].T for k in range(3)]
    geometry = (_narrowed(listed[0], labels), listed[1], listed[2], moments, starts, stops)
    rest, products = listed[3 + 3 * ndim :], None
    if with_products:
        rest, products = rest[_pairs(ndim) :], rest[: _pairs(ndim)].T
    if values is None:
        return RegionSums(*geometry, products=products)
    squares = 2 + ceil_div(_words(values)[0], 2)
    return RegionSums(
        *geometry,
        least=_narrowed(rest[0], values),
        greatest=_narrowed(rest[1], values),
        sums=_whole_numbers(rest[2:squares], values),
        squares=_whole_numbers(rest[squares:], values),
        products=products,
    )
