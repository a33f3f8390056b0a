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
