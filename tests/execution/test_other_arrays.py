"""Tensors, CuPy, DLPack, xarray, zarr and memory-mapped arrays."""

import os

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import assert_same, blobs, memory_limit
from support.cases import first_cases

IMAGE = blobs((6, 20, 30))
IMAGE_CASES = [case for case in first_cases() if case.has_input and case.makes_pixels]


@pytest.fixture(params=["cpu", "cuda"])
def to_tensor(request):
    if os.environ.get("CI"):
        import torch
    else:
        torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("torch has no CUDA device")
    return lambda array, dtype=None: torch.from_numpy(array).to(
        request.param, dtype and getattr(torch, dtype)
    )


@pytest.mark.parametrize("case", IMAGE_CASES, ids=str)
def test_every_operation_takes_and_returns_tensors(case, to_tensor):
    image = case.tiny_image()
    tensor = to_tensor(image)
    result = case(tensor)
    assert (type(result), result.device) == (type(tensor), tensor.device)
    np.testing.assert_array_equal(result.cpu(), case(image))
    if result.dtype != tensor.dtype:
        assert result.max() >= result.min()  # torch can compute with it


def test_awkward_tensors(to_tensor):
    values = (IMAGE // 8).astype(np.float32)  # which bfloat16 holds exactly
    expected = gt.gaussian_blur(values)
    for tensor in (
        to_tensor(values, "bfloat16"),
        to_tensor(values).requires_grad_(),
        to_tensor(np.ascontiguousarray(values.T)).permute(2, 1, 0),
    ):
        assert_same(gt.to_device(tensor), values)
        assert_same(gt.gaussian_blur(tensor).cpu(), expected)
        assert_same(gt.gaussian_blur(gt.as_image(tensor)).data.cpu(), expected)
        assert_same(gt.combine(values, tensor), 2 * values)
        assert gt.threshold_value(tensor) == gt.threshold_value(values)


def test_cupy():
    cupy = pytest.importorskip("cupy")
    result = gt.gaussian_blur(cupy.asarray(IMAGE)[:, ::-1])
    assert_same(result.get(), gt.gaussian_blur(IMAGE[:, ::-1]))


def test_any_dlpack_array():
    class Exporter:
        __dlpack__ = IMAGE.__dlpack__
        __dlpack_device__ = IMAGE.__dlpack_device__

    assert_same(gt.to_device(Exporter()), IMAGE)
    assert_same(gt.gaussian_blur(Exporter()), gt.gaussian_blur(IMAGE))


@pytest.fixture
def labelled():
    xarray = pytest.importorskip("xarray")
    coords = {"time": [0, 5, 15], "z": [0, 2.0], "y": 9 - 0.5 * np.arange(20), "well": "A1"}
    dims = ["time", "z", "y", "x"]
    return xarray.DataArray(IMAGE.reshape(3, 2, 20, 30), coords, dims, "DAPI", {"lens": "40x"})


def test_xarray_keeps_its_labels_and_its_dims_are_the_axes(labelled):
    expected = labelled.copy(data=gt.gaussian_blur(labelled.values, axes="TZYX"))
    assert gt.gaussian_blur(labelled).identical(expected)
    assert gt.gaussian_blur(labelled[:, 0]).identical(
        labelled[:, 0].copy(data=gt.gaussian_blur(labelled.values[:, 0], axes="TYX"))
    )
    assert gt.threshold_value(labelled).shape == (3,)
    assert gt.as_image(labelled[:, 0]).axes == "TYX"


def test_xarray_coordinates_follow_a_new_grid(labelled):
    assert gt.project(labelled).identical(labelled.max("z", keep_attrs=True))
    halved = gt.rescale(labelled, (1, 0.5, 0.5))
    np.testing.assert_allclose(halved.y, labelled.y.values.reshape(-1, 2).mean(1))
    assert halved.time.identical(labelled.time)


@pytest.mark.usefixtures("clean_device")
def test_zarr_streams_into_zarr_in_pieces(tmp_path, monkeypatch):
    zarr = pytest.importorskip("zarr")
    image = blobs((30, 40, 50))
    source = zarr.create_array(tmp_path / "in.zarr", data=image, chunks=(8, 16, 16))
    out = zarr.create_array(tmp_path / "out.zarr", shape=image.shape, dtype="f4")
    monkeypatch.setattr("napari_gpu_tools.execution.tiling.volumes._PIECE_BYTES", 9000)
    with memory_limit(300_000):
        assert gt.gaussian_blur(source, out=out) is out
    assert_same(out[...], gt.gaussian_blur(image))
    with pytest.raises(ValueError, match="out must be another array"):
        gt.gaussian_blur(out, out=zarr.open_array(tmp_path / "out.zarr"))
