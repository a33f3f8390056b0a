import itertools

import numpy as np
from inputs import blobs, sized
from scipy import ndimage

from . import Workload, matches_at_corners

STRENGTH = 30


def non_local_means(on_gpu, on_cpu, size, distance):
    ndim, radius = len(on_gpu), size // 2

    def reference(image):
        padded = np.pad(image.astype(np.float64), radius + distance, "reflect")
        total = weights = 0
        for shift in itertools.product(range(-distance, distance + 1), repeat=ndim):
            other = np.roll(padded, shift, range(ndim))
            weight = np.exp(-ndimage.uniform_filter((padded - other) ** 2, size) / STRENGTH**2)
            total, weights = total + weight * other, weights + weight
        return (total / weights)[(slice(radius + distance, -radius - distance),) * ndim]

    def by_gputools(gputools, image):
        function = gputools.denoise.nlm2 if ndim == 2 else gputools.denoise.nlm3
        return function(image, STRENGTH, radius, distance)

    calls = {
        "ours": lambda gt, image: gt.non_local_means(
            image, patch_size=size, patch_distance=distance, h=STRENGTH
        ),
        "scipy": lambda scipy, image: scipy.skimage.restoration.denoise_nl_means(
            image, size, distance, STRENGTH
        ),
        "gputools host": by_gputools,
    }
    return Workload(
        f"non-local means, {ndim}D, patch {size}, distance {distance}",
        lambda: blobs(sized(on_gpu, on_cpu), "float32"),
        calls,
        matches_at_corners(reference, radius + distance, 1e-5, edge=48 if ndim == 2 else 10),
        (1, 8),
    )


WORKLOADS = [
    non_local_means((2048, 2048), (512, 512), 7, 11),
    non_local_means((64, 256, 256), (32, 96, 96), 5, 5),
]
