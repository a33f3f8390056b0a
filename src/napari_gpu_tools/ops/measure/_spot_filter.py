"""The difference of Gaussians that finds spots, and what it makes of a spot and of noise."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..filters.gaussian_blur import gaussian_weights
from ._spot_noise import WIDENING

_TRUNCATE = 3  # in sigmas
_APART = 2  # sigmas; two spots that are closer make one peak anyway
_RING = 2.5  # sigmas; there the response to a spot has fallen to nothing
_RING_POINTS = 16  # as in spots.cl


class SpotFilter:
    """For a frame of a (z, y, x) `shape`, and spots of `sigma` pixels.

    Attributes
    ----------
    narrow, wide
        The weights of the two blurs along each axis.
    to_contrast
        A spot's height over the response at its centre.
    share
        The wide blur of a spot over the narrow one, at its centre.
    steps
        From a spot to a ring around it in the plane, and then to the `neighbours` that it must top.
    reach, halo
        How far those steps go along each axis, and how far the blurs there read.
    """

    def __init__(self, shape: Sequence[int], sigma: Sequence[float]) -> None:
        self.shape, self.sigma = shape, sigma
        self.narrow, self.wide = ([_weights(s * scale) for s in sigma] for scale in (1, WIDENING))
        peaks = [math.prod(map(_blurred_peak, blur, sigma)) for blur in (self.narrow, self.wide)]
        self.share = peaks[1] / peaks[0]
        self.to_contrast = 1 / (peaks[0] - peaks[1]) if self.share < 1 else 0.0
        around = self._neighbours()
        self.neighbours = len(around)
        steps = np.vstack([self._ring(), around])
        self.steps = np.pad(steps, [(0, 0), (0, 1)]).astype(np.int32)
        self.reach = tuple(abs(steps).max(axis=0).tolist())
        self.halo = tuple([n + len(w) // 2 for n, w in zip(self.reach, self.wide, strict=True)])

    def threshold_terms(self, deviations: float) -> tuple[float, float]:
        """The contrast that shot noise passes as rarely as normal noise does so many `deviations`.

        It is a multiple of the pixels' deviation plus one of a photon's worth: the first two terms
        of the Cornish-Fisher expansion.
        """
        squares, cubes = self._power_sum(2), self._power_sum(3)
        skew = cubes / squares * (deviations**2 - 1) / 6 if squares else 0.0
        return self.to_contrast * deviations * math.sqrt(squares), self.to_contrast * skew

    def edge_noise(self) -> NDArray[np.float32]:
        """How many times noisier reflection makes the response, by depth from an edge and axis."""
        factors = np.ones((max(map(len, self.narrow)) // 2 + 1, 4), np.float32)
        for axis, (weights, length) in enumerate(zip(self.narrow, self.shape, strict=True)):
            radius = len(weights) // 2
            reads = np.pad(np.arange(max(min(length, 2 * radius + 1), 1)), radius, "symmetric")
            for depth in range(min(radius, length)):
                folded = np.bincount(reads[depth : depth + len(weights)], weights)
                factors[depth, axis] = np.linalg.norm(folded) / np.linalg.norm(weights)
        return factors

    def _power_sum(self, power: int) -> float:
        """The sum of a power of the filter's weights, by the binomial theorem and axis by axis."""
        pairs = [
            (np.pad(narrow, (len(wide) - len(narrow)) // 2), wide)
            for narrow, wide in zip(self.narrow, self.wide, strict=True)
        ]
        return sum(
            math.comb(power, k)
            * (-1) ** k
            * math.prod([float(narrow ** (power - k) @ wide**k) for narrow, wide in pairs])
            for k in range(power + 1)
        )

    def _ring(self) -> NDArray[Any]:
        _, height, width = self.shape
        turns = np.arange(_RING_POINTS) / _RING_POINTS
        angles = 2 * np.pi * turns if height > 1 else np.pi * (turns >= 0.5)
        radii = np.maximum(_RING * np.array(self.sigma[1:]), 2) * [height > 1, width > 1]
        steps = np.rint(np.column_stack([np.sin(angles), np.cos(angles)]) * radii)
        return np.pad(steps, [(0, 0), (1, 0)]).astype(int)

    def _neighbours(self) -> NDArray[Any]:
        """Those that touch it or lie within an ellipsoid, nearest first."""
        radii = np.maximum(_APART * np.array(self.sigma), 1)
        reach = np.minimum(radii.astype(int), np.maximum(self.shape, 1) - 1)
        steps = np.indices(2 * reach + 1, np.int32).reshape(3, -1).T - reach
        is_near = (((steps / radii) ** 2).sum(axis=1) <= 1) | (abs(steps).max(axis=1) == 1)
        steps = steps[is_near][::-1]
        return np.asarray(steps[np.argsort((steps**2).sum(axis=1), kind="stable")][1:])


def _weights(sigma: float) -> NDArray[np.float64]:
    return gaussian_weights(sigma, math.ceil(_TRUNCATE * sigma))


def _blurred_peak(weights: NDArray[np.float64], sigma: float) -> float:
    """Of a spot of height 1."""
    spot = gaussian_weights(sigma, len(weights) // 2)
    return float(weights @ spot / spot.max())
