"""Threads that share too little memory take turns."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import empty
from napari_gpu_tools.execution.tiling import turns
from napari_gpu_tools.execution.tiling.retries import with_retries
from support import assert_same, memory_limit, noise

pytestmark = pytest.mark.usefixtures("clean_device")
MIB = 2**20
IMAGE = noise((256, 256))


@pytest.fixture
def hog(clean_device):
    """A thread in mid-work that holds all memory until the event is set."""
    holds, may_end = threading.Event(), threading.Event()

    def work():
        held = empty(MIB - 4096, np.uint8)
        holds.set()
        may_end.wait(60)
        del held

    with memory_limit(MIB), ThreadPoolExecutor(1) as thread:
        thread.submit(with_retries, work)
        assert holds.wait(60)
        yield may_end
        may_end.set()


def test_a_call_waits_for_the_thread_that_holds_the_memory(hog):
    def release_once_it_waits(fraction):
        if turns._wanting_alone:
            hog.set()

    blurred = gt.gaussian_blur(IMAGE, progress=release_once_it_waits)
    assert hog.is_set()
    assert_same(blurred, gt.gaussian_blur(IMAGE))


def test_a_waiting_call_can_be_cancelled(hog):
    def cancel_once_it_waits(fraction):
        if turns._wanting_alone:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        gt.gaussian_blur(IMAGE, progress=cancel_once_it_waits)
    assert (turns._wanting_alone, len(turns._at_work)) == ([], 1)


@pytest.mark.usefixtures("hog")
def test_a_thread_that_stands_still_is_not_waited_for_for_ever(monkeypatch):
    monkeypatch.setattr(turns, "STALL_SECONDS", 0.05)
    with pytest.raises(gt.DeviceMemoryError, match="smallest tile"):
        gt.gaussian_blur(IMAGE)


@pytest.mark.parametrize("kind", ["numpy", "device", "dask"])
def test_eight_threads_share_a_limit_that_suits_one(kind):
    image = mask = IMAGE > 400
    if kind == "dask":  # whose tasks call an operation too, on yet other threads
        lazy = pytest.importorskip("dask.array").from_array(mask, 128)
        image = lazy.map_blocks(lambda block: gt.erode(block, 0), meta=mask[:0])
    elif kind == "device":
        image = gt.to_device(mask)

    def filled(_):
        out = np.empty_like(mask) if kind == "dask" else None
        return np.asarray(gt.fill_holes(image, out=out)).tobytes()

    alone = filled(0)
    with memory_limit(1.25 * MIB), ThreadPoolExecutor(8) as threads:
        assert set(threads.map(filled, range(64))) == {alone}
