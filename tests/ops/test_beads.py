"""Finding, measuring and averaging the beads of a bead stack."""

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import real_image
from support.psfs import gaussian_psf

SIGMAS = np.array([2.0, 1.5, 1.8])
ALONE = [(12.3, 14.5, 15.2), (10.6, 15.1, 48.7), (13.5, 44.8, 14.4), (11.1, 47.4, 80.5)]
PAIR, AT_EDGE, CLUMP = [(12, 45, 43), (12, 45, 50.5)], (12, 0.4, 70), (12, 18, 82)


def field(places, sigmas=SIGMAS, height=300):
    grid = np.ogrid[:25, :62, :98]
    squares = [
        sum(((x - at) / s) ** 2 for x, at, s in zip(grid, place, sigmas, strict=True))
        for place in places
    ]
    return height * np.exp(-np.array(squares) / 2).sum(0)


@pytest.fixture(scope="module")
def stack():
    light = field([*ALONE, *PAIR, AT_EDGE]) + field([CLUMP], SIGMAS * (1, 1.6, 1), 250)
    return np.random.default_rng(0).poisson(light + 50)


def test_beads_are_found_and_only_whole_single_ones_are_usable(stack):
    table = gt.measure_beads(stack)
    assert len(table) == 8
    usable = table[table.usable].sort_values("centroid_x")
    expected = sorted(ALONE, key=lambda place: place[2])
    np.testing.assert_allclose(usable.filter(like="centroid"), expected, atol=0.15)
    np.testing.assert_allclose(usable.filter(like="fwhm").mean(), 2.355 * SIGMAS, rtol=0.05)
    assert table.fwhm_y.isna().sum() == 1


def test_widths_are_in_the_units_of_spacing(stack):
    image = gt.Image(stack, "ZYX", (0.2, 0.1, 0.1), unit="µm")
    table = gt.measure_beads(image, spacing=image.spacing)
    np.testing.assert_allclose(table.fwhm_z, 0.2 * gt.measure_beads(stack).fwhm_z)
    assert table.attrs["units"]["fwhm_z"] == "µm"


def test_the_average_is_nearer_the_truth_than_any_one_bead(stack):
    def error(psf):
        truth = gaussian_psf(SIGMAS, psf.shape)
        return np.linalg.norm(psf - truth) / np.linalg.norm(truth)

    averaged = gt.prepare_psf(stack, beads="average")
    singles = [stack[:, round(y) - 13 :, round(x) - 13 :][:, :27, :27] for _, y, x in ALONE]
    assert error(averaged) < 0.6 * min(error(gt.prepare_psf(one)) for one in singles)
    widths = gt.measure_beads(averaged).filter(like="fwhm")
    np.testing.assert_allclose(widths, [2.355 * SIGMAS], rtol=0.04)


def test_without_a_usable_bead_the_error_says_why():
    with pytest.raises(ValueError, match="the 2 found touch the edge or each other"):
        gt.prepare_psf(field(PAIR), beads="average")
    with pytest.raises(ValueError, match="must show a bead"):
        gt.measure_beads(np.ones((9, 9)))


def test_a_real_bead_stack():
    stack = gt.read(real_image("beads_3d.tif"))
    table = gt.measure_beads(stack)
    assert list(table.usable) == [True] * 4
    widths = gt.measure_beads(gt.prepare_psf(stack, beads="average")).filter(like="fwhm")
    np.testing.assert_allclose(widths, [table.filter(like="fwhm").mean()], rtol=0.08)
