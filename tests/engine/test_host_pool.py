"""Results reuse the host memory of dead ones, and never that of one which is still in use."""

import gc
import pickle

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine.memory import host_pool

SHAPE = (600, 500)


def filled(value, shape=SHAPE):
    return gt.combine(np.zeros(shape, np.float32), float(value))


def as_layer(array):
    return pytest.importorskip("napari.layers").Image(array[:10]).data


VIEWS = {
    "itself": lambda array: array,
    "a slice": lambda array: array[5:9, ::2].T[1:],
    "a broadcast": lambda array: np.broadcast_to(array[3], (2, 500)),
    "a memoryview": lambda array: memoryview(array[7]),
    "DLPack": lambda array: np.from_dlpack(array[2:4]),
    "a pickle's buffer": lambda array: pickle.PickleBuffer(array),
    "torch": lambda array: pytest.importorskip("torch").from_numpy(array)[4:],
    "dask": lambda array: pytest.importorskip("dask.array").from_array(array, 100)[:50],
    "a layer": as_layer,
}


@pytest.mark.parametrize("view_of", VIEWS.values(), ids=VIEWS)
def test_a_result_is_not_reused_while_a_view_lives(view_of):
    view = view_of(filled(1))
    gc.collect(0)
    others = [filled(2) for _ in range(3)]
    gt.release_memory()
    assert (np.asarray(view) == 1).all()
    assert all((other == 2).all() for other in others)


def test_dead_results_are_reused_counted_and_released():
    gt.release_memory()
    first = filled(1)
    address = first.ctypes.data
    assert gt.usage().host_cached == 0
    del first
    assert gt.usage().host_cached == pytest.approx(4 * 600 * 500, rel=0.04)
    second = np.asarray(gt.to_device(np.ones(SHAPE[::-1], np.int32)))
    assert (second.ctypes.data, gt.usage().host_cached) == (address, 0)
    assert (type(second), second.flags.writeable, second.flags.c_contiguous) == (
        np.ndarray,
        True,
        True,
    )
    del second
    gt.release_memory()
    assert gt.usage().host_cached == 0


def test_the_idle_memory_is_bounded(monkeypatch):
    gt.release_memory()
    monkeypatch.setattr(host_pool, "idle_limit", lambda: 4 * 2**20)
    results = [filled(n, (600 + 50 * n, 500)) for n in range(6)] + [filled(1, (3000, 500))]
    results.clear()
    assert 2**20 < gt.usage().host_cached <= 4 * 2**20
