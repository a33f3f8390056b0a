import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage, signal

import napari_gpu_tools as gt
from napari_gpu_tools.ops.filters.convolve import Convolve
from support import BORDER_MODES, ODD_SHAPES, assert_close, assert_same, memory_limit, noise
from support.psfs import lopsided_psf

NUMPY_MODES = {"reflect": "symmetric", "nearest": "edge", "mirror": "reflect", "wrap": "wrap"}


@pytest.fixture(params=["direct", "fft"])
def method(request, monkeypatch):
    """Each method on small images, whichever would be faster."""
    monkeypatch.setattr(Convolve, "_prefers_fft", request.param == "fft")
    return request.param


def reference(image, kernel, mode="reflect", cval=0):
    """SciPy's own borders go wrong where the kernel is several times longer than the image."""
    image, margin = image.astype(float), [(n - 1 - n // 2, n // 2) for n in kernel.shape]
    if mode == "constant":
        return signal.convolve(np.pad(image, margin, constant_values=cval), kernel, "valid")
    return signal.convolve(np.pad(image, margin, NUMPY_MODES[mode]), kernel, "valid")


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("mode", BORDER_MODES)
def test_even_and_lopsided_kernels_are_centred_as_in_scipy(mode):
    for shape in ODD_SHAPES:
        for kernel_shape in [(3, 3, 3), (2, 6, 4)]:
            image, kernel = noise(shape), lopsided_psf(kernel_shape[-len(shape) :]) - 0.1
            result = gt.convolve(image, kernel, mode=mode, cval=-30)
            assert result.dtype == np.float32
            assert_close(result, ndimage.convolve(image.astype(float), kernel, mode=mode, cval=-30))


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "u8"])
def test_integers_are_neither_truncated_nor_rescaled(dtype):
    image, kernel = noise((9, 43), dtype), lopsided_psf((3, 4))
    assert_close(gt.convolve(image, kernel), reference(image, kernel))


@pytest.mark.usefixtures("method")
@given(
    shape=array_shapes(max_dims=3, max_side=40), mode=st.sampled_from(BORDER_MODES), data=st.data()
)
def test_any_shape_and_kernel(shape, mode, data):
    image = noise(shape)
    kernel = lopsided_psf(data.draw(st.tuples(*[st.integers(1, 13)] * len(shape))))
    assert_close(gt.convolve(image, kernel, mode=mode, cval=9), reference(image, kernel, mode, 9))


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("shape", [(20, 31), (160, 170)])
def test_a_kernel_of_151_squared(shape):
    image, kernel = noise(shape), lopsided_psf((151, 151))
    assert_close(gt.convolve(image, kernel), reference(image, kernel))
    assert_close(gt.convolve(image * 0 + 7, np.full(kernel.shape, 0.1)), np.full(shape, 15960.7))


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize(
    ("shape", "kernel_shape"),
    [
        ((50,), (8,)),
        ((20, 41), (4, 7)),
        ((5, 9, 20), (5, 2, 3)),
        ((4, 5), (9, 8)),
        ((3, 3), (3, 3)),
    ],
)
def test_valid_is_that_of_scipy_signal(shape, kernel_shape):
    image, kernel = noise(shape), lopsided_psf(kernel_shape)
    expected = signal.convolve(image.astype(float), kernel, "valid")
    assert_close(gt.convolve(image, kernel, shape="valid", mode="wrap", cval=np.nan), expected)


def test_a_valid_result_overlays_the_same_one():
    image = gt.Image(noise((20, 30)), spacing=(2, 0.5), origin=(10, 1))
    kernel = lopsided_psf((7, 4))
    valid = gt.convolve(image, kernel, shape="valid")
    assert (valid.spacing, valid.origin) == ((2, 0.5), (16, 1.5))
    assert_close(valid, gt.convolve(image, kernel).data[3:17, 1:28])


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("cval", [0, np.nan])
def test_nan_and_infinity_spoil_only_what_depends_on_them(cval):
    image, kernel = noise((60, 70)), np.triu(lopsided_psf((9, 8)))
    image[10, 20], image[45, 50] = np.nan, np.inf
    expected = ndimage.convolve(image.astype(float), kernel, mode="constant", cval=cval)
    assert_close(gt.convolve(image, kernel, mode="constant", cval=cval), expected)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize(("scale", "kernel_scale"), [(1e33, 1e-3), (1e-30, 1e20), (0, 1), (1, 0)])
def test_any_scale(scale, kernel_scale):
    image, kernel = noise((20, 30)) * scale, lopsided_psf((5, 5)) * kernel_scale
    assert_close(gt.convolve(image, kernel), reference(image, kernel))


def test_a_large_edge_filter_is_exact_on_a_bright_background():
    image, kernel = noise((300, 300), "u1") + np.uint16(60_000), lopsided_psf((181, 181))
    kernel -= kernel.mean()
    assert_close(gt.convolve(image, kernel), reference(image, kernel))


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize(
    "options", [*({"mode": mode} for mode in BORDER_MODES), {"shape": "valid"}]
)
def test_tiles_equal_the_whole(method, options):
    image, kernel = noise((200, 210)), lopsided_psf((12, 7))
    whole = gt.convolve(image, kernel, **options)
    with memory_limit(180_000):
        tiled = gt.convolve(image, kernel, **options)
        assert gt.usage().peak <= 180_000
    assert_close(tiled, whole, 0 if method == "direct" else 1e-6)


def test_small_whole_numbers_are_exact():
    image, kernel = noise((30, 40), "u2"), np.outer([1, 2, 1], [1, 0, -1])
    assert_same(gt.convolve(image, kernel), ndimage.convolve(image.astype(np.float32), kernel))


@pytest.mark.parametrize("shape", ["same", "valid"])
def test_empty_images_stay_empty(shape):
    assert gt.convolve(np.zeros((0, 2)), np.ones((3, 3)), shape=shape).size == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": [[np.nan]]}, "kernel must be finite"),
        ({"kernel": [[1e39]]}, "kernel must lie within"),
        ({"kernel": [1, 2]}, "kernel must .* one axis for each spatial axis"),
        ({"shape": "full"}, "shape must be one of 'same', 'valid', not 'full'"),
        ({"shape": "valid"}, r"kernel must fit inside the image .* \(3, 12\) and \(9, 9\)"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gt.convolve(noise((9, 9)), **{"kernel": np.ones((3, 12))} | options)


@pytest.mark.parametrize("dtype", ["uint16", "int16"])
@pytest.mark.parametrize("options", [{"mode": "wrap"}, {"mode": "reflect"}, {"shape": "valid"}])
def test_a_large_fft_goes_in_slabs_within_two_copies(monkeypatch, dtype, options, clean_device):
    monkeypatch.setattr(sys.modules[gt.convolve.__module__], "_FEWEST_SAMPLES", 0)
    monkeypatch.setattr(gt.execution.DECLARATIONS["convolve"], "_prefers_fft", True)
    image, kernel = noise((31, 131, 90), dtype), noise((9, 12, 11), seed=1)
    held = gt.to_device(image)
    result = gt.convolve(held, kernel, **options)
    if "mode" in options:
        assert_close(result, ndimage.convolve(image.astype(float), kernel.astype(float), **options))
    else:
        assert_close(result, signal.fftconvolve(image.astype(float), kernel.astype(float), "valid"))
    assert gt.usage().peak - gt.usage().in_use < (2 + (dtype == "int16")) * 4 * image.size
