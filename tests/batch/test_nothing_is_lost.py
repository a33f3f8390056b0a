import errno
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.batch import stages
from napari_gpu_tools.batch.runner import Batch
from napari_gpu_tools.batch.values import Description
from support import assert_same
from support.batches import ALWAYS, fill, outcomes, rows, run, visible

KILLED_WHILE_WRITING = """
import os
import numpy as np
import napari_gpu_tools as gt

def process(image):
    return {"copy": image, "top": np.asarray(image).max()}

def dying(draft, path, replace=os.replace):
    if str(path).endswith("2-copy.ome.tif") and "DIE" in os.environ:
        os.truncate(draft, 100)
        os._exit(9)
    replace(draft, path)

os.replace = dying
gt.run_batch(process)
"""


def copying(image):
    return {"copy": image, "top": np.asarray(image).max()}


def test_a_bad_file_is_named_and_the_rest_go_on(folder, out, capsys):
    fill(folder, "a.tif", "d.tif")
    (folder / "b.tif").write_bytes((folder / "a.tif").read_bytes()[:300])
    fill(folder, "c.tif", shape=(7, 7))

    def process(image):
        return copying(image) | {"ratio": 1 / (image.shape[0] - 7)}

    assert run(process, folder, "--out", out) == 1
    printed = capsys.readouterr()
    assert "Failed: b.tif" in printed.err
    assert "Failed: c.tif: ZeroDivisionError" in printed.err
    assert "2 of 4 files done, 2 failed" in printed.out
    assert [file["status"] for file in outcomes(out)] == ["done", "failed", "failed", "done"]
    assert visible(out) == ["a-copy.ome.tif", "d-copy.ome.tif", "results.csv", *ALWAYS]


@pytest.mark.parametrize("result", [None, np.zeros(3), {"a": None}, {1: 2}, {"a": ["text"]}])
def test_a_wrong_return_value_is_explained(folder, out, result):
    fill(folder, "a.tif")
    assert run(lambda image: result, folder, "--out", out) == 1
    assert "must" in outcomes(out)[0]["error"]


def test_a_full_disk_leaves_no_part_of_a_files_results(folder, out, monkeypatch):
    def write(path, image):
        if path.name == "a-second.ome.tif":
            raise OSError(errno.ENOSPC, "No space left on device")
        gt.write(path, image)

    fill(folder, "a.tif", "b.tif")
    monkeypatch.setattr(stages, "write", write)
    assert run(lambda image: {"first": image, "second": image}, folder, "--out", out) == 1
    assert visible(out) == ["b-first.ome.tif", "b-second.ome.tif", *ALWAYS]


def test_equal_names_do_not_collide(folder, out):
    names = [
        "day1/a.tif",
        "day1/a.png",
        "day1/A.npy",
        "day2/a.tif",
        "old/day1/a.tif",
        "b" * 250 + ".tif",
    ]
    images = fill(folder, *names)
    for arguments in ([folder / "day2"], [folder, "--recursive"]):
        assert run(copying, *arguments, "--out", out) == 0
    assert sorted(row["file"] for row in rows(out)) == sorted(names)
    assert len({file["outputs"]["copy"].lower() for file in outcomes(out)}) == len(names)
    for row, file in zip(rows(out), outcomes(out), strict=True):
        assert_same(gt.read(out / file["outputs"]["copy"]), images[row["file"]])


def test_result_names_cannot_leave_the_folder_or_collide(folder, out):
    fill(folder, "a.tif")
    assert run(lambda im: dict.fromkeys(["../x", "X", "", "a\nb"], im), folder, "--out", out) == 0
    names = ["a-X_2.ome.tif", "a-a_b.ome.tif", "a-result.ome.tif", "a-x.ome.tif", *ALWAYS]
    assert visible(out) == names


def test_results_beside_the_inputs_replace_none_and_are_not_taken_for_inputs(folder):
    images = fill(folder, "a.tif", "a-copy.ome.tif")
    for _ in range(2):
        assert run(copying, folder, "--out", folder) == 0
        assert len(outcomes(folder)) == 2
        for name, data in images.items():
            assert_same(gt.read(folder / name), data)
    fill(folder, f"{outcomes(folder)[0]['stem']}-later.tif")
    assert run(copying, folder, "--out", folder) == 0
    assert len(outcomes(folder)) == 3


@pytest.mark.parametrize("name", ["results.csv", *ALWAYS])
def test_other_peoples_files_are_left_alone(folder, capsys, name):
    fill(folder, "a.tif")
    (folder / name).write_text("[1]")
    assert run(copying, folder, "--out", folder) == 2
    assert name in capsys.readouterr().err
    assert (folder / name).read_text() == "[1]"


