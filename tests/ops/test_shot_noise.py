"""Non-local means with noise="shot"."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.execution import ArrayVolume
from napari_gpu_tools.ops.restoration._camera import fit_camera
from napari_gpu_tools.ops.restoration._sample import sample_of
from support import ODD_SHAPES, assert_close, assert_same, memory_limit, noise, real_image
from support.scenes import cytoplasm, error, photographed, textured_nuclei

SHOT = {"noise": "shot"}


def lead_over_the_best_gaussian(scene, photons, **camera):
    """In dB."""
    image, truth = photographed(scene * photons, **camera), 2.3 * photons * scene
    result = gt.non_local_means(image, **SHOT) - 100
    assert result.mean() == pytest.approx(image.mean() - 100, rel=0.01)
    blurs = [ndimage.gaussian_filter(image - 100, sigma) for sigma in np.geomspace(0.4, 5, 14)]
    return 20 * np.log10(min(error(blur, truth) for blur in blurs) / error(result, truth))


@pytest.mark.parametrize("photons", [10, 300])
@pytest.mark.parametrize("shape", [(150, 160), (14, 50, 50)])
@pytest.mark.parametrize("scene", [textured_nuclei, cytoplasm])
def test_it_beats_the_best_gaussian(scene, shape, photons):
    assert lead_over_the_best_gaussian(scene(shape), photons, read_noise=0.7) > 0.3


@pytest.mark.parametrize("photons", [10, 300])
@pytest.mark.parametrize("channel", [0, 2], ids=["nuclei", "cytoplasm"])
def test_it_beats_the_best_gaussian_on_real_cells(channel, photons):
    scene = tifffile.imread(real_image("bbbc022_cyx.tif"))[channel, 100:300, 200:400]
    assert lead_over_the_best_gaussian(scene / scene.max(), photons) > 0.3


def test_a_few_spots_in_a_dark_field_are_not_missed():
    scene = np.zeros((500, 500))
    scene[100:150:9, 400:450:11] = 1
    scene = ndimage.gaussian_filter(scene, 1.5)
    assert lead_over_the_best_gaussian(scene / scene.max(), 200) > 0


@pytest.mark.parametrize(("gain", "offset"), [(0.01, -3), (1, 0), (7, 5000)])
def test_gain_and_offset_are_found(gain, offset):
    image = photographed(100 * cytoplasm((400, 400)), gain, offset).astype(np.float32)
    camera = fit_camera(sample_of(ArrayVolume(image), (48, 48), 2**17, 1))
    assert camera.gain == pytest.approx(gain, rel=0.12)
    assert camera.variance == pytest.approx(gain * (camera.level - offset), rel=0.05)


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-80, 0), (2.0**90, 0), (1, -4000)])
def test_the_result_follows_any_scale_and_offset(scale, offset):
    image = photographed(50 * textured_nuclei((60, 70)), gain=2)
    expected = gt.non_local_means(image, **SHOT)
    assert_close(
        gt.non_local_means(image * scale + offset, **SHOT) / scale - offset, expected, 1e-3
    )


def test_one_strength_smooths_dark_and_bright_parts_alike():
    truth = np.repeat([[20.0] * 60 + [2000.0] * 60], 90, axis=0)
    image = photographed(truth, 1, 0)
    halves = [np.s_[:, :40], np.s_[:, 80:]]
    for h, low, high in [(8, 0.9, 1.01), (60, 0, 0.2)]:
        result = gt.non_local_means(image, h=h, **SHOT)
        assert all(low < result[half].std() / image[half].std() < high for half in halves)


@pytest.mark.usefixtures("clean_device")
def test_tiles_give_the_same_bits_where_only_a_sample_is_studied():
    image = photographed(40 * textured_nuclei((400, 430))).astype(np.uint16)
    whole = gt.non_local_means(image, patch_distance=2, **SHOT)
    with memory_limit(1_200_000):
        assert_same(gt.non_local_means(image, patch_distance=2, **SHOT), whole)


def test_odd_shapes_stay_finite_and_images_without_noise_are_kept():
    for shape in [*ODD_SHAPES, (0, 4)]:
        assert np.isfinite(gt.non_local_means(noise(shape), patch_distance=2, **SHOT)).all()
    for image in (np.full((20, 20), 7), np.repeat([[0] * 8 + [9] * 8], 16, axis=0)):
        assert_close(gt.non_local_means(image, **SHOT), image)


def test_a_nan_spoils_only_its_surroundings():
    image = photographed(50 * cytoplasm((60, 200)))
    image[5, 5] = np.nan
    result = gt.non_local_means(image, **SHOT)[:, 60:]
    truth = 115 * cytoplasm((60, 200))[:, 60:] + 100
    assert error(result, truth) < 0.3 * error(image[:, 60:], truth)
