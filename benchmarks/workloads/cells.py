from functools import cache

import numpy as np
from inputs import mask, plane, volume
from scipy import ndimage
from skimage import segmentation

import napari_gpu_tools as gt

from . import Workload, matches_at_corners
from .objects import labels

RING = 3


@cache
def basins(image):
    """The blobs as valleys, with their cores as markers. The background is flooded too."""
    return image().max() - image(), gt.label(image() > 1800)


def spiral():
    """A level corridor between walls, which winds from a marker in the corner to the centre."""
    width = len(plane())
    y, x = np.ogrid[:width, :width]
    depth = np.minimum(np.minimum(y, x), np.minimum(width - 1 - y, width - 1 - x))
    is_turn = (y == x + 1) & (2 * y < width)
    markers = np.zeros((width, width), np.int32)
    markers[0, 0] = 1
    return ((depth % 2 == 1) ^ is_turn).astype(np.uint16), markers


def check_flooded(image, markers, result):
    """Markers are kept, and every other pixel has the label of one of its lowest neighbours."""
    assert result.all()
    assert np.array_equal(result[markers > 0], markers[markers > 0])
    corner = (slice(64),) * image.ndim
    heights, ids = image[corner].astype(np.int64), result[corner]
    cross = ndimage.generate_binary_structure(image.ndim, 1)
    lowest = ndimage.minimum_filter(heights, footprint=cross)
    is_led = (markers[corner] > 0) | (lowest == heights)
    for axis in range(image.ndim):
        for step in (1, -1):
            is_led |= (np.roll(heights, step, axis) == lowest) & (np.roll(ids, step, axis) == ids)
    assert is_led[(slice(-1),) * image.ndim].all()


def watershed(name, inputs):
    calls = {
        "ours": lambda gt, image, markers: gt.watershed(image, markers),
        "scipy": lambda scipy, image, markers: segmentation.watershed(image, markers),
    }
    return Workload(name, inputs, calls, check_flooded)


def outlines_by(library, labels):
    return labels * library.find_boundaries(labels, mode="inner")


def ring_by(library, labels):
    return library.expand_labels(labels, RING) * (labels == 0)


WORKLOADS = [
    watershed("watershed, V from its cores", lambda: basins(volume)),
    Workload(
        "watershed, V from its cores within M",
        lambda: (*basins(volume), mask()),
        {
            "ours": lambda gt, image, markers, mask: gt.watershed(image, markers, mask=mask),
            "scipy": lambda scipy, image, markers, mask: segmentation.watershed(
                image, markers, mask=mask
            ),
        },
        lambda image, markers, mask, result: np.testing.assert_array_equal(
            result > 0, ndimage.binary_propagation(markers > 0, mask=mask)
        ),
    ),
    watershed("watershed, plane from its cores", lambda: basins(plane)),
    watershed("watershed, level spiral of the plane's size", spiral),
    Workload(
        "outlines, labels of M",
        labels,
        {
            "ours": lambda gt, labels: gt.outlines(labels),
            "scipy": lambda scipy, labels: outlines_by(segmentation, labels),
            "cucim": lambda cucim, labels: outlines_by(cucim.skimage.segmentation, labels),
            "cle": lambda cle, labels: cle.reduce_labels_to_label_edges(labels),
        },
        matches_at_corners(lambda labels: outlines_by(segmentation, labels), 1),
    ),
    Workload(
        f"ring of {RING}, labels of M",
        labels,
        {
            "ours": lambda gt, labels: gt.ring(labels, RING),
            "scipy": lambda scipy, labels: ring_by(segmentation, labels),
            "cucim": lambda cucim, labels: ring_by(cucim.skimage.segmentation, labels),
        },
        matches_at_corners(lambda labels: ring_by(segmentation, labels), RING),
    ),
]
