"""Large jobs from NumPy overlap their transfers with the work, and give the same results."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import DeviceMemoryError
from napari_gpu_tools.engine.array import lanes, transfer
from napari_gpu_tools.execution import repeats, streaming
from support import assert_same, blobs, memory_limit

IMAGE = blobs((64, 70, 90))
CALLS = {
    "blur": lambda image, **options: gt.gaussian_blur(image, 1, **options),
    "wrapped": lambda image, **options: gt.mean_filter(image, 2, mode="wrap", **options),
    "threshold": lambda image, **options: gt.threshold(image.astype(np.float32), **options),
    "label": lambda image, **options: gt.label(image > 700, **options),
    "two inputs": lambda image, **options: gt.combine(image, image[::-1], **options),
}


@pytest.fixture
def transfers(monkeypatch):
    """Makes small jobs stream on any device, and lists the transfers that ran beside the work."""
    monkeypatch.setattr(streaming, "traits", lambda: SimpleNamespace(is_cpu=False))
    monkeypatch.setattr(streaming, "_LEAST_BYTES", 0)
    monkeypatch.setattr(repeats, "repeated", lambda key, image: None)
    seen = []

    def noting(name, plain):
        def move(*args):
            if threading.current_thread() is not threading.main_thread():
                seen.append(name)
            plain(*args)

        return move

    for name in ("upload", "upload_bits", "download"):
        monkeypatch.setattr(transfer, name, noting(name, getattr(transfer, name)))
    return seen


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("axes", ["ZYX", "TYX", "YXC"])
def test_the_result_is_that_of_the_resident_call(call, axes, transfers, clean_device):
    expected = call(gt.to_device(IMAGE), axes=axes)
    expected = np.asarray(expected)
    with memory_limit(1_500_000):
        assert_same(call(IMAGE, axes=axes), expected)
        assert gt.usage().in_use == 0
    assert "download" in transfers or call is CALLS["threshold"]  # see the next test
    if call is not CALLS["wrapped"]:
        assert transfers.count("upload") > 1


@pytest.mark.parametrize("dtype", ["float32", "uint16", "int32", "uint64", "float64", ">f4"])
@pytest.mark.parametrize("method", ["otsu", "triangle", "mean"])
def test_a_threshold_of_a_frame_in_tiles(dtype, method, transfers, monkeypatch):
    monkeypatch.setattr(lanes, "_PASS_BYTES", 20_000)
    image = np.stack([IMAGE, IMAGE[::-1] // 2], axis=1).astype(dtype)
    if image.dtype.kind == "f":
        image[:3], image[9, :, 5, 5], image[20, :, 7, :2] = np.nan, np.inf, -np.inf
    expected = np.asarray(gt.threshold(gt.to_device(image), method, axes="ZCYX"))
    with memory_limit(1_000_000):
        assert_same(gt.threshold(image, method, axes="ZCYX"), expected)


def test_a_threshold_sends_a_frame_in_tiles_only_for_its_histogram(transfers):
    image, before = IMAGE.astype(np.float32), gt.usage().bytes_uploaded
    with memory_limit(1_000_000):
        gt.threshold(image)
        assert gt.usage().bytes_uploaded - before == image.nbytes
        assert not gt.threshold(np.full_like(image, np.nan)).any()
        for value in (-1, 0, 700.5, 65535, 1e9):
            assert_same(gt.threshold(IMAGE, value=value), value < IMAGE.astype(float))


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_the_tiles_of_a_mask_cross_as_bits(axes, transfers, monkeypatch, clean_device):
    mask = blobs((700, 21, 23)) > 700  # long, so that its tiles are whole planes
    expected = np.asarray(gt.label(gt.to_device(mask), axes=axes))
    monkeypatch.setattr(transfer, "is_worth_packing", lambda _, host: host.flags.c_contiguous)
    with memory_limit(1_500_000):
        assert_same(gt.label(mask, axes=axes), expected)
        assert gt.usage().in_use == 0
    assert "upload_bits" in transfers
    assert "upload" not in transfers


def test_a_small_job_goes_in_one_piece(transfers):
    gt.gaussian_blur(IMAGE, 1)
    gt.gaussian_blur(IMAGE, 1, axes="TYX")
    assert transfers == []


@pytest.mark.parametrize(
    ("call", "copies"),
    [
        (lambda image: gt.correct_bleaching(image, axes="TYX"), 1),
        (lambda image: gt.flat_field(image, image[::-1].copy()), 2),
    ],
    ids=["estimate", "second input"],
)
def test_an_input_that_fits_and_is_read_twice_is_sent_once(call, copies):
    before = gt.usage().bytes_uploaded
    call(IMAGE)
    assert round((gt.usage().bytes_uploaded - before) / IMAGE.nbytes, 1) == copies


def test_a_cancel_leaves_no_transfer_and_no_memory(transfers, clean_device):
    def cancel(fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), memory_limit(1_500_000):
        gt.gaussian_blur(IMAGE, 1, axes="TYX", progress=cancel)
    assert not [t for t in threading.enumerate() if t.name.startswith("gpu-tools-channel")]
    assert gt.usage().in_use == 0


@pytest.mark.parametrize("failing", ["upload", "download"])
def test_a_transfer_that_runs_short_of_memory_loses_nothing(failing, transfers, monkeypatch):
    expected, plain = (
        np.asarray(gt.gaussian_blur(gt.to_device(IMAGE), 1, axes="TYX")),
        getattr(transfer, failing),
    )

    def move(*args):
        if transfers.count(failing) == 2:
            transfers.append(failing)
            raise DeviceMemoryError("short")
        plain(*args)

    monkeypatch.setattr(transfer, failing, move)
    out = np.full(IMAGE.shape, np.nan, np.float32)
    with memory_limit(1_500_000):
        assert_same(gt.gaussian_blur(IMAGE, 1, axes="TYX", out=out), expected)
    assert transfers.count(failing) > 2
