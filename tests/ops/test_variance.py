import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_close, assert_same, noise


def reference(image, radius):
    radii = np.broadcast_to(radius, image.ndim)
    padded = np.pad(image.astype(float), [(r, r) for r in radii], "symmetric")
    return sliding_window_view(padded, 2 * radii + 1).var(axis=tuple(range(-image.ndim, 0)))


@pytest.mark.parametrize("shape", ODD_SHAPES)
@pytest.mark.parametrize("radius", [0, 1, 3])
def test_matches_numpy(shape, radius):
    image = noise(shape, np.uint16)
    assert_close(gt.variance_filter(image, radius), reference(image, radius))


@pytest.mark.parametrize("radius", [(0, 2), (20, 1), (2, 100)])
def test_long_boxes_around_an_outlier(radius):
    image = noise((11, 53))
    image[5, 20] = 1e6
    assert_close(gt.variance_filter(image, radius), reference(image, radius))


@pytest.mark.parametrize(
    ("dtype", "offset"), [(np.uint16, 65_000), (np.float32, 1e7), (np.int64, -(2**60))]
)
@pytest.mark.parametrize("radius", [1, 4])
def test_an_offset_changes_nothing(dtype, offset, radius):
    texture = noise((30, 41), np.uint16) % 4
    result = gt.variance_filter(texture.astype(dtype) + dtype(offset), radius)
    assert_same(result, gt.variance_filter(texture, radius))
    assert_close(result, reference(texture, radius))


def test_a_nan_spoils_only_its_boxes():
    image = noise((30, 41))
    image[9, 20] = np.nan
    assert_close(gt.variance_filter(image, 1.5, spacing=(0.75, 0.5)), reference(image, (2, 3)))


def test_an_empty_image():
    assert gt.variance_filter(np.zeros((0, 5))).shape == (0, 5)
