import gc

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage, signal, special
from skimage import restoration

import napari_gpu_tools as gt
from napari_gpu_tools.engine.fft.transform import Fft
from support import (
    ODD_SHAPES,
    assert_close,
    assert_same,
    blobs,
    memory_limit,
    noise,
    real_image,
    run_python,
)
from support.psfs import gaussian_psf, lopsided_psf

# Lopsided PSFs are off centre on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:The PSF's peak is")

EDGES = ["extend", "zero"]
PSF = gaussian_psf((1.5, 1.5), (11, 11))
# Over a background, the total is right only as the estimate converges.
OVER_BACKGROUND = {"background": 100, "accelerate": True}


def reference(image, psf, iterations=20, edges="extend", background=0, smoothing=None):
    """Richardson-Lucy in float64, on an estimate with a margin all round."""
    image, psf = np.maximum(image.astype(float), 0), psf / psf.sum()
    margin = [(n - 1 - n // 2, n // 2) for n in psf.shape]
    inside = tuple(slice(a, a + n) for (a, _), n in zip(margin, image.shape, strict=True))
    start = max(image.mean() - background, 1e-4 * image.max())
    estimate = np.full(image.shape, start)
    estimate = np.pad(estimate, margin, "edge" if edges == "extend" else "constant")
    window = signal.convolve(np.ones(image.shape), np.flip(psf)) if edges == "extend" else 1
    for done in range(iterations):
        data, offset = (image, background) if done else (np.maximum(image - background, 0), 0)
        model = signal.convolve(estimate, psf, "valid") + offset
        back = signal.convolve(data / np.maximum(model, 1e-12), np.flip(psf))
        factor = back / np.maximum(window, 1e-4) / (smoothing(estimate) if smoothing else 1)
        estimate = np.where(window < 1e-4, estimate, estimate * factor)
    return estimate[inside]


def fits(image, psf, iterations, **options):
    found = []
    gt.richardson_lucy(image, psf, iterations, callback=lambda *a: found.append(a[2]), **options)
    return found


def error(result, truth):
    return np.linalg.norm(result - truth) / np.linalg.norm(truth)


def beads(shape, psf, level=5):
    rng = np.random.default_rng(0)
    return rng.poisson(ndimage.convolve((rng.random(shape) < 0.004) * 5000.0, psf) + level)


@pytest.mark.parametrize("edges", EDGES)
def test_odd_shapes(edges):
    for shape in ODD_SHAPES:
        image, psf = noise(shape), lopsided_psf((3, 4, 5)[-len(shape) :])
        result = gt.richardson_lucy(image, psf, 8, edges=edges)
        assert result.dtype == np.float32
        assert_close(result, reference(image, psf, 8, edges))


@given(array_shapes(max_dims=3, max_side=24), st.sampled_from(EDGES), st.data())
def test_any_shape_psf_and_background(shape, edges, data):
    psf = lopsided_psf(data.draw(st.tuples(*[st.integers(1, 8)] * len(shape))))
    iterations, background = data.draw(st.integers(1, 10)), data.draw(st.sampled_from([0, 90.5]))
    image = noise(shape) + 100
    result = gt.richardson_lucy(image, psf, iterations, edges=edges, background=background)
    assert_close(result, reference(image, psf, iterations, edges, background), 1e-4)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "u8"])
def test_integers_are_not_rescaled(dtype):
    image = noise((19, 23), dtype)
    assert_close(gt.richardson_lucy(image, PSF, 5), reference(image, PSF, 5), 1e-4)


@pytest.mark.parametrize("scale", [2.0**-110, 2.0**115])
def test_the_image_may_have_any_scale(scale):
    image = noise((19, 23))
    assert_close(
        gt.richardson_lucy(image * scale, PSF / scale), reference(image, PSF) * scale, 1e-4
    )


@pytest.mark.parametrize(("shape", "psf_shape"), [((61, 70), (9, 5)), ((9, 30, 31), (5, 7, 3))])
def test_zero_edges_are_scikit_images(shape, psf_shape):
    image, psf = blobs(shape).astype(float), lopsided_psf(psf_shape)
    expected = restoration.richardson_lucy(image, psf / psf.sum(), 20, clip=False)
    assert_close(gt.richardson_lucy(image, psf, edges="zero"), expected, 1e-4)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("side", [32, 35])
