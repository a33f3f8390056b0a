"""No run reports an old number, counts an image twice, or replaces someone's file."""

import json
import os
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import napari_gpu_tools as gt
from support.batches import ALWAYS, counting, fill, outcomes, rows, run, squares, summary, visible

HEAD = """
import dataclasses, enum, functools, json, os, pathlib
import numpy as np, pandas as pd, tifffile
import napari_gpu_tools as gt
"""
DRAWN = np.full((8, 24), 7, np.uint8)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, with two inputs."""
    (tmp_path / "project/in").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.syspath_prepend(tmp_path / "project")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    gt.write("in/a.tif", squares(1)[0])
    gt.write("in/b.tif", squares(2)[0])
    return tmp_path / "project"


@pytest.fixture
def out():
    return Path("out")


def run_script(setting, use, *more):
    """As a new program would, with the script's own modules imported afresh."""
    Path("macro.py").write_text(f"{HEAD}{setting}\ndef process(image):\n    {use}\n")
    try:
        return run(runpy.run_path("macro.py")["process"], "in", "--out", "out", *more)
    finally:
        for name in ("helper", "deep", "deep.inner"):
            sys.modules.pop(name, None)


def set_everywhere(value, monkeypatch):
    monkeypatch.setenv("LEVEL", str(value))
    Path("deep").mkdir(exist_ok=True)
    Path("deep/__init__.py").write_text("from .inner import Inner")
    Path("deep/inner.py").write_text(f"class Inner:\n    level = {value}")
    Path("helper.py").write_text("def level():\n    import deep\n    return deep.Inner.level")
    Path("level.json").write_text(str(value))
    Path("plate.csv").write_text(f"level\n{value}")
    for name in ("psf.tif", "psf.zarr"):
        gt.write(name, np.full((2, 2), value, np.uint8))


SETTINGS = {
    "class attribute": ("class C:\n    level = VALUE", "C.level"),
    "dataclass default": ("@dataclasses.dataclass\nclass P:\n    n: int = VALUE", "P().n"),
    "enum": ("class E(enum.Enum):\n    A = VALUE", "E.A.value"),
    "slice": ("CROP = np.s_[:VALUE]", "len(image.data[CROP])"),
    "cached helper": ("@functools.cache\ndef level():\n    return VALUE", "level()"),
    "dict that is written to": ("P = {'level': VALUE}", "P['level']; P['last'] = 0"),
    "module of a module": ("", "0; import helper; used = helper.level()"),
    "class from outside": ("class C:\n    level = int(os.environ['LEVEL'])", "C.level"),
    "slice from outside": ("S = slice(int(os.environ['LEVEL']))", "S.stop"),
    "table": ("PLATE = pd.read_csv('plate.csv')", "int(PLATE.level[0])"),
    "file of settings": ("", "json.loads(pathlib.Path('level.json').read_text())"),
    "named image": ("PSF = 'psf.tif'", "gt.read(PSF).data[0, 0]"),
    "computed name": ("", "tifffile.imread('.'.join(['psf', 'tif']))[0, 0]"),
    "computed zarr": ("", "gt.read('.'.join(['psf', 'zarr'])).data[0, 0]"),
    "image read at the top": ("P = {0: gt.read('psf.tif')}", "P[0].data[0, 0]; P[1] = 0"),
}


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_changed_setting_is_refused_until_overwritten(out, monkeypatch, capsys, kind):
    def run_with(value, *more):
        setting, use = SETTINGS[kind]
        use = f"used = {use}; return {{'used': used}}"
        return run_script(setting.replace("VALUE", str(value)), use, *more)

    set_everywhere(1, monkeypatch)
    assert run_with(1) == run_with(1) == 0
    assert "(2 by an earlier run)" in capsys.readouterr().out
    set_everywhere(3, monkeypatch)
    assert run_with(3) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert run_with(3, "--overwrite") == run_with(3) == 0
    assert [row["used"] for row in rows(out)] == ["3", "3"]
    assert visible(out) == ["results.csv", *ALWAYS]


