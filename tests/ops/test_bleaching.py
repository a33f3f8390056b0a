import numpy as np
import pytest

import napari_gpu_tools as gt
from support import ODD_SHAPES, assert_close, assert_same, noise
from support.drift import filmed, photons, scene

SAMPLE = scene((150, 200), size=4)
FADING = np.geomspace(1, 0.1, 6)[:, None, None]
IS_BRIGHT, IS_EMPTY = SAMPLE > 0.5, SAMPLE == 0


def corrected(frames):
    return gt.correct_bleaching(frames, axes="TYX")


@pytest.mark.parametrize("offset", [0, 100, 30_000])
@pytest.mark.parametrize("sample", [SAMPLE, noise((150, 200)) / 1000], ids=["lumps", "white"])
def test_every_frame_becomes_the_first_whatever_the_offset(sample, offset):
    frames = (offset + 1000 * sample * FADING).astype(np.float32)
    result = corrected(frames)
    assert_same(result[0], frames[0])
    np.testing.assert_allclose(result, frames[[0] * 6], atol=0.05)


@pytest.mark.parametrize(("background", "offset"), [(20, 500), (0.2, 0)])
def test_noise_does_not_pass_for_signal(background, offset):
    result = corrected(photons(SAMPLE * FADING, 100, background, offset))
    signal = result[:, IS_BRIGHT].mean(axis=1) - offset - background
    np.testing.assert_allclose(signal, 100 * SAMPLE[IS_BRIGHT].mean(), rtol=0.05)
    np.testing.assert_allclose(result[:, IS_EMPTY].mean(axis=1), offset + background, atol=0.6)


def test_each_channel_on_its_own():
    channels = [photons(SAMPLE * FADING, 100), photons(SAMPLE[::-1] * FADING**0.2, 900)]
    result = gt.correct_bleaching(np.stack(channels, -1), axes="TYXC")
    assert_same(result, np.stack(list(map(corrected, channels)), -1))


def test_the_margin_that_drift_leaves_is_no_measurement():
    drift = np.arange(6)[:, None] * [1.3, -1.6]
    frames = photons(filmed(scene((190, 240)), drift, SAMPLE.shape) * FADING, 500, offset=5000)
    steady = gt.correct_drift(frames, axes="TYX").image
    result = corrected(steady)
    assert_same(result == 0, steady == 0)
    inside = result[:, 10:-10, 10:-10]
    np.testing.assert_allclose(
        inside[:, inside[0] > 5300].mean(axis=1), inside[0][inside[0] > 5300].mean(), atol=15
    )


def test_nan_is_left_out_and_a_dark_frame_is_not_amplified():
    frames = photons(SAMPLE * FADING * [[[1]], [[1]], [[0]], [[1]], [[1]], [[1]]], 300).astype("f4")
    frames[:, :40, :70], frames[4, 90, 90] = np.nan, np.inf
    result = corrected(frames)
    assert_same(np.isfinite(result), np.isfinite(frames))
    np.testing.assert_allclose(result[2, 40:].std(), frames[2, 40:].std(), rtol=1e-4)
    np.testing.assert_allclose(
        np.nanmean(result[5, IS_BRIGHT]), np.nanmean(frames[0, IS_BRIGHT]), rtol=0.02
    )


@pytest.mark.parametrize("flaw", [None, 0, np.nan, np.inf])
def test_patches_with_and_without_a_flaw_follow_the_formula(flaw):
    rng, ramp = np.random.default_rng(0), np.linspace(300, 900, 70)[:, None]
    frames = rng.poisson([ramp, ramp / 3], (2, 70, 128)).astype(np.float32)
    if flaw is not None:
        frames[:, 40, 63] = flaw
    counted = np.where(np.isfinite(frames) & (frames != 0), frames, np.nan).astype(float)
    patches = counted.reshape(2, -1, 64)
    noises = np.nanmean((patches[..., 2:] - patches[..., :-2]) ** 2, axis=(1, 2)) / 2
    means, contrasts = np.nanmean(counted, (1, 2)), np.nanvar(counted, (1, 2)) - noises
    expected = (counted[1] - means[1]) * np.sqrt(contrasts[0] / contrasts[1]) + means[0]
    assert_close(gt.correct_bleaching(frames, axes="TYX")[1, :40], expected[:40])


@pytest.mark.parametrize("shape", [*ODD_SHAPES, (0, 5)])
def test_any_shape(shape):
    first = noise(shape)
    result = gt.correct_bleaching(np.stack([first, first / 2 + 9]), axes="T" + "ZYX"[-len(shape) :])
    assert_close(result, [first, first])
