"""Results reuse the host memory of dead ones, and never that of one which is still in use."""

import dataclasses
import gc
import os
import pickle

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime
from napari_gpu_tools.engine.memory import host_pool
from support import run_python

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


@pytest.fixture
def pinning(monkeypatch):
    """As on a card whose driver pins arrays. Gives the pinned bytes."""
    runtime = current_runtime()
    gt.release_memory()
    monkeypatch.setattr(runtime, "traits", dataclasses.replace(runtime.traits, pins_arrays=True))
    return lambda: sum(block.size for block in host_pool._pinned.values())


def test_memory_is_pinned_once_it_is_reused_and_its_result_outlives_the_pin(pinning):
    result = filled(1)
    assert pinning() == 0
    del result
    result = filled(2)
    assert pinning() >= result.nbytes
    assert (gt.combine(result[100:], 1.0) == 3).all()  # which is uploaded from there
    gt.release_memory()
    assert pinning() == 0
    assert (result == 2).all()


def test_the_pinned_memory_is_bounded(pinning, monkeypatch):
    monkeypatch.setattr(host_pool, "idle_limit", lambda: 4 * 2**20)
    kept = [(filled(0).sum(), filled(n))[1] for n in range(6)]
    assert 2**21 < pinning() <= 4 * 2**20
    assert [result.max() for result in kept] == list(range(6))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_has_a_copy_of_its_own_of_a_pinned_result():
    code = """
        import os
        for _ in range(3):
            result = gt.combine(np.zeros((600, 500), np.float32), 7.0)
        if (child := os.fork()) == 0:
            seen = int(result[5, 5])
            result[:] = 9
            os._exit(seen)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), result.max())
    """
    assert run_python(code).stdout.split() == ["7", "7.0"]
