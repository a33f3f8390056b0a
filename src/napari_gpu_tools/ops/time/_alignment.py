"""Finding the shift that moves each frame onto a reference.

Phase correlation of binned frames finds it to about a bin. Newton steps on the slopes of the two
images, as in Lucas and Kanade's method, then refine it in ever smaller bins. They use only the
pixels that both images have, so what enters or leaves the field does not pull at the result.
"""

import math
from collections.abc import Sequence
from operator import floordiv
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import ceil_div, empty
from ...engine.array.reductions import reduce_axis
from ...execution import Box, Volume, as_3d
from ...execution.tiling.planning import Need, fits, plan_tiles
from ...execution.tiling.volumes import HeldVolume
from ._binned import PATCH, Binned, compare_program, patch_sharers
from ._phase_correlation import correlate_phases, correlation_scratch

Numbers = NDArray[np.float64]

_SHORTEST_AXIS = 4  # along a shorter one there is too little to compare
_FEWEST_BINS, _MOST_BINS, _PIXELS_PER_BIN = 2**14, 2**20, 16  # of the frames that are correlated
_FEWEST_BINS_IF_SHORT = 2**12  # of memory
_BLUR_RADII = (2, 4, 4)  # at most; slopes of unblurred pixels are mostly noise
_MOST_STEPS, _LONGEST_STEP, _LAST_STEP = 8, 1.5, 0.15  # a step errs by about a tenth of its length
_LEAST_SHARED = 0.05  # of the slopes' energy, which bounds a step where they are mostly noise
_CHANCE = 5.5  # standard deviations; the best of all shifts of pure noise stays below it


class Matches(NamedTuple):
    """For each frame: its shift, how well the two then agree, and whether that is beyond chance."""

    shifts: Numbers
    correlations: Numbers
    are_sure: NDArray[np.bool_]


def alignment_need(moving: Volume, reference: Volume, ndim: int) -> Need:
    """What `align` asks of the device to take these whole."""
    shape = as_3d(moving.shape[-ndim:], 1)
    held = [volume.need(volume.whole).total for volume in (moving, reference)]
    coarse = _binned_shape(shape, _factors(shape, _usual_bins(shape)))
    floats = [4 * math.prod(shape) * volume.frames for volume in (moving, *[reference] * 3)]
    correlating = correlation_scratch(coarse, moving.frames, reference.frames)
    return Need.of([*held, *floats, *floats[:1] * 2, *correlating], moving.whole.size)


