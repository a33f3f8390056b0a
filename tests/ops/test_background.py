import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.engine import Program
from support import ODD_SHAPES, assert_close, assert_same, blobs, memory_limit, noise


def less_opening(image, radius):
    """By the whole paraboloid at once, leaving out NaN and what lies outside."""
    radii = np.broadcast_to(radius, image.ndim)
    offsets = np.meshgrid(*[np.arange(-r, r + 1) / max(r, 1) for r in radii], indexing="ij")
    shape = -radii.max() / 2 * np.sum(np.square(offsets), axis=0)
    known = np.nan_to_num(image.astype(float), nan=np.inf)
    eroded = ndimage.grey_erosion(known, structure=shape, mode="constant", cval=np.inf)
    return image - ndimage.grey_dilation(eroded, structure=shape, mode="constant", cval=-np.inf)


@pytest.mark.parametrize(
    ("shape", "radius"),
    [*[(shape, 3) for shape in ODD_SHAPES], ((9, 40), 16), ((5, 9, 30), (0, 2, 7)), ((4, 5), 0)],
)
def test_a_small_radius_gives_the_exact_opening(shape, radius):
    image = noise(shape, np.uint16) // 1000
    assert_close(gt.subtract_background(image, radius), less_opening(image, radius))


def test_a_large_radius_stays_within_a_blocks_slope_of_the_opening():
    y, x = np.indices((70, 90))
    spots = 200 * (np.hypot(y % 30 - 15, x % 30 - 15) < 5)
    image = (500 + 0.5 * x + 0.25 * y + spots).astype(np.float32)
    result = gt.subtract_background(image, 20)  # in blocks of 2
    assert np.abs(result - less_opening(image, 20)).max() <= 2 * (0.5 + 0.25)
    assert result.min() >= 0


@pytest.mark.parametrize("radius", [50, 10_000])
def test_a_flat_background_goes_and_objects_stay(radius):
    objects = np.zeros((9, 60, 70), np.uint16)
    objects[3:6, 21:30, 33:40] = 1000
    assert np.abs(gt.subtract_background(objects + 300, radius) - objects).max() < 1


def test_nan_is_left_out_of_the_background():
    image = noise((30, 120))
    image[4, 7] = np.nan
    assert_close(gt.subtract_background(image, 3), less_opening(image, 3))
    image[:, 30:100] = np.nan
    assert_same(np.isnan(gt.subtract_background(image, 20)), np.isnan(image))


@pytest.mark.parametrize("axis", range(3))
def test_tiles_find_the_same_blocks(axis):
    image = np.moveaxis(blobs((2003, 4, 5)), 0, axis)
    whole = gt.subtract_background(image, 37)
    with memory_limit(whole.nbytes // 2):
        assert_same(gt.subtract_background(image, 37), whole)


def test_the_radius_follows_spacing():
    image = blobs((40, 50))
    expected = gt.subtract_background(image, (3, 7))
    assert_close(gt.subtract_background(image, 0.7, spacing=(0.7 / 3, 0.1)), expected)


def test_a_larger_radius_reads_no_more_pixels(monkeypatch):
    def reads(radius):
        counts = []

        def launch(_, name, items, *, target, taps=0, reach=None, **others):
            counts.append(target.size * (taps if reach is None else 2 * reach + 1))

        with monkeypatch.context() as patch:
            patch.setattr(Program, "launch", launch)
            gt.subtract_background(np.zeros((512, 512), np.uint16), radius)
        return sum(counts)

    assert reads(16) > reads(50) > reads(500) > 0


def test_an_empty_image():
    assert gt.subtract_background(np.zeros((0, 5))).shape == (0, 5)
