"""The least, greatest and mean finite value of each frame, gathered over a volume's tiles."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, empty, kernels, on_all_cores, traits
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


class Extents:
    """The `lows`, `highs` and `counts` of a run's frames, from the rows of the extent kernel."""

    def __init__(self, rows: NDArray[np.uint64], dtype: np.dtype[Any]) -> None:
        self._sums, self._dtype = rows[..., 3:], dtype
        ends = rows[..., :2].astype(bits_of(dtype)).view(dtype)
        self.counts = rows[..., 2].sum(axis=1)
        self.lows, self.highs = ends[..., 0].min(axis=1), ends[..., 1].max(axis=1)

    def at(self, frame: int) -> Extent:
        count, sums = int(self.counts[frame]), self._sums[frame]
        if count == 0:
            return Extent(math.nan, math.nan, 0, math.nan)
        if self._dtype.kind == "f":
            parts = sums.astype(np.uint32).view(np.float32)
            total = math.fsum(parts.ravel().tolist()) if np.isfinite(parts).all() else math.nan
        else:
            upper, lower = (sum(column.tolist()) for column in sums.view(np.int64).T)
            total = (upper << 32) + lower
        return Extent(self.lows[frame].item(), self.highs[frame].item(), count, total / count)


def finite_extents(volume: Volume, *, with_means: bool = True) -> Extents:
    """Without means, which then have no meaning, floats take a fraction of the time."""
    if not with_means and volume.dtype != bool and (pixels := volume.on_host()) is not None:
        return Extents(_rows_on_host(pixels), volume.dtype)
    parts = []
    for tile in volume.tiles(spare_bytes=4096):
        parts.append(np.asarray(extent_rows(tile, with_means)))
    rows = np.concatenate(parts, axis=1) if parts else np.zeros((volume.frames, 1, 5), np.uint64)
    return Extents(rows, numeric(volume.dtype))


def _rows_on_host(pixels: NDArray[Any]) -> NDArray[np.uint64]:
    """As from `extent_rows`, with no sums."""
    found: list[tuple[Any, Any, int]] = []

    def look(index: Any) -> None:
        values = pixels[index]
        low, high = values.min(), values.max()
        if not -math.inf < low <= high < math.inf:
            values = values[np.isfinite(values)]
            low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        found.append((low, high, values.size))

    on_all_cores(pixels, look)
    rows = np.zeros((1, len(found), 5), np.uint64)
    rows[0, :, :2] = np.array([row[:2] for row in found], pixels.dtype).view(bits_of(pixels.dtype))
    rows[0, :, 2] = [row[2] for row in found]
    return rows


def extent_rows(tile: DeviceArray, with_means: bool) -> DeviceArray:
    """For each frame, what each work-group of the extent kernel found."""
    program, count = histogram_program(tile.dtype), tile.size // len(tile)
    # A frame is shared out as if it were alone, so that its sum does not depend on the run.
    groups, chunk = share_out(program, count * tile.dtype.itemsize, frames=1)
    partials = empty((len(tile), groups, 5), np.uint64)
    items = len(tile) * groups * program.group
    program.launch(
        "extent",
        items,
        source=tile,
        count=count,
        groups=groups,
        chunk=chunk,
        is_summed=with_means,
        partials=partials,
        work=8 * tile.size / items,
    )
    return partials


def finite_extent(volume: Volume) -> Extent:
    """Of a volume's only frame."""
    return finite_extents(volume).at(0)


def histogram_program(dtype: np.dtype[Any]) -> Program:
    device = traits()
    room = device.local_memory // 5 if device.is_cpu else min(device.local_memory // 5, 8192)
    return kernels(
        "statistics/histogram",
        T=dtype,
        GROUP=1 if device.is_cpu else device.group,
        SLOTS=min(MOST_LEVELS, 1 << (room.bit_length() - 1)),
    )


def share_out(program: Program, frame_bytes: int, frames: int) -> tuple[int, int]:
    """The work-groups for each frame, and the packs that each takes."""
    device, packs = traits(), ceil_div(frame_bytes, 16)
    each = ceil_div(frames * packs, 6 * device.compute_units * program.group)
    most = _MOST_PACKS * (16 if device.is_cpu else 1)
    chunk = min(max(each, _FEWEST_PACKS), most) * program.group
    return ceil_div(packs, chunk), chunk


def numeric(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype


@cache
def integer_range(dtype: np.dtype[Any]) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max
