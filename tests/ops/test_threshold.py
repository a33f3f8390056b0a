import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import filters

import napari_gpu_tools as gt
from napari_gpu_tools.execution.tiling.volumes import ArrayVolume
from napari_gpu_tools.ops.statistics import _otsu
from napari_gpu_tools.ops.statistics._histogram import histogram
from support import ODD_SHAPES, assert_same, blobs, memory_limit, noise, real_image

METHODS = ["otsu", "yen", "isodata", "triangle", "li", "mean"]


def reference(image, method):
    if method == "mean" or (method == "li" and image.dtype.kind == "f"):
        image = image.astype(np.float64)
    return getattr(filters, f"threshold_{method}")(image)


def assert_matches(image, method):
    level, expected = gt.threshold_value(image, method), reference(image, method)
    span = float(image.max()) - float(image.min())
    if method == "li":  # iterated on float32 weights there, and for floats on 65,536 bins here
        assert level == pytest.approx(expected, abs=span * 1e-4)
    elif method == "mean":
        assert level == pytest.approx(expected, rel=1e-9)
    else:
        assert level == expected
    assert_same(gt.threshold(image, method), image > level)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4"])
def test_methods_equal_scikit_image(method, dtype):
    image = blobs((11, 53, 47)).astype(np.float64)
    scaled = {"u1": image / 8, "i2": image - 900, "i4": image * 3 - 70_000, "f4": image / 7 - 40}
    assert_matches(scaled.get(dtype, image).astype(dtype), method)


@pytest.mark.parametrize("method", METHODS)
def test_real_nuclei(method):
    tifffile = pytest.importorskip("tifffile")
    assert_matches(tifffile.imread(real_image("cells3d_nuclei.tif")), method)


@given(arrays(np.uint8, st.integers(2, 200)), st.sampled_from(METHODS))
def test_any_bytes(image, method):
    if image.min() < image.max():
        assert_matches(image, method)


def test_odd_shapes():
    for shape in ODD_SHAPES:
        image = noise(shape, np.uint16)
        assert_same(gt.threshold(image), image > filters.threshold_otsu(image))


@pytest.mark.parametrize("method", METHODS)
def test_non_finite_pixels_are_left_out(method):
    image = blobs((40, 50)).astype(np.float32)
    spoilt = image.copy()
    spoilt[0, :3] = np.nan, np.inf, -np.inf
    level = gt.threshold_value(spoilt, method)
    assert level == pytest.approx(gt.threshold_value(image.ravel()[3:], method), rel=1e-9)
    assert_same(gt.threshold(spoilt, method), spoilt > level)


def test_one_nan_in_a_two_level_image():
    image = np.where(noise((20, 20), bool), 9.0, 2.0)
    image[3, 3] = np.nan
    assert_same(gt.threshold(image), image == 9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", [np.uint8(7), np.float32(0.1), np.int64(2**60 + 1), np.True_])
def test_a_constant_image_gives_its_value_and_an_empty_mask(method, value):
    image = np.full((5, 9), value)
    assert gt.threshold_value(image, method) == value.item()
    assert not gt.threshold(image, method).any()


@pytest.mark.parametrize("method", METHODS)
def test_without_finite_pixels(method):
    assert np.isnan(gt.threshold_value(np.full(9, np.nan), method))
    assert np.isnan(gt.threshold_value(np.empty((0, 3), np.uint8), method))
    assert not gt.threshold(np.full(9, np.nan), method).any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("u4", 4_000_000_000, 4_000_000_100),
        ("u4", 0, 4_000_000_000),
        ("i8", 2**60, 2**60 + 9),
        ("i8", -(2**63), 2**63 - 1),
        ("f4", -3e38, 3e38),
        ("f4", 1e-30, 2e-30),
        ("f4", 1, 1 + 2**-20),
        ("?", False, True),
    ],
)
def test_two_extreme_levels_are_told_apart(method, dtype, low, high):
    mask = noise((30, 31), bool)
    image = np.array([low, high], dtype)[mask.astype(int)]
    assert_same(gt.threshold(image, method), mask)


def test_a_wide_range_of_integers_gets_256_bins():
    image = blobs((60, 70)).astype(np.int32) * 100_000
    assert gt.threshold_value(image) == pytest.approx(filters.threshold_otsu(image.astype(float)))


@pytest.mark.parametrize(("dtype", "value"), [("i8", 2**33 + 5), ("u4", 2**24), ("i8", 2**62 + 1)])
def test_a_value_is_exact_for_large_integers(dtype, value):
    image = np.array([value - 1, value, value + 1], dtype)
    assert gt.threshold(image, value=value).tolist() == [False, False, True]


@pytest.mark.parametrize("value", [-1, -0.5, 0, 99.5, 255, 1e30, np.inf, -np.inf])
def test_a_value_outside_or_between_the_levels(value):
    image = np.arange(256, dtype=np.uint8)
    assert_same(gt.threshold(image, "li", value=value), image.astype(float) > value)


def test_each_frame_has_its_own_threshold():
    frames = np.stack([blobs((30, 40), seed) * (seed + 1) for seed in range(6)]).reshape(
        2, 3, 30, 40
    )
    expected = [[filters.threshold_otsu(frame) for frame in row] for row in frames]
    assert gt.threshold_value(frames, axes="TCYX").tolist() == expected


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("method", METHODS)
def test_tiles_share_one_threshold(method):
    image = (blobs((600, 700)) * np.linspace(0.2, 1, 600)[:, None]).astype(np.float32)
    whole = gt.threshold(image, method)
    with memory_limit(1_500_000):
        assert_same(gt.threshold(image, method), whole)


@pytest.mark.parametrize("dtype", ["uint16", "int16"])
def test_the_devices_otsu_rounds_as_scikit_image_does_with_counts_past_float32(dtype):
    rng, levels = np.random.default_rng(0), np.arange(4096)
    modes, widths = rng.uniform(0, 4096, (2, 60, 1)), rng.uniform(20, 900, (2, 60, 1))
    counts = rng.poisson((2e5 * np.exp(-(((levels - modes) / widths) ** 2))).sum(axis=0))
    counts[:20] += counts[:20, ::-1]  # symmetric, so that cuts tie
    counts[:, [0, -1]] += 1
    lows = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max - 4096, 60)
    lows[::3] = -2048 if dtype == "int16" else 0
    edges = gt.to_device(np.stack([lows, lows], axis=1).astype(dtype))
    chosen = _otsu._choose(gt.to_device(counts.astype(np.uint32)), edges)
    expected = [
        filters.threshold_otsu(hist=(row, low + levels))
        for row, low in zip(counts, lows, strict=True)
    ]
    np.testing.assert_array_equal(np.asarray(chosen), expected)


@pytest.mark.parametrize("dtype", ["float32", "uint16", "int32"])
def test_the_histogram_of_one_value_counts_every_pixel(dtype):
    found = histogram(ArrayVolume(np.full((30, 40), 7, dtype)))
    assert (found.counts.tolist(), found.centres.tolist()) == ([1200], [7])
