import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, ndimage, special

import napari_gpu_tools as gt
from support import assert_close, assert_same, real_image
from support.psfs import gaussian_psf, widths

WATER = {"wavelength": 0.52, "na": 1.2, "refractive_index": 1.33}


def assert_is_a_psf(psf):
    assert psf.dtype == np.float32
    assert psf.min() >= 0
    assert psf.sum(dtype=float) == pytest.approx(1, abs=1e-6)
    assert psf[tuple(n // 2 for n in psf.shape)] == psf.max()


def bead(sigmas, shape, at, height=1000, level=100, is_noisy=True):
    spot = gaussian_psf(sigmas, shape)
    shift = [place - n // 2 for place, n in zip(at, shape, strict=True)]
    image = ndimage.shift(spot / spot.max() * height, shift, order=0) + level
    return np.random.default_rng(0).poisson(image) if is_noisy else image


@pytest.mark.parametrize(("na", "index"), [(0.3, 1), (0.8, 1), (1.2, 1.33), (1.4, 1.515)])
@pytest.mark.parametrize(
    ("kind", "lateral", "axial"), [("widefield", 0.51, 0.88), ("confocal", 0.37, 0.64)]
)
def test_widths_are_the_textbooks(na, index, kind, lateral, axial):
    expected = [axial * 0.5 / (index - np.sqrt(index**2 - na**2)), *[lateral * 0.5 / na] * 2]
    spacing = np.divide(expected, (12, 10, 14))
    optics = {"wavelength": 0.5, "na": na, "refractive_index": index, "kind": kind}
    psf = gt.theoretical_psf(spacing=spacing, shape=(31, 30, 33), **optics)
    assert_is_a_psf(psf)
    np.testing.assert_allclose(widths(psf, spacing), expected, rtol=0.03 if na < 1 else 0.05)


def test_a_low_aperture_gives_the_airy_pattern():
    psf = gt.theoretical_psf(spacing=(1, 1), wavelength=0.5, na=0.05, refractive_index=1)
    v = 2 * np.pi * 0.05 / 0.5 * np.hypot(*np.indices(psf.shape) - len(psf) // 2) + 1e-9
    assert_close(psf / psf.max(), (2 * special.j1(v) / v) ** 2, 1e-3)


@pytest.mark.parametrize("voxel", [(0, 2), (3, 0), (5, 9), (20, 30), (20, 55)])
def test_values_are_the_debye_integrals(voxel):
    psf = gt.theoretical_psf(spacing=(0.2, 0.1, 0.1), shape=(41, 1, 121), **WATER)

    def intensity(z, r):
        def wave(t):
            k = 2 * np.pi * 1.33 / 0.52
            phase = np.exp(1j * k * z * np.cos(t))
            return np.sqrt(np.cos(t)) * special.j0(k * r * np.sin(t)) * phase * np.sin(t)

        return abs(integrate.quad(wave, 0, np.arcsin(1.2 / 1.33), complex_func=True)[0]) ** 2

    expected = intensity(0.2 * voxel[0], 0.1 * voxel[1]) / intensity(0, 0)
    assert psf[20 - voxel[0], 0, 60 + voxel[1]] / psf.max() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("pixel", [0.1, 0.5])
def test_each_widefield_plane_holds_the_same_light_even_with_large_pixels(pixel):
    planes = gt.theoretical_psf(spacing=(0.3, pixel, pixel), **WATER).sum((1, 2))
    assert planes.min() > 0.93 * planes.max()


@given(st.integers(1, 3), st.floats(0.2, 1), st.sampled_from(["widefield", "confocal"]), st.data())
def test_any_optics_give_a_psf(ndim, share, kind, data):
    spacing = data.draw(st.tuples(*[st.floats(0.03, 0.5)] * ndim))
    shape = data.draw(st.tuples(*[st.integers(1, 20)] * ndim))
    optics = WATER | {"na": 1.33 * share, "kind": kind}
    psf = gt.theoretical_psf(spacing=spacing, shape=shape, **optics)
    assert psf.shape == shape
    assert_is_a_psf(psf)


def test_any_unit_of_length_will_do():
    in_nm = gt.theoretical_psf(spacing=(90, 110), **WATER | {"wavelength": 520})
    assert_close(in_nm, gt.theoretical_psf(spacing=(0.09, 0.11), **WATER))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"na": 1.4}, "na must be at most refractive_index, 1.33, not 1.4"),
        ({"wavelength": 520}, "Give wavelength in the units of spacing"),
        ({"wavelength": 5.2e-7}, "Give wavelength in the units of spacing"),
        ({"wavelength": 0}, "wavelength must"),
        ({"shape": (0, 3, 3)}, "shape must be at least 1"),
        ({"kind": "sted"}, "kind must be one of"),
        ({"spacing": None}, "needs spacing"),
    ],
)
def test_bad_optics_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gt.theoretical_psf(**WATER | {"spacing": (0.2, 0.1, 0.1)} | options)


