"""Non-local means as it is defined."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import napari_gpu_tools as gt
from support import assert_close


def reference(image, patch_size, patch_distance, h, sigma=0, variant="paper"):
    """The definition, in float64."""
    radius, skipped = patch_size // 2, int(variant == "skimage")
    padded = np.pad(image.astype(np.float64), radius + patch_distance, "reflect")
    shifted = sliding_window_view(padded, [n + 2 * radius for n in image.shape])
    own, inner = shifted[(patch_distance,) * image.ndim], [slice(radius, -radius or None)]
    total = weights = 0
    for shift in itertools.product(range(2 * patch_distance + 1), repeat=image.ndim):
        sums = (shifted[shift] - own) ** 2 - 2 * sigma**2
        for axis in range(image.ndim):
            sums = sliding_window_view(sums, 2 * radius + 1, axis)[..., skipped:].sum(-1)
        distance = np.maximum(sums, 0) / ((2 * radius + 1) ** image.ndim * h**2)
        weight = np.exp(-distance) * ~(skipped & (distance > 5)).astype(bool)
        total, weights = total + weight * shifted[shift][(*inner * image.ndim,)], weights + weight
    return total / weights


def assert_like_definition(image, **options):
    result = gt.non_local_means(image, **options)
    assert result.dtype == np.float32
    assert_close(result, reference(image, **options))
