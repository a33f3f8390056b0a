"""A point spread function (PSF) as deconvolution takes it."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import cache_key
from ...execution.declaration.inputs import SmallImage
from ._psf import line_widths

_NOTICED_SHIFT = 0.75  # voxels; the middle of an even PSF is half a voxel off
# Guo et al.'s alpha, beta and n, and how many widths of the PSF their filter is kept for.
_WIENER, _GAIN_AT_CUTOFF, _ORDER, _REACH = 0.3, 0.3, 8, 2.5
_SHARPENING, _SHARP_GAIN = 0.1, 0.1  # alpha and beta for the estimates that the stop compares
_FIT_STEPS = 6  # of conjugate gradients
_GAUSSIAN_POWER = 0.664  # the integral of its square, times its width at half maximum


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
            "move as far the other way. Centre it with prepare_psf (PSF from bead)."
        ]


class Psf:
    """A PSF that sums to 1, without its zero margins, and how far it spreads a voxel.

    With `is_unmatched`, `boost` is what the Wiener-Butterworth back projector has beyond the PSF
    within its pass band. `weights` then has a margin, as in `roomy`.
    """

    def __init__(self, given: NDArray[np.float64], is_unmatched: bool = False) -> None:
        scaled = given / (np.abs(given).max() or 1)
        if scaled.sum() <= 1e-6 * np.abs(scaled).sum():
            raise ValueError(f"psf must have a positive sum, but it sums to {given.sum():g}")
        slices, self.before, self.after = [], [], []
        is_positive = scaled > 0
        for axis, length in enumerate(given.shape):
            others = tuple(other for other in range(given.ndim) if other != axis)
            used, centre = np.flatnonzero(is_positive.any(others)), length // 2
            self.before.append(max(centre - int(used[0]), 0))
            self.after.append(max(int(used[-1]) - centre, 0))
            slices.append(slice(centre - self.before[-1], centre + self.after[-1] + 1))
        self.weights = np.maximum(scaled[tuple(slices)], 0)
        self.weights /= self.weights.sum()
        self.boost = None
        if is_unmatched:
            self._make_room()
            self.boost = self.inverse(_WIENER, _GAIN_AT_CUTOFF) - self.inverse(
                math.inf, _GAIN_AT_CUTOFF
            )
        self.key = cache_key(self.weights)

    @cached_property
    def roomy(self) -> "Psf":
        """With a margin of zeros, so that its `inverse` fits in the same shape."""
        if self.boost is not None:
            return self
        roomy = copy.copy(self)
        roomy._make_room()
        roomy.key = cache_key(roomy.weights)
        return roomy

    def _make_room(self) -> None:
        peak = np.unravel_index(self.weights.argmax(), self.weights.shape)
        self.fwhm = line_widths(np.pad(self.weights, 1), tuple([int(at) + 1 for at in peak]))
        self.fwhm[np.equal(self.weights.shape, 1)] = 0  # no blur along that axis
        ends = np.array([self.before, self.after])
        margins = np.maximum(np.ceil(_REACH * self.fwhm).astype(int) - ends, 0)
        self.before, self.after = (ends + margins).tolist()
        self.weights = np.pad(self.weights, margins.T)

    @cached_property
    def power(self) -> float:
        """What a roomy PSF passes, beside a Gaussian of its width. A widefield's is about 0.03."""
        widths = self.fwhm[self.fwhm > 0]
        return min(float(np.sum(self.weights**2) * np.prod(widths / _GAUSSIAN_POWER)), 1)

    @cached_property
    def sharpening(self) -> NDArray[np.float64]:
        """An inverse of a roomy PSF that undoes most of its blur, however faint its spectrum.

        A widefield's inverse reaches far, and merely cut off it would turn coarse detail negative.
        So what is kept is then fitted to the whole, by least squares.
        """
        from scipy import fft
        from scipy.sparse.linalg import LinearOperator, cg

        alpha, shape = _SHARPENING * self.power, self.weights.shape
        lengths, spectrum, whole = self._wiener_butterworth(alpha, _SHARP_GAIN)
        weights = np.abs(spectrum) ** 2 + alpha

        def kept(spectrum: NDArray[Any]) -> Any:
            return fft.irfftn(spectrum, lengths)[*map(slice, shape)].ravel()

        def weighed(kernel: NDArray[Any]) -> Any:
            return kept(fft.rfftn(kernel.reshape(shape), lengths) * weights)

        normal = LinearOperator((self.weights.size,) * 2, weighed, dtype=float)
        fitted, _ = cg(normal, kept(whole * weights), kept(whole), maxiter=_FIT_STEPS)
        return np.reshape(fitted, shape)

    def inverse(self, alpha: float, beta: float) -> NDArray[np.float64]:
        """The Wiener-Butterworth filter of a roomy PSF, mirrored to lie as that does."""
        from scipy import fft

        lengths, _, whole = self._wiener_butterworth(alpha, beta)
        back: NDArray[np.float64] = fft.irfftn(whole, lengths)[*map(slice, self.weights.shape)]
        return back + (1 - float(back.sum())) * self.weights  # for what was cut off

    def _wiener_butterworth(self, alpha: float, beta: float) -> tuple[list[int], Any, Any]:
        """The lengths of a transform, the PSF's spectrum, and the filter's."""
        from scipy import fft

        # Longer than what is kept, so that the filter's ringing does not wrap around into that.
        lengths = [fft.next_fast_len(3 * n // 2, real=True) for n in self.weights.shape]
        spectrum = fft.rfftn(self.weights, lengths)
        pitches = np.ix_(*map(fft.fftfreq, lengths[:-1]), fft.rfftfreq(lengths[-1]))
        q = sum((k * width) ** 2 for k, width in zip(pitches, self.fwhm, strict=True))
        wiener = spectrum * (1 / alpha + 1) / (np.abs(spectrum) ** 2 / alpha + 1)
        return lengths, spectrum, wiener / np.sqrt(1 + (beta**-2 - 1) * q**_ORDER)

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