@pytest.mark.parametrize("psf_side", [8, 9])
def test_a_spot_stays_where_it_is(edges, side, psf_side):
    image = np.zeros((side, side))
    image[12, 15] = 1000
    psf = gaussian_psf((1.2, 1.2), (psf_side, psf_side))
    result = gt.richardson_lucy(ndimage.convolve(image, psf), psf, edges=edges)
    assert np.unravel_index(result.argmax(), result.shape) == (12, 15)


@pytest.mark.parametrize("edges", EDGES)
def test_a_lopsided_3d_psf_is_not_mirrored(edges):
    image, psf = np.zeros((15, 24, 27)), lopsided_psf((5, 6, 7))
    image[6, 12, 15] = 1000
    result = gt.richardson_lucy(ndimage.convolve(image, psf), psf, 60, edges=edges)
    assert result[6, 12, 15] > 990


@pytest.mark.parametrize("options", [{}, {"accelerate": True}, {"tv": 0.01}])
def test_a_constant_stays_constant(options):
    psf = gaussian_psf((2, 1, 1), (17, 13, 13))
    result = gt.richardson_lucy(np.full((9, 20, 21), 100), psf, 50, **options)
    assert_close(result, np.full(result.shape, 100), 1e-3)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("axis", range(3))
def test_a_bead_near_one_face_leaves_no_ghost_on_the_other(edges, axis):
    image, psf = np.zeros((20, 20, 20)), gaussian_psf((1.5, 1.5, 1.5), (9, 9, 9))
    np.moveaxis(image, axis, 0)[1, 10, 10] = 1e5
    blurred = ndimage.convolve(image, psf, mode="constant") + 1
    far_side = np.moveaxis(gt.richardson_lucy(blurred, psf, edges=edges), axis, 0)[-5:]
    empty = np.moveaxis(reference(np.ones(image.shape), psf, edges=edges), axis, 0)[-5:]
    assert_close(far_side, empty, 0.05)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("options", [{}, {"accelerate": True, "tv": 0.1}, {"background": 1e300}])
def test_dark_and_negative_images_stay_finite(edges, options):
    half = noise((30, 40))
    half[:, 20:] = 0
    for image in (half, half - 500, half * 0, -1 - half):
        result = gt.richardson_lucy(image, PSF, 30, edges=edges, **options)
        assert np.isfinite(result).all()
        assert result.min() >= 0
        assert result[:, 32:].max() <= 1e-6 * max(image.max(), 0)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("psf_shape", [(12, 13), (31, 40)])
def test_a_psf_as_large_as_the_image_or_larger(edges, psf_shape):
    image, psf = noise((12, 13)), lopsided_psf(psf_shape)
    assert_close(
        gt.richardson_lucy(image, psf, edges=edges), reference(image, psf, 20, edges), 1e-4
    )


@pytest.mark.usefixtures("clean_device")
def test_zeros_around_a_psf_change_neither_result_nor_cost():
    image, psf = noise((20, 30, 30)), lopsided_psf((7, 7, 7))
    trimmed, peak = gt.richardson_lucy(image, psf, 3), gt.usage().peak
    gt.release_memory()
    assert_same(gt.richardson_lucy(image, np.pad(psf, 29), 3), trimmed)
    assert gt.usage().peak == peak


def test_a_psf_that_only_shifts():
    image, psf = noise((20, 30)), np.zeros((7, 7))
    psf[5, 2] = 1
    assert_close(gt.richardson_lucy(image, psf, edges="zero")[:-2, 1:], image[2:, :-1], 1e-4)
    assert_close(gt.richardson_lucy(image, psf)[:-2, 1:], image[2:, :-1], 1e-4)


def test_negative_values_in_the_psf_count_as_zero():
    image, psf = noise((20, 30)), PSF - 1e-4
    assert_close(gt.richardson_lucy(image, psf), gt.richardson_lucy(image, psf.clip(0)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"psf": np.zeros((3, 3))}, "psf must have a positive sum, but it sums to 0"),
        ({"psf": [[1, -1]]}, "psf must have a positive sum"),
        ({"psf": [[1, np.nan]]}, "psf must be finite, but it holds NaN"),
        ({"psf": np.ones(3)}, "psf must .* one axis for each spatial axis"),
        ({"iterations": 0}, "iterations must .* not 0"),
        ({"edges": "wrap"}, "edges must be one of 'extend', 'zero', not 'wrap'"),
        ({"background": -1}, "background must"),
        ({"tv": 0.5}, "tv must .* at most 0.1"),
    ],
)
def test_bad_arguments_are_named_before_any_upload(options, message):
    before = gt.usage().bytes_uploaded
    with pytest.raises(ValueError, match=message):
        gt.richardson_lucy(noise((9, 9)), **{"psf": PSF} | options)
    assert gt.usage().bytes_uploaded == before


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_an_image_that_is_not_finite_is_refused(value):
    image = noise((300, 300))
    image[-1, -1] = value
    with pytest.raises(ValueError, match=r"image must be finite .* NaN or infinity"):
        gt.richardson_lucy(image, PSF)
    with memory_limit(350_000), pytest.raises(ValueError, match="NaN"):
        gt.richardson_lucy(image, [[1, 2, 1]], 2)