def test_a_killed_run_resumes(folder, out, tmp_path):
    images = fill(folder, *[f"{number}.tif" for number in range(5)])
    (tmp_path / "macro.py").write_text(KILLED_WHILE_WRITING)
    command = [sys.executable, tmp_path / "macro.py", folder, "--out", out]
    assert subprocess.run(command, env=os.environ | {"DIE": "1"}).returncode == 9
    before = {path: path.stat().st_mtime_ns for path in out.glob("*.tif")}
    assert sorted(path.name for path in before) == ["0-copy.ome.tif", "1-copy.ome.tif"]
    with (out / ".run/journal").open("a") as journal:
        journal.write('{"path": "cut sho')
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "5 of 5 files done (2 by an earlier run)" in done.stdout
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert rows(out) == [{"file": name, "top": str(data.max())} for name, data in images.items()]
    assert len(visible(out)) == 8


def test_what_has_changed_or_gone_is_done_again(folder, out):
    fill(folder, "a.tif", "b.tif", "c.tif")
    seen = []

    def process(image):
        seen.append(image.shape)
        return copying(image)

    assert run(process, folder, "--out", out) == 0
    fill(folder, "a.tif", shape=(9, 9))
    (out / "b-copy.ome.tif").unlink()
    assert run(process, folder, "--out", out) == 0
    assert seen[3:] == [(9, 9), (20, 30)]
    assert len(rows(out)) == 3


def test_other_parameters_are_refused(folder, out, capsys):
    def blur(image, sigma):
        return {"blur": gt.gaussian_blur(image, sigma)}

    fill(folder, "a.tif")
    assert run(partial(blur, sigma=-1), folder, "--out", out) == 1
    assert run(partial(blur, sigma=1), folder, "--out", out) == 0
    record = (out / "run.json").read_bytes()
    assert run(partial(blur, sigma=2), folder, "--out", out) == 2
    assert "other parameters (sigma was 1, and is now 2)" in capsys.readouterr().err
    assert run(partial(blur, sigma=1), folder, "--out", out, "--zarr") == 2
    assert (out / "run.json").read_bytes() == record


MACRO = """
import numpy as np
from dataclasses import dataclass
SIZES = {"sigma": [1, 2]}
PSF = np.full((3, 3), 5)
UNUSED = 10
@dataclass
class Settings:
    level: int = 20
SETTINGS = Settings()
def helper(image, gain=30):
    return image * gain + 40 + SETTINGS.level
def process(image):  # a comment
    return {"a": [helper(image) * n for n in SIZES["sigma"]], "b": PSF + 50}
"""


@pytest.mark.parametrize("has_source", [True, False])
def test_each_parameter_of_a_script_counts_and_nothing_else(tmp_path, has_source):
    def described(old="", new=""):
        path, names = tmp_path / f"{len(list(tmp_path.iterdir()))}.py", {"__name__": "__main__"}
        text = MACRO.replace(old, new)
        path.write_text(text if has_source else "")
        exec(compile(text, path, "exec"), names)
        return Description(names["process"]).main

    for change in [("[1, 2]", "[1, 3]"), ("5)", "6)"), *[(f"{n}0", "7") for n in range(2, 6)]]:
        assert described(*change) != described(), change
    for change in [("10", "7"), ("a comment", "another"), ("\ndef", "\n\n\ndef")]:
        assert described(*change) == described(), change


def test_two_runs_cannot_share_a_folder(folder, out, capsys):
    def process(image):
        return {"status": run(copying, folder, "--out", out)}

    fill(folder, "a.tif")
    assert run(process, folder, "--out", out) == 0
    assert rows(out)[0]["status"] == "2"
    assert "Another run" in capsys.readouterr().err


def test_ctrl_c_keeps_what_is_done(folder, out, clean_device):
    def process(image):
        if image.shape == (7, 7):
            raise KeyboardInterrupt
        return copying(image)

    fill(folder, "a.tif", "c.tif")
    fill(folder, "b.tif", shape=(7, 7))
    assert run(process, folder, "--out", out) == 130
    assert [file["status"] for file in outcomes(out)] == ["done", "pending", "pending"]
    assert len(rows(out)) == 1


def test_cancel_stops_in_the_middle_of_a_file(folder, out):
    asked = []

    def process(image):
        asked.append(True)
        for _ in range(1000):
            image = gt.gaussian_blur(image)
        pytest.fail("the cancel was not heard")

    fill(folder, "a.tif")
    assert Batch(process, [str(folder)], out).run(is_cancelled=lambda: bool(asked)).was_cancelled
    assert visible(out) == ALWAYS
