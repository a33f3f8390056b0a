"""When to stop Richardson-Lucy, by cross-validation.

One voxel in eight of a sample is hidden from the iterations. While they restore detail, the
blurred estimate predicts the hidden voxels better and better; once they fit noise, worse. That
needs no gain or offset, only noise that is independent from voxel to voxel.

The blur hides fine noise in the estimate, above all a widefield's, and would let the iterations run
twice as long as they should. So each change is weighed by how it looks with the blur mostly undone.
Near a block's faces, that would also show the spikes that grow outside it, where no data holds them
down. So voxels there count for less.

With few bright objects, chance alone can keep the error falling. So a step counts as a gain only
if it stands out from the scatter among the hidden voxels.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import heartbeat, upload
from ...execution import Box, Volume
from ...execution.tiling.planning import Need, plan_tiles
from ._blur import Psf
from ._richardson_lucy_solver import KNOWN_SHARE, Domain, Settings, Solver
from ._sample import sample_of

_BLOCK_EDGES = {1: (4096,), 2: (96, 96), 3: (24, 40, 40)}
_SAMPLE_VOXELS = 2**19
_FOLDS = round(1 / (1 - KNOWN_SHARE))
_LATTICE = (5, 3, 1)  # voxels with the same remainder of this dot product are never side by side
_STEP = 1.2  # between the numbers that are tried; the error changes by about 1 % over one
# The standard errors by which a step must lower the error. They rise from none to this many, and
# are half there at this iteration: the later, the less a step can gain and the more it can lose.
_MOST_MARGIN, _HALF_MARGIN_AT = 2, 20
_LATENESS = 0.08  # the exponent of the PSF's power that makes up for the noise it still hides
_FADED_WIDTHS = 1.0  # of the PSF, over which a voxel's weight rises from a block's face
_ROUNDING = 2e-6


def best_iterations(volume: Volume, psf: Psf, settings: Settings, most: int) -> int:
    """The same number however much memory there is, since the sample's blocks never meet."""
    if not volume.whole.size:
        return 1
    trial = _Trial(volume, psf.roomy, settings)
    numbers = sorted({min(round(_STEP**n), most) for n in range(int(math.log(most, _STEP)) + 2)})
    earlier = None
    for (start, stop), (change, variance) in zip(
        itertools.pairwise(numbers), trial.changes(numbers), strict=True
    ):
        margin = _MOST_MARGIN * stop / (stop + _HALF_MARGIN_AT)
        gain = -(change + trial.rounding) / (math.sqrt(variance) or 1) - margin
        middle = math.log(start * stop) / 2
        if gain <= 0:
            if earlier is None:
                return 1
            turn = np.interp(0, (gain, earlier[0]), (middle, earlier[1]))
            return max(round(math.exp(turn) * psf.roomy.power**_LATENESS), 1)
        earlier = (gain, middle)
    return most


