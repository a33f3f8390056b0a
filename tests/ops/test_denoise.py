import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage
from skimage.restoration import denoise_nl_means

import napari_gpu_tools as gt
from napari_gpu_tools.execution import ArrayVolume
from napari_gpu_tools.ops.restoration import _patches
from napari_gpu_tools.ops.restoration._noise import estimate_noise
from support import ODD_SHAPES, assert_close, assert_same, blobs, memory_limit, noise
from support.non_local_means import assert_like_definition, reference

VARIANTS = ["paper", "skimage"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_odd_shapes(variant):
    for shape in ODD_SHAPES:
        options = {"patch_size": 5, "patch_distance": 2, "h": 200, "sigma": 100}
        assert_like_definition(noise(shape), variant=variant, **options)


@given(array_shapes(max_dims=3, max_side=20), st.sampled_from(VARIANTS), st.data())
def test_any_shape_patch_and_distance(shape, variant, data):
    size = data.draw(st.integers(1, 9 if len(shape) == 3 else 19))
    distance = data.draw(st.integers(0, 2 if len(shape) == 3 else 6))
    h, sigma = data.draw(st.floats(150, 900)), data.draw(st.sampled_from([0, 250]))
    options = {"patch_size": size, "patch_distance": distance, "h": h, "sigma": sigma}
    assert_like_definition(noise(shape), variant=variant, **options)


@pytest.mark.parametrize(("size", "distance"), [(51, 1), (3, 30)])
def test_patches_and_distances_larger_than_the_image(size, distance):
    assert_like_definition(noise((9, 150)), patch_size=size, patch_distance=distance, h=300)


@pytest.mark.parametrize(("shape", "size", "distance"), [((40, 150), 7, 11), ((9, 20, 21), 3, 3)])
def test_defaults_and_the_match_with_scikit_image(shape, size, distance):
    image = blobs(shape)
    assert_close(gt.non_local_means(image, h=60), reference(image, size, distance, 60))
    for sigma in (0, 20):
        expected = denoise_nl_means(image, size, distance, 60, sigma=sigma, preserve_range=True)
        assert_close(
            gt.non_local_means(image, h=60, sigma=sigma, variant="skimage"), expected, 5e-3
        )


@pytest.mark.parametrize(("dtype", "h"), [("?", 0.5), ("i1", 70), ("u8", 5e18)])
def test_integers_are_neither_truncated_nor_rescaled(dtype, h):
    assert_like_definition(noise((9, 23), dtype), patch_size=3, patch_distance=2, h=h)


@pytest.mark.parametrize("scale", [1e-28, 1e30])
def test_values_whose_squares_leave_float32(scale):
    image = noise((9, 23)) * np.float32(scale)
    assert_like_definition(image, patch_size=3, patch_distance=2, h=300 * scale)


def test_extreme_strengths_give_the_image_or_its_mean():
    image = noise((9, 23))
    assert_same(gt.non_local_means(image, patch_distance=2, h=1e-200), image)
    assert_close(gt.non_local_means(image, patch_distance=2, h=1e200), reference(image, 7, 2, 1e9))


def test_a_hot_pixel_or_a_nan_disturbs_nothing_beyond_its_reach():
    image, options = noise((30, 60)), {"patch_size": 5, "patch_distance": 3, "h": 300}
    image[5, 8], image[20, 40] = 1e12, np.nan
    result, expected = gt.non_local_means(image, **options), reference(image, **options)
    assert result[5, 8] == image[5, 8]
    result[5, 8] = expected[5, 8] = 0
    assert_close(result, expected)


def test_a_search_cut_into_several_launches_has_the_same_bits(monkeypatch):
    image = noise((5, 11, 21))
    whole = gt.non_local_means(image, h=300)
    monkeypatch.setattr(_patches, "_MOST_WORK_PER_ITEM", 3e4)
    assert_same(gt.non_local_means(image, h=300), whole)


@pytest.mark.parametrize("shape", [(9000,), (100, 110), (2, 70, 80), (90, 1, 100)])
def test_the_noise_estimate_ignores_slopes_edges_padding_and_nan(shape):
    x = np.indices(shape)[-1]
    image = np.random.default_rng(1).normal(x * 0.5 + 500 * (x > shape[-1] / 2), 12)
    image[..., : shape[-1] // 4] = 0
    image.flat[-5] = np.nan
    assert estimate_noise(ArrayVolume(image)) == pytest.approx(12, rel=0.06)


@pytest.mark.parametrize("shape", [(70, 80), (12, 40, 41)])
@pytest.mark.parametrize("sigma", [0, 25])
def test_the_default_strength_is_near_the_best(shape, sigma):
    clean = ndimage.gaussian_filter(blobs(shape).astype(float), 1) / 4
    noisy = np.random.default_rng(2).normal(clean, 25)
    default, *others = [
        (gt.non_local_means(noisy, h=h, sigma=sigma) - clean).std()
        for h in (None, 10, 15, 20, 30, 40, 60)
    ]
    assert default < min(1.1 * min(others), 0.7 * 25)


def test_images_without_noise_to_estimate_are_unchanged():
    for image in (np.full((9, 23), 0.1, np.float32), noise((2, 2)), np.zeros((0, 5), np.float32)):
        assert_same(gt.non_local_means(image), image)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("variant", VARIANTS)
def test_tiles_have_the_same_strength_and_bits_as_the_whole(variant):
    image = blobs((110, 130)).astype(np.float32)
    whole = gt.non_local_means(image, patch_distance=4, variant=variant)
    with memory_limit(30_000):
        assert_same(gt.non_local_means(image, patch_distance=4, variant=variant), whole)


@pytest.mark.parametrize(
    "options",
    [{"patch_size": 0}, {"patch_size": 2.5}, {"patch_distance": -1}, {"h": 0}, {"sigma": np.nan}],
)
def test_bad_arguments_are_named(options):
    ((name, value),) = options.items()
    with pytest.raises(ValueError, match=f"{name} must be .*, not {value}"):
        gt.non_local_means(np.ones((4, 5)), **options)
