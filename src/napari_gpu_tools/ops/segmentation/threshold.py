"""Global thresholds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div, empty, kernels, on_all_cores, table
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    Volume,
    declare,
)
from ...execution.declaration.parameters import (
    Choice,
    PixelValue,
    optional,
)
from ..statistics._extent import numeric
from ..statistics._notes import BITS
from ..statistics._otsu import Levels
from ..statistics._threshold_methods import METHODS, choose_thresholds, device_levels

METHOD_DOC = "How the threshold is chosen from the histogram, as in scikit-image."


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

    name = "threshold"
    title = "Threshold"
    menu = "segment"
    synonyms = ("binarize", "mask", "otsu", "segment")
    positional = ("method",)
    outputs = {"mask": Kind.MASK}
    takes_runs = True
    has_statistics = True
    compares_on_host = True

    method = Choice("otsu", METHOD_DOC, METHODS)
    value = optional(
        PixelValue(None, "A threshold of your own, which overrides the method.")
    ).shown("own level")

    def prepare(self) -> None:
        if self.value != self.value:
            raise ValueError("value must be a number or None, not nan")
        self.has_statistics = self.value is None

    def describe(self) -> Layout:
        return self.source.holding(Kind.MASK, bool)

    def statistics(self, volume: Volume) -> Sequence[float]:
        return choose_thresholds(volume, self.method)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [8 * ceil_div(target.size, 64)]

    def compute(self, tile: Tile) -> DeviceArray:
        return _mask_above(tile.data, tile.statistics or [self.value])

    def compute_on_host(self, pixels: NDArray[Any], statistics: Any, out: NDArray[Any]) -> None:
        (level,), is_below_all = device_levels(statistics or [self.value], numeric(pixels.dtype))
        compare = np.greater_equal if is_below_all else np.greater
        on_all_cores(pixels, lambda index: compare(pixels[index], level, out=out[index]))


def _mask_above(data: DeviceArray, values: Sequence[Any]) -> DeviceArray:
    """``data > value``, with one value or one for each frame.

    It is exact for integers, and in float32 for floats, as in NumPy.
    """
    dtype = numeric(data.dtype)
    level, is_below_all = 0, False
    if (levels := values.on_device() if isinstance(values, Levels) else None) is None:
        known, is_below_all = device_levels(values, dtype)
        level, levels = known[0], table(known, dtype) if len(known) > 1 else None
    mask, count = empty(data.shape, bool), data.size
    bits = empty(ceil_div(count, 64), np.uint64)
    kernels("segmentation/threshold", T=dtype).launch(
        "above",
        ceil_div(count, 16),
        source=data,
        count=count,
        level=level,
        all=is_below_all,
        levels=levels,
        frame_size=count // data.shape[0],
        mask=mask,
        bits=bits,
    )
    mask.note(BITS, bits)
    return mask


threshold = declare(Threshold)
