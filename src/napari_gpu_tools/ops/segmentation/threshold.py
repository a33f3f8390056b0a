"""Global thresholds."""

import math
from typing import NamedTuple

import numpy as np

from ...engine import DeviceArray, empty, kernels
from ...execution import Layout, Operation, Tile, Volume, declare
from ...execution.declaration.parameters import Choice, PixelValue, optional
from ._threshold_methods import METHODS, choose_threshold

METHOD_DOC = "How the threshold is chosen from the histogram, as in scikit-image."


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

    method = Choice("otsu", METHOD_DOC, METHODS)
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
    program = kernels("segmentation/threshold", T=data.dtype)
    program.launch("above", -(-data.nbytes // 16), data, data.size, value, is_below_all, mask)
    return mask


threshold = declare(Threshold)