def test_comments_and_files_that_process_writes_are_no_settings(capsys):
    use = "gt.write(SEEN, image); gt.read(SEEN); print(1, file=LOG); return {'n': 1}"
    setting = "import io\nSEEN, LOG = 'seen.tif', io.StringIO()"
    assert run_script(setting, use) == 0
    fill(Path("in"), "c.tif")
    assert run_script(setting, use) == run_script(f"# why\n\n{setting}", use) == 0
    assert "(3 by an earlier run)" in capsys.readouterr().out


def test_a_file_that_changes_during_a_run_is_noticed():
    use = "n = np.load('psf.npy'); CHANGE(); return {'n': int(n)}"
    np.save("psf.npy", 1)
    # Another thread stands for another program.
    setting = (
        "from concurrent.futures import ThreadPoolExecutor as Pool\n"
        "def CHANGE():\n    with Pool() as pool: pool.submit(np.save, 'psf.npy', 2)"
    )
    assert run_script(setting, use) == 0
    assert run_script(setting, use) == 2


def copy_without_times(old, new):
    shutil.copytree(old, new, copy_function=shutil.copyfile)


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree, copy_without_times])
def test_a_moved_or_copied_project_counts_each_file_once(project, out, monkeypatch, capsys, move):
    gt.write("psf.tif", DRAWN)
    use = "return {'top': np.asarray(image).sum() + gt.read('psf.tif').data[0, 0]}"
    assert run_script("", use) == 0
    before = rows(out)
    monkeypatch.chdir(project.parent)
    move("project", "other")
    monkeypatch.chdir("other")
    assert run_script("", use) == 0
    assert rows(out) == before
    assert ("2 by an earlier run" in capsys.readouterr().out) == (move is not copy_without_times)
    gt.write("psf.tif", DRAWN + 1)
    assert run_script("", use) == 2


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree, copy_without_times, os.symlink])
def test_moved_copied_or_linked_inputs_count_once(out, move):
    assert run(counting, "in", "--out", out) == 0
    move("in", "raw")
    gt.write("raw/b.tif", squares(3)[0])
    assert run(counting, "raw", "--out", out) == 0
    assert summary(out, "file", "count") == [("a.tif", "1"), ("b.tif", "3")]


@pytest.mark.parametrize(("renames", "counts"), [(["ac"], "21"), (["bc", "ab"], "12")])
def test_a_renamed_input_counts_once(out, renames, counts):
    os.utime("in/a.tif", (1e9, 1e9))
    assert run(counting, "in", "--out", out) == 0
    for old, new in renames:
        Path(f"in/{old}.tif").rename(f"in/{new}.tif")
    assert run(counting, "in", "--out", out) == 0
    assert summary(out, "file", "count") == [("b.tif", counts[0]), ("c.tif", counts[1])]
    assert not (out / "a-labels.ome.tif").exists()


def test_another_plate_with_the_same_names_is_added_unless_the_first_is_gone(out, capsys):
    assert run(counting, "in", "--out", out) == 0
    for plate in ("second", "third"):
        fill(Path(plate), "a.tif")
    assert run(counting, "second", "--out", out) == 0
    assert summary(out, "file") == [("in/a.tif",), ("in/b.tif",), ("second/a.tif",)]
    Path("second/a.tif").unlink()
    os.utime("third/a.tif", (1e9, 1e9))
    assert run(counting, "third", "--out", out) == 2
    assert "may be that image" in capsys.readouterr().err


def test_an_input_that_is_not_named_again_keeps_its_rows_unless_it_changes(out, capsys):
    gt.write("in/c.tif", squares(3)[0])
    assert run(counting, "in", "--out", out) == 0
    Path("in/b.tif").unlink()
    gt.write("in/c.tif", squares(4)[0])
    assert run(counting, "in/a.tif", "--out", out) == 0
    assert "'b.tif' can no longer be found" in capsys.readouterr().err
    assert summary(out, "count", "status") == [("1", "done"), ("2", "done"), ("", "pending")]