@pytest.mark.parametrize("background", [None, 100])
def test_a_noisy_bead_is_centred_trimmed_and_cleared_of_background(background):
    sigmas = (2.5, 1.5, 1.5)
    psf = gt.prepare_psf(bead(sigmas, (40, 44, 45), (26, 18, 23)), background=background)
    assert_is_a_psf(psf)
    assert np.all(np.less(psf.shape, np.multiply(sigmas, 10)))
    assert_close(psf, gaussian_psf(sigmas, psf.shape), 0.08)


def test_a_hot_pixel_and_a_second_bead_are_left_out():
    alone = bead((2, 2), (60, 60), (20, 22), is_noisy=False)
    crowded = alone + bead((2, 2), (60, 60), (42, 40), 600, 0, is_noisy=False)
    crowded[5, 50] = 3000
    assert_close(gt.prepare_psf(crowded), gt.prepare_psf(alone))


@given(st.integers(1, 3), st.data())
def test_a_bead_anywhere_gives_a_psf(ndim, data):
    shape = data.draw(st.tuples(*[st.integers(9, 20)] * ndim))
    at = data.draw(st.tuples(*[st.integers(0, n - 1) for n in shape]))
    steps = data.draw(st.tuples(*[st.sampled_from([0.3, 1, 1.5, 50])] * ndim))
    assert_is_a_psf(gt.prepare_psf(bead([1] * ndim, shape, at), spacing=1, to_spacing=steps))


def test_resampling_keeps_the_physical_widths():
    image = gt.Image(bead((2, 6, 4), (21, 61, 41), (9, 33, 20), is_noisy=False), spacing=(2, 1, 1))
    psf = gt.prepare_psf(image, to_spacing=(0.8, 2, 1))
    assert psf.spacing == (0.8, 2, 1)
    assert_is_a_psf(psf.data)
    np.testing.assert_allclose(widths(psf.data, psf.spacing), np.multiply((4, 6, 4), 2.355), 0.02)
    assert_same(gt.prepare_psf(image.data, spacing=(2, 1, 1), to_spacing=(0.8, 2, 1)), psf)


def test_channels_keep_a_margin_of_zeros():
    beads = np.stack([bead((s, s), (31, 31), (12, 17)) for s in (1, 2)])
    for padded, channel in zip(gt.prepare_psf(beads, axes="CYX"), beads, strict=True):
        psf = gt.prepare_psf(gt.to_device(channel))
        assert_same(padded, np.pad(psf, [((31 - n) // 2,) * 2 for n in psf.shape]))


@pytest.mark.parametrize(
    ("measured", "options", "message"),
    [
        (np.ones((5, 5)), {}, "measured must show a bead that is brighter than the background, 1"),
        ([0, 5, 0], {"background": 9}, "brighter than the background, 9"),
        ([0, np.nan, 0], {}, "measured must be finite"),
        (np.ones((0, 3)), {}, "measured must have from 1"),
        ([0, 5, 0], {"to_spacing": 2}, "to_spacing needs spacing"),
        ([0, 5, 0], {"spacing": 1, "to_spacing": 1e-9}, "to_spacing must give at most"),
    ],
)
def test_bad_beads_are_named(measured, options, message):
    with pytest.raises(ValueError, match=message):
        gt.prepare_psf(measured, **options)


@pytest.mark.parametrize("is_real", [False, True])
def test_a_prepared_psf_sharpens_a_line_target(is_real):
    if is_real:
        measured = tifffile.imread(real_image("beads_psf.tif"))
        image = tifffile.imread(real_image("grid_blurred_3d.tif"))
    else:
        measured, lines = bead((2, 3, 3), (25, 35, 35), (14, 15, 19)), np.zeros((9, 60, 60))
        lines[4, ::15] = lines[4, :, ::15] = 5000
        image = ndimage.gaussian_filter(lines, (2, 3, 3), mode="constant")
    psf = gt.prepare_psf(measured)
    assert_is_a_psf(psf)
    plane = image.sum((1, 2)).argmax()
    before, after = image[plane].astype(float), gt.richardson_lucy(image, psf)[plane]
    assert after.std() / after.mean() > 1.3 * before.std() / before.mean()
