"""Choosing each frame's threshold from its histogram."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...execution import Volume
from ._extent import MOST_LEVELS, Extent, finite_extents, integer_range
from ._histogram import Histogram, histograms
from ._otsu import BINS, is_ordinary, otsu, otsu_of_frames, otsu_on_device

METHODS = ("otsu", "yen", "isodata", "triangle", "li", "mean")
_MOST_LI_ITERATIONS = 1000


def choose_thresholds(volume: Volume, method: str) -> Sequence[float]:
    """One for each frame: NaN if no value is finite, and the value itself if there is only one."""
    if method == "otsu" and (chosen := otsu_on_device(volume)) is not None:
        return chosen
    means: list[float | None] = [None] * volume.frames
    if method == "mean":
        means = list(map(_mean, map(finite_extents(volume).at, range(volume.frames))))
        if None not in means:
            return cast("list[float]", means)
    levels: list[float] = []
    with np.errstate(all="ignore"):  # empty classes give NaNs that the methods pass over
        for found in histograms(volume, MOST_LEVELS if method in ("li", "mean") else BINS):
            known = means[len(levels) : len(levels) + len(found.edges)]
            if method == "otsu":
                known = otsu_of_frames(found)
            for frame, level in enumerate(known):
                levels.append(
                    _level(found.at(frame), method, volume.dtype) if level is None else level
                )
    return levels


def device_levels(values: Sequence[Any], dtype: np.dtype[Any]) -> tuple[NDArray[Any], bool]:
    """Thresholds in the pixels' own dtype, and whether a lone one is below all that it holds."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array(values, np.float64).astype(dtype), False
    low, high = integer_range(dtype)
    levels = [math.floor(min(max(value, low), high)) for value in values]
    return np.array(levels, dtype), values[0] < low


def _mean(extent: Extent) -> float | None:
    """None if the sum overflowed, so that the histogram has to do."""
    if extent.count == 0 or extent.low == extent.high:
        return extent.low
    return extent.mean if math.isfinite(extent.mean) else None


def _level(found: Histogram, method: str, dtype: np.dtype[Any]) -> float:
    if found.counts.size == 0:
        return math.nan
    level = found.centres[0]
    if found.counts.size > 1:
        level = _FROM_HISTOGRAM[method](found.counts, found.centres)
    number: float = np.asarray(level).item()
    if dtype.kind == "f" and float(np.float32(number)) > found.centres[-1]:
        # Within a few float32 steps, rounding would lift it to the maximum and empty the mask.
        number = float(np.nextafter(np.float32(number), np.float32(-np.inf)))
    if abs(found.offset) > 2**52:  # no float is near enough; integers compare the same
        number = math.floor(number)
    return number + found.offset


def _widened(centres: NDArray[Any]) -> NDArray[Any]:
    return centres if is_ordinary(centres) else centres.astype(np.float64)


def _by_scikit_image(name: str) -> Callable[[NDArray[Any], NDArray[Any]], Any]:
    def choose(counts: NDArray[Any], centres: NDArray[Any]) -> Any:
        from skimage import filters

        return getattr(filters, name)(hist=(counts, _widened(centres)))

    return choose


def _isodata(counts: NDArray[Any], centres: NDArray[Any]) -> Any:
    try:
        return _by_scikit_image("threshold_isodata")(counts, centres)
    except IndexError:  # rounding hid the fixed point, which bin numbers are too coarse to do
        bins = np.arange(len(counts))
        return centres[_by_scikit_image("threshold_isodata")(counts, bins)]


def _triangle(counts: NDArray[Any], centres: NDArray[Any]) -> Any:
    """Zack's method: the bin furthest below the line from the peak to the longer tail's end."""
    peak = int(counts.argmax())
    if peak < len(counts) - 1 - peak:
        counts, centres, peak = counts[::-1], centres[::-1], len(counts) - 1 - peak
    height = float(counts[peak])
    length = math.sqrt(height**2 + peak**2)
    distances = height / length * np.arange(peak) - peak / length * counts[:peak]
    return centres[distances.argmax()]


def _li(counts: NDArray[Any], centres: NDArray[Any]) -> Any:
    """Li and Tam's iteration towards the least cross entropy, starting from the mean."""
    is_exact = centres.dtype.kind != "f"
    heights = centres.astype(np.float64) - float(centres[0])
    lowest = float(centres[0])
    if not is_exact:  # entropy is measured from the minimum, half a bin below the first centre
        half_bin = heights[-1] / (len(heights) - 1) / 2
        lowest -= half_bin
        heights[1:] += half_bin
    tolerance = 0.5 if is_exact else heights[-1] * 1e-9
    counted, summed = np.cumsum(counts), np.cumsum(counts * heights)
    level = summed[-1] / counted[-1]
    for _ in range(_MOST_LI_ITERATIONS):
        last = np.searchsorted(heights, level, side="right") - 1
        background = summed[last] / counted[last]
        foreground = (summed[-1] - summed[last]) / (counted[-1] - counted[last])
        if background == 0 or not foreground > background:
            break
        previous, level = level, (foreground - background) / math.log(foreground / background)
        if abs(level - previous) <= tolerance:
            break
    return lowest + level


_FROM_HISTOGRAM: dict[str, Callable[[NDArray[Any], NDArray[Any]], Any]] = {
    "otsu": lambda counts, centres: otsu(counts, _widened(centres)),
    "yen": _by_scikit_image("threshold_yen"),
    "isodata": _isodata,
    "triangle": _triangle,
    "li": _li,
    "mean": lambda counts, centres: np.average(centres.astype(np.float64), weights=counts),
}
