import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import remove_small_objects
from skimage.segmentation import clear_border

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise

SHAPES = arrays.array_shapes(min_dims=1, max_dims=3, max_side=9)


def dense(shape, share=0.7):
    return np.random.default_rng(0).random(shape) < share


def filtered(labels, min_size=0, max_size=np.inf, exclude_border=False):
    inner = np.zeros(labels.shape, bool)
    inner[(slice(1, -1),) * labels.ndim] = True
    ids, counts = np.unique(labels, return_counts=True)
    is_dropped = (counts < min_size) | (counts > max_size)
    is_dropped |= exclude_border & np.isin(ids, labels[~inner])
    return labels * ~np.isin(labels, ids[is_dropped])


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (0, 5)])
def test_odd_shapes(shape):
    mask = dense(shape)
    assert_same(gt.fill_holes(mask), ndimage.binary_fill_holes(mask))
    labels = ndimage.label(~mask)[0]
    assert_same(gt.filter_labels(labels, min_size=2, max_size=5), filtered(labels, 2, 5))
    assert_same(gt.filter_labels(labels, exclude_border=True), filtered(labels, 0, np.inf, True))


@given(arrays.arrays(bool, SHAPES, fill=st.just(True)))
def test_any_holes(mask):
    assert_same(gt.fill_holes(mask), ndimage.binary_fill_holes(mask))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_any_nonzero_value_is_foreground(dtype):
    values = dense((30, 41)).astype(dtype) * np.array(-(2**40), dtype)  # floats get -0
    assert_same(gt.fill_holes(values), ndimage.binary_fill_holes(values))


def test_planes_can_be_filled_on_their_own():
    tube = np.ones((4, 3, 3), bool)
    tube[:, 1, 1] = False
    assert_same(gt.fill_holes(tube), tube)
    assert gt.fill_holes(tube, axes="TYX").all()


def test_filtering_equals_skimage():
    mask = blobs((20, 45, 70)) > 1380
    labels = label(mask).astype(np.int32)
    for image in (labels, mask):
        assert_same(gt.filter_labels(image, min_size=6), remove_small_objects(image, max_size=5))
    assert_same(gt.filter_labels(labels, exclude_border=True), clear_border(labels))


@given(
    arrays.arrays(np.int32, SHAPES, elements=st.integers(-3, 9)),
    st.integers(0, 6),
    st.integers(6, 30),
    st.booleans(),
)
def test_any_labels(labels, least, most, border):
    result = gt.filter_labels(labels, min_size=least, max_size=most, exclude_border=border)
    assert_same(result, filtered(labels, least, most, border))


@pytest.mark.parametrize(("dtype", "base"), [("int64", 2**62), ("uint8", 0), ("float32", 0.5)])
def test_ids_and_dtype_are_kept(dtype, base):
    labels = (noise((20, 31), np.uint8).astype(dtype) + base) * dense((20, 31))
    assert_same(gt.filter_labels(labels, min_size=3), filtered(labels, 3))


def test_sizes_are_in_the_units_of_spacing_and_limits_are_kept():
    labels = np.repeat(np.int32([1, 2, 3]), [2, 3, 4])[None]
    result = gt.filter_labels(labels, min_size=0.6, max_size=0.6, spacing=(2, 0.1))
    assert_same(result, labels * (labels == 2))


def test_crossed_limits_are_refused():
    with pytest.raises(ValueError, match=r"max_size must be .* min_size \(5\), not 4"):
        gt.filter_labels(np.ones(3, np.int32), min_size=5, max_size=4)


@pytest.mark.parametrize(("shape", "share"), [((20, 40, 50), 0.7), ((170, 190), 0.42)])
def test_tiled_equals_whole(shape, share, clean_device):
    mask = dense(shape, share)
    labels = ndimage.label(~mask)[0]
    limits = {"min_size": 3, "max_size": 200, "exclude_border": True}
    with memory_limit(40_000):
        assert_same(gt.fill_holes(mask), ndimage.binary_fill_holes(mask))
        assert_same(gt.filter_labels(labels, **limits), filtered(labels, **limits))
        assert_same(gt.filter_labels(~mask, **limits), filtered(labels, **limits) > 0)


@pytest.mark.parametrize(
    ("axes", "borders", "kept"),
    [
        ("ZYX", "YX", [1, 4]),
        ("ZYX", "z", [2, 3, 4]),
        ("ZYX", "XZ", [2, 4]),
        ("YXZ", "YX", [3, 4]),
        ("ZYX", True, [4]),
    ],
)
def test_only_the_named_borders_count(axes, borders, kept):
    labels = np.zeros((5, 7, 7), np.int32)
    labels[0, 3, 3], labels[2, 6, 3], labels[2, 3, 0], labels[2, 3, 3] = 1, 2, 3, 4
    result = gt.filter_labels(labels, exclude_border=borders, axes=axes)
    assert_same(result, labels * np.isin(labels, kept))


def test_a_border_that_the_image_lacks_is_refused():
    with pytest.raises(ValueError, match=r"exclude_border must .* not 'Z'; those axes are YX"):
        gt.filter_labels(np.ones((4, 4), np.int32), exclude_border="Z")
