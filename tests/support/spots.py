"""Spots of known position over shot noise, and how well a table finds them."""

import numpy as np
from scipy.spatial import KDTree


def gaussians(shape, centres, sigma, heights):
    image, sigma = np.zeros(shape), np.broadcast_to(sigma, len(shape))
    for centre, height in zip(centres, np.broadcast_to(heights, len(centres)), strict=True):
        spans = [
            np.arange(max(int(c - 6 * s), 0), min(int(c + 6 * s) + 2, n))
            for c, s, n in zip(centre, sigma, shape, strict=True)
        ]
        box = np.ix_(*spans)
        squares = sum(((at - c) / s) ** 2 for at, c, s in zip(box, centre, sigma, strict=True))
        image[box] += height * np.exp(-squares / 2)
    return image


def spot_field(shape, sigma, background=(50, 1000), peak=8, seed=0):
    """The image and the centres. Each spot is `peak` deviations of its own background high."""
    rng, sigma = np.random.default_rng(seed), np.broadcast_to(sigma, len(shape))
    pitch = np.maximum(9 * sigma, 8)
    axes = [np.arange(p / 2, n - p / 3, p) for p, n in zip(pitch, shape, strict=True)]
    centres = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(shape))
    centres += rng.uniform(-0.2, 0.2, centres.shape) * pitch
    slope = np.linspace(*background, shape[-1])
    heights = peak * np.sqrt(np.interp(centres[:, -1], range(shape[-1]), slope))
    image = rng.poisson(slope + gaussians(shape, centres, sigma, heights)) + 100
    return image.astype(np.uint16), centres


def score(table, centres, within=2):
    """The share of centres found, the spots added for each centre, and the median error."""
    distances, nearest = KDTree(table.filter(like="centroid")).query(centres)
    is_found = distances < within
    added = len(table) - len(set(nearest[is_found]))
    return is_found.mean(), added / len(centres), np.median(distances[is_found])
