import numpy as np
from inputs import volume
from scipy import ndimage

from . import Workload, matches_at_corners


def gaussian(sigma, dtype, resident_target):
    def by_ndimage(library, image):
        return library.ndimage.gaussian_filter(image, sigma, output=np.float32)

    def by_gputools(gputools, image):
        return gputools.gaussian_filter(image, sigma)

    def reference(image):
        return ndimage.gaussian_filter(image.astype(np.float64), sigma)

    calls = {
        "ours": lambda gt, image: gt.gaussian_blur(image, sigma),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cucim": lambda cucim, image: cucim.skimage.filters.gaussian(
            image, sigma=sigma, mode="reflect", preserve_range=True
        ),
        "cle": lambda cle, image: cle.gaussian_blur(
            image, sigma_x=sigma, sigma_y=sigma, sigma_z=sigma
        ),
        "gputools host": by_gputools,
    }
    if dtype == "float32":  # its device arrays are read as float32, whatever they hold
        calls["gputools"] = by_gputools
    return Workload(
        f"Gaussian, sigma {sigma}, V {dtype}",
        lambda: volume(dtype),
        calls,
        matches_at_corners(reference, 4 * sigma, 1e-5),
        (resident_target, 4),
    )


WORKLOADS = [gaussian(2, "float32", 8), gaussian(10, "float32", 6), gaussian(2, "uint16", 8)]
