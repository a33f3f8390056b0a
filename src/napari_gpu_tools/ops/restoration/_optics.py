"""The image of a point through an ideal objective, by the scalar Debye integral.

With k = 2π/λ and sin A = NA/n, the amplitude at radius r and focus z is the integral over θ
from 0 to A of √cos θ · J₀(k r n sin θ) · exp(i k (d m cos φ − z n cos θ)) · sin θ. The term in d is
Gibson and Lanni's, for a point at depth d in a sample of index m, where m sin φ = n sin θ.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NODES_PER_PANEL = 6
_LAST_RAY = 0.9  # of the aperture; those beyond it focus far away, and add little
_TRIALS = 65  # in each round of the search for the focus


@dataclass(frozen=True)
class Pupil:
    """The objective as rings, each of which sends one cone of plane waves to the focus."""

    sines: NDArray[Any]  # times the index, and so the same in every medium
    axial: NDArray[Any]  # the index times the cosine, in the immersion medium
    weights: NDArray[Any]
    paths: NDArray[Any]  # through the sample; imaginary where the wave is evanescent

    def waves(self, wavelength: float, positions: NDArray[Any]) -> NDArray[Any]:
        """Each ring's amplitude on the axis, for each position of the objective."""
        paths = self.paths[:, None] - np.outer(self.axial, positions)
        waves: NDArray[Any] = self.weights[:, None] * np.exp(2j * math.pi / wavelength * paths)
        return waves


@dataclass(frozen=True)
class Optics:
    """Lengths are in any one unit, and `pinhole` is a diameter in Airy units."""

    kind: str
    wavelength: float
    excitation: float
    na: float
    refractive_index: float
    sample_index: float
    depth: float
    pinhole: float
    sheet_na: float | None

    @property
    def aperture(self) -> float:
        return math.asin(self.na / self.refractive_index)

    @property
    def axial_zero(self) -> float:
        """The defocus of the first dark point on the axis."""
        return self.wavelength / (2 * self.refractive_index * math.sin(self.aperture / 2) ** 2)

    @property
    def airy_radius(self) -> float:
        return 0.61 * self.wavelength / self.na

    @property
    def pinhole_radius(self) -> float:
        return self.pinhole * self.airy_radius

    @property
    def sheet_waist(self) -> float:
        """How far from its middle a Gaussian sheet falls to 1/e²."""
        return self.excitation / (math.pi * self.sheet_na) if self.sheet_na else math.inf

    @property
    def colours(self) -> list[float]:
        """The wavelengths that go through the objective."""
        return [self.wavelength, self.excitation][: 1 + (self.kind == "confocal")]

    @property
    def is_aberrated(self) -> bool:
        return self.depth > 0 and self.sample_index != self.refractive_index

    @cached_property
    def ray_foci(self) -> tuple[float, float]:
        """The least and greatest position of the objective at which a ray comes to a focus."""
        if not self.is_aberrated:
            return 0, 0
        n, m = self.refractive_index, self.sample_index
        sines = (0, _LAST_RAY * min(self.na, m))
        low, high = sorted(self.depth * math.sqrt((n**2 - s**2) / (m**2 - s**2)) for s in sines)
        return low, high

    @property
    def focal_spread(self) -> float:
        return self.ray_foci[1] - self.ray_foci[0]

    def usual_reach(self, has_depth: bool) -> tuple[float, float]:
        """The defocus and the radius that hold the PSF: a few rings, and any cones."""
        depth = 3 * self.axial_zero + min(self.focal_spread, 3 * self.axial_zero)
        depth = min(depth, 2 * self.sheet_waist)
        if self.kind == "confocal":
            return depth, 2.5 * self.wavelength / self.na + self.pinhole_radius
        cones = depth * min(math.tan(self.aperture), 2) if has_depth else 0
        return depth, 5 * self.wavelength / self.na + cones

    def turns(self, defocus: float, radius: float) -> float:
        """About how often the integrand goes round, within these distances of the focus."""
        across = (radius + self.pinhole_radius) * self.na / self.wavelength
        along = (defocus + self.focal_spread) / self.axial_zero
        return (across + along) * self.wavelength / min(self.colours)

    def pupil(self, turns: float) -> Pupil:
        """With enough rings for this many turns."""
        n, m = self.refractive_index, self.sample_index
        nodes, weights = _gauss_nodes((math.ceil(2 * turns) + 4) * (1 + self.is_aberrated))
        angles = nodes * self.aperture
        if self.is_aberrated:  # the phase has a cusp at the critical angle, so rings crowd there
            knee = math.asin(min(self.na, m) / n)
            spans = np.array([-knee, self.aperture - knee][: 1 + (self.na > m)])
            angles = knee + np.outer(spans, nodes**2).ravel()
            weights = np.outer(abs(spans), nodes * weights).ravel()
        sines, cosines = np.sin(angles), np.cos(angles)
        weights = weights * np.sqrt(cosines) * sines
        paths = self.depth * self.is_aberrated * np.sqrt(m**2 - (n * sines) ** 2 + 0j)
        return Pupil(n * sines, n * cosines, weights / weights.sum(), paths)

    def focus(self) -> float:
        """The position of the objective at which the point is brightest."""
        if not self.is_aberrated:
            return 0
        pupil = self.pupil(self.turns(self.axial_zero, 0))
        # The rays nearest the axis agree the longest, so the peak lies a few lobes from theirs.
        best = self.depth * self.refractive_index / self.sample_index
        reach = self.axial_zero + min(self.focal_spread, 4 * self.axial_zero)
        reach += math.sqrt(self.focal_spread * self.axial_zero)
        for _ in range(3):
            trials = best + np.linspace(-reach, reach, _TRIALS)
            axial = [abs(pupil.waves(colour, trials).sum(0)) for colour in self.colours]
            best, reach = trials[np.prod(axial, axis=0).argmax()], 2 * reach / (_TRIALS - 1)
        return float(best)

    def pinhole_points(self) -> NDArray[Any]:
        """Rows of (y, x, weight) that average over it. By symmetry, half of it will do."""
        if not self.pinhole:
            return np.array([[0.0, 0, 1]])
        radii, weights = _gauss_nodes(math.ceil(self.pinhole))
        spokes = math.ceil(5 * self.pinhole) + 3
        places = np.outer(radii, np.exp(1j * math.pi * (np.arange(spokes) + 0.5) / spokes)).ravel()
        places, weights = places * self.pinhole_radius, np.repeat(radii * weights, spokes)
        return np.column_stack([places.imag, places.real, weights / weights.sum()])


def _gauss_nodes(panels: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """For an integral from 0 to 1, up to a factor."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES_PER_PANEL)
    return (np.arange(panels)[:, None] + (nodes + 1) / 2).ravel() / panels, np.tile(weights, panels)
