"""Global thresholds."""

import math
from typing import NamedTuple

import numpy as np

from ..engine import DeviceArray, empty, kernels
from ..execution import Layout, Operation, Tile, Volume, declare
from ..execution.parameters import Choice, PixelValue, optional
from .threshold_methods import METHODS, choose_threshold

__all__ = ["threshold", "threshold_value"]

_METHOD_DOC = "How the threshold is chosen from the histogram, as in scikit-image."


class Level(NamedTuple):
    value: float


class Threshold(Operation):
    """Mark the pixels that are brighter than a threshold.

    The histogram has one bin for each integer up to 65,536 levels, and otherwise 256 bins
    (65,536 for ``li``). NaN and infinity are left out of it. A constant image gives an empty mask.

    Returns
    -------
    mask
        The bool array ``image > t``.

    Examples
    --------
    >>> gt.threshold(np.array([10, 12, 11, 90, 95]))
    array([False, False, False,  True,  True])
    """

    title = "Threshold"
    menu = "segment"
    positional = ("method",)

    method = Choice("otsu", _METHOD_DOC, METHODS)
    value = optional(PixelValue(None, "A threshold of your own, which overrides the method."))

    def prepare(self) -> None:
        if self.value != self.value:
            raise ValueError("value must be a number or None, not nan")

    def describe(self) -> Layout:
        return self.source.holding("mask", bool)

    def statistics(self, volume: Volume) -> Level:
        return Level(choose_threshold(volume, self.method) if self.value is None else self.value)

    def compute(self, tile: Tile) -> DeviceArray:
        return mask_above(tile.data, tile.statistics.value)


class ThresholdValue(Operation):
    """Find the threshold that `threshold` would use.

    Returns
    -------
    t
        A number, or a NumPy array over the looped axes. It is the image's value if that is
        constant, and NaN if no pixel is finite.

    Examples
    --------
    >>> gt.threshold_value(np.array([[1, 2, 9], [10, 20, 90]]), "mean", axes="TX")
    array([ 4., 40.])
    """

    title = "Threshold value"
    menu = "measure"
    positional = ("method",)

    method = Choice("otsu", _METHOD_DOC, METHODS)

    def describe(self) -> Layout:
        return Layout((), np.dtype(np.float64), "", kind="number")

    def statistics(self, volume: Volume) -> float:
        return choose_threshold(volume, self.method)


def mask_above(data: DeviceArray, value: float) -> DeviceArray:
    """``data > value``: exact for integers, and in float32 for floats, as in NumPy."""
    is_below_all = False
    if data.dtype.kind == "f":
        with np.errstate(over="ignore"):
            value = float(np.float32(value))
    else:
        limits = np.iinfo(np.uint8 if data.dtype == bool else data.dtype)
        is_below_all = value < limits.min
        value = math.floor(max(value, limits.min)) if value < limits.max else limits.max
    mask = empty(data.shape, bool)
    program = kernels("threshold", T=data.dtype)
    program.launch("above", -(-data.nbytes // 16), data, data.size, value, is_below_all, mask)
    return mask


threshold = declare(Threshold)
threshold_value = declare(ThresholdValue)
