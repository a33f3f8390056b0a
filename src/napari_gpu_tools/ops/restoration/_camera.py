"""What a sample of an image says of its noise, and of how much smoothing that calls for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._sample import Sample

_PATCH = 8
_ROUNDS = 6
_POOLS = 12
_FINE = 0.7  # of the highest pitch
_OUTLIER_SIGMAS = 4
_BLURS = 13  # how many sigmas are tried along each axis
_LEAST_BLUR = 0.3


@dataclass(frozen=True)
class Camera:
    """Noise whose variance is `variance` at the mean `level`, and rises by `gain` for each unit.

    That covers shot noise with any offset and read noise. `least` is about the lowest seen.
    """

    level: float
    variance: float
    gain: float
    least: float

    def variance_at(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.variance + self.gain * (values - self.level)).clip(0)


def fit_camera(sample: Sample) -> Camera | None:
    """A line through the finest detail of small patches against their means; None without noise."""
    means, variances, freedom = _patch_noise(sample.blocks)
    is_noisy = variances > 0  # not so where the image is padded or saturated
    if not is_noisy.any():
        return None
    means, variances = means[is_noisy], variances[is_noisy]
    level = float(sample.shares @ sample.blocks.reshape(len(sample.blocks), -1).mean(1, float))
    least = float(np.percentile(variances, 2))
    # Patches are pooled by brightness, or noise in the background's means would flatten the line.
    pools = ((means - means.min()) / (np.ptp(means) or 1) * (_POOLS - 1) + 0.5).astype(int)
    is_used, line = np.ones(len(means), bool), None
    for _ in range(_ROUNDS):
        counts = np.bincount(pools, is_used)
        at, found = [
            np.bincount(pools, values * is_used)[counts > 0] / counts[counts > 0]
            for values in (means - level, variances)
        ]
        expected = found if line is None else np.maximum(line[0] + line[1] * at, least)
        weights = np.sqrt(counts[counts > 0]) / expected
        line = np.linalg.lstsq(np.stack([weights, weights * at], axis=1), weights * found)[0]
        if line[1] < 0 or len(at) == 1:
            line = np.array([np.average(found, weights=weights**2), 0])
        # Edges only add to the detail, so the patches far above the line are left out.
        expected = np.maximum(line[0] + line[1] * (means - level), least)
        is_used = variances < expected * (1 + _OUTLIER_SIGMAS * (2 / freedom) ** 0.5)
    assert line is not None
    return Camera(level, max(float(line[0]), least), float(line[1]), least)


def best_blur(sample: Sample, camera: Camera, most: float) -> list[float]:
    """The sigmas of the Gaussian with the least estimated error: one within planes, one across."""
    from scipy import fft

    blocks = sample.blocks.astype(float)
    axes = range(1, blocks.ndim)
    power = np.tensordot(sample.shares, fft.dctn(blocks, axes=axes, norm="ortho") ** 2, 1)
    power.flat[0] = 0  # every blur keeps the mean
    sigmas = np.geomspace(_LEAST_BLUR, most, _BLURS)
    gains = [_transfer(sigmas, n) for n in power.shape]
    sums = {1: "x,ax->a", 2: "yx,ay,ax->a", 3: "zyx,bz,ay,ax->ba"}[power.ndim]
    # Stein's estimate is the sum of power·(1 − G)² + 2·variance·G over all frequencies.
    risks = np.einsum(sums, power, *[gain**2 for gain in gains], optimize=True)
    risks -= 2 * np.einsum(sums, power - camera.variance, *gains, optimize=True)
    best = np.unravel_index(risks.argmin(), risks.shape)
    return [float(sigmas[at]) for at in (best[0], best[-1], best[-1])[-power.ndim :]]


def _transfer(sigmas: NDArray[Any], length: int) -> NDArray[Any]:
    """What a sampled Gaussian of each sigma keeps of each cosine."""
    taps = np.arange(-16, 17)
    weights = np.exp(-0.5 * (taps / sigmas[:, None]) ** 2)
    waves = np.cos(np.pi * np.outer(taps, np.arange(length)) / length)
    kept: NDArray[Any] = weights @ waves / weights.sum(1, keepdims=True)
    return kept


def _patch_noise(blocks: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], int]:
    """Each patch's mean, the mean square of its finest cosines, and how many those are.

    Patches lie within planes, since z is often sampled too coarsely to be smooth.
    """
    from scipy import fft

    lengths = [n for n in blocks.shape[1:] if n > 1]
    rows, columns = [1, 1, *lengths][-2:]
    height = min(rows, _PATCH)
    width = min(columns, _PATCH**2 // height)
    planes = blocks.reshape(-1, rows, columns)[
        :, : rows - rows % height, : columns - columns % width
    ]
    bands = planes.reshape(-1, height, columns // width, width)
    patches = bands.swapaxes(1, 2).astype(float).reshape(-1, height, width)
    pitch = np.add.outer(np.arange(height) / height, np.arange(width) / width)
    is_fine = pitch > _FINE * pitch.max()
    detail = fft.dctn(patches - patches[:, :1, :1], axes=(1, 2), norm="ortho")[:, is_fine]
    freedom = max(detail.shape[1], 1)
    return patches.mean((1, 2)), (detail**2).sum(1) / freedom, freedom
