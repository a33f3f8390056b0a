import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage
from skimage import filters

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise, real_image

METHODS = ["mean", "sauvola"]


def level(image, radius, method, offset=0, k=0.2, r=None):
    image = image.astype(np.float64)
    size = tuple(np.broadcast_to(2 * np.array(radius) + 1, image.ndim).tolist())
    if method == "mean":
        return filters.threshold_local(image, size, "mean", offset)
    return filters.threshold_sauvola(image, size, k, r or np.ptp(image) / 2 or 1) - offset


def check(image, radius, method, **options):
    """Equal but for ties: to 12 digits for the mean, and float32's 6 for Sauvola's last step."""
    result = gt.local_threshold(image, radius, method=method, **options)
    threshold = level(image, radius, method, **options)
    is_clear = ~np.isclose(image, threshold, rtol=1e-12 if method == "mean" else 1e-6, atol=0)
    assert result.shape == image.shape
    assert_same(result[is_clear], (image > threshold)[is_clear])
    return result


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("radius", [1, 15, 40])
def test_odd_shapes(method, radius):
    for shape in [*ODD_SHAPES, (6, 7, 1), (35, 300)]:
        check(blobs(shape), radius, method)


@pytest.mark.parametrize("method", METHODS)
@given(array_shapes(max_dims=3, max_side=30), st.floats(-50, 50), st.floats(-1, 1), st.data())
def test_any_shape_and_parameters(method, shape, offset, k, data):
    radius = data.draw(st.tuples(*[st.integers(0, 20)] * len(shape)))
    r = data.draw(st.none() | st.floats(1, 1000))
    check(noise(shape) - 300, radius, method, offset=offset, k=k, r=r)


@pytest.mark.parametrize("method", METHODS)
def test_64_bit_integers(method):
    check(noise((20, 37), np.int64), 3, method)


def test_one_count_on_top_of_2_to_the_33_is_seen():
    spots = noise((20, 37)) > 900
    assert_same(gt.local_threshold(spots + 2**33 + 5, 4), spots)


def test_sauvola_resolves_small_deviations_on_a_high_background():
    result = check((noise((40, 50)) // 50 + 60000).astype(np.uint16), 5, "sauvola", r=5.77)
    assert 0.2 < result.mean() < 0.8


@pytest.mark.parametrize("value", [np.uint16(65535), np.float32(0.1), np.float32(-3e38)])
@pytest.mark.parametrize("radius", [15, 40])
def test_flat_regions_have_no_speckle(value, radius):
    assert not gt.local_threshold(np.full((9, 40, 50), value), radius).any()


@pytest.mark.parametrize(("value", "expected"), [(0, False), (7, True), (1e30, True)])
def test_sauvola_on_a_constant_image(value, expected):
    result = gt.local_threshold(np.full((9, 11), value, np.float32), method="sauvola")
    assert_same(result, np.full((9, 11), expected))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [2.0**-80, 2.0**100])
def test_the_mask_does_not_depend_on_the_intensity_unit(method, unit):
    image = blobs((30, 40)).astype(np.float32)
    expected = gt.local_threshold(image, 4, method=method)
    assert_same(gt.local_threshold(image * np.float32(unit), 4, method=method), expected)


@pytest.mark.parametrize("method", METHODS)
def test_nan_clears_only_the_windows_that_hold_it(method):
    image = blobs((40, 50)).astype(np.float32)
    image[20, 20] = image.mean()
    expected = gt.local_threshold(image, 3, method=method)
    image[20, 20] = np.nan
    expected &= ~ndimage.maximum_filter(np.isnan(image), 7)
    assert_same(gt.local_threshold(image, 3, method=method), expected)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("method", METHODS)
def test_tiles_equal_the_whole(method):
    image = blobs((150, 170)) * np.linspace(1, 3, 170, dtype=np.float32)
    whole = gt.local_threshold(image, 9, method=method)
    with memory_limit(image.nbytes):
        assert_same(gt.local_threshold(image, 9, method=method), whole)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"r": 0}, "r must be.*above 0.*not 0"),
        ({"method": "otsu"}, "'mean', 'sauvola', not 'otsu'"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gt.local_threshold(np.ones((4, 4)), **options)


@pytest.mark.parametrize("method", METHODS)
def test_real_nuclei(method):
    image = tifffile.imread(real_image("bbbc022_cyx.tif"))[0]
    assert 0.05 < check(image, 25, method, offset=-20).mean() < 0.95
