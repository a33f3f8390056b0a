"""Generated specimens whose truth is known, and a camera to look at them with."""

import numpy as np
from scipy import ndimage


def _field(shape, sigma, seed):
    noise = np.random.default_rng(seed).standard_normal(shape)
    field = ndimage.gaussian_filter(noise, sigma, mode="wrap")
    return field / field.std()


def textured_nuclei(shape):
    """Mottled lumps with sharp edges on a dim ground, with a peak of 1."""
    inside = ndimage.gaussian_filter((_field(shape, 6, 1) > 0.5) * 1.0, 0.7)
    scene = 0.06 + inside * np.exp(0.25 * _field(shape, 1.5, 2))
    return scene / scene.max()


def cytoplasm(shape):
    scene = np.exp(0.4 * _field(shape, 7, 3))
    return scene / scene.max()


def photographed(photons, gain=2.3, offset=100, read_noise=0, seed=0):
    rng = np.random.default_rng(seed)
    return gain * rng.normal(rng.poisson(photons), read_noise) + offset


def error(result, truth):
    return np.linalg.norm(result - truth) / np.linalg.norm(truth)
