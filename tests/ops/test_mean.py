import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage

import napari_gpu_tools as gt
from support import BORDER_MODES, ODD_SHAPES, assert_close, assert_same, memory_limit, noise


def reference(image, radius, **options):
    return ndimage.uniform_filter(image.astype(np.float64), 2 * np.array(radius) + 1, **options)


@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize("radius", [1, 3, 20, 60])
def test_modes_on_odd_shapes(mode, radius):
    for shape in [*ODD_SHAPES, (6, 7, 1), (9, 40, 3), (35, 300)]:
        image = noise(shape)
        result = gt.mean_filter(image, radius, mode=mode, cval=-30)
        assert result.dtype == np.float32
        assert_close(result, reference(image, radius, mode=mode, cval=-30))


@pytest.mark.parametrize("dtype", ["?", "u2", "i8"])
def test_integers_are_neither_truncated_nor_rescaled(dtype):
    image = noise((9, 23), dtype)
    assert_close(gt.mean_filter(image, 2), reference(image, 2))


@given(array_shapes(max_dims=3, max_side=45), st.sampled_from(BORDER_MODES), st.data())
def test_any_shape_and_radius(shape, mode, data):
    radius = data.draw(st.tuples(*[st.integers(0, 70)] * len(shape)))
    image = noise(shape)
    result = gt.mean_filter(image, radius, mode=mode, cval=200)
    assert_close(result, reference(image, radius, mode=mode, cval=200))


def test_every_short_radius():
    image = noise((40, 37, 290))
    for radius in range(52):
        assert_close(gt.mean_filter(image[0], radius), reference(image[0], radius))
    for radius in range(10):
        assert_close(gt.mean_filter(image[..., :9], radius), reference(image[..., :9], radius))


@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize("shape", [(900,), (300, 3, 5), (3, 300, 20), (2, 5, 300)])
def test_long_windows(mode, shape):
    image = noise(shape)
    for radius in (49, 104, 1000):
        assert_close(gt.mean_filter(image, radius, mode=mode), reference(image, radius, mode=mode))


@pytest.mark.parametrize("radius", [2, 12, 55])
def test_nan_and_infinity_spoil_only_the_windows_that_hold_them(radius):
    image = noise((200, 210))
    expected = reference(image, radius)
    for (y, x), value in [((60, 70), np.nan), ((190, 200), np.inf)]:
        image[y, x] = value
        expected[y - radius : y + radius + 1, x - radius : x + radius + 1] = value
    assert_close(gt.mean_filter(image, radius), expected)


def test_a_hot_pixel_leaves_no_trail():
    image = np.full((50, 300), 0.25, np.float32)
    image[3, 3] = 3e38
    result = gt.mean_filter(image, 2)
    assert np.isfinite(result).all()
    assert np.count_nonzero(result != 0.25) == 25


def test_radius_zero_only_converts():
    image = noise((4, 19), np.uint16)
    assert_same(gt.mean_filter(image, 0), image.astype(np.float32))


def test_radius_is_in_the_units_of_spacing_and_rounds_to_the_nearest_pixel():
    image = noise((9, 20, 21))
    assert_close(gt.mean_filter(image, 1, spacing=(3, 0.6, 0.3)), reference(image, (0, 2, 3)))


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize(
    ("shape", "radius"),
    [((70, 90), 3), ((30, 40, 50), (2, 9, 1)), ((900, 9), (50, 1)), ((5, 8, 900), (0, 1, 60))],
)
def test_tiles_have_the_same_bits_as_the_whole(mode, shape, radius):
    image = noise(shape)
    whole = gt.mean_filter(image, radius, mode=mode, cval=7)
    with memory_limit(image.nbytes):
        assert_same(gt.mean_filter(image, radius, mode=mode, cval=7), whole)
