"""Time-lapses with a known drift."""

import numpy as np
from scipy import ndimage


def scene(shape, seed=0, size=2.5):
    """Lumps from 0 to 1 on an even background."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), size)
    return np.clip(field / field.std() - 0.5, 0, 2) / 2


def filmed(sample, drift, shape):
    """A window on the middle of a larger sample, so that content enters and leaves it."""
    coefficients = ndimage.spline_filter(np.asarray(sample, float))
    corner = (np.array(sample.shape) - shape) // 2
    eye = np.ones(len(shape))
    return np.stack(
        [
            ndimage.affine_transform(coefficients, eye, corner - at, shape, prefilter=False)
            for at in drift
        ]
    )


def wandering(frames, step, seed=0):
    """A random walk from zero, with this deviation along each axis."""
    steps = np.random.default_rng(seed).normal(0, step, (frames, len(step)))
    return np.cumsum(steps, axis=0) - steps[0]


def photons(frames, peak, background=10, offset=100, seed=0):
    counts = np.random.default_rng(seed).poisson(np.maximum(frames, 0) * peak + background)
    return (counts + offset).astype(np.uint16)


def shifts_of(table):
    return table.filter(like="shift_").to_numpy()
