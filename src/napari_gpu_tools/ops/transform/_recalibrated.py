"""Transforms whose results have a grid and calibration of their own."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...execution import Layout
from ._grids import FARTHEST
from ._resampling import Resampling
from ._sampler import Sampler

Floats = NDArray[np.float64]


class Recalibrated(Resampling):
    """The result has a grid of its own, centred on the input."""

    uses_spacing = uses_calibration = True

    @property
    def voxel_size(self) -> tuple[float, ...] | None:
        """What shapes the result: the caller's spacing, or else the image's own."""
        return self.given_spacing or self.source.spacing

    @property
    def shown_spacing(self) -> Floats:
        """The input's spacing, in the units that its origin has."""
        return np.array(self.source.spacing or self.spacing)

    def centred(self, shape: tuple[int, ...], spacing: Floats) -> Layout:
        extent = np.subtract(self.source.shape, 1) * self.shown_spacing
        origin = (extent - np.subtract(shape, 1) * spacing) / 2 + (self.source.origin or 0)
        return replace(self.source, spacing=tuple(spacing.tolist()), origin=tuple(origin.tolist()))

    def whole_shape(self, lengths: Floats) -> tuple[int, ...]:
        if not lengths.max() < FARTHEST:
            raise ValueError(
                f"{self.name} makes at most {FARTHEST:.3g} pixels along an axis, but "
                f"{self.sized_by} asks for the shape {tuple(lengths.tolist())}"
            )
        return tuple(map(int, lengths))

    def about_centres(self, linear: Floats, shape: tuple[int, ...], order: int) -> Sampler:
        """The grid with this linear part that takes the result's centre to the input's."""
        offset = (np.subtract(self.source.shape, 1) - linear @ np.subtract(shape, 1)) / 2
        return Sampler(self.source, np.column_stack([linear, offset]), shape, order)


def cos_and_sin(degrees: float) -> tuple[float, float]:
    """Exact at right angles, where a turn only moves pixels."""
    quarters, rest = divmod(degrees, 90)
    cos, sin = math.cos(math.radians(rest)), math.sin(math.radians(rest))
    return [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][int(quarters) % 4]
