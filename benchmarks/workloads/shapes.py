from functools import cache

import numpy as np
from inputs import plane, sized, spots, volume
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import filters, measure

import napari_gpu_tools as gt

from . import Workload
from .objects import PROPERTIES, labels

SIGMA, LEAST_RESPONSE = 2, 12  # of the peers' difference of Gaussians, which finds the same spots
AXES = ["axis_major_length", "axis_minor_length"]
HULL = ["solidity", "feret_diameter_max"]


def by_peak_local_max(library, image):
    skimage = library.skimage
    response = skimage.filters.difference_of_gaussians(image.astype(np.float32), SIGMA, truncate=3)
    return skimage.feature.peak_local_max(response, threshold_abs=LEAST_RESPONSE)


def by_detect_maxima(cle, image):
    sigmas = {
        f"sigma{n}_{a}": SIGMA * k for n, k in [(1, 1), (2, 1.6)] for a in "xyz"[: image.ndim]
    }
    response = cle.difference_of_gaussian(image, **{"sigma1_z": 0, "sigma2_z": 0} | sigmas)
    peaks = cle.detect_maxima(response, radius_x=1, radius_y=1, radius_z=int(image.ndim == 3))
    found = cle.binary_and(peaks, cle.greater_constant(response, scalar=LEAST_RESPONSE))
    return cle.labelled_spots_to_pointlist(cle.label_spots(found))


def find_spots(name, shapes):
    def check(image, table):
        centres = spots(sized(*shapes))[1]
        errors = KDTree(table.filter(like="centroid")).query(centres)[0]
        assert (errors < 1).mean() > 0.98
        assert len(table) < 1.03 * len(centres)

    calls = {
        "ours": lambda gt, image: gt.find_spots(image, SIGMA),
        "scipy": by_peak_local_max,
        "cucim": by_peak_local_max,
        "cle": by_detect_maxima,
    }
    return Workload(name, lambda: spots(sized(*shapes))[0], calls, check)


@cache
def plane_labels():
    return gt.label(plane() > 700)


def solid_labels():
    """scikit-image finds no hull around a flat object."""
    corner = labels()[:32, :256, :256]
    table = gt.measure(corner, features=AXES)
    return corner * np.isin(corner, table["label"][table["axis_minor_length"] > 0.1])


def features(name, inputs, names, **more_calls):
    def by_regionprops(library, labels, intensity=None):
        properties = [*(PROPERTIES[:4] if intensity is None else PROPERTIES), *names]
        return library.skimage.measure.regionprops_table(labels, intensity, properties)

    def check(labels, *rest):
        *intensity, table = rest
        some = labels * np.isin(labels, table["label"][table["size"].between(200, 20_000)][:30])
        expected = measure.regionprops_table(some, *intensity, properties=["label", *names])
        found = table.set_index("label").loc[expected["label"]]
        for name in names:
            np.testing.assert_allclose(found[name], expected[name], atol=1e-6)

    calls = {
        "ours": lambda gt, *images: gt.measure(*images, features=names),
        "scipy": by_regionprops,
        "cucim": by_regionprops,
    }
    return Workload(name, inputs, calls | more_calls, check)


@cache
def cells():
    return gt.expand_labels(plane_labels(), 10)


def touching_by_skimage(scipy, labels):
    return scipy.skimage.graph.RAG(labels, connectivity=1).degree


def check_neighbours(labels, table):
    sides = [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]
    pairs = np.hstack([np.stack(side)[:, side[0] != side[1]] for side in sides])
    pairs = np.unique(np.sort(pairs[:, pairs.all(axis=0)], axis=0), axis=1)
    counts = np.bincount(pairs.ravel(), minlength=labels.max() + 1)
    assert np.array_equal(table["neighbours"], counts[1:])


@cache
def two_channels():
    return volume(), np.roll(volume(), 5, axis=-1)


def coefficients(skimage, first, second, levels):
    return [
        skimage.measure.pearson_corr_coeff(first, second)[0],
        skimage.measure.manders_coloc_coeff(first, second > levels[1]),
        skimage.measure.manders_coloc_coeff(second, first > levels[0]),
    ]


def whole_by_skimage(library, *images):
    levels = list(map(library.skimage.filters.threshold_otsu, images))
    return coefficients(library.skimage, *images, levels)


def objects_by_skimage(scipy, first, second, labels):
    levels = list(map(filters.threshold_otsu, (first, second)))
    found = []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        own = labels[box] == number
        if own.sum() > 1:
            found.append(coefficients(scipy.skimage, first[box][own], second[box][own], levels))
    return found


def check_coefficients(first, second, row):
    level = gt.threshold_value(two_channels()[1])
    assert np.isclose(row["pearson"], np.corrcoef(first.ravel(), second.ravel())[0, 1])
    assert np.isclose(row["manders_1"], first[second > level].sum() / first.sum())


def check_largest_object(first, second, labels, table):
    largest = np.bincount(labels[labels > 0]).argmax()
    own = labels == largest
    check_coefficients(first[own], second[own], table.set_index("label").loc[largest])


WORKLOADS = [
    find_spots("find spots, volume", [(128, 1024, 1024), (32, 512, 512)]),
    find_spots("find spots, plane", [(4096, 4096), (2048, 2048)]),
    features(
        "measure axes, labels of M", labels, AXES, cle=lambda cle, x: cle.labels_statistics(x)
    ),
    features(
        "measure ellipses and perimeters, plane", plane_labels, [*AXES, "eccentricity", "perimeter"]
    ),
    features("measure hulls, plane", plane_labels, HULL),
    features("measure hulls, corner of the labels of M", solid_labels, HULL),
    features(
        "measure medians, labels of M with V", lambda: (labels(), volume()), ["intensity_median"]
    ),
    Workload(
        "measure neighbours, plane",
        cells,
        {
            "ours": lambda gt, labels: gt.measure(labels, features=["neighbours"]),
            "scipy": touching_by_skimage,
            "cle": lambda cle, labels: cle.count_touching_neighbors(
                cle.generate_touch_matrix(labels)
            ),
        },
        check_neighbours,
    ),
    Workload(
        "colocalize, V with a shifted copy",
        two_channels,
        {
            "ours": lambda gt, first, second: gt.colocalize(first, second),
            "scipy": whole_by_skimage,
            "cucim": whole_by_skimage,
        },
        lambda first, second, table: check_coefficients(first, second, table.iloc[0]),
    ),
    Workload(
        "colocalize, the same in each of the labels of M",
        lambda: (*two_channels(), labels()),
        {
            "ours": lambda gt, first, second, labels: gt.colocalize(first, second, labels=labels),
            "scipy": objects_by_skimage,
        },
        check_largest_object,
    ),
]
