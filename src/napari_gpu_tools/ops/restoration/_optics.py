"""The image of a point through an ideal objective, by the scalar Debye integral.

With k = 2πn/λ and sin A = NA/n, the amplitude at radius r and defocus z is the integral over θ
from 0 to A of √cos θ · J₀(k r sin θ) · exp(i k z cos θ) · sin θ.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import as_3d

_RADII_PER_NYQUIST = 16
_MOST_SUBSAMPLES = 25
_NODES_PER_TURN = 6


@dataclass(frozen=True)
class Optics:
    wavelength: float
    na: float
    refractive_index: float
    is_confocal: bool

    @property
    def aperture(self) -> float:
        return math.asin(self.na / self.refractive_index)

    @property
    def axial_zero(self) -> float:
        """The defocus of the first dark point on the axis."""
        return self.wavelength / (2 * self.refractive_index * math.sin(self.aperture / 2) ** 2)

    def usual_reach(self, ndim: int) -> list[float]:
        """Distances from the focus that hold the PSF: a few rings, and a widefield's cones."""
        depth, radius = (
            3 * self.axial_zero,
            (2.5 if self.is_confocal else 5) * self.wavelength / self.na,
        )
        if ndim == 3 and not self.is_confocal:
            radius += depth * min(math.tan(self.aperture), 2)
        return [depth, radius, radius][-ndim:]

    def turns(self, depth: float, radius: float) -> float:
        """How often the integrand goes round, at most, within these distances of the focus."""
        return radius * self.na / self.wavelength + depth / self.axial_zero

    def sampled(self, shape: Sequence[int], spacing: Sequence[float]) -> NDArray[np.float32]:
        """The PSF with its focus at ``shape // 2``, summing to 1."""
        full_shape, steps = as_3d(shape, 1), as_3d(spacing, 0.0)
        depths, ys, xs = [np.arange(n // 2 + 1) * d for n, d in zip(full_shape, steps, strict=True)]
        nyquist = self.wavelength / (4 * self.na)
        farthest = math.hypot(ys[-1] + steps[1] / 2, xs[-1] + steps[2] / 2)
        radii = np.linspace(0, farthest, math.ceil(_RADII_PER_NYQUIST * farthest / nyquist) + 2)
        profiles = self._intensity(depths, radii)
        # A pixel too large for the rings collects the light over its area.
        within = [_subsamples(step, nyquist) for step in steps[1:]]
        octant = np.zeros((len(depths), len(ys), len(xs)))
        for dy, dx in itertools.product(*within):
            distances = np.hypot(ys[:, None] + dy, xs + dx)
            for plane, profile in zip(octant, profiles, strict=True):
                plane += np.interp(distances, radii, profile)
        mirrored = np.ix_(*[np.abs(np.arange(n) - n // 2) for n in full_shape])
        psf: NDArray[np.float32] = (octant / octant.max()).astype(np.float32)[mirrored]
        psf /= psf.sum(dtype=np.float64)
        return psf.reshape(shape)

    def _intensity(self, depths: NDArray[Any], radii: NDArray[Any]) -> NDArray[Any]:
        nodes, node_weights = np.polynomial.legendre.leggauss(_NODES_PER_TURN)
        panels = math.ceil(2 * self.turns(depths[-1], radii[-1])) + 4
        angles = (np.arange(panels)[:, None] + (nodes + 1) / 2).ravel() * self.aperture / panels
        sines, cosines = np.sin(angles), np.cos(angles)
        weights = np.tile(node_weights, panels) * np.sqrt(cosines) * sines
        k = 2 * math.pi * self.refractive_index / self.wavelength
        waves = np.exp(1j * k * np.outer(depths, cosines)) * (weights / weights.sum())
        blocks = np.array_split(radii, len(radii) * len(angles) // 2**20 + 1)
        amplitude = np.hstack([waves @ _bessel_j0(k * np.outer(sines, part)) for part in blocks])
        intensity: NDArray[Any] = np.abs(amplitude) ** (4 if self.is_confocal else 2)
        return intensity


def _subsamples(step: float, nyquist: float) -> NDArray[Any]:
    count = 1 if step <= nyquist else min(2 * math.ceil(step / nyquist) + 1, _MOST_SUBSAMPLES)
    return (np.arange(count) - count // 2) * (step / count)


def _bessel_j0(x: NDArray[Any]) -> NDArray[Any]:
    """By Hankel's expansion from 25 on, and under that as the mean of cos(x sin t)."""
    far = np.maximum(x, 25)
    phase = far - math.pi / 4 - 1 / (8 * far) + 25 / (384 * far**3)
    values: NDArray[Any] = np.sqrt(2 / (math.pi * far)) * (1 - 1 / (16 * far**2)) * np.cos(phase)
    near, sines = x[x < 25], np.sin((np.arange(12) + 0.5) * math.pi / 24)
    values[x < 25] = sum(np.cos(near * sine) for sine in sines) / len(sines)
    return values
