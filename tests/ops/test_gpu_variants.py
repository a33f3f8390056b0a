"""The kernels that only a GPU takes, against their references on whichever device there is."""

import dataclasses
import threading
from concurrent.futures import wait

import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime
from napari_gpu_tools.engine.device.driver import opencl
from napari_gpu_tools.engine.device.selection import groups_of_at_most
from napari_gpu_tools.engine.fft import transform
from napari_gpu_tools.engine.fft.grid import Grid
from napari_gpu_tools.ops.filters import _separable
from napari_gpu_tools.ops.restoration import _patches
from support import BORDER_MODES, assert_close, assert_same, blobs, memory_limit, noise
from support.non_local_means import assert_like_definition


@pytest.fixture(scope="module", autouse=True)
def tuned_for_a_gpu():
    runtime = current_runtime()
    with pytest.MonkeyPatch.context() as patch:
        if runtime.traits.is_cpu:
            traits = dataclasses.replace(
                runtime.traits, is_cpu=False, group=256, compares_pairs=True
            )
            patch.setattr(runtime, "traits", traits)
            patch.setattr(runtime, "programs", {})
            patch.setattr(runtime, "started_builds", {})
            patch.setattr(runtime, "later_builds", type(runtime.later_builds)())
        yield


def launched(family):
    return any(p.launched for p in current_runtime().programs.values() if p.family == family)


@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize("shape", [(9, 35, 70), (2, 5, 132), (300, 3, 2)])
def test_a_marched_blur_and_mean(mode, shape):
    image = noise(shape)
    image[1, 2, 1] = np.nan  # which must spread no further than the taps reach
    for sigma in [(0.5, 0.5, 0.5), (0.25, 0.5, 0.5), (0, 0.5, 0.5)]:
        expected = ndimage.gaussian_filter(image.astype(float), sigma, mode=mode)
        assert_close(gt.gaussian_blur(image, sigma, mode=mode), expected)
    expected = ndimage.correlate(image.astype(float), np.full((3, 5, 5), 1 / 75), mode=mode)
    assert_close(gt.mean_filter(image, (1, 2, 2), mode=mode), expected)
    assert mode == "constant" or launched("filters/marching")  # that mode takes the passes


