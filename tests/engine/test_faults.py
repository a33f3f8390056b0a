"""Injected faults: nothing leaks, and the next call works."""

import itertools

import numpy as np
import pyopencl as cl
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime, kernels
from napari_gpu_tools.engine.device import pacing
from napari_gpu_tools.engine.memory import pool
from support import assert_same, blobs, run_python
from support.cases import all_cases

pytestmark = pytest.mark.usefixtures("clean_device")
IMAGE = blobs((6, 20, 37))


def chain(image):
    mask = gt.threshold(gt.gaussian_blur(image, 1))
    return np.asarray(gt.label(gt.erode(mask, 1, footprint="box")))


def fail_at(patch, owner, method, step, fault):
    """Make the call number `step` of a method run `fault`; returns the list of faults made."""
    original, calls, made = getattr(owner, method), itertools.count(), []

    def faulty(*args, **options):
        if next(calls) == step:
            made.append(step)
            fault()
        return original(*args, **options)

    patch.setattr(owner, method, faulty)
    return made


def raising(error):
    def fault():
        raise error

    return fault


def out_of_memory():
    current_runtime().call(raising(cl.MemoryError("MEM_OBJECT_ALLOCATION_FAILURE")))


@pytest.mark.parametrize(("owner", "method"), [(pool.Pool, "lend"), (pacing.Pacer, "run")])
def test_a_chain_recovers_from_a_shortage_at_every_step(monkeypatch, owner, method):
    expected = chain(IMAGE)
    for step in itertools.count():
        with monkeypatch.context() as patch:
            faults = fail_at(patch, owner, method, step, out_of_memory)
            assert_same(chain(IMAGE), expected)
        assert gt.usage().in_use == 0
        if not faults:
            break
    assert step > 15


@pytest.mark.parametrize("case", all_cases(), ids=str)
@pytest.mark.parametrize(("owner", "method"), [(pool.Pool, "lend"), (pacing.Pacer, "run")])
def test_ctrl_c_at_any_step_frees_everything(monkeypatch, case, owner, method):
    image = case.tiny_image()
    expected = case(image)
    for step in range(40):
        gt.release_memory()
        with monkeypatch.context() as patch:
            faults, kept = fail_at(patch, owner, method, step, raising(KeyboardInterrupt)), None
            try:
                case(image)
            except KeyboardInterrupt as error:
                kept = error  # as a notebook would
        assert (kept is not None, gt.usage().in_use) == (bool(faults), 0)
        if not faults:
            break
    assert_same(case(image), expected)


def test_memory_taken_by_another_program_means_smaller_tiles(monkeypatch):
    image = blobs((40, 100, 100))
    expected = chain(image)
    gt.release_memory()
    memory = current_runtime().pool
    create = memory._create

    def create_within_one_megabyte(size):
        if sum(memory.counts()[:2]) + size > 1_000_000:
            out_of_memory()
        return create(size)

    monkeypatch.setattr(memory, "_create", create_within_one_megabyte)
    assert_same(chain(image), expected)


def test_a_device_error_loses_its_arrays_and_the_next_call_works():
    # The context that is lost is one of its own, so that other tests keep their programs.

    run = run_python("""
        import pyopencl as cl, pytest
        from napari_gpu_tools.engine.device import pacing
        resident, run = gt.to_device(np.ones((9, 9))), pacing.Pacer.run
        def fault():
            raise cl.RuntimeError("clFinish failed: OUT_OF_RESOURCES")
        pacing.Pacer.run = lambda pacer, *args: resident.runtime.call(fault)
        with pytest.raises(gt.DeviceError, match="failed: OUT_OF_RESOURCES"):
            gt.gaussian_blur(resident)
        pacing.Pacer.run = run
        for use in (np.asarray, gt.gaussian_blur, gt.to_device):
            with pytest.raises(gt.DeviceError, match="This data was lost"):
                use(resident)
        print(gt.gaussian_blur(np.ones((9, 9))).round(3).min(), gt.usage().in_use)
    """)
    assert run.stdout == "1.0 0\n", run.stderr


def test_out_of_resources_at_a_launch_means_smaller_tiles_and_loses_nothing(monkeypatch):
    image, resident = blobs((40, 100, 100)), gt.to_device(IMAGE)
    expected, run, refused = chain(image), pacing.Pacer.run, []

    def run_if_small(pacer, *args):
        if gt.usage().in_use > 1_000_000:
            refused.append(1)
            error = cl.RuntimeError("clEnqueueNDRangeKernel failed: OUT_OF_RESOURCES")
            current_runtime().call(raising(error))
        run(pacer, *args)

    monkeypatch.setattr(pacing.Pacer, "run", run_if_small)
    assert_same(chain(image), expected)
    assert refused
    assert_same(resident, IMAGE)


def test_out_of_resources_in_queued_work_means_a_new_context_and_smaller_tiles():
    run = run_python("""
        import pyopencl as cl, pytest
        from napari_gpu_tools.engine import current_runtime
        from napari_gpu_tools.engine.device import pacing
        from support import assert_same, noise
        image, run, most = noise((3, 400, 400)), pacing.Pacer.run, 500_000
        expected, resident = gt.gaussian_blur(image, axes="TYX"), gt.to_device(image[0, 0])
        def fault():
            raise cl.RuntimeError("clWaitForEvents failed: OUT_OF_RESOURCES")
        def run_if_small(*args):
            current_runtime().call(fault) if gt.usage().in_use > most else run(*args)
        pacing.Pacer.run = run_if_small
        assert_same(gt.gaussian_blur(image, axes="TYX"), expected)
        with pytest.raises(gt.DeviceError, match="This data was lost"):
            np.asarray(resident)
        most = 0
        with pytest.raises(gt.DeviceError, match="failed: OUT_OF_RESOURCES"):
            gt.gaussian_blur(image)
    """)
    assert run.returncode == 0, run.stderr


def test_python_exits_while_a_live_step_runs():
    run = run_python("""
        import threading
        from napari_gpu_tools.workflow.worker import Task, Worker
        image, started = np.ones((500, 500)), threading.Event()
        def for_ever(evaluator):
            while True:
                gt.gaussian_blur(image, progress=lambda fraction: started.set())
        Worker(lambda: None).run(Task(0, 0, "", for_ever, print), frozenset())
        started.wait()
        import faulthandler
        faulthandler.dump_traceback_later(60, exit=True)
    """)
    assert run.returncode == 0, run.stderr


def test_a_failed_build_names_the_device_and_spares_the_rest(device):
    with pytest.raises(
        gt.DeviceError, match=r"(?s)copy\.cl failed to build.*no_such_type"
    ) as error:
        kernels("engine/copy", T="no_such_type")
    assert device.name in str(error.value)
    assert gt.label(np.array([1, 0, 1])).tolist() == [1, 0, 2]


def test_long_launches_are_sliced_and_can_be_cancelled(monkeypatch):
    image = gt.to_device(blobs((40, 300, 300)))
    expected = np.asarray(gt.gaussian_blur(image, 2, mode="constant"))  # in passes on any device
    monkeypatch.setattr(pacing, "SLICE_SECONDS", 1e-9)
    monkeypatch.setattr(pacing, "_GROUPS_PER_UNIT", 1)
    beats = []
    with pacing.listening(lambda: beats.append(1)):
        assert_same(gt.gaussian_blur(image, 2, mode="constant"), expected)
    assert len(beats) > 12  # three launches at most
    with pacing.listening(raising(InterruptedError)), pytest.raises(InterruptedError):
        gt.gaussian_blur(image, 2)
