import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.execution import Box, Job
from napari_gpu_tools.ops.transform.affine_transform import AffineTransform
from support import ODD_SHAPES, assert_close, assert_same, memory_limit, noise

MODES = ["grid-constant", "constant", "nearest", "reflect", "mirror", "grid-wrap"]
ORDERS = [0, 1, 3]


def reference(image, matrix, order=1, mode="grid-constant", **options):
    image, matrix = image.astype(np.float64), np.array(matrix, float)
    if order == 3 and mode == "reflect":
        # SciPy's prefilter is inexact on short reflected axes, but exact on the doubled image.
        options.setdefault("output_shape", image.shape)
        image, mode = np.pad(image, [(0, n) for n in image.shape], "symmetric"), "grid-wrap"
    return ndimage.affine_transform(image, matrix, order=order, mode=mode, **options)


def assert_like_scipy(image, matrix, **options):
    result, expected = (
        gt.affine_transform(image, matrix, **options),
        reference(image, matrix, **options),
    )
    if options.get("order") == 0:
        assert_same(result, expected.astype(image.dtype))
    else:
        assert result.dtype == np.float32
        assert_close(result, expected, 1e-4)


def oblique(shape, seed=0, strength=0.3):
    """A random turn, shear and scale near the identity, about a point near the centre."""
    rng, ndim = np.random.default_rng(seed), len(shape)
    matrix, centre = np.eye(ndim + 1), (np.array(shape) - 1) / 2
    matrix[:-1, :-1] += rng.normal(0, strength, (ndim, ndim))
    matrix[:-1, -1] = centre - matrix[:-1, :-1] @ centre + rng.normal(0, strength, ndim)
    return matrix


def aligned(scales, shifts):
    matrix = np.diag([*scales, 1.0])
    matrix[:-1, -1] = shifts
    return matrix


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("mode", MODES)
def test_modes_on_odd_shapes(mode, order):
    for shape in [*ODD_SHAPES, (2, 3), (19, 21, 35)]:
        assert_like_scipy(noise(shape), oblique(shape), order=order, mode=mode, cval=-30)


@given(
    array_shapes(max_dims=3, max_side=24),
    st.sampled_from(MODES),
    st.sampled_from(ORDERS),
    st.integers(0, 999),
    st.data(),
)
def test_any_matrix_and_output_shape(shape, mode, order, seed, data):
    output_shape = data.draw(st.tuples(*[st.integers(1, 30)] * len(shape)))
    matrix = oblique(shape, seed, strength=data.draw(st.sampled_from([0.01, 0.5, 4])))
    options = {"order": order, "mode": mode, "cval": 1000, "output_shape": output_shape}
    assert_like_scipy(noise(shape), matrix, **options)


@pytest.mark.parametrize("mode", MODES)
def test_aligned_grids_break_ties_as_scipy(mode):
    for length in (1, 2, 7, 12):
        image = np.arange(1, length + 1, dtype=np.float32)
        for scale, shift in [(0.5, -40), (0.7, -35), (-0.1, 15), (1.1, 0), (0.3, -30.3), (0, 0.5)]:
            for order in (0, 1):
                options = {"order": order, "mode": mode, "output_shape": (300,)}
                assert_like_scipy(image, aligned([scale], [shift]), **options)


def test_order_0_at_scale_07_picks_scipys_pixels():
    assert_like_scipy(noise((512, 512)), aligned([0.7, 0.7], [0, 0]), order=0)


def test_axes_can_be_swapped_flipped_and_repeated():
    image = noise((9, 10, 11))
    swap = [[0, 0, 0.5, 0], [-1, 0, 0, 9], [0, 1.5, 0, -2], [0, 0, 0, 1]]
    diagonal = [[0, 0, 0, 3], [0, 0, 1, 0], [0, 0, 1, -2], [0, 0, 0, 1]]
    for matrix in (swap, diagonal):
        assert_like_scipy(image, matrix, order=0, cval=5, output_shape=(12, 9, 20))


