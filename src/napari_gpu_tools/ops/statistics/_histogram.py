"""The histogram of each frame's finite values, gathered over a volume's tiles."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div, current_runtime, table, zeros
from ...execution import Volume
from ._extent import (
    MOST_LEVELS,
    finite_extents,
    histogram_program,
    integer_range,
    numeric,
    share_out,
)

_MOST_COUNTERS = 2**23  # at a time; frames with wide histograms take several turns
_LARGEST_PLAIN = 2**24  # beyond it, float32 cannot tell integers apart


@dataclass(frozen=True)
class Histogram:
    """Counts from the lowest finite value to the highest; empty if there is none.

    `centres` are counted from `offset`, which is 0 unless the values are integers too large for
    float arithmetic to tell apart.
    """

    counts: NDArray[np.int64]
    centres: NDArray[Any]
    offset: int = 0


@dataclass(frozen=True)
class Histograms:
    """A row for each of some frames.

    Attributes
    ----------
    counts
        Rows may end in empty bins. Those of several frames stay on the device until `at` is used.
    edges
        Of the bins of floats. For integers only the first counts: it is the lowest value.
    unusual
        The centres and offset of the frames whose bins do not follow from `edges`. A frame with
        no finite value is among them, with no centres.
    """

    counts: Any
    edges: NDArray[Any]
    unusual: dict[int, tuple[NDArray[Any], int]]
    device_edges: DeviceArray | None = None

    def centres(self, frames: Any, bins: Any) -> NDArray[Any]:
        """Of these bins in frames that are not unusual."""
        if self.edges.dtype.kind != "f":
            return np.asarray(self.edges[frames, 0].astype(np.int64) + bins)
        return np.asarray(self.edges[frames, bins] / 2 + self.edges[frames, bins + 1] / 2)

    def at(self, frame: int) -> Histogram:
        counts = self._host_counts[frame]
        if frame in self.unusual:
            centres, offset = self.unusual[frame]
            return Histogram(counts[: len(centres)].astype(np.int64), centres, offset)
        if self.edges.dtype.kind == "f":
            used = slice(0, self.edges.shape[1] - 1)
            centres = self.centres(frame, np.arange(used.stop))
        else:
            used, low = _used_part(counts), self.edges.item(frame, 0)
            centres = np.arange(low + used.start, low + used.stop, dtype=np.int64)
        return Histogram(counts[used].astype(np.int64), centres)

    @cached_property
    def _host_counts(self) -> NDArray[Any]:
        return np.asarray(self.counts)


def histogram(volume: Volume, bins: int = 256) -> Histogram:
    """Of a volume's only frame."""
    return next(histograms(volume, bins)).at(0)


