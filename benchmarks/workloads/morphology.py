import numpy as np
from inputs import mask, plane, volume
from scipy import ndimage

import napari_gpu_tools as gt

from . import Workload, matches_at_corners


def offsets(footprint, radius, ndim):
    squares = (np.indices([2 * radius + 1] * ndim) - radius) ** 2
    return (squares.sum(0) if footprint == "ball" else squares.max(0)) <= radius**2


def on_device(library, array):
    return library.cp.asarray(array) if hasattr(library, "cp") else array


def cle_radii(radius, ndim, footprint="box"):
    sizes = {"radius_x": radius, "radius_y": radius, "radius_z": radius if ndim == 3 else 0}
    return sizes | {"connectivity": "sphere" if footprint == "ball" else "box"}


def erosion(name, image, footprint, radius, resident_target):
    shape = offsets(footprint, radius, 3)

    def by_ndimage(library, image):
        if footprint == "box":
            return library.ndimage.minimum_filter(image, 2 * radius + 1)
        if image.dtype == bool:
            return library.ndimage.binary_erosion(image, on_device(library, shape), border_value=1)
        return library.ndimage.minimum_filter(image, footprint=on_device(library, shape))

    def by_cucim(cucim, image):
        morphology = cucim.skimage.morphology
        if footprint == "box":
            return morphology.erosion(image, shape.shape)
        if image.dtype == bool:
            return morphology.isotropic_erosion(image, radius)
        return morphology.erosion(image, on_device(cucim, shape))

    def reference(image):
        return ndimage.minimum_filter(image, footprint=shape, mode="nearest")

    calls = {
        "ours": lambda gt, image: gt.erode(image, radius, footprint=footprint),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cucim": by_cucim,
        "cle": lambda cle, image: cle.minimum_filter(image, **cle_radii(radius, 3, footprint)),
    }
    if footprint == "box":
        calls["gputools"] = lambda gputools, image: gputools.min_filter(image, 2 * radius + 1)

    def check(image, result):
        # Corners are small, and may hold no object at all, so a slab is compared as well.
        matches_at_corners(reference, radius)(image, result)
        slab = reference(image[: 4 + radius, :300, :300])[:4, :-radius, :-radius]
        assert np.array_equal(result[:4, : 300 - radius, : 300 - radius], slab)

    title = f"erode, {footprint} radius {radius}, {name}"
    return Workload(title, image, calls, check, (resident_target, 4 if resident_target > 1 else 1))


# Our name, then SciPy's, scikit-image's and pyclesperanto's.
BY_DISK = {
    "dilate": ("grey_dilation", "dilation", "maximum_filter"),
    "opening": ("grey_opening", "opening", "grayscale_opening"),
    "closing": ("grey_closing", "closing", "grayscale_closing"),
    "top_hat": ("white_tophat", "white_tophat", "top_hat"),
}


def by_disk(name, radius):
    disk, (in_scipy, in_skimage, in_cle) = offsets("ball", radius, 2), BY_DISK[name]

    def by_ndimage(library, image):
        return getattr(library.ndimage, in_scipy)(image, footprint=on_device(library, disk))

    calls = {
        "ours": lambda gt, image: getattr(gt, name)(image, radius),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cucim": lambda cucim, image: getattr(cucim.skimage.morphology, in_skimage)(
            image, on_device(cucim, disk)
        ),
        "cle": lambda cle, image: getattr(cle, in_cle)(image, **cle_radii(radius, 2, "ball")),
    }
    check = matches_at_corners(
        lambda part: getattr(ndimage, in_scipy)(part, footprint=disk), 2 * radius
    )
    title = f"{name.replace('_', '-')}, ball radius {radius}, plane uint16"
    return Workload(title, plane, calls, check)


def label_erosion(radius):
    ball = offsets("ball", radius, 3)

    def by_filters(filters, labels, footprint):
        least = filters.minimum_filter(labels, footprint=footprint)
        return least * (least == filters.maximum_filter(labels, footprint=footprint))

    def by_ndimage(library, labels):
        return by_filters(library.ndimage, labels, on_device(library, ball))

    calls = {
        "ours": lambda gt, labels: gt.erode_labels(labels, radius),
        "scipy": by_ndimage,
        "cupy": by_ndimage,
        "cle": lambda cle, labels: cle.erode_labels(labels, radius=radius),
    }
    check = matches_at_corners(lambda part: by_filters(ndimage, part, ball), radius, edge=96)
    title = f"erode labels, ball radius {radius}, labels of M"
    return Workload(title, lambda: gt.label(mask()), calls, check)


WORKLOADS = [
    erosion("M", mask, "box", 1, 4),
    erosion("M", mask, "ball", 5, 5),
    erosion("V uint16", volume, "box", 7, 4),
    erosion("V uint16", volume, "ball", 3, 1),
    *[by_disk(name, 10) for name in BY_DISK],
    label_erosion(2),
]
