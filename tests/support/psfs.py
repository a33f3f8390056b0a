"""Point spread functions for tests."""

import numpy as np


def gaussian_psf(sigmas, shape):
    offsets = np.indices(shape, sparse=True)
    squares = [((at - n // 2) / s) ** 2 for at, n, s in zip(offsets, shape, sigmas, strict=True)]
    psf = np.exp(-sum(squares) / 2)
    return psf / psf.sum()


def lopsided_psf(shape, seed=0):
    """Not normalised, and symmetric along no axis."""
    return np.random.default_rng(seed).random(shape) ** 2 + 0.05


def widths(psf, spacing=1):
    """The full width at half maximum through the centre, along each axis."""
    found = []
    for axis in range(psf.ndim):
        line = psf[tuple(slice(None) if a == axis else n // 2 for a, n in enumerate(psf.shape))]
        line, width = line / line.max(), 0
        for half in (line[len(line) // 2 :], line[len(line) // 2 :: -1]):
            under = np.argmax(half < 0.5)
            width += under - (0.5 - half[under]) / (half[under - 1] - half[under])
        found.append(width)
    return np.multiply(found, spacing)