@pytest.mark.parametrize("dtype", ["?", "i2", "u8"])
def test_integers_are_neither_truncated_nor_rescaled(dtype):
    image = noise((19, 23), dtype)
    assert_like_scipy(image, oblique(image.shape))


@pytest.mark.parametrize(("dtype", "value"), [("i8", 2**62 + 5), ("u4", 2**24 + 1), ("?", True)])
def test_order_0_is_exact(dtype, value):
    image = noise((19, 23), dtype)
    numbers = np.arange(image.size).reshape(image.shape)
    for matrix in (oblique(image.shape), aligned([0.7, 1.2], [-2, 1])):
        picked = reference(numbers, matrix, order=0, cval=-1).astype(int)
        expected = np.append(image, np.array(value, dtype))[picked]
        assert_same(gt.affine_transform(image, matrix, order=0, cval=value), expected)


@pytest.mark.parametrize("cval", [-3, 2.5, 300, np.inf])
def test_cval_is_rounded_into_an_integer_dtype(cval):
    image, matrix = noise((3, 4), np.uint8), aligned([1, 1], [2, 0])
    expected = ndimage.affine_transform(image, matrix, order=0, cval=cval)
    assert_same(gt.affine_transform(image, matrix, order=0, cval=cval), expected)


def test_a_shifted_and_sheared_ramp_keeps_scipys_axis_order():
    ramp = np.arange(5 * 7 * 9, dtype=np.float32).reshape(5, 7, 9)
    matrix = aligned([1, 1, 1], [1, 2, 3])
    assert_same(gt.affine_transform(ramp, matrix)[:4, :5, :6], ramp[1:, 2:, 3:])
    matrix[1, 2] = 0.25
    assert_like_scipy(ramp, matrix)


@pytest.mark.parametrize("mode", ["grid-constant", "constant"])
@pytest.mark.parametrize("order", ORDERS)
def test_a_quarter_turn_from_sine_and_cosine_loses_no_pixel(order, mode):
    image, cos, sin = noise((33, 33)), np.cos(np.pi / 2), np.sin(np.pi / 2)
    matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    matrix[:2, 2] = 16 - matrix[:2, :2] @ [16, 16]
    result = gt.affine_transform(image, matrix, order=order, mode=mode)
    assert_close(result, np.rot90(image), 1e-5 if order == 3 else 0)


@pytest.mark.parametrize("order", ORDERS)
def test_coordinates_stay_accurate_on_long_axes(order):
    matrix = [[1, 1.234567e-6, 0.1], [0.3, 0.987654321, 0.123], [0, 0, 1]]
    assert_like_scipy(noise((2, 200_000)), matrix, order=order, mode="mirror")


def test_nan_and_infinity_reach_only_their_neighbours():
    image = noise((30, 40))
    image[10, 20], image[22, 9] = np.nan, np.inf
    assert_like_scipy(image, oblique(image.shape), cval=np.nan)


def test_a_flat_image_stays_exactly_flat():
    image = np.full((9, 20, 21), 0.1, np.float32)
    assert_same(gt.affine_transform(image, oblique(image.shape), cval=0.1), image)


def test_empty_arrays():
    assert gt.affine_transform(np.zeros((0, 4)), np.eye(3)).shape == (0, 4)
    assert gt.affine_transform(np.ones((3, 4)), np.eye(3), output_shape=(2, 0)).shape == (2, 0)
    filled = gt.affine_transform(np.zeros((0, 4)), np.eye(3), output_shape=(2, 2), cval=3)
    assert_same(filled, np.full((2, 2), 3, np.float32))


def test_an_image_keeps_its_calibration_and_the_matrix_is_in_pixels():
    image = gt.Image(noise((2, 9, 11)), "CYX", (2, 0.5), (10, 20), "µm")
    matrix = oblique((9, 11))
    result = gt.affine_transform(image, matrix, output_shape=(5, 6), spacing=image.spacing)
    assert (result.axes, result.spacing, result.origin) == ("CYX", (2, 0.5), (10, 20))
    assert_close(result.data[1], reference(image.data[1], matrix, output_shape=(5, 6)), 1e-4)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("mode", MODES)