def align(moving: Volume, reference: Volume, ndim: int) -> Matches:
    """The volumes' last `ndim` axes are spatial, and the others are channels.

    The reference has one frame, or one for each. Several frames must fit the device whole.
    """
    shape = as_3d(moving.shape[-ndim:], 1)
    bins = _usual_bins(shape)
    if moving.frames > 1 or fits(alignment_need(moving, reference, ndim)):
        moving, reference = _held(moving), _held(reference)
    else:
        while bins > _FEWEST_BINS_IF_SHORT and not _can_correlate(shape, bins):
            bins //= 2
    factors = _factors(shape, bins)
    small = [Binned(volume, ndim, factors).whole() for volume in (moving, reference)]
    shifts = correlate_phases(*small) * factors
    del small
    finest = _factors(shape, math.inf)
    while True:
        factors = tuple(
            [max(f // 4, 1) if n == 1 else n for f, n in zip(factors, finest, strict=True)]
        )
        pair = Binned(moving, ndim, factors), Binned(reference, ndim, factors)
        matches = _refine(*pair, shifts / factors)
        shifts = matches.shifts * factors
        if factors == finest:
            return matches._replace(shifts=shifts[:, -ndim:])


def _held(volume: Volume) -> Volume:
    return HeldVolume(volume.read(volume.whole), volume.whole, volume.shape, volume.run)


def _usual_bins(shape: Sequence[int]) -> int:
    return min(max(math.prod(shape) // _PIXELS_PER_BIN, _FEWEST_BINS), _MOST_BINS)


def _can_correlate(shape: Sequence[int], bins: int) -> bool:
    coarse = _binned_shape(shape, _factors(shape, bins))
    return fits(Need.of([*correlation_scratch(coarse, 1, 1), *[4 * bins] * 3], bins))


def _factors(shape: Sequence[int], most_bins: float) -> tuple[int, ...]:
    """Halve the longest axis until the bins are few enough. A very short axis is one bin."""
    factors = [length if length < _SHORTEST_AXIS else 1 for length in shape]
    while math.prod(lengths := _binned_shape(shape, factors)) > most_bins:
        factors[lengths.index(max(lengths))] *= 2
    return tuple(factors)


def _binned_shape(shape: Sequence[int], factors: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(floordiv, shape, factors))


def _refine(moving: Binned, reference: Binned, shifts: Numbers) -> Matches:
    """Each frame stops by itself, so that its result does not depend on the others."""
    radii = [min(n // 8, most) for n, most in zip(moving.shape, _BLUR_RADII, strict=True)]
    correlations, counts = np.zeros((2, len(shifts)))
    frames = np.arange(len(shifts))
    for _ in range(_MOST_STEPS):
        products, counts[frames] = _sum_products(moving, reference, radii, frames, shifts[frames])
        steps, correlations[frames] = _newton_steps(products)
        shifts[frames, -steps.shape[1] :] += steps
        frames = frames[abs(steps).max(axis=1) > _LAST_STEP]
        if not len(frames):
            break
    # By Fisher's transformation. After the blur, only some of the pixels are independent.
    independent = counts / math.prod(math.sqrt(1 + math.pi * radius) for radius in radii)
    deviations = np.arctanh(correlations.clip(0, 1 - 1e-9)) * np.sqrt(independent)
    return Matches(shifts, correlations, deviations > _CHANCE)


def _sum_products(
    moving: Binned, reference: Binned, radii: Sequence[int], frames: NDArray[Any], shifts: Numbers
) -> tuple[Numbers, Numbers]:
    """For each frame: the matrix of the kernel's sums, and the count of pixels that they cover."""
    margin = [int(length > 1) for length in moving.shape]
    inner = Box.whole(moving.shape).grown([-n for n in margin])
    axes = 2 + margin[0]
    rows, columns = np.triu_indices(2 + 2 * axes)
    theirs = frames if reference.frames > 1 else frames[:1] * 0
    still = np.zeros((len(theirs), 3))

    def box_of(patches: Box) -> Box:
        start, stop = [np.add(inner.start, np.multiply(ends, PATCH)).tolist() for ends in patches]
        return Box(tuple(start), tuple(stop)).overlap(inner).grown(margin)

    def need_of(patches: Box) -> Need:
        box, partial_bytes = box_of(patches), 4 * patches.size * (len(rows) + 1)
        held = [4 * box.size, partial_bytes]
        needs = [
            Need.of([*held, *binned.blur_scratch(box, radii, moves)], 8 * box.size)
            for binned, moves in ((moving, shifts), (reference, still))
        ]
        return Need(*map(max, *needs))

    whole = Box.whole(list(map(ceil_div, inner.shape, PATCH)))
    sums = np.zeros((len(frames), len(rows) + 1))
    for patches in [whole] if moving.is_held else plan_tiles(whole, need_of):
        box = box_of(patches)
        fixed = reference.blurred(box, radii, theirs, still)
        moved = moving.blurred(box, radii, frames, shifts)
        partials = empty((len(frames), patches.size, len(rows) + 1))
        compare_program(np.float32, axes).launch(
            "sum_products",
            len(frames) * patches.size * patch_sharers(),
            moved=moved,
            reference=fixed,
            references=len(fixed),
            shape=(*box.shape, len(frames)),
            margin=margin,
            target=partials,
            work=4 * len(rows) * math.prod(PATCH) / patch_sharers(),
        )
        del fixed, moved
        sums += np.asarray(reduce_axis(partials, "sum", 1))
        del partials
    products = np.empty((len(frames), 2 + 2 * axes, 2 + 2 * axes))
    products[:, rows, columns] = products[:, columns, rows] = sums[:, :-1]
    return np.where(np.isfinite(products), products, 0), sums[:, -1]


def _newton_steps(products: Numbers) -> tuple[Numbers, Numbers]:
    """What to add to each shift, and the correlation that the images have now."""
    half = products.shape[1] // 2
    # Both images are scaled to the same variance, so that bleaching does not look like movement.
    spreads = np.sqrt(products[:, [0, half], [0, half]].clip(0))
    is_blank = ~spreads.all(axis=1, keepdims=True)
    scales = np.repeat(np.where(is_blank, 0, 1 / np.where(is_blank, 1, spreads)), half, axis=1)
    scaled = products * scales[:, :, None] * scales[:, None, :]
    own, other = slice(1, half), slice(half + 1, None)
    differences = scaled[:, 0] - scaled[:, half]
    pull = (differences[:, own] + differences[:, other]) / 2
    # Noise adds to the product of a slope with itself, but not to that with the other image's.
    shared, directions = np.linalg.eigh((scaled[:, own, other] + scaled[:, other, own]) / 2)
    energy = (scaled[:, own, own] + scaled[:, other, other]) / 2
    least = _LEAST_SHARED * np.einsum("fia,fij,fja->fa", directions, energy, directions)
    lengths = np.einsum("fi,fia->fa", pull, directions) / (np.maximum(shared, least) + 1e-7)
    steps = np.einsum("fia,fa->fi", directions, lengths.clip(-_LONGEST_STEP, _LONGEST_STEP))
    return steps, scaled[:, 0, half].clip(-1, 1)
