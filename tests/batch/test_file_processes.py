import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.batch import file_processes, pipeline, shared_stages, stages
from support import assert_same
from support.batches import counting, fill, outcomes, rows, run, visible

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="threads do this work elsewhere")

KILLED_BEFORE_ITS_TURN = """
import os, pathlib, sys, time
import napari_gpu_tools as gt
from napari_gpu_tools.batch import file_processes as files, shared_stages, stages

files._COUNT, shared_stages._is_worth_sharing = 1, bool
shared = shared_stages.stages_for(1, stages.Stages(dict, pathlib.Path(sys.argv[1])))
while not files._idle:
    time.sleep(0.01)
work = stages.Work(stages.Outcome("a.tif", "a"), images={"copy": gt.Image([[1.0, 2.0]])})
shared.save(work, lambda: (print(len(os.listdir(sys.argv[1])), flush=True), os._exit(9)))
"""


class Grade(str):
    __slots__ = ()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def processes(monkeypatch):
    """A process for the one reader and one for the one writer, both ready."""
    before = set(psutil.Process().children())
    monkeypatch.setattr(file_processes, "_COUNT", 2)
    monkeypatch.setattr(shared_stages, "_is_worth_sharing", bool)
    monkeypatch.setattr(pipeline, "_LANES", 1)
    file_processes.start()
    until(lambda: len(file_processes._idle) == 2)
    yield set(psutil.Process().children()) - before
    for link in file_processes._idle.copy():
        link.socket.shutdown(socket.SHUT_RDWR)
    until(lambda: not file_processes._running)


@pytest.fixture
def done_here(monkeypatch):
    """The stages that this process has done itself."""
    done = []

    def noting(name, stage):
        return lambda *given: (done.append(name), stage(*given))[1]

    for name in ("load", "save"):
        monkeypatch.setattr(stages.Stages, name, noting(name, getattr(stages.Stages, name)))
    return done


def test_the_results_are_those_of_threads(folder, out, processes, done_here, monkeypatch):
    def process(image):
        return counting(image) | {"copy": image, "top": np.asarray(image).max(), "note": "=1+1"}

    geometry = {"axes": "TYX", "spacing": 0.5, "unit": "µm", "interval": 3}
    fill(folder, "a.tif", "b é.tif", "d.tif", shape=(2, 300, 200), **geometry)
    fill(folder, "e.png", "f.npy")
    (folder / "c.tif").write_bytes((folder / "a.tif").read_bytes()[:300])
    assert run(process, folder, "--out", out) == 1
    assert not done_here

    plain = out.with_name("plain")
    with monkeypatch.context() as patch:
        patch.setattr(file_processes, "_idle", [])
        assert run(process, folder, "--out", plain) == 1
    assert len(done_here) == 12
    assert visible(out) == visible(plain)
    for name in ("results.csv", "summary.csv"):
        assert (out / name).read_bytes() == (plain / name).read_bytes()
    for ours, theirs in zip(outcomes(out), outcomes(plain), strict=True):
        for key in ("status", "error", "warnings", "outputs", "tables", "units", "axes"):
            assert ours[key] == theirs[key]
        for name in ours["outputs"].values():
            found, expected = gt.read(out / name), gt.read(plain / name)
            assert_same(found, expected)
            assert vars(found) | {"data": 0} == vars(expected) | {"data": 0}

    stamps = [file["output_stamps"] for file in outcomes(out)]
    assert run(process, folder, "--out", out) == 1
    assert [file["output_stamps"] for file in outcomes(out)] == stamps  # none is made again


def test_a_users_own_class_stays_here(folder, out, processes, done_here):
    fill(folder, "a.tif")
    assert run(lambda image: {"grade": Grade("good")}, folder, "--out", out) == 0
    assert done_here == ["save"]
    assert rows(out)[0]["grade"] == "good"
    assert len(file_processes._idle) == 2


def test_large_and_lazy_images_stay_here(folder, out, processes, done_here, monkeypatch):
    dask_array = pytest.importorskip("dask.array")

    fill(folder, "a.tif", shape=(300, 200))
    assert run(lambda image: {"lazy": dask_array.ones((9, 9))}, folder, "--out", out) == 0
    assert done_here == ["save"]
    monkeypatch.setattr(shared_stages, "_MOST_BYTES", 1000)
    assert run(lambda image: {"copy": image}, folder, "--out", out, "--overwrite") == 0
    assert done_here == ["save", "load", "save"]


def test_the_run_goes_on_if_they_are_killed(folder, out, processes):
    images = fill(folder, *[f"{n}.tif" for n in range(6)], shape=(300, 200))

    def process(image):
        if np.array_equal(image, images["2.tif"]):
            while processes:
                os.kill(processes.pop().pid, signal.SIGKILL)
        return {"copy": image}

    assert run(process, folder, "--out", out) == 0
    assert not processes
    for name, image in images.items():
        assert_same(gt.read(out / name.replace(".tif", "-copy.ome.tif")), image)


def test_a_killed_run_leaves_no_process_and_no_file(tmp_path):
    command = [sys.executable, "-c", KILLED_BEFORE_ITS_TURN, tmp_path]
    # This returns once the other process, which shares the output, has ended too.
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stdout, ended.stderr) == (9, "1\n", "")
    assert not list(tmp_path.iterdir())
