"""Thresholds that follow the neighbourhood of each pixel."""

import math

import numpy as np

from ...engine import DeviceArray, empty, kernels
from ...execution import Box, Layout, Operation, Tile, Volume, declare
from ...execution.declaration.parameters import Choice, Number, Size, optional
from ...execution.tiling.planning import grid
from ..filters._box import box_halo
from ..filters._sliding import PAIRS, box_size, box_sum_in_pairs, sliding_scratch
from ..filters._sort_keys import lane_macros
from ..measure._histogram import finite_extent

_BORDERS = {"mean": "reflect", "sauvola": "mirror"}  # as scikit-image has them
_SLAB_STEP = 16  # sums are made in runs of this length
_LARGEST = float(np.finfo(np.float32).max)


class LocalThreshold(Operation):
    """Find the pixels that are brighter than their surroundings, however uneven the light.

    With the mean m and standard deviation s of the box around a pixel, the threshold is
    ``m - offset`` for ``"mean"``, as in `skimage.filters.threshold_local`, and
    ``m * (1 + k * (s / r - 1)) - offset`` for ``"sauvola"``, as in
    `skimage.filters.threshold_sauvola`. The sums keep about 14 digits. A pixel whose box holds
    NaN or infinity is left out of the mask.

    Returns
    -------
    mask
        True where the image is above its threshold.

    Examples
    --------
    >>> ramp = np.array([10, 20, 30, 70, 50, 60, 70])
    >>> np.flatnonzero(gt.local_threshold(ramp, radius=1, offset=-5)).tolist()
    [3]
    """

    title = "Local threshold"
    menu = "segment"
    positional = ("radius",)

    radius = Size(15, "How far the box reaches to each side.", maximum=1000, usual=(1, 100))
    method = Choice("mean", "The box's mean, or Sauvola's rule.", tuple(_BORDERS))
    offset = Number(
        0,
        "Subtracted from the threshold. Go below 0 to keep a noisy background out.",
        minimum=-_LARGEST,
        maximum=_LARGEST,
        usual=(-100, 100),
    )
    k = Number(
        0.2,
        "For Sauvola's rule: the share of the mean that a flat box takes off the threshold.",
        minimum=-1000,
        maximum=1000,
        usual=(-1, 1),
    )
    r = optional(
        Number(
            None,
            "For Sauvola's rule: the standard deviation at which the threshold is the mean. "
            "By default, half the range of the image's finite values.",
            minimum=0,
            above_minimum=True,
            maximum=_LARGEST,
            usual=(1, 1000),
        )
    )

    def prepare(self) -> None:
        self.halo = box_halo(self.radius, self.source.shape, _BORDERS[self.method])

    def describe(self) -> Layout:
        return self.source.holding("mask", bool)

    def statistics(self, volume: Volume) -> float | None:
        if self.method == "mean" or self.r is not None:
            return self.r
        extent = finite_extent(volume)
        # A constant image has no deviation, so any r gives the same mask.
        return ((extent.high - extent.low) / 2 or abs(extent.high) or 1) if extent.count else 1

    def region(self, target: Box) -> Box:
        return target.grown(self.halo).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        slab = self._slabs(target)[0]
        sums = [slab.size * PAIRS.itemsize] * (2 if self.method == "sauvola" else 1)
        cropped = 0 if source == target else target.size * self.source.dtype.itemsize
        return [cropped, *sums, *sliding_scratch(self.halo, source, slab, PAIRS)]

    def compute(self, tile: Tile) -> DeviceArray:
        is_sauvola, size = self.method == "sauvola", box_size(self.halo)
        # An exact change of units, which keeps sums and squares within float32's range.
        unit = tile.statistics if is_sauvola else size
        scale = 2.0 ** -min(max(math.frexp(unit)[1], -126), 126)
        offset = min(max(self.offset * scale, -1e27), 1e27)
        rule = (scale, _as_pair(size), _as_pair(offset), self.k, unit * scale)
        image, mask, macros = tile.crop(tile.data), empty(tile.target.shape, bool), lane_macros()
        program, first = kernels("segmentation/local_threshold", T=image.dtype, **macros), 0
        for slab in self._slabs(tile.target):
            window = (tile.data, self.halo, tile.source, slab, _BORDERS[self.method], scale)
            sums = box_sum_in_pairs(*window)
            squares = box_sum_in_pairs(*window, squared=True) if is_sauvola else None
            items, part = -(-sums.size // macros["LANES"]), (first, sums.size)
            program.launch(
                "above_local_level", items, image, sums, squares, mask, *part, *rule, work=128
            )
            first += sums.size
            del sums, squares
        return mask

    def _slabs(self, target: Box) -> list[Box]:
        """Pieces along the first axis, whose wide sums take at most two float32 copies in all."""
        arrays = 1 + (self.method == "sauvola") + (self.source.ndim == 3)
        thickness = max(target.shape[0] // (arrays * _SLAB_STEP), 1) * _SLAB_STEP
        return grid(target, (thickness, *target.shape[1:]))


def _as_pair(value: float) -> tuple[float, float]:
    major = float(np.float32(value))
    return major, value - major


local_threshold = declare(LocalThreshold)
