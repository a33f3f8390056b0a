"""Difference of Gaussians, Laplacian, gradient magnitude and ridges."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import filters

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_close, assert_same, blobs, memory_limit, noise

REFERENCES = {
    "gaussian_laplace": ndimage.gaussian_laplace,
    "gradient_magnitude": ndimage.gaussian_gradient_magnitude,
    "difference_of_gaussians": lambda image, sigma: filters.difference_of_gaussians(
        image, sigma, mode="reflect"
    ),
}
every_filter = pytest.mark.parametrize("name", REFERENCES)


def sato(image, sigmas):
    return filters.sato(image.astype(float), sigmas, black_ridges=False, mode="reflect")


@every_filter
@pytest.mark.parametrize(
    ("shape", "sigma"),
    [
        *[(shape, 1.3) for shape in ODD_SHAPES if max(shape) > 1],
        ((9, 20, 31), (0.7, 2, 3)),
        ((9, 20, 31), (0, 1, 1)),
        ((9, 20), 0),
        ((13, 60), 4),
    ],
)
def test_matches_the_reference(name, shape, sigma):
    image = noise(shape, np.uint16)
    assert_close(getattr(gt, name)(image, sigma), REFERENCES[name](image.astype(float), sigma))


@every_filter
def test_a_nan_spreads_as_in_the_reference(name):
    image = noise((30, 40))
    image[12, 20] = np.nan
    assert_close(getattr(gt, name)(image, 1), REFERENCES[name](image.astype(float), 1))


@pytest.mark.parametrize("name", [*REFERENCES, "ridge_filter"])
def test_an_empty_image(name):
    assert getattr(gt, name)(np.zeros((0, 5))).shape == (0, 5)


@pytest.mark.parametrize(
    ("name", "sigma"), [("gaussian_laplace", 1), ("ridge_filter", (0.5, 0.25))]
)
def test_a_volume_in_tiles_has_the_same_bits(name, sigma):
    image = blobs((30, 40, 50))
    whole = getattr(gt, name)(image, sigma)
    limit = 2 * whole.nbytes
    with memory_limit(limit):
        assert_same(getattr(gt, name)(image, sigma), whole)
        assert gt.usage().peak <= limit


def test_both_sigmas_follow_spacing():
    image = blobs((30, 40)).astype(float)
    expected = filters.difference_of_gaussians(image, (1, 2), (2.5, 5), mode="reflect")
    assert_close(gt.difference_of_gaussians(image, 1, 2.5, spacing=(1, 0.5)), expected)
    with pytest.raises(ValueError, match="high_sigma must be at least low_sigma"):
        gt.difference_of_gaussians(image, 2, (3, 1))


def test_derivatives_are_per_unit_of_spacing():
    spacing = (0.5, 0.25)
    y, x = np.indices((41, 61)) * np.reshape(spacing, (2, 1, 1))
    slope = gt.gradient_magnitude(3 * y + 4 * x, 1, spacing=spacing)
    assert slope[20, 30] == pytest.approx(5, rel=2e-3)  # the Gaussian is cut off at 4 sigmas
    curvature = gt.gaussian_laplace((y - 10) ** 2 + 2 * (x - 7.5) ** 2, 1, spacing=spacing)
    assert curvature[20, 30] == pytest.approx(6, rel=1e-2)


@pytest.mark.parametrize("factor", [1e-25, 1e25])
def test_squares_neither_overflow_nor_vanish(factor):
    image = noise((6, 20, 30))
    for function in (gt.gradient_magnitude, lambda data: gt.ridge_filter(data[0], 1)):
        assert_close(function(image * factor) / factor, function(image))


@pytest.mark.parametrize("shape", [(60, 70), (1, 37), (13, 5)])
def test_ridges_in_a_plane_match_scikit_image(shape):
    image = blobs(shape)
    assert_close(gt.ridge_filter(image, (1, 2.5)), sato(image, (1, 2.5)))


def test_ridges_in_a_volume_match_scikit_image():
    image = blobs((14, 25, 31))
    # Squared, since a root magnifies the rounding of an eigenvalue near 0 without bound.
    assert_close(gt.ridge_filter(image, (1.2, 2)) ** 2, sato(image, (1.2, 2)) ** 2)


def test_a_tube_responds_and_a_sheet_or_a_dark_tube_does_not():
    z, y, _ = np.indices((65, 65, 1)) - 32
    tube, sheet = (100 * np.exp(-squares / 32) for squares in (z**2 + y**2, y**2))

    def response(image, step=1):
        return gt.ridge_filter(image[::step], 2, spacing=(step / 2, 0.5, 0.5))[32 // step, 32, 0]

    # A tube of the scale's own width curves by a quarter of its height.
    assert [response(tube), response(tube, 2)] == pytest.approx([25, 25], rel=1e-3)
    assert response(tube, 16) > 5  # the scale is a quarter of the distance between planes
    assert response(sheet) < 0.05
    assert response(-tube) == 0


@pytest.mark.parametrize("shape", [(30, 40), (3, 30, 40)])
def test_a_nan_spoils_only_nearby_ridges(shape):
    image = noise(shape)
    image[..., 5, 5] = np.nan
    result = gt.ridge_filter(image, (1.5, 1))
    assert np.isnan(result[..., :15, :15]).all()
    assert np.isfinite(result[..., 20:]).all()


def test_ridge_filter_refuses_lines_and_bad_scales():
    with pytest.raises(ValueError, match="ridge_filter needs 2 or 3 spatial axes"):
        gt.ridge_filter(np.ones(9))
    for sigmas in [(), 0, (1, -1), (1, np.nan), 251, range(1, 200)]:
        with pytest.raises(ValueError, match="sigmas must be 1 to 100 sizes"):
            gt.ridge_filter(np.ones((3, 3)), sigmas)
