"""The extent and histogram of a volume's finite values, gathered over its tiles."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, empty, kernels, table, traits, zeros
from ...execution import Volume

MOST_LEVELS = 65536
_FEWEST_PACKS = 8  # for each work-item
_MOST_PACKS = 4096  # bounds both a launch's length and the rounding of a float sum


@dataclass(frozen=True)
class Extent:
    """Integers are Python ints, so they are exact. With no finite value, all but `count` is NaN."""

    low: float
    high: float
    count: int
    mean: float


@dataclass(frozen=True)
class Histogram:
    """Counts from the lowest finite value to the highest; empty if there is none.

    `centres` are counted from `offset`, which is 0 unless the values are integers too large for
    float arithmetic to tell apart.
    """

    counts: NDArray[np.int64]
    centres: NDArray[Any]
    offset: int = 0


def finite_extent(volume: Volume) -> Extent:
    parts = []
    for tile in volume.tiles(spare_bytes=4096):
        program, groups, chunk = _division(tile)
        partials = empty((groups, 5), np.uint64)
        items = groups * program.group
        program.launch(
            "extent", items, tile, tile.size, chunk, partials, work=8 * tile.size / items
        )
        parts.append(np.asarray(partials))
    rows = np.concatenate(parts) if parts else np.empty((0, 5), np.uint64)
    rows = rows[rows[:, 2] > 0]
    count = int(rows[:, 2].sum())
    if count == 0:
        return Extent(math.nan, math.nan, 0, math.nan)
    dtype = _numeric(volume.dtype)
    values = rows.astype(bits_of(dtype)).view(dtype)
    low, high = values[:, 0].min().item(), values[:, 1].max().item()
    if dtype.kind == "f":
        is_summable = np.isfinite(values[:, 3:]).all()
        total = math.fsum(values[:, 3:].ravel().tolist()) if is_summable else math.nan
    else:
        upper, lower = (sum(column.tolist()) for column in rows[:, 3:].view(np.int64).T)
        total = (upper << 32) + lower
    return Extent(low, high, count, total / count)


def histogram(volume: Volume, bins: int = 256) -> Histogram:
    """One bin for each integer where that takes up to 65,536, else `bins` of equal width."""
    dtype = _numeric(volume.dtype)
    if dtype.itemsize <= 2:
        return _by_level(volume, np.iinfo(dtype).min, 256**dtype.itemsize)
    extent = finite_extent(volume)
    if extent.count == 0:
        return Histogram(np.empty(0, np.int64), np.empty(0))
    low, span = extent.low, extent.high - extent.low
    if dtype.kind != "f" and span < MOST_LEVELS:
        return _by_level(volume, int(low), int(span) + 1)
    if span == 0:
        return Histogram(np.array([extent.count]), np.array([low]))
    if dtype.kind == "f":
        (starts, centres), offset = _float_bins(extent, bins), 0
    else:
        starts = np.array([low - (-span * i // bins) for i in range(bins)], dtype)
        offset = _offset_for(int(low))
        centres = (low - offset) + (np.arange(bins) + 0.5) * (span / bins)
    scale = min(max(bins / span, 1e-37), 1e37)
    return Histogram(_count(volume, low, bins, scale, starts), centres, offset)


def _float_bins(extent: Extent, bins: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Starts and centres: NumPy's for float32 data, so that the counts are scikit-image's."""
    low, high = np.float32(extent.low), np.float32(extent.high)
    with np.errstate(all="ignore"):
        edges = np.linspace(low, high, bins + 1, dtype=np.float32)
        if (np.diff(edges) > 0).all():
            return edges[:-1], edges[:-1] / 2 + edges[1:] / 2
    # The range is too narrow or too wide for float32 arithmetic.
    exact = np.linspace(extent.low, extent.high, bins + 1)
    starts = exact[:-1].astype(np.float32)
    starts = np.where(starts < exact[:-1], np.nextafter(starts, high), starts)
    return starts, (exact[:-1] + exact[1:]) / 2


def _by_level(volume: Volume, low: int, levels: int) -> Histogram:
    counts = _count(volume, low, levels)
    is_used = (counts != 0).tobytes()  # NumPy is slow to search from the end
    first, stop = is_used.find(1), is_used.rfind(1) + 1
    if not stop:
        return Histogram(np.empty(0, np.int64), np.empty(0))
    offset = _offset_for(low + first)
    centres = np.arange(low + first - offset, low + stop - offset)
    return Histogram(counts[first:stop].astype(np.int64), centres, offset)


def _offset_for(low: int) -> int:
    return low if abs(low) > 2**24 else 0


def _count(
    volume: Volume, low: float, bins: int, scale: float = 0, starts: NDArray[Any] | None = None
) -> NDArray[Any]:
    # A power of two, so that a changing range of values finds its buffer in the pool.
    room = 1 << (bins - 1).bit_length()

    def count_tile(tile: DeviceArray) -> NDArray[Any]:
        counts = zeros(room, np.uint32)
        edges = None if starts is None else table(starts, starts.dtype)
        program, groups, chunk = _division(tile)
        items = groups * program.group
        arguments = (tile, tile.size, chunk, low, scale, edges, bins, counts)
        program.launch("histogram", items, *arguments, work=16 * tile.size / items)
        return np.asarray(counts)[:bins]

    parts = map(
        count_tile,
        volume.tiles(spare_bytes=4 * room if starts is None else 4 * room + starts.nbytes),
    )
    total = next(parts, np.zeros(0, np.uint32))
    for part in parts:
        total = np.add(total, part, dtype=np.int64)
    return total


def _division(tile: DeviceArray) -> tuple[Program, int, int]:
    """The program, the number of work-groups, and the packs that each takes."""
    device = traits()
    room = device.local_memory // 16 if device.is_cpu else min(device.local_memory // 9, 4096)
    program = kernels(
        "measure/histogram",
        T=tile.dtype,
        GROUP=1 if device.is_cpu else device.group,
        SLOTS=min(MOST_LEVELS, 1 << (room.bit_length() - 1)),
    )
    packs = -(-tile.nbytes // 16)
    each = -(-packs // (6 * device.compute_units * program.group))
    most = _MOST_PACKS * (16 if device.is_cpu else 1)
    chunk = min(max(each, _FEWEST_PACKS), most) * program.group
    return program, -(-packs // chunk), chunk


def _numeric(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype
