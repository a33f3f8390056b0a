"""iterations="auto", and the Wiener-Butterworth back projector."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage, signal

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_close, assert_same, memory_limit, noise, real_image
from support.psfs import gaussian_psf
from support.scenes import error, photographed, textured_nuclei

PSFS = {2: gaussian_psf((2, 2), (13, 13)), 3: gaussian_psf((1.8, 1.3, 1.3), (11, 9, 9))}
FAST = {"back_projector": "wiener-butterworth"}


def imaged(scene, photons, psf=None):
    """The image in photons, its truth and its PSF. The specimen goes on past the edges."""
    psf = PSFS[scene.ndim] if psf is None else psf
    blurred = signal.fftconvolve(scene, psf, "valid")
    truth = scene[tuple(slice(n // 2, -(n // 2)) for n in psf.shape)] * (photons / blurred.max())
    return photographed(blurred * (photons / blurred.max()), 1, 0), truth, psf


def errors(image, truth, psf, iterations, **options):
    found = []

    def note(iteration, estimate, fit):
        found.append(error(np.asarray(estimate), truth))

    gt.richardson_lucy(image, psf, iterations, callback=note, **options)
    return np.array(found)


def excess_error(scene, photons, psf=None, **options):
    image, truth, psf = imaged(scene, photons, psf)
    chosen = gt.choose_iterations(image, psf, **options)
    curve = errors(image, truth, psf, 2 * chosen + 4, **options)
    return curve[chosen - 1] / curve.min() - 1


@pytest.mark.parametrize("photons", [5, 50, 1000])
@pytest.mark.parametrize("shape", [(130, 140), (32, 50, 50)])
def test_auto_ends_within_3_percent_of_the_best_error(shape, photons):
    assert excess_error(textured_nuclei(shape), photons) < 0.03


@pytest.mark.parametrize("photons", [5, 50])
def test_auto_on_real_nuclei(photons):
    scene = tifffile.imread(real_image("cells3d_nuclei.tif"))[14:48, 70:140, 70:140]
    assert excess_error(scene.astype(float), photons) < 0.03


@pytest.mark.parametrize(("shape", "seed", "photons"), [((36, 90, 90), 0, 5), ((200, 200), 1, 300)])
def test_auto_stops_for_a_few_bright_objects_on_a_black_ground(shape, seed, photons):
    balls = ndimage.gaussian_filter(noise(shape, seed=seed).astype(float), 2)
    scene = ndimage.gaussian_filter(1.0 * (balls > np.percentile(balls, 98)), 0.6)
    assert excess_error(scene + 1e-6, photons) < 0.03


@pytest.mark.parametrize("photons", [5, 300])
def test_auto_on_real_nuclei_on_a_black_ground(photons):
    scene = tifffile.imread(real_image("nuclei_zyx.tif"))[:, :, :128]
    assert excess_error(scene + 1e-4, photons) < 0.03


@pytest.mark.parametrize("options", [{"accelerate": True}, FAST], ids=str)
def test_auto_suits_the_faster_methods(options):
    assert excess_error(textured_nuclei((130, 140)), 300, **options) < 0.03


def test_auto_is_that_many_iterations_whatever_the_gain():
    image, _, psf = imaged(textured_nuclei((70, 80)), 50)
    chosen, seen = gt.choose_iterations(image, psf), []
    result = gt.richardson_lucy(image, psf, "auto", callback=lambda n, *_: seen.append(n))
    assert seen[-1] == chosen > 4
    assert_same(result, gt.richardson_lucy(image, psf, chosen))
    assert gt.choose_iterations(image * 0.0137, psf) == chosen
    frames = np.stack([image, imaged(textured_nuclei((70, 80)), 3)[0]])
    first, dim = gt.choose_iterations(frames, psf, axes="TYX")
    assert first == chosen > dim


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize(("options", "limit"), [({}, 1.6e6), (FAST, 2.8e6)], ids=["plain", "fast"])
def test_tiles_make_the_same_choice_and_leave_no_seam(options, limit):
    image, _, psf = imaged(textured_nuclei((300, 330)), 100, gaussian_psf((1.2, 1.2), (9, 9)))
    seen = []

    def run():
        note = lambda n, estimate, _: seen.append((n, estimate.size))  # noqa: E731
        return gt.richardson_lucy(image, psf, "auto", callback=note, **options), seen[-1]

    whole, (chosen, size) = run()
    with memory_limit(limit):
        tiled, (tiled_choice, tile_size) = run()
        assert gt.usage().peak <= limit
    assert (tiled_choice, tile_size < size) == (chosen, True)
    assert_close(tiled, whole, 0.005)


@pytest.mark.parametrize("options", [{}, FAST | {"edges": "zero", "accelerate": True, "tv": 0.01}])
def test_odd_dark_and_empty_images_stay_finite(options):
    half = noise((30, 40)) * (np.arange(40) < 20)
    for image in [*map(noise, ODD_SHAPES[::2]), half, -half, np.zeros((0, 5))]:
        psf = np.ones((3,) * image.ndim)
        result = gt.richardson_lucy(image, psf, "auto", background=5, **options)
        assert np.isfinite(result).all()
        assert result.min(initial=0) >= 0


@pytest.mark.parametrize(("shape", "photons"), [((130, 140), 1000), ((32, 50, 50), 100)])
def test_wiener_butterworth_needs_a_third_of_the_iterations(shape, photons):
    scene = imaged(textured_nuclei(shape), photons)
    plain = errors(*scene, 90)
    assert errors(*scene, (plain.argmin() + 1) // 3, **FAST).min() < 1.01 * plain.min()


def test_wiener_butterworth_keeps_constants_and_does_not_ring_at_edges():
    ramp = np.add.outer(np.linspace(50, 150, 60), np.linspace(0, 200, 70))
    assert_close(gt.richardson_lucy(ramp * 0 + 9, PSFS[2], 20, **FAST), ramp * 0 + 9, 1e-3)
    assert_close(gt.richardson_lucy(ramp, PSFS[2], 20, **FAST), ramp, 0.01)


def test_wiener_butterworth_does_not_mirror_a_lopsided_psf():
    psf = gaussian_psf((1, 1), (11, 11))
    psf += 0.6 * np.roll(psf, (2, 1), (0, 1))
    spot = np.pad([[1000.0]], 20)
    image = signal.fftconvolve(spot, psf / psf.sum(), "same") + 1
    fast, plain = (gt.richardson_lucy(image, psf, 10, **options) for options in (FAST, {}))
    assert fast.argmax() == spot.argmax()
    assert fast.max() > 1.3 * plain.max()


@pytest.mark.parametrize("photons", [5, 50])
@pytest.mark.parametrize(
    ("psf_shape", "shape"), [((11, 17, 17), (32, 56, 56)), ((21, 41, 41), (50, 100, 100))]
)
def test_auto_suits_a_widefield_psf_which_hides_fine_noise(psf_shape, shape, photons):
    optics = {"wavelength": 0.52, "na": 1.1, "refractive_index": 1.33}
    psf = gt.theoretical_psf(spacing=(0.29, 0.13, 0.13), shape=psf_shape, **optics)
    assert excess_error(textured_nuclei(shape), photons, psf) < 0.03


@pytest.mark.parametrize("photons", [5, 1000])
def test_auto_on_real_nuclei_with_a_widefield_psf(photons):
    optics = {"wavelength": 0.52, "na": 1.1, "refractive_index": 1.33}
    psf = gt.theoretical_psf(spacing=(0.29, 0.13, 0.13), shape=(21, 41, 41), **optics)
    scene = tifffile.imread(real_image("cells3d_nuclei.tif"))[:, 100:250, 100:250]
    assert excess_error(scene.astype(float), photons, psf) < 0.03
