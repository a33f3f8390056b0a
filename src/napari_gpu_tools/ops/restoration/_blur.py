"""A point spread function (PSF) as deconvolution takes it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import cache_key
from ...execution.declaration.inputs import SmallImage

_NOTICED_SHIFT = 0.75  # voxels; the middle of an even PSF is half a voxel off


class PsfInput(SmallImage):
    noun = "PSF"

    def cautions(self, array: NDArray[Any]) -> list[str]:
        centre, peak = tuple([n // 2 for n in array.shape]), array.max()
        if array[centre] == peak:
            return []
        # The middle of all that is over half the peak, so that a ring or a flat top is centred.
        half = (float(peak) + max(float(array.min()), 0)) / 2
        core = np.nonzero(array >= half)
        excess = array[core] - half
        if not excess.any():
            return []
        shift = np.average(core, axis=1, weights=excess) - centre
        if np.abs(shift).max() < _NOTICED_SHIFT:
            return []
        voxels = ", ".join([f"{round(step, 1) + 0:g}" for step in shift.tolist()])
        return [
            f"The PSF's peak is ({voxels}) voxels off its centre, {centre}, so every object will "
            "move as far the other way. Centre it with prepare_psf (PSF from beads)."
        ]


class Psf:
    """A PSF that sums to 1, without its zero margins, and how far it spreads a voxel."""

    def __init__(self, given: NDArray[np.float64]) -> None:
        scaled = given / (np.abs(given).max() or 1)
        if scaled.sum() <= 1e-6 * np.abs(scaled).sum():
            raise ValueError(f"psf must have a positive sum, but it sums to {given.sum():g}")
        slices, self.before, self.after = [], [], []
        for axis, length in enumerate(given.shape):
            others = tuple(other for other in range(given.ndim) if other != axis)
            used, centre = np.flatnonzero(scaled.max(others) > 0), length // 2
            self.before.append(max(centre - int(used[0]), 0))
            self.after.append(max(int(used[-1]) - centre, 0))
            slices.append(slice(centre - self.before[-1], centre + self.after[-1] + 1))
        self.weights = np.maximum(scaled[tuple(slices)], 0)
        self.weights /= self.weights.sum()
        self.key = cache_key(self.weights)

    def influence(self, plain_iterations: float) -> list[int]:
        """How far along each axis a cut through the image still changes the estimate.

        The constants are measured. The PSF's core hands an error on slowly, and its tails add a
        little. A flat-topped PSF has zeros in its spectrum, where an error diffuses faster.
        """
        cores, tails = _widths(self.weights**2, self.before), _widths(self.weights, self.before)
        reaches = []
        for core, tail in zip(cores, tails, strict=True):
            flatness = min(core / tail, 1) ** 4 if tail else 0
            steps = max(4 * plain_iterations**0.25, 2.5 * flatness * plain_iterations**0.5)
            reaches.append(math.ceil(steps * core + 2.5 * tail))
        return reaches


def _widths(weights: NDArray[np.float64], centre: Sequence[int]) -> list[float]:
    """The root mean square distance from the centre, along each axis."""
    axes = range(weights.ndim)
    profiles = [weights.sum(tuple(set(axes) - {axis})) for axis in axes]
    return [
        math.sqrt(np.average((np.arange(len(profile)) - middle) ** 2, weights=profile))
        for profile, middle in zip(profiles, centre, strict=True)
    ]
