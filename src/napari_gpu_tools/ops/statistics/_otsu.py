"""Otsu's threshold, for one histogram or for those of many frames at once.

Its criterion has a flat maximum, so rounding decides it. The arithmetic is therefore that of
scikit-image: float32 counts, and sums in the order of the bins.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, kernels
from ._histogram import Histograms

BINS = 256  # for floats
_MOST_CUTS = {"floats": 8, "integers": 48}  # that the device may leave for the host to compare
_MOST_VALUES = 2**24  # in a frame, for float32 to count them exactly


def otsu(counts: NDArray[Any], centres: NDArray[Any]) -> Any:
    """The centre above which a cut gives the most variance between the two classes."""
    counts = counts.astype(np.float32)
    masses = counts * centres
    lower = counts.cumsum()[:-1], masses.cumsum()[:-1]
    upper = counts[::-1].cumsum()[-2::-1], masses[::-1].cumsum()[-2::-1]
    return centres[_best_cut(*lower, *upper)]


def otsu_of_frames(found: Histograms, frame_size: int) -> list[float | None]:
    """Each frame's threshold, or None where `otsu` has to be asked."""
    frames, dtype = len(found.edges), found.edges.dtype
    if not isinstance(found.counts, DeviceArray) or frame_size > _MOST_VALUES:
        return [None] * frames
    most = _MOST_CUTS["floats" if dtype.kind == "f" else "integers"]
    cuts, totals = empty((frames, most, 4), np.int64), empty(frames, np.int32)
    program = kernels("statistics/otsu", T=dtype, GROUP=1, MOST_CUTS=most, FLOAT_BINS=BINS)
    program.launch(
        "list_cuts",
        frames,
        counts=found.counts,
        width=found.counts.shape[1],
        edges=found.device_edges,
        bins=found.edges.shape[1] - 1,
        frames=frames,
        cuts=cuts,
        totals=totals,
        work=100 * found.counts.shape[1],
    )
    listed, total = np.asarray(cuts), np.asarray(totals)
    bins, below, masses = listed[..., 0], listed[..., 1], listed[..., 2:]
    masses = (
        masses.astype(np.uint32).view(np.float32) if dtype.kind == "f" else masses.astype(float)
    )
    weights = below.astype(np.float32), (total[:, None] - below).astype(np.float32)
    best = _best_cut(weights[0], masses[..., 0], weights[1], masses[..., 1])
    every = np.arange(frames)
    levels: list[float | None] = found.centres(every, bins[every, best]).tolist()
    is_open = (total == 0) | ~is_ordinary(found.centres(every[:, None], np.array([0, BINS - 1])))
    for frame in [*found.unusual, *np.flatnonzero(is_open)]:
        levels[frame] = None
    return levels


def is_ordinary(centres: NDArray[Any]) -> Any:
    """Whether float32 can square and multiply a row of centres, without overflow or underflow."""
    largest = np.maximum(-centres[..., 0], centres[..., -1])
    return (centres.dtype.kind != "f") | ((largest > 1e-12) & (largest < 1e9))


def _best_cut(below: Any, low_masses: Any, above: Any, high_masses: Any) -> Any:
    """Along the last axis, from each class's count and sum. A cut with an empty class loses."""
    variances = below * above * (low_masses / below - high_masses / above) ** 2
    return np.fmax(variances, -1).argmax(axis=-1)
