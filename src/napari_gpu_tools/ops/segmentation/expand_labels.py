"""Growing labels by a distance."""

import math
from fractions import Fraction

from ...engine import DeviceArray
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)
from ...execution.declaration.parameters import Distance
from ..measure._nearest import Metric, find_nearest, nearest_scratch


class ExpandLabels(Operation):
    """Grow labelled objects into the background, each up to a distance or until it meets another.

    A background pixel takes the id of the nearest labelled pixel, as in
    `skimage.segmentation.expand_labels`.

    Returns
    -------
    expanded
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.expand_labels(np.array([0, 0, 0, 4, 0, 0, 7]), 2).tolist()
    [0, 4, 4, 4, 4, 7, 7]
    """

    name = "expand_labels"
    title = "Expand labels"
    menu = "segment"
    synonyms = ("dilate", "grow", "voronoi", "cells", "cytoplasm")
    takes = "labels"
    uses_spacing = True
    positional = ("distance",)
    outputs = {"expanded": Kind.LABELS}
    takes_runs = True

    distance = Distance(1, "How far the objects grow.", minimum=0, usual=(0, 50))

    def prepare(self) -> None:
        # Without the margin, rounding would stop a distance of 0.3 short of three pixels of 0.1.
        distance = Fraction(self.distance) * Fraction(1 + 1e-9)
        axes = zip(self.spacing, self.source.shape, strict=True)
        self._halo = [min(distance // Fraction(step), length) for step, length in axes]
        # By the shape, not by the halo, so that the distance never changes the program.
        self._metric = Metric.of(self.spacing, self.source.shape)
        self._most = math.floor((distance / Fraction(self._metric.unit)) ** 2)

    def describe(self) -> Layout:
        return self.source.as_labels()

    def region(self, target: Box) -> Box:
        return target.grown(self._halo).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return nearest_scratch(source, target, self._metric, self.source.dtype.itemsize)

    def compute(self, tile: Tile) -> DeviceArray:
        target = tile.target.within(tile.source)
        return find_nearest(tile.data, target, self._metric, "values", self._most)


expand_labels = declare(ExpandLabels)
