"""A PSF for each channel, and the warnings about a PSF that does not suit the image."""

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import assert_same, blobs
from support.psfs import gaussian_psf

IMAGE = blobs((20, 24))
PSF = gaussian_psf((1.2, 1.2), (11, 11))
PSFS = np.stack([PSF, gaussian_psf((2, 0.7), (11, 11))])


@pytest.mark.parametrize(
    "psf", [gt.Image(PSFS, "CYX"), gt.Image(PSFS.transpose(2, 0, 1), "XCY"), PSFS, gt.Image(PSFS)]
)
def test_each_channel_has_its_own_psf_in_every_frame(psf):
    frames = blobs((3, 2, 20, 24))
    result = gt.richardson_lucy(frames, psf, 3, axes="TCYX")
    for t, c in np.ndindex(3, 2):
        assert_same(result[t, c], gt.richardson_lucy(frames[t, c], PSFS[c], 3))


def test_the_psfs_must_be_as_many_as_the_channels():
    with pytest.raises(ValueError, match=r"psf must have the image's length along C, 3, .* not 2"):
        gt.richardson_lucy(blobs((3, 20, 24)), PSFS, axes="CYX")


def test_an_off_centre_peak_is_warned_of_at_every_call():
    for image in (IMAGE, *[gt.to_device(IMAGE)] * 2):
        with pytest.warns(UserWarning, match=r"peak is \(2, -1\) voxels off") as caught:
            gt.richardson_lucy(image, np.roll(PSF, (2, -1), (0, 1)), 1)
        assert caught[0].filename == __file__


def test_the_warning_names_the_channel():
    psfs = np.stack([PSF, np.roll(PSF, 1, 1) + 0.3])
    with pytest.warns(UserWarning, match=r"At C=1: The PSF's peak is \(0, 1\) voxels off"):
        gt.richardson_lucy(np.stack([IMAGE] * 2), psfs, 1, axes="CYX")


@pytest.mark.parametrize(
    "psf",
    [np.ones((4, 5)), np.outer(*[[1, 3, 3, 1]] * 2), PSF * (PSF < 0.05), np.eye(5, dtype=bool)],
    ids=["flat", "even", "ring", "line"],
)
def test_a_centred_psf_needs_no_single_peak(psf, recwarn):
    gt.richardson_lucy(IMAGE, psf, 1)
    assert not recwarn.list


def test_voxel_sizes_are_compared_across_units_and_axis_orders(recwarn):
    image = gt.Image(IMAGE, "YX", (0.2, 0.1), unit="µm")
    for psf in (gt.Image(PSF, "XY", (101, 200), unit="nm"), gt.Image(PSF), PSF):
        gt.richardson_lucy(image, psf, 1)
    assert not recwarn.list
    coarse = gt.Image(PSF, spacing=200, unit="nm")
    with pytest.warns(UserWarning, match="200 × 200 nm, but the image's are 0.2 × 0.1 µm"):
        gt.richardson_lucy(image, coarse, 1)
    with pytest.warns(UserWarning, match=r"0.3 × 0.3, but the image's are 0.1 × 0.1\."):
        gt.richardson_lucy(IMAGE, gt.Image(PSF, spacing=0.3), 1, spacing=0.1)


def test_channels_in_another_order_are_warned_of():
    image = gt.Image(np.stack([IMAGE] * 2), "CYX", channels=["DAPI", "GFP"])
    with pytest.warns(UserWarning, match="paired by position"):
        gt.richardson_lucy(image, gt.Image(PSFS, "CYX", channels=["GFP", "DAPI"]), 1)