@pytest.mark.parametrize("first", ["in", "in/first"])
def test_an_earlier_runs_results_are_inputs_only_on_their_own(out, capsys, first):
    assert run(counting, "in", "--out", first) == 0
    gt.write(f"{first}/a-labels.ome.tif", DRAWN)
    assert run(counting, "in", "--out", first, "--overwrite") == 0
    assert run(counting, "in", "--recursive", "--out", out) == 0
    assert summary(out, "file") == [("a.tif",), ("b.tif",)]
    assert "results of a run" in capsys.readouterr().err
    assert run(counting, f"{first}/*-labels.ome.tif", "--out", "chained") == 0
    assert len(outcomes(Path("chained"))) == 2


def test_an_input_that_now_fails_has_its_old_results_set_aside(out):
    assert run(counting, "in", "--out", out) == 0
    for name in "ab":
        Path(f"in/{name}.tif").write_text("junk")
    assert run(counting, "in", "--out", out) == 1
    assert visible(out) == ["run.json", "set-aside", "summary.csv"]
    assert summary(out, "file", "status") == [("a.tif", "failed"), ("b.tif", "failed")]
    assert gt.read(out / "set-aside/b-labels.ome.tif").data.max() == 2
    assert len(rows(out / "set-aside")) == 3


def test_no_old_result_is_in_place_while_a_run_goes_on(out):
    assert run(counting, "in", "--out", out) == 0
    seen = []

    def process(image):
        seen.append(visible(out))
        raise KeyboardInterrupt

    assert run(process, "in", "--out", out, "--overwrite") == 130
    assert seen == [["run.json", "set-aside"]]


@pytest.mark.parametrize("zarr", [[], ["--zarr"]])
def test_a_corrected_result_stays_or_is_set_aside(out, capsys, zarr):
    name = f"a-labels.ome.{'zarr' if zarr else 'tif'}"
    for number, kept in enumerate([name, f"2-{name}"]):
        assert run(counting, "in", "--out", out, *zarr) == 0
        gt.write(out / name, DRAWN + number)
        assert run(counting, "in", "--out", out, *zarr) == 0
        assert np.max(gt.read(out / name).data) == 7 + number
        assert run(counting, "in", "--out", out, "--overwrite", *zarr) == 0
        assert f"kept as set-aside/{kept}" in capsys.readouterr().err
        assert np.max(gt.read(out / "set-aside" / kept).data) == 7 + number
    assert visible(out / "set-aside") == [f"2-{name}", name]


def test_a_mask_drawn_for_a_failed_input_and_edited_tables_are_kept(out):
    Path("in/a.tif").write_text("junk")
    assert run(counting, "in", "--out", out) == 1
    gt.write(out / "a-labels.ome.tif", DRAWN)
    for name in ("results.csv", "summary.csv"):
        (out / name).write_text("my notes")
    gt.write("in/a.tif", squares(1)[0])
    assert run(counting, "in", "--out", out) == 0
    assert gt.read(out / "set-aside/a-labels.ome.tif").data.max() == 7
    assert [path.read_text() for path in out.glob("set-aside/*.csv")] == ["my notes"] * 2
    assert summary(out, "count") == [("1",), ("2",)]


@pytest.fixture
def held(monkeypatch):
    """Names of files that cannot be moved, replaced or deleted, as on Windows while in use."""
    names = set()

    def refusing(function):
        def refuse(*paths, **options):
            if any(Path(path).name in names for path in paths):
                raise PermissionError(13, "Permission denied")
            return function(*paths, **options)

        return refuse

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    return names


def test_rows_are_kept_in_one_file_for_each_run_while_they_are_needed(out):
    def kept():
        return set((out / ".run").glob("*.rows"))

    assert run(counting, "in", "--out", out) == 0
    (first,) = kept()
    gt.write("in/b.tif", squares(3)[0])
    assert run(counting, "in", "--out", out) == 0
    assert len(kept() - {first}) == 1
    assert [row["file"] for row in rows(out)] == ["a.tif", *["b.tif"] * 3]
    before = kept()
    assert run(counting, "in", "--out", out, "--overwrite") == 0
    assert len(kept()) == len(kept() - before) == 1


