from importlib import import_module

import numpy as np
from inputs import plane, volume
from scipy import ndimage
from skimage import filters

from . import Workload, matches_at_corners
from .morphology import cle_radii


def mean(radius):
    size = 2 * radius + 1

    def by_ndimage(library, image):
        return library.ndimage.uniform_filter(image, size)

    calls = {
        "ours": lambda gt, image: gt.mean_filter(image, radius),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cle": lambda cle, image: cle.mean_filter(image, **cle_radii(radius, 3)),
        "gputools": lambda gputools, image: gputools.uniform_filter(image, size),
    }
    check = matches_at_corners(lambda part: ndimage.uniform_filter(part, size, float), radius, 1e-5)
    title = f"mean, radius {radius}, V float32"
    return Workload(title, lambda: volume("float32"), calls, check, (2.5, 4))


def median(name, image, radius, targets=(1, 1)):
    size = 2 * radius + 1

    def by_ndimage(library, image):
        return library.ndimage.median_filter(image, size)

    def by_gputools(gputools, image):
        return import_module("gputools.convolve").median_filter(image, size)

    def by_cucim(cucim, image):
        return cucim.skimage.filters.median(image, (size,) * image.ndim, mode="reflect")

    calls = {"ours": lambda gt, image: gt.median_filter(image, radius), "cucim": by_cucim}
    if radius <= 3:  # the others sort each box, and would take minutes
        calls |= {
            "scipy": by_ndimage,
            "cupy": by_ndimage,
            "cle": lambda cle, image: cle.median(image, **cle_radii(radius, image.ndim)),
            "gputools": by_gputools,
        }
    check = matches_at_corners(lambda part: ndimage.median_filter(part, size), radius)
    return Workload(f"median, radius {radius}, {name} uint16", image, calls, check, targets)


def local_threshold(method, radius):
    def level(module, image):
        if method == "mean":
            return module.threshold_local(image, 2 * radius + 1, "mean", offset=-0.25)
        return module.threshold_sauvola(image, 2 * radius + 1, r=1000)

    def by_skimage(library, image):
        return image > level(library.skimage.filters, image)

    def by_cle(cle, image):
        means = cle.mean_filter(image, **cle_radii(radius, 2))
        return cle.greater(image, cle.add_image_and_scalar(means, scalar=0.25))

    options = {"offset": -0.25} if method == "mean" else {"method": method, "r": 1000}
    calls = {
        "ours": lambda gt, image: gt.local_threshold(image, radius, **options),
        "scipy": by_skimage,
        "cucim": by_skimage,
    }
    if method == "mean":
        calls["cle"] = by_cle
    check = matches_at_corners(lambda part: part > level(filters, part), radius, edge=128)
    return Workload(
        f"local threshold, {method}, radius {radius}, plane uint16", plane, calls, check
    )


def integral_by_skimage(library, image):
    return library.skimage.transform.integral_image(image)


def check_integral(image, result):
    sums = np.zeros(image.shape[1:], np.uint64)
    for z, section in enumerate(image):
        sums += section
        if z % 16 == 0 or z == len(image) - 1:
            assert np.array_equal(result[z], sums.cumsum(0).cumsum(1))


WORKLOADS = [
    mean(2),
    median("V", volume, 1, (4, 4)),
    median("plane", plane, 3, (3, 3)),
    median("plane", plane, 20),
    local_threshold("mean", 15),
    local_threshold("sauvola", 15),
    Workload(
        "integral image, V uint16",
        volume,
        {
            "ours": lambda gt, image: gt.integral_image(image),
            "scipy": integral_by_skimage,
            "cucim": integral_by_skimage,
            "gputools": lambda gputools, image: gputools.transforms.integral_image(image),
        },
        check_integral,
    ),
]
