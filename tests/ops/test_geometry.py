import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage
from skimage.transform import resize

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_close, assert_same, memory_limit, noise

ORDERS = [0, 1, 3]


def positions(image):
    """The physical position of each voxel, along a first axis."""
    grid = np.indices(image.shape).T
    return (grid * (image.spacing or 1) + (image.origin or 0)).T


def moments(image):
    """The integral, centroid and covariance of an image, in physical units."""
    weights, places = np.ravel(image).astype(float), positions(image).reshape(image.ndim, -1)
    centroid = places @ weights / weights.sum()
    centred = places - centroid[:, None]
    covariance = centred * weights @ centred.T / weights.sum()
    return weights.sum() * np.prod(image.spacing), centroid, covariance


def ball(places, centre, sigma):
    return np.exp(-0.5 * ((places.T - centre) ** 2).sum(-1).T / sigma**2)


def calibrated_ball(shape, spacing, origin, centre, sigma):
    grid = gt.Image(np.empty(shape), None, spacing, origin)
    return gt.Image(ball(positions(grid), centre, sigma), None, spacing, origin, "µm")


@given(
    array_shapes(min_dims=2, max_dims=3, max_side=24),
    st.floats(-400, 400),
    st.booleans(),
    st.sampled_from([1, 3]),
    st.data(),
)
def test_rotate_is_like_scipy(shape, angle, resize, order, data):
    plane = data.draw(st.sampled_from(["YX", "ZX", "ZY"][: 3 if len(shape) == 3 else 1]))
    image, axes = noise(shape), ["ZYX".index(letter) - 3 for letter in plane]
    options = {"reshape": resize, "order": order, "mode": "grid-constant"}
    expected = ndimage.rotate(image.astype(float), angle, axes, **options)
    assert_close(gt.rotate(image, angle, plane=plane, resize=resize, order=order), expected, 1e-4)


def test_rotate_keeps_labels_and_right_angles_exact():
    labels = noise((4, 9, 14), np.int64)
    for quarters in range(-2, 6):
        assert_same(gt.rotate(labels, 90 * quarters, order=0), np.rot90(labels, quarters, (1, 2)))
    image = noise((9, 14))
    assert_same(gt.rotate(image, 270), np.rot90(image, 3))
    assert_same(
        gt.rotate(image, 17, order=0), ndimage.rotate(image, 17, order=0, mode="grid-constant")
    )


@pytest.mark.parametrize("resize", [True, False])
def test_rotate_is_rigid_about_the_centre_in_physical_space(resize):
    spacing, origin, offset = (1, 0.5, 0.4), (7, -3, 20), np.array([0, 1, 3])
    centre = np.add(origin, np.multiply(spacing, (15, 20, 40)))
    image = calibrated_ball((31, 41, 81), spacing, origin, centre + offset, 2)
    result = gt.rotate(image, 30, plane="ZX", resize=resize, order=3)
    assert (result.spacing, result.unit) == (spacing, "µm")
    assert_close(result, ball(positions(result), np.add(centre, [-1.5, 1, 1.5 * 3**0.5]), 2), 2e-3)
    plain = gt.rotate(image.data, 30, plane="ZX", resize=resize, order=3, spacing=spacing)
    assert_same(plain, result)


def test_an_uncalibrated_image_stays_in_place():
    image = gt.Image(noise((10, 20)))
    turned, halved = gt.rotate(image, 90), gt.rescale(image, 0.5)
    assert (turned.spacing, turned.origin) == (None, (-5, 5))
    assert (halved.spacing, halved.origin, halved.unit) == ((2, 2), (0.5, 0.5), None)


def assert_like_resize(image, factor, order, anti_alias=True):
    result = gt.rescale(image, factor, order=order, anti_alias=anti_alias)
    shape = np.maximum(np.round(np.multiply(image.shape, factor)), 1)
    options = {"order": order, "anti_aliasing": anti_alias and order > 0, "clip": False}
    expected = resize(image.astype(float), shape, **options)
    assert result.dtype == (np.float32 if order else image.dtype)
    assert_close(result, expected, 1e-4 if order else 0)


@pytest.mark.parametrize("order", ORDERS)
def test_rescale_on_odd_shapes(order):
    for shape in ODD_SHAPES:
        for factor in (0.01, 0.3, 2 / 3, 1, 1.5):
            assert_like_resize(noise(shape, np.uint16), factor, order)


@given(array_shapes(max_dims=3, max_side=24), st.sampled_from(ORDERS), st.booleans(), st.data())
def test_rescale_by_any_factor(shape, order, anti_alias, data):
    factor = data.draw(st.tuples(*[st.floats(0.05, 3)] * len(shape)))
    assert_like_resize(noise(shape), factor, order, anti_alias)


def test_shrinking_smooths_away_what_would_alias():
    stripes = np.tile(np.float32([0, 100]), (6, 60))
    assert np.ptp(gt.rescale(stripes, 1 / 3)) < 5
    assert np.ptp(gt.rescale(stripes, 1 / 3, anti_alias=False)) == 100


@pytest.mark.parametrize(
    ("options", "shape"),
    [({}, (72, 41, 41)), ({"to_spacing": 0.7}, (41, 23, 23)), ({"factor": 1.3}, (31, 53, 53))],
)
def test_rescale_keeps_the_field_of_view_and_what_is_in_it(options, shape):
    image = calibrated_ball((24, 41, 41), (1.2, 0.4, 0.4), (5, -2, 9), (18, 6, 17.3), 2)
    result = gt.rescale(image, order=3, anti_alias=False, **options)
    assert result.shape == shape
    for edge in (0, 1):
        before, after = [
            np.add(one.origin, (edge * np.array(one.shape) - 0.5) * one.spacing)
            for one in (image, result)
        ]
        assert after == pytest.approx(before)
    assert_close(result, ball(positions(result), (18, 6, 17.3), 2), 3e-3)


