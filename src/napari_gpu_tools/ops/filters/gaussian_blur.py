"""Blurring."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray
from ...execution import Box, Kind, Tile, declare
from ...execution.declaration.parameters import (
    Number,
    Size,
)
from ._borders import BorderedFilter
from ._separable import correlate_axes, scratch_bytes


class GaussianBlur(BorderedFilter):
    """Smooth an image with a Gaussian, as `scipy.ndimage.gaussian_filter` does.

    Returns
    -------
    blurred
        float32, in the input's units.

    Examples
    --------
    >>> spot = np.pad([[1000]], 20)
    >>> int(gt.gaussian_blur(spot, sigma=2).max())
    39
    """

    name = "gaussian_blur"
    title = "Gaussian blur"
    menu = "filter"
    synonyms = ("denoise", "smooth", "noise")
    positional = ("sigma",)
    outputs = {"blurred": Kind.IMAGE}
    takes_runs = True

    sigma = Size(1, "The Gaussian's standard deviation.", maximum=1000, usual=(0, 20))
    truncate = Number(
        4, "Where the Gaussian is cut off, in sigmas.", minimum=0, maximum=100, usual=(1, 8)
    ).shown("cut-off", advanced=True)

    def prepare(self) -> None:
        # A lone plane that repeats past its edges is its own blur.
        is_blurred = [n > 1 or self.mode == "constant" for n in self.source.shape]
        axes = zip(self.sigma, is_blurred, strict=True)
        self.halo = [int(self.truncate * sigma + 0.5) * counts for sigma, counts in axes]

    def scratch(self, source: Box, target: Box) -> list[int]:
        return scratch_bytes(source, target, [2 * radius + 1 for radius in self.halo])

    def compute(self, tile: Tile) -> DeviceArray:
        weights = [gaussian_weights(0, 0), *map(gaussian_weights, self.sigma, self.halo)]
        part = tile.target.within(tile.source).after(Box.whole(tile.data.shape[:1]))
        return correlate_axes(tile.data, weights, part, self.mode_number, self.cval)


@lru_cache(maxsize=64)
def gaussian_weights(sigma: float, radius: int) -> NDArray[np.float64]:
    if radius == 0:
        return np.ones(1)
    weights: NDArray[np.float64] = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    weights /= weights.sum()
    return weights


gaussian_blur = declare(GaussianBlur)
