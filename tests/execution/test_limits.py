"""Absurd sizes are refused at once and by name, and large real ones are not."""

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.execution import limits, outputs
from napari_gpu_tools.execution.image import blank
from napari_gpu_tools.execution.job import Job

SMALL = np.ones((8, 16, 16), np.float32)


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments", "blamed"),
    [
        ("rescale", {"factor": 1e6}, "factor"),
        ("rescale", {"factor": 1e12}, "factor"),
        ("rescale", {"to_spacing": 1e-3, "spacing": 1}, "to_spacing"),
        ("affine_transform", {"matrix": np.eye(4), "output_shape": (10_000,) * 3}, "output_shape"),
        ("deskew", {"angle": 30, "spacing": (1, 1e-12, 1e-12)}, "spacing"),
        ("rotate", {"angle": 45, "plane": "ZX", "spacing": (1, 1, 1e-12)}, "spacing"),
    ],
)
def test_an_absurd_size(name, arguments, blamed, is_lazy):
    image = pytest.importorskip("dask.array").from_array(SMALL, 4) if is_lazy else SMALL
    with pytest.raises(ValueError, match=f"{blamed}.* asks for"):
        getattr(gt, name)(image, **arguments)


def test_a_result_larger_than_the_hosts_memory(monkeypatch):
    monkeypatch.setattr(outputs, "_host_memory", lambda: 2**32)
    with pytest.raises(MemoryError, match=r"factor=\(100.*7\.6 GiB.*has 4\.0 GiB.*as out"):
        gt.rescale(SMALL, 100)


def test_an_absurd_search():
    with pytest.raises(ValueError, match="patch_distance 100 with patch_size 7 would take"):
        gt.non_local_means(blank((200, 512, 512), np.uint8), patch_distance=100, patch_size=7)


def test_a_huge_kernel_that_nan_keeps_from_the_fft(monkeypatch):
    monkeypatch.setattr(limits, "MOST_WORK_PER_PIXEL", 1000)
    monkeypatch.setattr(limits, "MOST_WORK", 1000)
    with pytest.raises(ValueError, match="kernel, applied directly because of NaN"):
        gt.convolve(np.full((50, 50), np.nan), np.ones((41, 41)))


@pytest.mark.parametrize(
    ("name", "shape", "values"),
    [
        ("rescale", (2000, 4096, 4096), {"factor": (10, 1, 1)}),
        ("rescale", (500, 2048, 2048), {"factor": 4}),
        ("rotate", (10_000,) * 3, {"angle": 45}),
        ("non_local_means", (10_000,) * 3, {"patch_size": 7, "patch_distance": 15}),
        ("non_local_means", (50_000,) * 2, {"patch_size": 21, "patch_distance": 100}),
    ],
)
def test_large_real_work_is_accepted(name, shape, values):
    job = Job(gt.execution.DECLARATIONS[name], blank(shape, np.uint8), values)
    assert job.operation.output.size >= np.prod(shape, dtype=float)


def test_a_lazy_time_lapse_of_terabytes_is_accepted():
    da = pytest.importorskip("dask.array")
    movie = da.zeros((1000, 200, 2048, 2048), dtype=np.uint16, chunks=(1, 200, 2048, 2048))
    assert gt.rescale(movie, (2, 1, 1), axes="TZYX").nbytes > 6e12
