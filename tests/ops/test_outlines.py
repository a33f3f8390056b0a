"""The rim of each object, and the ring around it."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import expand_labels, find_boundaries

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_same, blobs, noise


def objects(shape):
    return (blobs(shape) // 500).astype(np.int32)


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (48,), (9, 16), (5, 9, 32)])
def test_outlines_are_skimages_inner_boundaries(shape):
    for labels in (objects(shape), objects(shape) > 0):
        assert_same(gt.outlines(labels), labels * find_boundaries(labels, mode="inner"))


@pytest.mark.parametrize("shape", ODD_SHAPES)
@pytest.mark.parametrize(("distance", "gap"), [(3, 0), (1.5, 2), (0, 1), (500, 1)])
def test_a_ring_lies_between_two_expansions(shape, distance, gap):
    labels = ndimage.label(noise(shape) > 970)[0]
    spacing = (2, 0.5, 1)[-len(shape) :]
    inner, outer = (expand_labels(labels, reach, spacing) for reach in (gap, gap + distance))
    assert_same(gt.ring(labels, distance, gap=gap, spacing=spacing), outer * (inner == 0))


@pytest.mark.parametrize("operation", [gt.outlines, gt.ring])
def test_wide_ids_are_kept_exactly(operation):
    labels, ids = objects((31, 67)), np.array([0, 2**33 + 5, 2**34 + 5, 2**60 + 1])
    assert_same(operation(ids[labels]), ids[operation(labels)])
    assert operation(labels[:0]).shape == (0, 67)
