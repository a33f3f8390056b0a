import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage

import napari_gpu_tools as gt
from support import BORDER_MODES, ODD_SHAPES, assert_close, assert_same, memory_limit, noise


def reference(image, sigma, **options):
    return ndimage.gaussian_filter(image.astype(np.float64), sigma, **options)


@pytest.mark.parametrize("mode", BORDER_MODES)
def test_modes_on_odd_shapes(mode):
    for shape in ODD_SHAPES:
        image = noise(shape)
        result = gt.gaussian_blur(image, 1.7, mode=mode, cval=-30)
        assert result.dtype == np.float32
        assert_close(result, reference(image, 1.7, mode=mode, cval=-30))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8"])
def test_integers_are_neither_truncated_nor_rescaled(dtype):
    image = noise((9, 23), dtype)
    assert_close(gt.gaussian_blur(image, 1.2), reference(image, 1.2))


@given(array_shapes(max_dims=3, max_side=45), st.sampled_from(BORDER_MODES), st.data())
def test_any_shape_and_sigma(shape, mode, data):
    sigma = data.draw(st.tuples(*[st.floats(0, 9)] * len(shape)))
    truncate = data.draw(st.floats(0, 6))
    image = noise(shape)
    result = gt.gaussian_blur(image, sigma, truncate=truncate, mode=mode)
    assert_close(result, reference(image, sigma, truncate=truncate, mode=mode))


@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize("sigma", [40, 300])
def test_radius_larger_than_the_image(mode, sigma):
    image = noise((5, 33))
    assert_close(gt.gaussian_blur(image, sigma, mode=mode), reference(image, sigma, mode=mode))


def test_sigma_zero_only_converts():
    image = noise((4, 19), np.uint16)
    assert_same(gt.gaussian_blur(image, 0), image.astype(np.float32))


def test_nan_and_infinity_spread_no_further_than_the_kernel():
    image = noise((60, 70))
    image[10, 20], image[45, 50] = np.nan, np.inf
    assert_close(gt.gaussian_blur(image, 1.5), reference(image, 1.5))


def test_sigma_is_in_the_units_of_spacing():
    image = noise((9, 20, 21))
    result = gt.gaussian_blur(image, 1.5, spacing=(2, 0.5, 0.25))
    assert_close(result, reference(image, (0.75, 3, 6)))


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("mode", BORDER_MODES)
def test_tiles_have_the_same_bits_as_the_whole(mode):
    image = noise((70, 90))
    whole = gt.gaussian_blur(image, 2.5, mode=mode, cval=7)
    with memory_limit(20_000):
        assert_same(gt.gaussian_blur(image, 2.5, mode=mode, cval=7), whole)