class _Trial:
    """Blocks of the sample one after another along the first axis, with unknown gaps between."""

    def __init__(self, volume: Volume, psf: Psf, settings: Settings) -> None:
        self._psf, self._settings = psf, settings
        # A block no larger than the PSF is mostly faces, and would stop early.
        growth = np.clip((_SAMPLE_VOXELS / psf.weights.size) ** (1 / psf.weights.ndim), 1, 2)
        least = [int(n * growth) for n in psf.weights.shape]
        edges = list(map(max, _BLOCK_EDGES[len(volume.shape)], least))
        self._blocks, shares, draws = sample_of(volume, edges, _SAMPLE_VOXELS, settings.unit)
        self._gap = psf.before[0] + psf.after[0] + 1
        # A small image, or a block drawn often, is tried several times with other voxels hidden.
        padded = math.prod(np.add(self._blocks.shape[1:], psf.weights.shape)) * len(self._blocks)
        folds = np.minimum(max(_SAMPLE_VOXELS // padded, 1) * draws, _FOLDS)
        self._entries = [(at, fold) for at, count in enumerate(folds) for fold in range(count)]
        self._shares = shares / folds
        # The FFT's rounding, summed over the hidden voxels, which must not decide a flat curve.
        hidden = self._blocks[0].size / _FOLDS / len(self._entries)
        contrast = float(np.ptp(self._blocks / np.float32(settings.unit)))
        self.rounding = _ROUNDING * (contrast + _ROUNDING) * math.sqrt(hidden)

    def changes(self, numbers: Sequence[int]) -> Iterator[tuple[float, float]]:
        """The hidden voxels' error changes by these, from one number to the next, with variance."""
        groups = plan_tiles(Box.whole([len(self._entries)]), self._need)
        if len(groups) == 1:
            yield from self._changes_of(groups[0], numbers)
            return
        # Only one group fits at a time, so each starts again whenever the search goes further.
        for first, stop in itertools.pairwise([1, 8, 16, len(numbers)]):
            curves = map(list, map(partial(self._changes_of, numbers=numbers[:stop]), groups))
            yield from np.sum(list(curves), axis=0)[first - 1 :]

    def _changes_of(self, group: Box, numbers: Sequence[int]) -> Iterator[tuple[float, float]]:
        image, known, weights = self._joined(group)
        domain, unit = self._domain(group), self._settings.unit
        corner = domain.data.start
        hidden = domain.grid.place(upload(image), corner, lowest=0, scale=1 / unit)
        shares = domain.grid.place(upload(weights), corner)
        solver = Solver(upload(image * known), self._psf, domain, self._settings, upload(known))
        sharpening = domain.grid.spectrum(self._psf.sharpening, (self._psf.key, "sharpening"))
        earlier = None
        for done, _ in zip(range(1, numbers[-1] + 1), solver.iterations(), strict=False):
            heartbeat()
            if done not in numbers:
                continue
            blurred, sharp = solver.blurred(), solver.blurred(sharpening)
            if earlier is not None:
                sum_of = partial(
                    solver.sum_of,
                    "error_change",
                    data=hidden,
                    weights=shares,
                    blurred=blurred,
                    earlier_blurred=earlier[0],
                    sharp=sharp,
                    earlier_sharp=earlier[1],
                )
                yield sum_of(is_squared=False), sum_of(is_squared=True)
                del sum_of  # which holds the earlier models
            earlier = (blurred, sharp)

    def _joined(self, group: Box) -> NDArray[Any]:
        """The image, which of its voxels are known, and the weights of the hidden ones."""
        shape = self._blocks.shape[1:]
        folds = np.tensordot(_LATTICE[-len(shape) :], np.indices(shape), 1) % _FOLDS
        fades = math.prod(np.ix_(*map(_fade, shape, self._psf.fwhm)))
        joined = np.zeros((3, *self._shape(group)), np.float32)
        for place, (at, fold) in enumerate(self._entries[group.slices[0]]):
            image, known, weights = joined[:, place * (shape[0] + self._gap) :][:, : shape[0]]
            image[...], known[...] = self._blocks[at], folds != fold
            weights[...] = (folds == fold) * fades * self._shares[at]
        return joined

    def _shape(self, group: Box) -> tuple[int, ...]:
        first, *others = self._blocks.shape[1:]
        return (group.size * (first + self._gap) - self._gap, *others)

    def _domain(self, group: Box) -> Domain:
        return Domain(Box.whole(self._shape(group)), self._psf, None)

    def _need(self, group: Box) -> Need:
        size = math.prod(self._shape(group))
        # Besides the solver's own: the hidden voxels, their weights, four models, the sharpening's
        # spectrum, and two uploads.
        scratch = Solver.scratch(self._domain(group), self._psf, self._settings.accelerate, 7)
        return Need.of([*scratch, 4 * size, 4 * size], size)


def _fade(length: int, fwhm: float) -> NDArray[np.float64]:
    depths = length / 2 - np.abs(np.arange(length) + 0.5 - length / 2)
    rise = max(min(_FADED_WIDTHS * fwhm, length / 2), 0.5)
    return np.asarray(np.sin(np.pi / 2 * np.minimum(depths / rise, 1)) ** 2)
