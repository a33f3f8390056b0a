"""Thresholds that follow the neighbourhood of each pixel."""

import math

import numpy as np

from ...engine import DeviceArray, ceil_div, empty, kernels, table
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
    Number,
    Size,
    optional,
)
from ...execution.tiling.planning import grid
from ..filters._box import box_halo
from ..filters._sliding import PAIRS, box_size, box_sum_in_pairs, sliding_scratch
from ..filters._sort_keys import lane_macros
from ..statistics._extent import finite_extents

_BORDERS = {"mean": "reflect", "sauvola": "mirror"}  # as scikit-image has them
_SLAB_STEP = 16  # sums are made in runs of this length
_WIDEST_RATIO = 2**16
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

    name = "local_threshold"
    title = "Local threshold"
    menu = "segment"
    synonyms = ("adaptive", "binarize", "sauvola", "mask")
    positional = ("radius",)
    outputs = {"mask": Kind.MASK}
    takes_runs = True
    has_statistics = True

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
    ).shown("Sauvola weight", advanced=True)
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
    ).shown("Sauvola range", advanced=True)

    def prepare(self) -> None:
        self.halo = box_halo(self.radius, self.source.shape, _BORDERS[self.method])
        self.has_statistics = self.method == "sauvola" and self.r is None

    def describe(self) -> Layout:
        return self.source.holding(Kind.MASK, bool)

    def statistics(self, volume: Volume) -> list[float]:
        """Each frame's r."""
        extents = finite_extents(volume, with_means=False)
        ends = zip(extents.lows.tolist(), extents.highs.tolist(), extents.counts, strict=True)
        # A constant image has no deviation, so any r gives the same mask.
        return [((high - low) / 2 or abs(high) or 1) if count else 1 for low, high, count in ends]

    def chosen(self, statistics: list[float] | None) -> dict[str, float]:
        return {"r": statistics[0]} if statistics else {}

    def region(self, target: Box) -> Box:
        return target.grown(self.halo).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        slab = self._slabs(target)[0]
        sums = [slab.size * PAIRS.itemsize] * (2 if self.method == "sauvola" else 1)
        cropped = 0 if source == target else target.size * self.source.dtype.itemsize
        return [cropped, *sums, *sliding_scratch(self.halo, source, slab, PAIRS)]

    def compute(self, tile: Tile) -> DeviceArray:
        frames, size = len(tile.data), box_size(self.halo)
        units = tile.statistics or [self.r if self.method == "sauvola" else size] * frames
        image, mask = tile.crop(tile.data), empty((frames, *tile.target.shape), bool)
        if frames == 1:
            for slab in self._slabs(tile.target):
                first = slab.within(tile.target).start[0] * math.prod(slab.shape[1:])
                self._compare(tile.data, tile.source, slab, units, image, mask, first)
            return mask
        # Frames share one scale, unless their values are too far apart for that to be exact.
        is_alike = max(units) < _WIDEST_RATIO * min(units)
        step = ceil_div(frames, self._wide_arrays) if is_alike else 1
        for start in range(0, frames, step):
            some = slice(start, start + step)
            data = tile.data if step == frames else tile.data[some]
            first = start * tile.target.size
            self._compare(data, tile.source, tile.target, units[some], image, mask, first)
        return mask

    def _compare(
        self,
        data: DeviceArray,
        source: Box,
        slab: Box,
        units: list[float],
        image: DeviceArray,
        mask: DeviceArray,
        first: int,
    ) -> None:
        """Fill `mask` from pixel number `first` on, for the box `slab` of the frames in `data`."""
        # An exact change of units, which keeps sums and squares within float32's range.
        scale = 2.0 ** -min(max(math.frexp(max(units))[1], -126), 126)
        window = (data, self.halo, source, slab, _BORDERS[self.method], scale)
        sums = box_sum_in_pairs(*window)
        squares = box_sum_in_pairs(*window, squared=True) if self.method == "sauvola" else None
        macros = lane_macros()
        kernels("segmentation/local_threshold", T=image.dtype, **macros).launch(
            "above_local_level",
            ceil_div(sums.size, macros["LANES"]),
            image=image,
            sums=sums,
            squares=squares,
            mask=mask,
            first=first,
            count=sums.size,
            scale=scale,
            window=_as_pair(box_size(self.halo)),
            offset=_as_pair(min(max(self.offset * scale, -1e27), 1e27)),
            k=self.k,
            r=None if squares is None else table(np.multiply(units, scale), np.float32),
            frame_size=slab.size,
            work=128,
        )

    @property
    def _wide_arrays(self) -> int:
        """How many arrays of sums are held at once."""
        return 1 + (self.method == "sauvola") + (self.source.ndim == 3)

    def _slabs(self, target: Box) -> list[Box]:
        """Pieces along the first axis, whose wide sums take at most two float32 copies in all."""
        thickness = max(target.shape[0] // (self._wide_arrays * _SLAB_STEP), 1) * _SLAB_STEP
        return grid(target, (thickness, *target.shape[1:]))


def _as_pair(value: float) -> tuple[float, float]:
    major = float(np.float32(value))
    return major, value - major


local_threshold = declare(LocalThreshold)
