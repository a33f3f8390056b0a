import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from skimage import transform

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_close, assert_same, memory_limit, noise


def check(image):
    result, expected = gt.integral_image(image), transform.integral_image(image)
    if image.dtype.kind != "f":
        assert_same(result, expected)
        return
    assert result.dtype == np.float64
    assert_close(result, expected, 1e-9)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f4"])
def test_dtypes_on_odd_shapes(dtype):
    for shape in [*ODD_SHAPES, (0, 4), (6, 7, 1), (70001,), (1100, 3), (2, 40, 300)]:
        check(noise(shape, dtype))


@given(array_shapes(max_dims=3, max_side=50), st.integers(-20, 25))
def test_signed_floats_of_any_size(shape, power):
    check((noise(shape) - 500) * np.float32(10.0**power))


def test_sums_are_exact_past_32_bits():
    image = 65000 + noise((300, 300), np.uint16) % 500
    check(image)
    assert gt.integral_image(image)[-1, -1] > 2**32


def test_every_float_sum_is_precise_however_small():
    image = noise((300, 700)) * np.logspace(-12, 12, 700, dtype=np.float32)
    np.testing.assert_allclose(gt.integral_image(image), transform.integral_image(image), 1e-12)


def test_float64_is_assembled_exactly():
    image = np.array([0, 1, -(2.0**-40), 2.0**-39, -2, 1, -(2.0**-40), 2.0**127], np.float32)
    assert_same(gt.integral_image(image), np.cumsum(image, dtype=np.float64))


def test_a_device_result_downloads_as_float64():
    image = noise((9, 21))
    assert_same(gt.integral_image(gt.to_device(image)), gt.integral_image(image))


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("limit", [None, 16_000])
def test_nan_and_infinity_reach_only_later_sums(limit):
    image = noise((60, 70))
    image[40, 10], image[20, 50], image[10, 60] = np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        expected = transform.integral_image(image)
    with memory_limit(limit):
        assert_close(gt.integral_image(image), expected, 1e-9)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("dtype", ["i1", "u2", "f4"])
@pytest.mark.parametrize("shape", [(9000,), (70, 90), (3, 4000), (13, 17, 19), (3, 4, 2500)])
def test_tiles_agree_with_the_reference(dtype, shape):
    with memory_limit(14_000):
        check(noise(shape, dtype))