def histograms(volume: Volume, bins: int = 256) -> Iterator[Histograms]:
    """One bin for each integer where that takes up to 65,536, else `bins` of equal width.

    The frames come in order, several at a time.
    """
    dtype = numeric(volume.dtype)
    if dtype.itemsize <= 2 and volume.frames == 1:  # counting all levels spares it a pass
        edges = np.array([integer_range(dtype)[:1] * 2], dtype)
        yield Histograms(_count(volume, slice(1), edges, 256**dtype.itemsize)[0], edges, {})
        return
    extents = finite_extents(volume, with_means=False)
    lows, highs = (np.where(extents.counts, ends, 0) for ends in (extents.lows, extents.highs))
    width, make = bins, _of_floats
    if dtype.kind != "f":
        spans = _spans(lows, highs)
        width, make = int(np.where(spans < MOST_LEVELS, spans + 1, bins).max()), _of_integers
    step = max(min(_MOST_COUNTERS, current_runtime().pool.available() // 128) // width, 1)
    for first in range(0, volume.frames, step):
        frames = slice(first, first + step)
        edges, unusual = make(lows[frames], highs[frames], bins)
        for frame in np.flatnonzero(extents.counts[frames] == 0).tolist():
            unusual[frame] = (np.empty(0), 0)
        counts, device_edges = _count(volume, frames, edges, width)
        yield Histograms(counts, edges, unusual, device_edges)
        del counts, device_edges


# The `edges` and the `unusual` frames.
_Bins = tuple[NDArray[Any], dict[int, tuple[NDArray[Any], int]]]


def _of_floats(lows: NDArray[Any], highs: NDArray[Any], bins: int) -> _Bins:
    """The bins that NumPy gives float32 data, so that the counts are scikit-image's."""
    with np.errstate(all="ignore"):
        edges = np.arange(bins + 1, dtype=np.float32) * ((highs - lows) / bins)[:, None]
        edges += lows[:, None]
        edges[:, -1] = highs
    starts, unusual = edges[:, :-1], {}
    for frame in np.flatnonzero(~(edges[:, 1:] > starts).all(axis=1)).tolist():
        # The range is too narrow or too wide for float32 arithmetic.
        low, high = lows[frame].item(), highs[frame].item()
        exact = np.linspace(low, high, bins + 1)
        own = exact[:-1].astype(np.float32)
        starts[frame] = np.where(own < exact[:-1], np.nextafter(own, highs[frame]), own)
        unusual[frame] = ((exact[:-1] + exact[1:]) / 2 if low < high else exact[:1], 0)
    return edges, unusual


def _of_integers(lows: NDArray[Any], highs: NDArray[Any], bins: int) -> _Bins:
    is_binned = _spans(lows, highs) >= MOST_LEVELS
    edges, unusual = lows[:, None].repeat(bins + 1 if is_binned.any() else 2, axis=1), {}
    is_large = np.abs(lows.astype(np.float64)) > _LARGEST_PLAIN
    for frame in np.flatnonzero(is_binned | is_large).tolist():
        low, span = int(lows[frame]), int(highs[frame]) - int(lows[frame])
        offset = low if is_large[frame] else 0
        centres: NDArray[Any] = np.arange(min(span + 1, MOST_LEVELS))
        if is_binned[frame]:
            starts = [low + ceil_div(span * i, bins) for i in range(bins + 1)]
            edges[frame] = np.array(starts, lows.dtype)
            centres = (low - offset) + (np.arange(bins) + 0.5) * (span / bins)
        unusual[frame] = (centres, offset)
    return edges, unusual


def _spans(lows: NDArray[Any], highs: NDArray[Any]) -> NDArray[np.uint64]:
    """``highs - lows``, which unsigned arithmetic gets right for every integer dtype."""
    return highs.astype(np.uint64) - lows.astype(np.uint64)


def _used_part(counts: NDArray[Any]) -> slice:
    is_used = (counts != 0).tobytes()  # NumPy is slow to search from the end
    return slice(max(is_used.find(1), 0), is_used.rfind(1) + 1)


def _count(
    volume: Volume, frames: slice, edges: NDArray[Any], width: int
) -> tuple[Any, DeviceArray | None]:
    """A row of at least `width` counts for each of these frames; and `edges`, if on the device."""
    # A power of two, so that a changing range of values finds its buffer in the pool.
    shape = (len(edges), max(1 << (width - 1).bit_length(), 4))
    if volume.frames > 1:
        return _count_tile(volume.read(volume.whole), frames, edges, shape)
    total: Any = None
    for tile in volume.tiles(spare_bytes=4 * shape[1] + edges.nbytes):
        counts = np.asarray(_count_tile(tile, frames, edges, shape)[0])
        total = counts if total is None else np.add(total, counts, dtype=np.int64)
    return np.zeros(shape, np.uint32) if total is None else total, None


def _count_tile(
    tile: DeviceArray, frames: slice, edges: NDArray[Any], shape: tuple[int, int]
) -> tuple[DeviceArray, DeviceArray]:
    device_edges = table(edges, edges.dtype)
    tile = tile if len(tile) == len(edges) else tile[frames]
    return count_bins(tile, device_edges, shape[1]), device_edges


def count_bins(tile: DeviceArray, edges: DeviceArray, width: int) -> DeviceArray:
    """A row of `width` counts for each frame and its row of `edges`."""
    return add_to_bins(tile, edges, zeros((len(tile), width), np.uint32))


def add_to_bins(tile: DeviceArray, edges: DeviceArray, counts: DeviceArray) -> DeviceArray:
    """As `count_bins`, into `counts` that the caller has cleared."""
    (frames, width), program = counts.shape, histogram_program(tile.dtype)
    count = tile.size // frames
    groups, chunk = share_out(program, count * tile.dtype.itemsize, frames)
    program.launch(
        "histogram",
        frames * groups * program.group,
        source=tile,
        count=count,
        groups=groups,
        chunk=chunk,
        edges=edges,
        bins=edges.shape[1] - 1,
        counts=counts,
        width=width,
        work=8 * count / (groups * program.group),
    )
    return counts
