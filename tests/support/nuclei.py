"""Crowded nuclei with known truth, and a score for finding them."""

import numpy as np


def crowded_nuclei(shape, spacing, radii, count, seed=0):
    """Labels of turned ellipsoids, placed so that many press on each other."""
    rng, ndim = np.random.default_rng(seed), len(shape)
    places = np.moveaxis(np.indices(shape), 0, -1) * np.asarray(spacing, float)
    truth, depth = np.zeros(shape, np.int32), np.ones(shape)
    centres, sizes = np.empty((0, ndim)), np.empty(0)
    for _ in range(50 * count):
        centre, radius = rng.random(ndim) * shape * spacing, rng.uniform(*radii)
        if (
            len(sizes) == count
            or (np.linalg.norm(centres - centre, axis=1) < 0.85 * (sizes + radius)).any()
        ):
            continue
        centres, sizes = np.vstack([centres, centre]), np.append(sizes, radius)
        axes = np.linalg.qr(rng.standard_normal((ndim, ndim)))[0] / rng.uniform(0.85, 1.15, ndim)
        ends = (centre + np.array([[-1.2], [1.2]]) * radius) / spacing
        box = tuple(slice(max(int(low), 0), int(high) + 2) for low, high in ends.T)
        own = np.linalg.norm((places[box] - centre) @ axes, axis=-1) / radius
        truth[box][own < depth[box]] = len(sizes)
        depth[box] = np.minimum(depth[box], own)
    return truth


def f1_score(labels, truth):
    """Objects match where their intersection is more than half of their union."""
    shared = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(shared, (labels, truth), 1)
    union = shared.sum(0) + shared.sum(1)[:, None] - shared
    matches = (2 * shared > union)[1:, 1:].sum()
    return 2 * matches / (np.count_nonzero(np.unique(labels)) + np.count_nonzero(np.unique(truth)))
