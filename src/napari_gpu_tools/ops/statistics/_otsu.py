"""Otsu's threshold, on the host for one histogram or on the device for those of a run's frames.

Its criterion has a flat maximum, so rounding decides it. The arithmetic is therefore that of
scikit-image: float32 counts, and sums in the order of the bins.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, current_runtime, empty, kernels, table, traits
from ...execution import Volume
from ...execution.tiling.planning import Need, fits
from ._extent import extent_rows, integer_range, numeric
from ._histogram import Histograms, add_to_bins, count_bins
from ._notes import RANGES

BINS = 256  # for floats
_SCRATCH_WORDS = 6  # of `choose_level`, for each bin


class Levels(Sequence[float]):
    """Thresholds that stay on the device until they are read, so that a chain need not wait."""

    def __init__(self, chosen: DeviceArray) -> None:
        self._held: DeviceArray | list[float] = chosen

    def __len__(self) -> int:
        return len(self._held)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(held := self._held, DeviceArray):
            held = self._held = np.asarray(held).tolist()
        return held[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def on_device(self) -> DeviceArray | None:
        held = self._held
        return held if isinstance(held, DeviceArray) and held.runtime is current_runtime() else None


def otsu(counts: NDArray[Any], centres: NDArray[Any]) -> Any:
    """The centre above which a cut gives the most variance between the two classes."""
    counts = counts.astype(np.float32)
    masses = counts * centres
    below, above = counts.cumsum()[:-1], counts[::-1].cumsum()[-2::-1]
    gaps = masses.cumsum()[:-1] / below - masses[::-1].cumsum()[-2::-1] / above
    return centres[np.fmax(below * above * gaps**2, -1).argmax()]  # an empty class loses


def otsu_on_device(volume: Volume) -> Levels | None:
    """Each frame's threshold, with no pause in the device's work. None if the host has to help."""
    dtype, frames = numeric(volume.dtype), volume.frames
    is_float = dtype.kind == "f"
    if not (volume.whole.size and (is_float or (dtype.itemsize <= 2 and frames == 1))):
        return None
    width, reading = BINS if is_float else 256**dtype.itemsize, volume.need(volume.whole)
    counters = 4 * frames * width
    own = Need.of([counters, counters, _SCRATCH_WORDS * counters, 2**16], 0)
    if not fits(Need(reading.total + own.total, max(reading.largest, own.largest), reading.voxels)):
        return None
    tile = volume.read(volume.whole)
    if not is_float:
        edges = table([integer_range(dtype)[:1] * 2], dtype)
        return Levels(_choose(count_bins(tile, edges, width), edges))
    ranges, program = tile.noted(RANGES), _program(dtype)
    if ranges is None or len(ranges) != frames:
        ranges = extent_rows(tile, with_means=False)
    edges, is_usual = empty((frames, BINS + 1)), empty(frames, np.int32)
    counts = empty((frames, BINS), np.uint32)
    program.launch(
        "find_edges",
        frames * program.group,
        ranges=ranges,
        rows=ranges.shape[1],
        pitch=ranges.shape[2],
        bins=BINS,
        edges=edges,
        is_usual=is_usual,
        counts=counts,
    )
    with is_usual.downloading() as verdicts:
        levels = _choose(add_to_bins(tile, edges, counts), edges)
    return Levels(levels) if verdicts.all() else None


def otsu_of_frames(found: Histograms) -> list[float | None]:
    """Each frame's threshold, or None where `otsu` has to be asked."""
    frames = len(found.edges)
    if found.device_edges is None:
        return [None] * frames
    levels: list[float | None] = np.asarray(_choose(found.counts, found.device_edges)).tolist()
    ends = found.centres(np.arange(frames)[:, None], np.array([0, BINS - 1]))
    for frame in [*found.unusual, *np.flatnonzero(~is_ordinary(ends))]:
        levels[frame] = None
    return levels


def is_ordinary(centres: NDArray[Any]) -> Any:
    """Whether float32 can square and multiply a row of centres, without overflow or underflow."""
    largest = np.maximum(-centres[..., 0], centres[..., -1])
    return (centres.dtype.kind != "f") | ((largest > 1e-12) & (largest < 1e9))


def _choose(counts: DeviceArray, edges: DeviceArray) -> DeviceArray:
    (frames, width), program = counts.shape, _program(edges.dtype)
    levels = empty(frames, edges.dtype)
    program.launch(
        "choose_level",
        frames * program.group,
        counts=counts,
        width=width,
        edges=edges,
        bins=edges.shape[1] - 1,
        sums=empty(_SCRATCH_WORDS * counts.size, np.uint32),
        levels=levels,
        work=50 * width / program.group,
    )
    return levels


def _program(dtype: np.dtype[Any]) -> Program:
    device = traits()
    return kernels("statistics/otsu", T=dtype, GROUP=1 if device.is_cpu else device.group)