@pytest.mark.parametrize("ending", [b"", bytes(40)])
def test_rows_that_never_reached_the_disk_are_made_again(out, capsys, ending):
    assert run(counting, "in", "--out", out) == 0
    before, (kept,) = rows(out), (out / ".run").glob("*.rows")
    kept.write_bytes(kept.read_bytes()[:-40] + ending)
    assert run(counting, "in", "--out", out) == 0
    assert "(1 by an earlier run)" in capsys.readouterr().out
    assert rows(out) == before


def test_a_record_of_format_2_with_a_file_of_rows_for_each_image_resumes(out, capsys):
    def process(image):
        return {"top": int(np.asarray(image).max())}

    assert run(process, "in", "--out", out) == 0
    record = json.loads((out / "run.json").read_bytes()) | {"format_version": 2}
    for top, file in enumerate(record["files"]):
        del file["rows_file"], file["rows_at"]
        (out / f".run/{file['stem']}.json").write_text(f'[{{"numbers": [[{top}]]}}, [[{top}]]]')
    (out / "run.json").write_text(json.dumps(record))
    gt.write("in/b.tif", squares(3)[0])
    assert run(process, "in", "--out", out) == 0
    assert "(1 by an earlier run)" in capsys.readouterr().out
    assert [row["top"] for row in rows(out)] == ["0", "100"]
    assert summary(out, "top") == [("0",), ("100",)]
    assert [path.name for path in (out / ".run").glob("*.json")] == ["a.json"]


def test_a_table_that_is_open_elsewhere_loses_nothing(out, capsys, held):
    assert run(counting, "in", "--out", out) == 0
    held.add("results.csv")
    gt.write("in/b.tif", squares(3)[0])
    assert run(counting, "in", "--out", out) == 1
    assert "results.csv cannot be replaced" in capsys.readouterr().err
    assert summary(out, "count") == [("1",), ("3",)]
    spare = rows(out, "results.new.csv")
    held.clear()
    assert run(counting, "in", "--out", out) == 0
    assert "(2 by an earlier run)" in capsys.readouterr().out
    assert rows(out) == spare
    assert len(spare) == 4
    assert visible(out) == ["a-labels.ome.tif", "b-labels.ome.tif", "results.csv", *ALWAYS]


def test_a_mapped_result_fails_its_own_input_alone(out, capsys, held):
    assert run(counting, "in", "--out", out) == 0
    held.add("a-labels.ome.tif")
    for name in "ab":
        gt.write(f"in/{name}.tif", squares(4)[0])
    assert run(counting, "in", "--out", out) == 1
    assert "Failed: a.tif: a-labels.ome.tif cannot be replaced" in capsys.readouterr().err
    assert summary(out, "count") == [("",), ("4",)]
    held.clear()
    assert run(counting, "in", "--out", out) == 0
    assert gt.read(out / "a-labels.ome.tif").data.max() == 4


def test_a_record_that_is_open_elsewhere_loses_nothing(out, capsys, held):
    def process(image):
        held.add("run.json")
        return counting(image)

    assert run(process, "in", "--out", out) == 1
    held.clear()
    assert run(process, "in", "--out", out) == 0
    assert "(2 by an earlier run)" in capsys.readouterr().out


@pytest.mark.parametrize("arguments", [["in"], ["in", "--recursive"], ["in/*"]])
def test_an_unreadable_subfolder_is_named_and_passed_over(out, capsys, monkeypatch, arguments):
    def refusing(function):
        def refuse(path, **options):
            if "lost+found" in (path.parent.name, path.name * (function.__name__ == "iterdir")):
                raise PermissionError(13, "Permission denied")
            return function(path, **options)

        return refuse

    Path("in/lost+found").mkdir()
    for name in ("iterdir", "stat"):  # modes would not keep the administrator out
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    assert run(counting, *arguments, "--out", out) == 0
    assert "Passed over 'lost+found'" in capsys.readouterr().err
    assert summary(out, "count") == [("1",), ("2",)]
