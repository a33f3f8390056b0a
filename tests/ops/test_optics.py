"""theoretical_psf with an index mismatch, a pinhole or a light sheet."""

import numpy as np
import pytest
from scipy import integrate, signal, special

import napari_gpu_tools as gt
from napari_gpu_tools.engine.fft.transform import Fft
from support import assert_close, assert_same, memory_limit, noise
from support.psfs import widths

OIL = {"wavelength": 0.52, "na": 1.4, "refractive_index": 1.515}
WATER = {"wavelength": 0.52, "na": 1.0, "refractive_index": 1.33}
SHEET = WATER | {"kind": "light-sheet", "sheet_na": 0.2, "excitation": 0.488}
GRID = {"spacing": (0.2, 0.06, 0.06), "shape": (13, 31, 31)}


def gibson_lanni(z, r, na, depth, sample=1.33, oil=1.515, k=2 * np.pi / 0.52):
    t = np.linspace(0, np.arcsin(na / oil), 8001)
    s = oil * np.sin(t)
    path = depth * np.sqrt(sample**2 - s**2 + 0j) - np.multiply.outer(z, oil * np.cos(t))
    wave = np.sqrt(np.cos(t)) * np.sin(t) * special.j0(k * r * s) * np.exp(1j * k * path)
    return abs(integrate.trapezoid(wave, t)) ** 2


@pytest.mark.parametrize(("na", "depth"), [(1.4, 3), (1.4, 30), (1.1, 15)])
def test_index_mismatch_is_gibson_and_lannis_with_the_peak_in_the_middle(na, depth):
    psf = gt.theoretical_psf(**OIL | {"na": na}, **GRID, sample_index=1.33, depth=depth)
    coarse = np.arange(depth, 1.5 * depth + 1, 0.1)
    fine = coarse[gibson_lanni(coarse, 0, na, depth).argmax()] + np.linspace(-0.1, 0.1, 101)
    planes = fine[gibson_lanni(fine, 0, na, depth).argmax()] + 0.2 * np.arange(-6, 7)
    expected = np.array([gibson_lanni(planes, 0.06 * x, na, depth) for x in range(0, 16, 3)]).T
    assert_close(psf[:, 15, 15::3] / psf.max(), expected / expected.max(), 5e-3)
    assert psf.argmax() == psf.size // 2


def test_depth_alone_or_an_index_alone_changes_nothing():
    plain = gt.theoretical_psf(**WATER, **GRID)
    assert_same(gt.theoretical_psf(**WATER, **GRID, depth=50), plain)
    assert_same(gt.theoretical_psf(**WATER, **GRID, sample_index=1.4), plain)


@pytest.mark.parametrize("pinhole", [0.3, 1, 4])
def test_a_confocal_is_the_excitation_times_what_passes_the_pinhole(pinhole):
    grid = WATER | {"spacing": (0.5, 0.01, 0.01), "shape": (3, 81, 81)}
    reach = pinhole * 0.61 * 0.52 / 0.01
    disc = np.clip(reach + 0.5 - np.hypot(*np.mgrid[-130:131, -130:131]), 0, 1)
    emitted = gt.theoretical_psf(**grid | {"shape": (3, 341, 341)})
    expected = gt.theoretical_psf(**grid | {"wavelength": 0.488}) * signal.fftconvolve(
        emitted, disc[None], "valid", (1, 2)
    )
    psf = gt.theoretical_psf(**grid, kind="confocal", pinhole=pinhole, excitation=0.488)
    assert_close(psf, expected / expected.sum(), 2e-3)


def test_a_sheet_has_a_gaussian_beams_thickness():
    thin = SHEET | {"na": 0.1, "spacing": (0.05, 0.5, 0.5)}  # whose own depth of field is 60 µm
    axial, lateral, _ = widths(gt.theoretical_psf(**thin), thin["spacing"])
    assert axial == pytest.approx(np.sqrt(2 * np.log(2)) * 0.488 / (np.pi * 0.2), rel=0.01)
    assert lateral == pytest.approx(0.51 * 0.52 / 0.1, rel=0.02)


@pytest.mark.parametrize(("angle", "along"), [(60, "Y"), (-60, "X"), (120, "Y")])
def test_a_skewed_psf_deskews_into_the_upright_one(angle, along):
    spacing = (0.2, 0.1, 0.1)  # so that each plane drifts by one pixel
    skewed = gt.theoretical_psf(**SHEET, spacing=spacing, skew_angle=angle, along=along)
    upright = gt.deskew(gt.Image(skewed, "ZYX", spacing), angle, along=along, coverslip=False)
    expected = gt.theoretical_psf(**SHEET, spacing=upright.spacing, shape=(9, 21, 21))
    corner = np.subtract(upright.shape, expected.shape) // 2
    middle = upright.data[tuple(map(slice, corner, corner + expected.shape))]
    assert_close(middle / middle.max(), expected / expected.max(), 1e-4)


@pytest.mark.parametrize(
    ("image_shape", "shape"),
    [((41, 150, 150), (29, 149, 149)), ((1, 999, 16), (1, 463, 23)), ((4, 5, 6), (7, 9, 11))],
)
def test_the_automatic_size_is_cut_to_the_image(image_shape, shape):
    optics = OIL | {"spacing": (0.125, 0.0225, 0.0225), "image_shape": image_shape}
    assert gt.theoretical_psf(**optics).shape == shape


@pytest.mark.usefixtures("clean_device")
def test_tiles_give_the_same_psf():
    optics = SHEET | {"spacing": (0.3, 0.1, 0.1), "skew_angle": 31.8}
    whole = gt.theoretical_psf(**optics)
    with memory_limit(whole.nbytes // 2):
        assert_same(gt.theoretical_psf(**optics), whole)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pinhole": 1}, "pinhole is for kind confocal, not widefield"),
        ({"kind": "light-sheet"}, "needs sheet_na"),
        (SHEET | {"skew_angle": 30, "spacing": (1, 1)}, "angle needs three axes"),
        (SHEET | {"skew_angle": 0}, "1 to 179 degrees"),
        ({"depth": -1}, "depth must"),
        ({"depth": 30_000, "sample_index": 1.33}, "depth 30000 is too deep"),
        ({"image_shape": (0, 4, 4)}, "image_shape must be at least 1"),
    ],
)
def test_bad_optics_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gt.theoretical_psf(**OIL | {"spacing": (0.2, 0.1, 0.1)} | options)


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("iterations", [2, "auto"])
def test_a_time_lapse_makes_no_more_spectra_than_one_frame(monkeypatch, iterations):
    made, transform = [], Fft.to_spectrum
    monkeypatch.setattr(Fft, "to_spectrum", lambda *args: (made.append(1), transform(*args)))
    frames = gt.Image(noise((4, 8, 30, 20)), "TZYX", (0.4, 0.1, 0.1))
    psf = gt.theoretical_psf(**SHEET, spacing=frames.spacing, skew_angle=30, shape=(3, 9, 5))
    gt.deskew(gt.richardson_lucy(frames, psf, iterations), 30)
    assert len(made) == (3 if iterations == "auto" else 1)  # the trial has two of its own
