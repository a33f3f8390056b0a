from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime, traits
from napari_gpu_tools.ops.filters._shared_network import shared_network
from support import BORDER_MODES, ODD_SHAPES, assert_same, blobs, memory_limit, noise, real_image

PAD_MODES = {"reflect": "symmetric", "nearest": "edge", "mirror": "reflect", "wrap": "wrap"}
# These reach the networks, the bitwise search and the ranked lists; on a CPU, with `local_memory`.
RADII = [1, (5, 2), 17]


def reference(image, radius, mode="reflect", cval=0):
    """By NumPy, as SciPy goes wrong for 64-bit integers and for boxes larger than the image."""
    radii = np.broadcast_to(radius, image.ndim)
    options = {"mode": PAD_MODES[mode]} if mode in PAD_MODES else {"constant_values": cval}
    padded = np.pad(image, [(r, r) for r in radii], **options)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * radii + 1)
    windows = windows.reshape(*image.shape, -1)
    return np.sort(windows)[..., windows.shape[-1] // 2]


@pytest.fixture(params=[None, 2**15, 256], ids=["own", "32 KiB", "no table"])
def local_memory(request, monkeypatch):
    """With less, a CPU's tables have smaller patches, and then give way to the other methods."""
    if request.param is not None and traits().is_cpu:
        runtime = current_runtime()
        monkeypatch.setattr(runtime, "traits", replace(runtime.traits, local_memory=request.param))
        monkeypatch.setattr(runtime, "traces", {})
        built = {k: v for k, v in runtime.programs.items() if v.family != "filters/shared_network"}
        monkeypatch.setattr(runtime, "programs", built)


@pytest.mark.parametrize(
    ("taps", "patch"),
    [((1, 1, 1), (1, 1)), ((3, 5, 1), (2, 4)), ((1, 21, 9), (1, 16)), ((5, 9, 3), (4, 8))],
)
def test_a_shared_network_gives_each_box_its_median(taps, patch):
    network = shared_network(taps, patch)
    pixels = noise((patch[0] + taps[0] - 1, patch[1] + taps[1] - 1, taps[2], 500), np.uint8)
    wires = np.resize(pixels, (network.wires, 500))
    for a, b, low, high in network.steps:
        wires[low], wires[high] = np.minimum(wires[a], wires[b]), np.maximum(wires[a], wires[b])
    for (z, y), wire in zip(np.ndindex(patch), network.medians, strict=True):
        box = pixels[z : z + taps[0], y : y + taps[1]]
        assert np.array_equal(wires[wire], np.median(box, axis=(0, 1, 2)))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "u8"])
def test_middling_boxes_by_each_method(dtype, local_memory):
    for shape, radius in [((37, 83), 6), ((37, 83), (9, 3)), ((11, 19, 35), (3, 4, 2))]:
        image = noise(shape, dtype)
        assert_same(gt.median_filter(image, radius), reference(image, radius))


@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize("radius", [1, 3, 5])
def test_modes_on_odd_shapes(mode, radius):
    for shape in [*ODD_SHAPES, (6, 7, 1), (9, 35, 3)]:
        image = noise(shape, np.uint16)
        result = gt.median_filter(image, radius, mode=mode, cval=30000)
        assert_same(result, reference(image, radius, mode, 30000))


@pytest.mark.parametrize("radius", [0, 1, 2, (1, 2, 2), *[(0, r, r) for r in range(1, 6)]])
def test_small_boxes_equal_scipy(radius):
    size = 2 * np.array(radius) + 1
    for image in (noise((6, 71, 37), np.uint16), noise((6, 71, 37), np.uint16) % 2):
        assert_same(gt.median_filter(image, radius), ndimage.median_filter(image, size))


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "u4", "i4", "u8", "i8", "f4"])
def test_every_dtype_is_exact(dtype, local_memory):
    image = noise((19, 45), dtype)
    image = image - 500 if dtype == "f4" else image
    for radius in RADII:
        assert_same(gt.median_filter(image, radius), reference(image, radius))


@given(array_shapes(max_dims=3, max_side=18), st.sampled_from(BORDER_MODES), st.data())
def test_any_shape_and_radius(shape, mode, data):
    radius = data.draw(st.tuples(*[st.integers(0, [700, 30, 7][len(shape) - 1])] * len(shape)))
    image = noise(shape, np.uint16) >> data.draw(st.integers(0, 16))
    assert_same(gt.median_filter(image, radius, mode=mode), reference(image, radius, mode))


@pytest.mark.parametrize(
    ("shape", "radius"),
    [((110, 130), 16), ((4000,), 600), ((20, 21, 22), 5), ((40, 3, 60), (16, 0, 16))],
)
def test_large_boxes_over_many_patches(shape, radius, local_memory):
    image = blobs(shape)
    assert_same(gt.median_filter(image, radius), reference(image, radius))


def test_the_largest_box():
    image = np.array([[1, 9, 4], [7, 2, 8]], np.uint16)
    assert_same(gt.median_filter(image, 1000), reference(image, 1000))


@pytest.mark.parametrize("radius", RADII)
def test_nan_counts_as_the_largest_value(radius, local_memory):
    image = noise((30, 40))
    image[image < 200], image[image > 900], image[:3], image[-1] = np.nan, -np.nan, np.inf, -np.inf
    assert_same(gt.median_filter(image, radius), reference(image, radius))


def test_cval_is_exact_in_64_bits():
    image = np.zeros((4, 5), np.int64)
    assert gt.median_filter(image, mode="constant", cval=2**60 + 1)[0, 0] == 2**60 + 1


def test_radius_is_in_the_units_of_spacing():
    image = blobs((9, 20, 21))
    assert_same(gt.median_filter(image, 1, spacing=(1.2, 0.5, 0.5)), reference(image, (1, 2, 2)))


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("mode", BORDER_MODES)
@pytest.mark.parametrize("radius", RADII)
def test_tiles_equal_the_whole(mode, radius):
    image = noise((150, 170), np.uint16)
    whole = gt.median_filter(image, radius, mode=mode, cval=7)
    with memory_limit(130_000 if radius == 17 else 30_000):
        assert_same(gt.median_filter(image, radius, mode=mode, cval=7), whole)


@pytest.mark.parametrize(
    ("dtype", "cval"),
    [("u2", -1), ("u1", 256), ("i4", 0.5), ("i4", np.nan), ("?", 2), ("f4", 1e39)],
)
def test_a_cval_that_the_dtype_cannot_hold_is_refused(dtype, cval):
    with pytest.raises(ValueError, match="cval must be"):
        gt.median_filter(np.ones((4, 4), dtype), mode="constant", cval=cval)


def test_too_large_a_box_is_refused():
    with pytest.raises(ValueError, match=r"radius must .* at most 4,194,304 .*\(81, 81, 81\)"):
        gt.median_filter(np.ones((4, 4, 4)), 81)


def test_real_nuclei():
    image = tifffile.imread(real_image("nuclei_zyx.tif"))[10:20]
    assert_same(gt.median_filter(image), ndimage.median_filter(image, 3))