def test_tiles_have_the_same_bits_as_the_whole(mode, order):
    image = noise((70, 90))
    options = {"order": order, "mode": mode, "cval": 7, "output_shape": (150, 170)}
    for matrix in (
        [[0.9, 0.3, -60.2], [-0.3, 0.9, -20], [0, 0, 1]],
        aligned([1.5, -1.1], [-90, 99]),
    ):
        whole = gt.affine_transform(image, matrix, **options)
        with memory_limit(40_000):
            assert_same(gt.affine_transform(image, matrix, **options), whole)


@given(
    array_shapes(max_dims=3, max_side=40),
    st.sampled_from(MODES),
    st.sampled_from(ORDERS),
    st.data(),
)
def test_any_box_of_the_result_has_the_same_bits_as_the_whole(shape, mode, order, data):
    # Halves put coordinates exactly on ties and folds.
    entries = st.integers(-5, 5).map(lambda n: n / 2) | st.floats(-2, 2)
    matrix = data.draw(arrays(float, (len(shape), len(shape) + 1), elements=entries))
    matrix[:, -1] *= 21
    start = [data.draw(st.integers(0, n - 1)) for n in shape]
    stop = [
        min(first + data.draw(st.integers(1, 9)), n) for first, n in zip(start, shape, strict=True)
    ]
    box = Box(tuple(start), tuple(stop))
    job = Job(AffineTransform, noise(shape), {"matrix": matrix, "mode": mode, "order": order})
    whole = gt.affine_transform(noise(shape), matrix, mode=mode, order=order)
    assert_same(job.result_of(job.frames).read(box)[0], whole[box.slices])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("z_step", "z_shift"), [(1, 0), (1, -9.5), (0.3, -2.1), (0.93, 7), (0, 1.5)]
)
def test_stacks_whose_planes_stay_level(mode, z_step, z_shift):
    image, matrix = noise((19, 21, 35)), aligned([z_step, 1, 1], [z_shift, 0, 0])
    matrix[1:, 1:] = oblique((21, 35))
    options = {"mode": mode, "cval": -30, "output_shape": (37, 30, 40)}
    assert_like_scipy(image, matrix, **options)
    # A thin box goes through the general kernel, and a thick one reads only part of the image.
    job = Job(AffineTransform, image, {"matrix": matrix, **options})
    whole, result = gt.affine_transform(image, matrix, **options), job.result_of(job.frames)
    for start, stop in [(3, 9), (3, 20), (13, 37), (29, 37)]:
        box = Box((start, 2, 5), (stop, 19, 30))
        assert_same(result.read(box)[0], whole[box.slices])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"matrix": np.eye(4)}, ValueError, r"matrix must be .* shape \(4, 4\).* YX"),
        ({"matrix": [[1, 0, 0], [0, 1]]}, ValueError, "matrix must be"),
        ({"matrix": "identity"}, TypeError, "matrix must be .* 'identity'"),
        ({"matrix": np.ones((3, 3))}, ValueError, "last row"),
        ({"matrix": aligned([1, np.nan], [0, 0])}, ValueError, "finite.*nan"),
        ({"matrix": aligned([1, 1], [0, 1e300])}, ValueError, "matrix .* 1e.300"),
        ({"order": 2}, ValueError, "order must be one of 0, 1, 3, not 2"),
        ({"mode": "wrap"}, ValueError, "mode must be .*'grid-wrap'"),
        ({"output_shape": (3, -1)}, ValueError, "output_shape"),
        ({"order": 0, "cval": np.nan}, ValueError, "cval .* uint8"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gt.affine_transform(np.ones((4, 5), np.uint8), **{"matrix": np.eye(3)} | options)