def scanned_ball(angle, along, spacing, shape=(61, 61, 61)):
    """What the camera sees of a ball, as the stage carries it through the sheet."""
    frame, *pixels = positions(gt.Image(np.empty(shape), None, spacing, -30 * np.array(spacing)))
    pixels["YX".index(along)] += frame * np.cos(np.radians(angle)) * np.sign(angle)
    places = np.array([frame * abs(np.sin(np.radians(angle))), *pixels])
    return gt.Image(ball(places, (0, 0.2, 0.3), 0.6), "ZYX", spacing, (1, 2, 3), "µm")


@pytest.mark.parametrize("coverslip", [True, False])
@pytest.mark.parametrize(
    ("angle", "along"), [(31.8, "Y"), (45, "X"), (-40, "Y"), (90, "Y"), (130, "X")]
)
def test_a_skewed_sphere_comes_back_round(angle, along, coverslip):
    raw = scanned_ball(angle, along, (0.2, 0.19, 0.17))
    result = gt.deskew(raw, angle, along=along, coverslip=coverslip, order=3)
    integral, centroid, covariance = moments(result)
    assert covariance == pytest.approx(0.6**2 * np.eye(3), abs=2e-3)
    assert integral == pytest.approx((2 * np.pi * 0.6**2) ** 1.5, rel=1e-3)
    from_centre = centroid - positions(raw)[:, 30, 30, 30]
    assert np.linalg.norm(from_centre) == pytest.approx(np.hypot(0.2, 0.3), abs=1e-3)
    assert (from_centre[1:] > -1e-3).all()  # neither Y nor X is flipped


def test_deskew_without_the_turn_slides_each_frame():
    frames = noise((5, 8, 3), np.uint32)
    expected = np.stack([np.pad(f, [(2 * k, 8 - 2 * k), (0, 0)]) for k, f in enumerate(frames)])
    options = {"spacing": (4, 1, 1), "coverslip": False}
    assert_same(gt.deskew(frames, 60, order=0, **options), expected)
    assert_close(gt.deskew(frames, 60, **options), expected)
    assert_same(gt.deskew(frames[::-1], -60, order=0, **options), expected[::-1])


def test_deskew_lays_the_scan_parallel_to_the_coverslip():
    frames = np.zeros((30, 40, 2), np.float32)
    frames[:, 8] = 1  # one camera row is at one height throughout the scan
    profile = gt.deskew(frames, 30, spacing=(3, 1, 1)).sum((1, 2))
    assert len(profile) == 20
    assert profile[15] >= 0.99 * profile.sum()


@given(st.floats(15, 165), st.floats(0.5, 5), st.booleans(), st.sampled_from("YX"))
def test_deskew_cuts_nothing_off(angle, step, coverslip, along):
    frames = gt.Image(np.ones((20, 60, 60), np.float32), spacing=(step, 1, 1))
    result = gt.deskew(frames, angle, along=along, coverslip=coverslip)
    volume = frames.data.size * step * np.sin(np.radians(angle))
    # The turned result samples the slab's thickness to the nearest of its planes.
    tolerance = 1 / result.shape[0] if coverslip else 1e-5
    assert result.data.sum(dtype=float) * np.prod(result.spacing) == pytest.approx(
        volume, tolerance
    )


def test_axes_in_another_order():
    image = noise((9, 2, 12, 7))
    moved = image.transpose(3, 1, 0, 2)
    result = gt.deskew(moved, 35, axes="XCZY", spacing=(1, 2, 1)).transpose(2, 1, 3, 0)
    assert_close(result[:, 1], gt.deskew(image[:, 1], 35, spacing=(2, 1, 1)))
    result = gt.rotate(moved, 35, axes="XCZY", plane="ZY").transpose(2, 1, 3, 0)
    assert_close(result[:, 1], gt.rotate(image[:, 1], 35, plane="ZY"))


def test_empty_arrays():
    empty = np.zeros((0, 4, 6))
    assert gt.rotate(empty, 90).shape == (0, 6, 4)
    assert gt.rescale(empty, 2).shape == (0, 8, 12)
    assert gt.deskew(empty, 30, spacing=1).size == 0


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("order", ORDERS)
def test_rescaled_tiles_have_the_same_bits_as_the_whole(order):
    image = noise((150, 170))
    whole = gt.rescale(image, (0.4, 1.5), order=order)
    with memory_limit(40_000):
        assert_same(gt.rescale(image, (0.4, 1.5), order=order), whole)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (gt.rotate, {"angle": np.nan}, "angle must be .* not nan"),
        (gt.rotate, {"angle": 5, "plane": "ZX", "axes": "TYX"}, "plane .* YX, not 'ZX'"),
        (gt.rescale, {}, "needs a factor"),
        (gt.rescale, {"to_spacing": 1}, "pass spacing"),
        (gt.rescale, {"factor": 0}, "factor must be greater than 0"),
        (gt.rescale, {"factor": (1, 2)}, r"factor .*\(ZYX\)"),
        (gt.rescale, {"factor": 1e308}, "at most .* pixels along an axis"),
        (gt.rescale, {"factor": 2, "to_spacing": 1, "spacing": 1}, "not both"),
        (gt.deskew, {"angle": 30}, "needs spacing"),
        (gt.deskew, {"angle": 0, "spacing": 1}, "angle must be .* not 0"),
        (gt.deskew, {"angle": 30, "spacing": 1, "axes": "TYX"}, "needs the axes Z"),
    ],
)
def test_bad_arguments_are_named(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(np.ones((3, 4, 5)), **options)
