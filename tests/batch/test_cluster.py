import os
import runpy
import subprocess
import sys

import pytest

import napari_gpu_tools as gt
from support import assert_same
from support.batches import fill, outcomes, rows, run

distributed = pytest.importorskip("distributed")

MACRO = """
import os
from pathlib import Path
import napari_gpu_tools as gt

HAS_DIED = Path(__file__).with_name("died")

def process(image):
    blurred = gt.gaussian_blur(image, 2)
    if image.shape == (7, 7) and not HAS_DIED.exists():
        HAS_DIED.write_text(str(os.getpid()))
        os._exit(9)
    return {"blur": blurred, "process": os.getpid()}

if __name__ == "__main__":
    gt.run_batch(process)
"""


@pytest.fixture
def macro(tmp_path):
    (tmp_path / "macro.py").write_text(MACRO)
    return tmp_path / "macro.py"


def test_workers_finish_a_run_in_which_one_is_killed(folder, out, macro):
    images = fill(folder, *[f"{n}.tif" for n in range(6)]) | fill(folder, "3b.tif", shape=(7, 7))
    command = [sys.executable, macro, folder, "--out", out, "--workers", "2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert sorted(row["file"] for row in rows(out)) == sorted(images)
    survivor = next(row["process"] for row in rows(out) if row["file"] == "3b.tif")
    assert survivor != macro.with_name("died").read_text()
    for name, data in images.items():
        assert_same(gt.read(out / f"{name[:-4]}-blur.ome.tif"), gt.gaussian_blur(data, 2))


def test_a_running_scheduler_is_used_and_left_running(folder, out, macro):
    images = fill(folder, "a.tif", "c.tif")
    (folder / "b.tif").write_text("damaged")
    process = runpy.run_path(str(macro))["process"]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(
            n_workers=1, scheduler_kwargs={"dashboard": False}, **options
        ) as c,
        distributed.Client(c, set_as_default=False) as client,
    ):
        assert run(process, folder, "--out", out, "--scheduler", c.scheduler_address) == 1
        assert {int(row["process"]) for row in rows(out)} == set(client.run(os.getpid).values())
    assert [file["status"] for file in outcomes(out)] == ["done", "failed", "done"]
    assert_same(gt.read(out / "c-blur.ome.tif"), gt.gaussian_blur(images["c.tif"], 2))