def test_empty_images_stay_empty():
    assert gt.richardson_lucy(np.zeros((0, 5)), PSF).shape == (0, 5)


@pytest.mark.parametrize("options", [{}, {"edges": "zero"}, {"accelerate": True}, {"tv": 0.01}])
def test_the_callback_sees_each_estimate_and_can_stop(options):
    image, seen = blobs((30, 41)), {}

    def watch(iteration, estimate, fit):
        seen[iteration] = estimate
        return iteration == 4

    result = gt.richardson_lucy(image, PSF, 20, callback=watch, **options)
    assert list(seen) == [1, 2, 3, 4]
    assert_same(result, seen[4])
    for iterations, estimate in seen.items():
        assert_same(estimate, gt.richardson_lucy(image, PSF, iterations, **options))


def test_the_fit_is_the_mean_i_divergence_and_falls():
    image = beads((40, 50), PSF)
    found = fits(image, PSF, 12, edges="zero", background=2)
    estimate = gt.richardson_lucy(image, PSF, 12, edges="zero", background=2).astype(float)
    model = ndimage.convolve(estimate, PSF, mode="constant") + 2
    assert found[-1] == pytest.approx(special.kl_div(image, model).mean(), rel=1e-4)
    assert found == sorted(found, reverse=True)


@pytest.mark.usefixtures("clean_device")
def test_an_error_in_the_callback_frees_the_device():
    with pytest.raises(ZeroDivisionError):
        gt.richardson_lucy(noise((9, 9)), PSF, callback=lambda *_: 1 / 0)
    assert gt.usage().in_use == 0


@pytest.mark.usefixtures("clean_device")
def test_a_second_call_reuses_the_spectrum(monkeypatch):
    image = noise((30, 40))
    first, before = gt.richardson_lucy(image, PSF), gt.usage()
    with monkeypatch.context() as patch:
        patch.delattr(Fft, "to_spectrum")
        assert_same(gt.richardson_lucy(image, PSF.copy()), first)
    assert gt.usage().buffers_allocated == before.buffers_allocated
    other = lopsided_psf(PSF.shape)
    assert_close(gt.richardson_lucy(image, other), reference(image, other), 1e-4)


@pytest.mark.usefixtures("clean_device")
def test_five_shapes_build_nothing_and_leave_nothing_held():
    gt.richardson_lucy(noise((9, 9)), PSF, 1, accelerate=True)
    built = gt.usage().programs_built
    for side in (20, 90, 130, 170, 211):
        gt.richardson_lucy(noise((side, side)), PSF, 2, accelerate=side > 100, tv=side / 1e4)
    gc.collect()
    gt.release_memory()
    after = gt.usage()
    assert (after.in_use, after.cached, after.programs_built) == (0, 0, built)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize(
    "options",
    [{}, {"edges": "zero"}, {"accelerate": True}, {"tv": 0.01, "background": 150}],
    ids=str,
)
@pytest.mark.parametrize("psf", [gaussian_psf((1.2, 1), (7, 7)), np.ones((1, 3))], ids=np.shape)
def test_tiles_leave_no_seam(options, psf):
    image = blobs((230, 260))
    whole = gt.richardson_lucy(image, psf, **options)
    limit = gt.usage().peak // 3
    with memory_limit(limit):
        assert_close(gt.richardson_lucy(image, psf, **options), whole, 0.005)
        assert gt.usage().peak <= limit


@pytest.mark.usefixtures("clean_device")
def test_all_tiles_stop_where_the_callback_stopped_the_first():
    image, calls = blobs((230, 260)), []

    def stop_at_three(iteration, estimate, fit):
        calls.append((iteration, estimate.size < image.size))
        return iteration == 3

    with memory_limit(900_000):
        result = gt.richardson_lucy(image, PSF, 10, callback=stop_at_three)
    assert calls == [(1, True), (2, True), (3, True)]
    assert_close(result, gt.richardson_lucy(image, PSF, 3), 1e-3)


