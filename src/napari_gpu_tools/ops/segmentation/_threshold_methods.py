"""Choosing a threshold from a volume's histogram."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import Volume
from ..measure._histogram import MOST_LEVELS, finite_extent, histogram

METHODS = ("otsu", "yen", "isodata", "triangle", "li", "mean")
_MOST_LI_ITERATIONS = 1000


def choose_threshold(volume: Volume, method: str) -> float:
    """NaN if no value is finite; the value itself if there is only one."""
    if method == "mean":
        extent = finite_extent(volume)
        if extent.count == 0 or extent.low == extent.high:
            return extent.low
        if math.isfinite(extent.mean):  # else the sum overflowed, and the histogram has to do
            return extent.mean
    found = histogram(volume, MOST_LEVELS if method in ("li", "mean") else 256)
    if found.counts.size == 0:
        return math.nan
    with np.errstate(all="ignore"):  # empty classes give NaNs that the methods pass over
        level = found.centres[0]
        if found.counts.size > 1:
            level = _FROM_HISTOGRAM[method](found.counts, found.centres)
    number: float = np.asarray(level).item()
    if volume.dtype.kind == "f" and float(np.float32(number)) > found.centres[-1]:
        # Within a few float32 steps, rounding would lift it to the maximum and empty the mask.
        number = float(np.nextafter(np.float32(number), np.float32(-np.inf)))
    if abs(found.offset) > 2**52:  # no float is near enough; integers compare the same
        number = math.floor(number)
    return number + found.offset


def _by_scikit_image(name: str) -> Callable[[NDArray[Any], NDArray[Any]], Any]:
    def choose(counts: NDArray[Any], centres: NDArray[Any]) -> Any:
        from skimage import filters

        # It squares and multiplies float32 values, which can overflow or vanish.
        is_ordinary = centres.dtype.kind != "f" or 1e-12 < abs(centres).max() < 1e9
        if not is_ordinary:
            centres = centres.astype(np.float64)
        return getattr(filters, name)(hist=(counts, centres))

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
    "otsu": _by_scikit_image("threshold_otsu"),
    "yen": _by_scikit_image("threshold_yen"),
    "isodata": _isodata,
    "triangle": _triangle,
    "li": _li,
    "mean": lambda counts, centres: np.average(centres.astype(np.float64), weights=counts),
}
