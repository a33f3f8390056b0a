import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage import morphology

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise, real_image

REFERENCES = {
    "erode": morphology.erosion,
    "dilate": morphology.dilation,
    "opening": morphology.opening,
    "closing": morphology.closing,
    "top_hat": morphology.white_tophat,
}


def reference(name, image, footprint):
    return REFERENCES[name](image, footprint, mode="ignore")


def as_array(footprint, radius, ndim):
    radii = np.broadcast_to(radius, ndim)
    if footprint == "box":
        return np.ones([2 * int(r + 0.5) + 1 for r in radii], bool)
    offsets = np.ix_(*[np.arange(-int(r) - 1, int(r) + 2) for r in radii])
    return sum((d / max(r, 0.1)) ** 2 for d, r in zip(offsets, radii, strict=True)) <= 1 + 1e-6


def by_windows(reduce, image, footprint):
    """Exact for every dtype. For a ball or a box, repeating the edge is as good as ignoring it."""
    padded = np.pad(image, [(n // 2, n // 2) for n in footprint.shape], mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, footprint.shape)
    return reduce(windows[..., footprint], axis=-1)


def sample(shape, dtype):
    return blobs(shape) > 400 if dtype == "?" else noise(shape, dtype)


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("footprint", ["ball", "box"])
@pytest.mark.parametrize("dtype", ["?", "u2"])
def test_odd_shapes(name, footprint, dtype):
    for shape in [*ODD_SHAPES, (3, 64), (5, 129), (6, 7, 1), (9, 8, 3)]:
        image = sample(shape, dtype)
        expected = reference(name, image, as_array(footprint, 2, image.ndim))
        assert_same(getattr(gt, name)(image, 2, footprint=footprint), expected)


@pytest.mark.parametrize(("shape", "radius"), [((701, 450), 9), ((29, 90, 101), 2)])
def test_wide_pixels_that_are_taken_in_bands(shape, radius):
    image = noise(shape, "i4")
    expected = reference("opening", image, as_array("ball", radius, image.ndim))
    assert_same(gt.opening(image, radius), expected)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u4", "i4", "u8", "i8", "f4"])
@pytest.mark.parametrize("footprint", ["ball", "box"])
def test_every_dtype_is_exact(dtype, footprint):
    image = noise((19, 45), dtype) - (500 if dtype == "f4" else 0)
    offsets = as_array(footprint, 3, 2)
    assert_same(gt.erode(image, 3, footprint=footprint), by_windows(np.min, image, offsets))
    assert_same(gt.dilate(image, 3, footprint=footprint), by_windows(np.max, image, offsets))
    opened = by_windows(np.max, by_windows(np.min, image, offsets), offsets)
    assert_same(gt.top_hat(image, 3, footprint=footprint), image - opened)


@pytest.mark.parametrize("dtype", ["?", "u2"])
@pytest.mark.parametrize("footprint", ["ball", "box"])
@given(array_shapes(max_dims=3, max_side=30), st.sampled_from(list(REFERENCES)), st.data())
def test_any_shape_and_radius(dtype, footprint, shape, name, data):
    radius = data.draw(st.tuples(*[st.floats(0, 12 / len(shape))] * len(shape)))
    image = sample(shape, dtype)
    expected = reference(name, image, as_array(footprint, radius, len(shape)))
    assert_same(getattr(gt, name)(image, radius, footprint=footprint), expected)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4"])
@given(array_shapes(max_dims=3, max_side=20), st.sampled_from(list(REFERENCES)), st.data())
def test_even_and_asymmetric_footprints(dtype, shape, name, data):
    sizes = array_shapes(min_dims=len(shape), max_dims=len(shape), max_side=6)
    footprint = data.draw(arrays(bool, sizes).filter(np.any))
    image = noise(shape, dtype)
    assert_same(getattr(gt, name)(image, footprint=footprint), reference(name, image, footprint))


@pytest.mark.parametrize("radius", [8, 9, 31, 32, 33, 64, 100, 330, 1000])
@pytest.mark.parametrize("shape", [(700, 2, 3), (2, 700, 3), (2, 3, 700)])
def test_long_boxes(radius, shape):
    grey = noise(shape, np.uint16)
    least = ndimage.minimum_filter(grey, 2 * radius + 1, mode="nearest")
    assert_same(gt.erode(grey, radius, footprint="box"), least)
    for position in (0, 333, -1):
        spot = np.zeros(shape, bool)
        spot[position % shape[0], position % shape[1], position % shape[2]] = True
        grown = ndimage.maximum_filter(spot, 2 * radius + 1, mode="nearest")
        assert_same(gt.dilate(spot, radius, footprint="box"), grown)


@pytest.mark.parametrize("radius", [20, 45.5, 70, 1000])
def test_large_balls(radius):
    spots = noise((90, 260)) < 0.15
    spots[0, 0] = True
    grown = ndimage.distance_transform_edt(~spots) <= radius
    assert_same(gt.dilate(spots, radius), grown)
    assert_same(gt.erode(~spots, radius), ~grown)
    assert_same(gt.dilate(spots * np.uint16(9), radius), grown * np.uint16(9))


@pytest.mark.parametrize("footprint", ["ball", "box"])
def test_radius_is_in_the_units_of_spacing(footprint):
    image = noise((9, 20, 21), np.uint16)
    result = gt.erode(image, 0.3, footprint=footprint, spacing=(0.4, 0.1, 0.12))
    assert_same(result, reference("erode", image, as_array(footprint, (0.75, 3, 2.5), 3)))


@pytest.mark.parametrize("footprint", ["ball", "box"])
def test_nan_spoils_only_the_windows_that_hold_it(footprint):
    image = noise((30, 40))
    image[5, 6], image[20, 8], image[9, 30], image[22, 33] = np.nan, -np.nan, np.inf, -np.inf
    offsets = as_array(footprint, 2, 2)
    assert_same(gt.erode(image, 2, footprint=footprint), by_windows(np.min, image, offsets))
    assert_same(gt.dilate(image, 2, footprint=footprint), by_windows(np.max, image, offsets))


@pytest.mark.parametrize("name", [*REFERENCES, "erode_labels"])
@pytest.mark.parametrize("footprint", ["ball", "box", np.ones((2, 3))])
def test_empty_image(name, footprint):
    image = np.zeros((0, 5), np.uint16)
    assert_same(getattr(gt, name)(image, footprint=footprint), image)


@pytest.mark.parametrize("footprint", ["ball", "box", [[1, 1, 1, 0], [0, 1, 0, 1]]])
def test_labels_are_eroded_each_on_its_own(footprint):
    labels = np.array([0, -3, 5, 2**33 + 5, 2**60 + 1])[blobs((40, 50)) // 350]
    offsets = as_array(footprint, 2, 2) if isinstance(footprint, str) else np.array(footprint)
    expected = sum(n * reference("erode", labels == n, offsets) for n in np.unique(labels))
    assert_same(gt.erode_labels(labels, 2, footprint=footprint), expected)


def test_all_of_300_touching_squares_keep_their_ids():
    labels = np.kron(np.arange(1, 301).reshape(15, 20), np.ones((5, 5))).astype(np.int32)
    eroded = gt.erode_labels(labels)
    assert_same(np.unique(eroded), np.arange(301, dtype=np.int32))
    assert np.count_nonzero(eroded == 150) == 9


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("dtype", ["?", "u2"])
@pytest.mark.parametrize("footprint", ["box", [[1, 0, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0]]])
def test_tiles_equal_the_whole(name, dtype, footprint):
    image = sample((150, 410), dtype)
    whole = getattr(gt, name)(image, 9, footprint=footprint)
    with memory_limit(image.nbytes):
        assert_same(getattr(gt, name)(image, 9, footprint=footprint), whole)


@pytest.mark.parametrize(
    ("footprint", "error", "message"),
    [
        ("disk", ValueError, "footprint must be one of 'ball', 'box', or an array.*not 'disk'"),
        (None, TypeError, "footprint must be.*not None"),
        (3, ValueError, "footprint must be.*not 3"),
        ([[1, 1], [1]], ValueError, "footprint must be"),
        (np.ones((3, 3, 3)), ValueError, r"shape \(3, 3, 3\); those axes are YX"),
        (np.zeros((3, 3)), ValueError, "footprint must be finite and have a nonzero entry"),
        ([[1, np.nan]], ValueError, "footprint must be finite"),
    ],
)
def test_bad_footprints_are_named(footprint, error, message):
    with pytest.raises(error, match=message):
        gt.erode(np.ones((4, 4)), footprint=footprint)


def test_top_hat_of_real_nuclei():
    image = tifffile.imread(real_image("nuclei_zyx.tif"))
    result = gt.top_hat(image, 4.2, spacing=(4.0, 0.829, 0.829))
    offsets = as_array("ball", (4.2 / 4, 4.2 / 0.829, 4.2 / 0.829), 3)
    assert_same(result, reference("top_hat", image, offsets))