@pytest.mark.parametrize("image", [blobs((90, 90)), beads((90, 90), PSF), beads((90, 90), PSF, 0)])
def test_30_accelerated_iterations_fit_as_well_as_100_plain_ones(image):
    assert fits(image, PSF, 30, accelerate=True)[-1] <= fits(image, PSF, 100)[-1]


@pytest.mark.parametrize(
    "options",
    [{}, {"edges": "zero"}, {"accelerate": True}, {"tv": 0.002}, OVER_BACKGROUND],
    ids=str,
)
def test_an_isolated_object_keeps_its_total_intensity(options):
    truth, psf = np.zeros((24, 32, 32)), gaussian_psf((2, 1.3, 1.3), (13, 9, 9))
    truth[10:14, 13:19, 12:20] = 3000
    image = ndimage.convolve(truth, psf) + options.get("background", 0)
    result = gt.richardson_lucy(image, psf, 30, **options)
    assert result.sum() == pytest.approx(truth.sum(), rel=0.01)
    assert error(result, truth) < 0.7 * error(ndimage.convolve(truth, psf), truth)


def test_background_is_modelled_and_left_out():
    assert_close(gt.richardson_lucy(np.full((9, 9), 130), PSF, background=100), np.full((9, 9), 30))
    truth = np.pad([[5000.0]], 20)
    image = ndimage.convolve(truth, PSF) + 300
    modelled = gt.richardson_lucy(image, PSF, 50, background=300)
    assert error(modelled, truth) < error(gt.richardson_lucy(image, PSF, 50) - 300, truth)


@pytest.mark.parametrize(("shape", "spacing"), [((33,), 1), ((21, 30), 1), ((7, 9, 11), (3, 1, 1))])
def test_total_variation_divides_by_the_curvature(shape, spacing):
    tv, weights = 0.02, np.min(spacing) / np.broadcast_to(spacing, len(shape))

    def smoothing(estimate):
        steps = [
            np.diff(estimate, axis=a, append=estimate.take([-1], a)) for a in range(len(shape))
        ]
        brightest = estimate + np.maximum(np.max(steps, 0), 0)
        gradient = [step * weight for step, weight in zip(steps, weights, strict=True)]
        soft = 4 * tv * np.sum(weights**2) * brightest
        length = np.sqrt(np.sum(np.square(gradient), 0) + soft**2)
        flows = [np.diff(g / length, axis=a, prepend=0) for a, g in enumerate(gradient)]
        return 1 - tv * np.tensordot(weights, flows, 1)

    image, psf = noise(shape), lopsided_psf((3,) * len(shape))
    result = gt.richardson_lucy(image, psf, 10, tv=tv, spacing=spacing)
    assert_close(result, reference(image, psf, 10, smoothing=smoothing), 1e-4)


@pytest.mark.parametrize("options", [{"iterations": 100}, {"iterations": 25, "accelerate": True}])
def test_total_variation_damps_noise_and_keeps_edges(options):
    truth = np.pad(np.full((30, 30), 200.0), 17, constant_values=40)
    image = np.random.default_rng(0).poisson(ndimage.convolve(truth, PSF))
    plain, smooth = (gt.richardson_lucy(image, PSF, tv=tv, **options) for tv in (0, 0.01))
    assert error(smooth, truth) < 0.5 * error(plain, truth)
    assert error(smooth, truth) < 0.6 * error(image, truth)


@pytest.mark.parametrize("is_real", [False, True])
def test_extended_edges_restore_a_crop_that_zero_edges_spoil(is_real):
    if is_real:
        scene = tifffile.imread(real_image("cells3d_nuclei.tif"))[8:52, 60:150, 60:150]
    else:
        scene = ndimage.gaussian_filter(blobs((34, 60, 60)), 0.8)
    psf, crop = gaussian_psf((3, 2, 2), (15, 13, 13)), np.s_[8:-8, 8:-8, 8:-8]
    truth, image = scene[crop].astype(float), signal.fftconvolve(scene, psf, "same")[crop]
    extended, zero = (error(gt.richardson_lucy(image, psf, edges=e), truth) for e in EDGES)
    assert extended < 0.85 * error(image, truth)
    assert extended < 0.6 * zero


def test_the_first_call_builds_two_programs():
    code = """
        gt.richardson_lucy(np.ones((9, 9), np.float32), np.ones((3, 3)), 2)
        print(gt.usage().programs_built)
    """
    assert run_python(code).stdout.split() == ["2"]
