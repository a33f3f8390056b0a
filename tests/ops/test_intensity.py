"""Inversion, flat-field correction and normalisation."""

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_close, assert_same, blobs, memory_limit, noise

INTEGERS = [np.uint8, np.uint16, np.int32, np.int64]


def normalized(image, low=1, high=99.8):
    image = image.astype(float)
    start, stop = np.percentile(image[np.isfinite(image)], [low, high])
    return (image - start) / (stop - start or 1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_inverted_exactly(dtype):
    image = noise((7, 37), dtype)
    expected = int(image.max()) + int(image.min()) - image.astype(object)
    assert_same(gt.invert(image), expected.astype(dtype))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "u8", "i8", "f4"])
@pytest.mark.parametrize("length", [40_000, 40_004, 40_001])
def test_long_resident_frames_are_inverted_wherever_they_begin(dtype, length):
    frames = (noise((3, length), dtype) // np.array([[1], [2], [5]], dtype)).astype(dtype)
    expected = frames.max(axis=1, keepdims=True) - frames + frames.min(axis=1, keepdims=True)
    assert_same(np.asarray(gt.invert(gt.to_device(frames), axes="TX")), expected)


def test_invert_passes_over_values_that_are_not_finite():
    image = np.array([1, np.nan, 2, np.inf, 5], np.float32)
    assert_same(gt.invert(image), np.array([5, np.nan, 4, -np.inf, 1], np.float32))
    assert np.isnan(gt.invert(image[1:2])).all()


def test_a_mask_is_inverted_even_when_it_is_uniform():
    for mask in (noise((5, 9), bool), np.ones((2, 3), bool)):
        assert_same(gt.invert(mask), ~mask)


@pytest.mark.parametrize("dark", [0, 90.5, noise((9, 20, 31), np.uint16) // 1000])
def test_flat_field_matches_its_formula(dark):
    image, flat = blobs((9, 20, 31)), blobs((9, 20, 31), seed=1)
    light = flat.astype(float) - dark
    expected = (image.astype(float) - dark) / light * light.mean()
    assert_close(gt.flat_field(image, flat, dark), expected)


def test_each_channel_has_its_flat_in_every_frame():
    image, flat = blobs((3, 2, 20, 31)), blobs((2, 20, 31), seed=1)
    flat[1] *= 3
    result = gt.flat_field(gt.Image(image, "TCYX"), gt.Image(flat, "CYX"))
    assert_close(result, image / flat * flat.mean(axis=(1, 2), keepdims=True))


def test_float_flat_and_dark_images_in_tiles_have_the_same_bits():
    image, flat, dark = noise((90, 101)), noise((90, 101), seed=1) + 2000, noise((90, 101), seed=2)
    whole = gt.flat_field(image, flat, dark)
    with memory_limit(image.nbytes):
        assert_same(gt.flat_field(image, flat, dark), whole)


def test_pixels_without_light():
    image, flat = np.full(4, 30, np.float32), np.array([10, 5, 45, np.nan], np.float32)
    assert_close(gt.flat_field(image, flat, 10), [0, 0, 20 / 35 * 10, np.nan])
    for dark in (20, np.nan):
        with pytest.raises(ValueError, match="flat must be brighter than dark"):
            gt.flat_field(image, flat, dark)


@pytest.mark.parametrize("shape", ODD_SHAPES)
def test_normalize_matches_numpy(shape):
    image = noise(shape) - 400
    assert_close(gt.normalize(image), normalized(image))


@pytest.mark.parametrize("dtype", [bool, *INTEGERS])
@pytest.mark.parametrize("ends", [(0, 100), (12.3, 71.9)])
def test_normalize_takes_every_width(dtype, ends):
    image = noise((190, 181), dtype)
    assert_close(gt.normalize(image, *ends), normalized(image, *ends))


def test_percentiles_are_exact_beside_outliers_and_offsets():
    image = noise((50, 61))
    image[0, :4] = 1e30, np.nan, np.inf, -np.inf
    assert_close(gt.normalize(image)[1:], normalized(image)[1:])
    small = blobs((50, 61))
    assert_same(gt.normalize(small.astype(np.int64) + 2**60), gt.normalize(small))


def test_a_percentile_on_a_pixel_owes_nothing_to_its_neighbours():
    image = np.array([-1e30] * 3 + [1, 2, 3, 4, 5] + [1e30] * 3, np.float32)
    assert gt.normalize(image, 30, 70)[3:8].tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_a_frame_without_contrast_is_only_shifted():
    frames = np.array([[7, 7, 7], [np.nan] * 3, [0, 1, 2]], np.float32)
    assert_close(gt.normalize(frames, 0, 100, axes="TX"), [[0, 0, 0], [np.nan] * 3, [0, 0.5, 1]])


def test_many_small_frames_fit_in_little_memory():
    frames = noise((300, 3, 4))
    with memory_limit(200_000):
        assert_close(gt.normalize(frames, axes="TYX"), list(map(normalized, frames)))


def test_percentiles_must_rise():
    with pytest.raises(ValueError, match="high must be above low"):
        gt.normalize(np.ones(3), 60, 60)


def test_an_empty_image():
    image = np.zeros((0, 5), np.float32)
    for result in (gt.invert(image), gt.normalize(image), gt.flat_field(image, image)):
        assert_same(result, image)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int16", "uint32"])
def test_sums_of_the_widest_values_do_not_overflow(dtype):
    limits = np.iinfo(dtype)
    for value in (limits.min, limits.max):
        image = np.full(7_000_003, value, dtype)
        assert gt.threshold_value(image, "mean") == value
