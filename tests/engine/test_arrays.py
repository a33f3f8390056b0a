import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime
from support import assert_same, memory_limit, noise


@pytest.fixture(params=["direct", "staged"])
def transfer_route(request, monkeypatch):
    runtime = current_runtime()
    traits = dataclasses.replace(runtime.traits, is_cpu=request.param == "direct")
    monkeypatch.setattr(runtime, "traits", traits)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4"])
def test_round_trip(dtype):
    array = noise((3, 5, 7), dtype)
    resident = gt.to_device(array)
    assert (resident.shape, resident.dtype, resident.size) == (array.shape, array.dtype, 105)
    assert gt.to_device(resident) is resident
    assert_same(resident, array)


@pytest.mark.usefixtures("transfer_route")
def test_large_transfers_in_any_layout():
    array = noise((5, 1021, 1019), np.uint16)
    for form in (array, np.asfortranarray(array), array[::-1, :, ::-2], array.astype(">u2")):
        assert_same(gt.to_device(form), form.astype(np.uint16))
    target = np.zeros((1019, 1021, 5), np.int64).T
    gt.to_device(array).download_into(target)
    np.testing.assert_array_equal(target, array)


@pytest.mark.usefixtures("transfer_route")
@pytest.mark.parametrize("size", [10, 3_000_000])
def test_floats_that_float32_cannot_hold_are_refused(size):
    array = np.arange(size, dtype=np.float64)
    assert_same(gt.to_device(array), array.astype(np.float32))
    array[-1] = 1e300
    with pytest.raises(ValueError, match=r"float64.*infinite"):
        gt.to_device(array)
    array[:] = 1e9
    assert_same(gt.to_device(array), array.astype(np.float32))
    array[-1] += 1
    with pytest.raises(ValueError, match=r"float64.*one value"):
        gt.gaussian_blur(array)


@pytest.mark.usefixtures("transfer_route")
@pytest.mark.parametrize("shape", [(725, 727), (7, 1021, 1019)])
def test_a_large_mask_arrives_as_zeros_and_ones(shape):
    stored = noise(shape, np.uint8) * (noise(shape, np.uint16) % 3 == 0)
    for form in (stored, stored[::-1]):
        assert_same(gt.to_device(form.view(bool)).view(np.uint8), (form > 0).astype(np.uint8))


@pytest.mark.usefixtures("transfer_route")
def test_a_mask_that_takes_all_the_memory_is_uploaded():
    mask = noise((2048, 2048), np.uint8) > 100
    gt.release_memory()
    with memory_limit(gt.usage().in_use + mask.nbytes):
        assert_same(gt.to_device(mask), mask)


def test_true_stored_as_255_is_one():
    mask = np.array([0, 255, 1], np.uint8).view(bool)
    assert gt.gaussian_blur(mask, 0).tolist() == [0, 1, 1]


@pytest.mark.parametrize("array", [np.zeros(3, complex), np.array(["a"]), np.array([None])])
def test_other_dtypes_are_refused(array):
    with pytest.raises(TypeError, match="array must have a bool, integer or float dtype"):
        gt.to_device(array)


@given(array_shapes(min_dims=0, max_dims=6, min_side=0, max_side=5), st.data())
def test_indexing_follows_numpy(shape, data):
    array = np.asarray(noise(shape, np.uint16))
    index = data.draw(basic_indices(shape, allow_newaxis=True))
    resident = gt.to_device(array)
    assert_same(resident[index], array[index])
    array[index] = resident[index] = noise(array[index].shape[-1:], np.uint16, seed=1)
    assert_same(resident, array)


def test_bad_indices():
    resident = gt.to_device(np.zeros((2, 3), np.uint8))
    with pytest.raises(IndexError, match="out of bounds"):
        resident[2]
    with pytest.raises(TypeError, match="index must be"):
        resident[[0, 1]]


@pytest.mark.parametrize(
    ("source", "target"), [("f4", "i2"), ("i8", "u1"), ("f4", "?"), ("?", "f4")]
)
def test_astype_follows_numpy(source, target):
    array = noise((4, 9), source)
    assert_same(gt.to_device(array).astype(target), array.astype(target))


def test_pickling_goes_through_the_host():
    array = noise((4, 9))
    assert_same(pickle.loads(pickle.dumps(gt.to_device(array))), array)