@pytest.mark.parametrize("sigma", [2, (0, 2, 2)])
def test_marching_gives_the_same_bits_in_any_tile(sigma):
    image = blobs((30, 70, 90))
    whole = gt.gaussian_blur(image, sigma)
    assert_close(whole, ndimage.gaussian_filter(image.astype(float), sigma))
    with memory_limit(image.nbytes // 2):
        assert_same(gt.gaussian_blur(image, sigma), whole)
    if sigma != 2:  # a lone plane takes the passes
        assert_same(gt.gaussian_blur(image[7], 2), whole[7])


@pytest.mark.parametrize("mode", BORDER_MODES)
def test_paired_passes_give_the_same_bits(mode, monkeypatch):
    def blurs():
        for shape in [(6, 35, 70), (5, 33, 71), (4, 300), (3, 40, 2)]:
            image = noise(shape, np.uint16)
            for sigma in [9, (*[0] * (len(shape) - 1), 20), 40]:
                yield gt.gaussian_blur(image, sigma, mode=mode, cval=5, progress=int)

    plain = list(blurs())
    monkeypatch.setattr(_separable, "_LEAST_PAIRED", 0)
    for paired, expected in zip(blurs(), plain, strict=True):
        assert_same(paired, expected)
    assert any(p.launched for p in current_runtime().programs.values() if p.defines.get("PAIRED"))


@pytest.mark.parametrize("radices", [(1, 2), (3, 4), (5, 6), (7, 8), (9, 10)])
def test_an_fft_keeps_its_bits_when_it_switches_to_programs_for_its_radices(radices, monkeypatch):
    line, kernel = noise((8192 * radices[0] * radices[1],)), noise((99,)).astype(float)
    grid = Grid(line.shape)

    def convolved():
        work = grid.place(gt.to_device(line), [0])
        grid.fft.convolve(work, grid.spectrum(kernel, object()), work)
        return np.asarray(work)

    general = convolved()
    monkeypatch.setattr(transform, "_LEAST_SPECIALISED", 0)
    assert_same(convolved(), general)
    wait(current_runtime().started_builds.values())
    assert_same(convolved(), general)
    used = {p.defines.get("ONLY_RADIX") for p in current_runtime().programs.values() if p.launched}
    assert used >= set(radices)


def test_a_marched_mean_keeps_a_constant_and_frames_apart():
    frames = np.full((3, 4, 30, 30), [[[[0.1]]], [[[7]]], [[[3e38]]]], np.float32)
    np.testing.assert_allclose(gt.mean_filter(frames, 2, axes="TZYX"), frames, rtol=2e-7)


@pytest.mark.parametrize(("dtype", "radius"), [("uint16", 7), ("int16", 7), ("float32", 1)])
def test_marched_extremes(dtype, radius):
    image = noise((11, 45, 70), dtype)
    for radii in [(radius,) * 3, (radius // 2, radius, radius)]:
        size = 2 * np.array(radii) + 1
        assert_same(gt.erode(image, radii, footprint="box"), ndimage.minimum_filter(image, size))
        assert_same(gt.dilate(image, radii, footprint="box"), ndimage.maximum_filter(image, size))


@pytest.mark.parametrize("radii", [(14, 14, 14), (1, 14, 14), (0, 14, 14), (3, 14, 13)])
def test_a_large_box_in_two_marches(radii):
    image, size = noise((40, 110, 120), "uint16"), 2 * np.array(radii) + 1
    expected = ndimage.minimum_filter(image, size)
    assert_same(gt.erode(image, radii, footprint="box"), expected)
    with memory_limit(2_500_000):
        assert_same(gt.erode(image, radii, footprint="box"), expected)
    assert_same(gt.dilate(image, radii, footprint="box"), ndimage.maximum_filter(image, size))


@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize(
    ("dtype", "shape", "radius"),
    [
        ("uint16", (5, 37, 41), 1),
        ("int16", (5, 2, 40), 1),
        ("uint16", (37, 41), 6),
        ("float32", (37, 41), 6),
        ("uint16", (7, 20, 21), (1, 3, 3)),
    ],
)
def test_medians_by_pairs_and_by_bit_planes(mode, dtype, shape, radius):
    image, size = noise(shape, dtype), 2 * np.array(radius) + 1
    image[..., :9] = 77  # where most bits are the same in a whole box
    expected = ndimage.median_filter(image, size, mode=mode, cval=5)
    assert_same(gt.median_filter(image, radius, mode=mode, cval=5), expected)


@pytest.mark.parametrize("shape", [(300, 257), (40, 21, 33)])
@pytest.mark.parametrize("share", [0.1, 0.45, 0.9])
def test_labels_of_crowded_blocks_and_deep_trees(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    mask[..., :6] = np.arange(6) % 2
    for connectivity in (1, len(shape)):
        expected = ndimage.label(mask, ndimage.generate_binary_structure(len(shape), connectivity))
        assert_same(gt.label(mask, connectivity=connectivity), expected[0])


def test_a_marched_blur_hands_its_range_to_otsu():
    blurred = gt.gaussian_blur(gt.to_device(blobs((9, 35, 70))), 2)
    assert blurred.noted("ranges") is not None
    assert gt.threshold_value(blurred) == gt.threshold_value(np.asarray(blurred))


@pytest.mark.parametrize(
    ("shape", "size", "variant"),
    [
        ((21, 150), 7, "paper"),
        ((21, 150), 15, "skimage"),
        ((21, 150), 19, "paper"),
        ((21, 150), 1, "skimage"),
        ((4, 11, 37), 5, "paper"),
        ((4, 11, 37), 9, "skimage"),
        ((3, 2, 37), 17, "paper"),
        ((300,), 11, "paper"),
    ],
)
def test_patches_summed_along_strips(shape, size, variant):
    image = noise(shape)
    options = {"patch_size": size, "patch_distance": 2, "h": 200, "sigma": 100, "variant": variant}
    assert_like_definition(image, **options)
    assert launched("restoration/patch_strips")


def test_strips_give_the_same_bits_in_any_tile_group_and_launch(monkeypatch):
    image, options = blobs((110, 130)).astype(np.float32), {"patch_distance": 4, "h": 60}
    image[20, 40] = np.nan
    whole = gt.non_local_means(image, **options)
    assert np.isnan(whole).sum() == 15**2
    with memory_limit(60_000):
        assert_same(gt.non_local_means(image, **options), whole)
    with groups_of_at_most(32):
        assert_same(gt.non_local_means(image, **options), whole)
    monkeypatch.setattr(_patches, "_MOST_WORK_PER_ITEM", 5e3)
    assert_same(gt.non_local_means(image, **options, progress=float), whole)


def test_an_upload_behind_a_busy_device_overwrites_no_stage_that_is_still_to_be_sent():
    cl, runtime = opencl(), current_runtime()
    values = np.arange(25_000_000, dtype=np.int32)  # more pieces than all lanes have stages
    gt.to_device(values[::-1])  # a new stage would wait for the device by itself
    busy = cl.UserEvent(runtime.context)
    cl.enqueue_barrier(runtime.queue, [busy])
    threading.Timer(0.3, busy.set_status, [cl.command_execution_status.COMPLETE]).start()
    assert_same(np.asarray(gt.to_device(values)), values)


@pytest.mark.parametrize("height", [46, 47, 1087, 2302, 2303])
def test_the_deepest_trees_reach_their_roots_in_each_number_of_launches(height):
    mask = noise((height, 40), bool)
    mask[:, :12], mask[:, 1:12:2] = False, True
    assert_same(gt.label(mask, connectivity=1), ndimage.label(mask)[0])
