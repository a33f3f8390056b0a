"""From the image of a bead to a point spread function."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NOISE_SIGMAS = 3
_LEAST_SHARE = 1e-4  # of the peak, where there is no noise to set the limit
_SIGMAS_PER_DEVIATION = 1.4826  # of normal noise, for its median absolute deviation


def above_background(
    measured: NDArray[Any], background: float | None
) -> tuple[NDArray[Any], NDArray[Any], tuple[int, ...]]:
    """The image less its background, the same smoothed, and where its brightest bead is."""
    level = float(np.median(_rim(measured))) if background is None else background
    bead = measured - level
    smooth = _smoothed(bead)
    peak = _peak(bead)
    if min(bead[peak], smooth[peak]) <= 0:
        raise ValueError(
            f"measured must show a bead that is brighter than the background, {level:g}, but its "
            f"peak is {measured[peak]:g}"
        )
    return bead, smooth, peak


def rim_noise(smooth: NDArray[Any]) -> float:
    rim = _rim(smooth)
    return float(_SIGMAS_PER_DEVIATION * np.median(np.abs(rim - np.median(rim))))


def isolated(
    measured: NDArray[Any], background: float | None, noise: NDArray[Any] | None = None
) -> NDArray[Any]:
    """The brightest bead less the background, and zero where it has faded into the noise.

    `noise` is that of each voxel after smoothing, if it is not the same everywhere.
    """
    from skimage.segmentation import flood

    bead, smooth, peak = above_background(measured, background)
    spread = rim_noise(smooth) if noise is None else noise
    floor = np.clip(_NOISE_SIGMAS * spread, _LEAST_SHARE * smooth[peak], smooth[peak] / 10)
    return np.where(flood(smooth > floor, peak, connectivity=1), np.maximum(bead, 0), 0)


def centred(
    bead: NDArray[Any], steps: Sequence[float], shape: Sequence[int]
) -> NDArray[np.float32]:
    """On a grid of `shape` whose voxels are `steps` old ones wide, with the peak in its middle."""
    for axis, (at, step, length) in enumerate(zip(_peak(bead), steps, shape, strict=True)):
        if step != 1:
            # Twice as long as needed, since the finer grid may show the peak a little way off.
            edges = at + 0.5 + (np.arange(-length, length + 2) - 0.5) * step
            bead = _rebinned(bead, axis, edges)
    psf = np.zeros(shape)
    read, write = [], []
    for at, have, length in zip(_peak(bead), bead.shape, shape, strict=True):
        before, after = min(at, length // 2), min(have - at, length - length // 2)
        read.append(slice(at - before, at + after))
        write.append(slice(length // 2 - before, length // 2 + after))
    psf[tuple(write)] = bead[tuple(read)]
    return (psf / float(psf.sum())).astype(np.float32)


def _rim(volume: NDArray[Any]) -> NDArray[Any]:
    """The outermost voxels, but not a stack's end planes, which hold the defocused light."""
    sides = [axis for axis in range(volume.ndim) if volume.shape[axis] > 2][-2:]
    return np.concatenate([volume.take([0, -1], axis).ravel() for axis in sides or [0]])


def _smoothed(volume: NDArray[Any]) -> NDArray[Any]:
    for axis in range(volume.ndim):
        at = np.arange(volume.shape[axis])
        beside = volume.take(at - 1, axis, mode="clip") + volume.take(at + 1, axis, mode="clip")
        volume = (volume + beside) / 3
    return volume


def _peak(volume: NDArray[Any]) -> tuple[int, ...]:
    """The brightest voxel near the brightest neighbourhood, which a hot pixel seldom is."""
    rough = np.unravel_index(_smoothed(volume).argmax(), volume.shape)
    near = tuple([slice(max(int(at) - 2, 0), int(at) + 3) for at in rough])
    fine = np.unravel_index(volume[near].argmax(), volume[near].shape)
    return tuple([int(part.start + at) for part, at in zip(near, fine, strict=True)])


def _rebinned(volume: NDArray[Any], axis: int, edges: NDArray[Any]) -> NDArray[Any]:
    """The light between new voxel edges, from a cubic through the running total at the old ones.

    Unlike interpolating the values, this neither widens the PSF nor skips any of it.
    """
    values = np.moveaxis(volume, axis, -1)
    totals = np.insert(values.cumsum(-1), 0, 0, -1)
    inside = np.clip(edges, 0, values.shape[-1])
    below = np.floor(inside).astype(int)
    t = inside - below
    a, b, c, d = [totals.take(below + offset, -1, mode="clip") for offset in range(-1, 3)]
    rise, leaving, arriving = c - b, (c - a) / 2, (d - b) / 2
    cubic = b + t * (rise + (1 - t) * ((1 - t) * (leaving - rise) + t * (rise - arriving)))
    light: NDArray[Any] = np.maximum(np.diff(np.clip(cubic, b, c)), 0)
    return np.moveaxis(light, -1, axis)
