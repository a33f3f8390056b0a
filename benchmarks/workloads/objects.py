from functools import cache

import numpy as np
from inputs import mask, plane, volume
from scipy import ndimage
from skimage import measure, segmentation

import napari_gpu_tools as gt

from . import Workload, matches_at_corners

PROPERTIES = ["label", "area", "centroid", "bbox"]
PROPERTIES += [f"intensity_{name}" for name in ("mean", "min", "max", "std")]
SMALLEST = 500


@cache
def labels():
    return gt.label(mask())


def few_zeros():
    """Distances of hundreds of pixels, which defeat a search of the neighbourhood."""
    return np.random.default_rng(0).random(plane().shape) > 1e-5


def by_regionprops(library, labels, intensity):
    return library.skimage.measure.regionprops_table(labels, intensity, PROPERTIES)


def check_table(labels, intensity, table):
    ids, values = labels[labels > 0], intensity[labels > 0]
    assert np.array_equal(table["size"], np.bincount(ids)[1:])
    assert np.array_equal(table["intensity_sum"], np.bincount(ids, values)[1:])


def check_far_distances(mask, result):
    places = np.random.default_rng(0).integers(0, mask.shape, (2000, mask.ndim))
    expected = np.linalg.norm(places[:, None] - np.argwhere(~mask), axis=2).min(axis=1)
    assert np.allclose(result[tuple(places.T)], expected, rtol=1e-6)


def distances(name, image, check):
    calls = {
        "ours": lambda gt, mask: gt.distance_transform(mask),
        "scipy": lambda scipy, mask: scipy.ndimage.distance_transform_edt(mask),
        "cupy": lambda cupy, mask: cupy.ndimage.distance_transform_edt(
            mask, float64_distances=False
        ),
        "cucim": lambda cucim, mask: cucim.morphology.distance_transform_edt(mask),
    }
    return Workload(name, image, calls, check)


def check_holes(mask, result):
    gaps, count = ndimage.label(~mask)
    is_open = np.zeros(count + 1, bool)
    for axis in range(mask.ndim):
        is_open[gaps.take([0, -1], axis)] = True
    assert np.array_equal(result, mask | ~is_open[gaps])


def without_small(library, labels):
    return library.skimage.morphology.remove_small_objects(labels, max_size=SMALLEST - 1)


def check_sizes(labels, result):
    ids = labels[labels > 0]
    assert np.array_equal(result[labels > 0], ids * (np.bincount(ids) >= SMALLEST)[ids])
    assert not result[labels == 0].any()


def split_by_skimage(scipy, mask):
    depths = scipy.ndimage.distance_transform_edt(mask)
    peaks = mask & (depths == scipy.ndimage.maximum_filter(depths, 15))
    return segmentation.watershed(-depths, measure.label(peaks), mask=mask)


def check_split(mask, result):
    assert np.array_equal(result > 0, mask)
    objects, parts = gt.label(mask, connectivity=1)[mask], result[mask]
    owners = np.zeros(parts.max() + 1, np.int32)
    owners[parts] = objects
    assert np.array_equal(owners[parts], objects)
    assert parts.max() > objects.max()


WORKLOADS = [
    Workload(
        "measure, labels of M with V uint16",
        lambda: (labels(), volume()),
        {
            "ours": lambda gt, labels, intensity: gt.measure(labels, intensity),
            "scipy": by_regionprops,
            "cucim": by_regionprops,
            "cle": lambda cle, labels, intensity: cle.labels_statistics(labels, intensity),
        },
        check_table,
    ),
    distances(
        "distance transform, M", mask, matches_at_corners(ndimage.distance_transform_edt, 32, 1e-6)
    ),
    distances("distance transform, plane with few zeros", few_zeros, check_far_distances),
    Workload(
        "expand labels by 5, labels of M",
        labels,
        {
            "ours": lambda gt, labels: gt.expand_labels(labels, 5),
            "scipy": lambda scipy, labels: segmentation.expand_labels(labels, 5),
            "cucim": lambda cucim, labels: cucim.skimage.segmentation.expand_labels(labels, 5),
            "cle": lambda cle, labels: cle.dilate_labels(labels, radius=5),
        },
        matches_at_corners(lambda labels: segmentation.expand_labels(labels, 5), 5),
    ),
    Workload(
        "fill holes, M",
        mask,
        {
            "ours": lambda gt, mask: gt.fill_holes(mask),
            "scipy": lambda scipy, mask: scipy.ndimage.binary_fill_holes(mask),
            "cupy": lambda cupy, mask: cupy.ndimage.binary_fill_holes(mask),
        },
        check_holes,
    ),
    Workload(
        "filter labels by size, labels of M",
        labels,
        {
            "ours": lambda gt, labels: gt.filter_labels(labels, min_size=SMALLEST),
            "scipy": without_small,
            "cucim": without_small,
            "cle": lambda cle, labels: cle.remove_small_labels(labels, minimum_size=SMALLEST),
        },
        check_sizes,
    ),
    Workload(
        "split touching, M",
        mask,
        {"ours": lambda gt, mask: gt.split_touching(mask), "scipy": split_by_skimage},
        check_split,
    ),
]
