"""Folders that the first release began. It wrote those in samples/format_1 itself."""

import json
import os
import runpy
import shutil
from pathlib import Path

import pytest

import napari_gpu_tools as gt
from napari_gpu_tools import cli
from support.batches import outcomes, rows, run, squares, summary

SAMPLES = Path(__file__).parent / "samples/format_1"


@pytest.fixture
def project(tmp_path):
    """The samples with the paths and times that they had, which git does not keep."""
    project = shutil.copytree(SAMPLES, tmp_path / "project")
    for script in project.glob("*.py"):
        os.utime(script, (1e9, 1e9))
    for path in project.glob("*/run.json"):
        record = json.loads(path.read_bytes())
        for file in record["files"]:
            file["path"] = str(project / file["path"].removeprefix("PROJECT/"))
            os.utime(file["path"], ns=(file["stamp"][1],) * 2)
        path.write_text(json.dumps(record))
    return project


def resume(project, name, *more):
    arguments = [project / "in", "--out", project / f"of_{name}", *more]
    if name == "workflow":
        return cli.main(["run", str(project / "workflow.json"), *map(str, arguments)])
    return run(runpy.run_path(str(project / f"{name}.py"))["process"], *arguments)


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("name", ["macro", "workflow"])
def test_it_resumes(project, capsys, name, is_moved):
    project = project.rename(project.with_name("moved")) if is_moved else project
    out = project / f"of_{name}"
    before, written = rows(out), (out / "a-labels.ome.tif").stat().st_mtime_ns
    edit(project / "macro.py", "def process", "# saved again\ndef process")
    gt.write(project / "in/b.tif", gt.Image(squares(0, 1), "TYX", 0.5, unit="µm"))
    for done in (1, 4):
        assert resume(project, name) == 0
        assert f"4 of 4 images done ({done} by an earlier run)" in capsys.readouterr().out
    assert (out / "a-labels.ome.tif").stat().st_mtime_ns == written
    assert list(rows(out)[0]) == [*before[0], "series", "unit"]
    assert [row for row in rows(out) if row["file"] == "a.tif"] == [
        row | {"series": "", "unit": ""} for row in before if row["file"] == "a.tif"
    ]
    # That release read only the first series of two.ome.tif.
    assert summary(out, "file", "series", "t", "count") == [
        *[("a.tif", "", str(t), count) for t, count in enumerate("200")],
        *[("b.tif", "", str(t), count) for t, count in enumerate("01")],
        *[("two.ome.tif", f"site {count}", t, count) for count in "13" for t in "01"],
    ]
    assert rows(out / "set-aside") == before
    if name == "macro":
        levels = [(row["level"],) for row in before if row["file"] == "a.tif" and row["level"]]
        assert summary(out, "level")[:3] == levels


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("macro", "macro.py", "50", "60"),
        ("workflow", "workflow.json", "50", "60"),
        ("with_class", "with_class.py", "= 1", "= 2"),  # which that release did not record
    ],
)
def test_a_change_is_refused_and_the_folder_left_as_it_was(project, capsys, name, file, old, new):
    record = (project / f"of_{name}/run.json").read_bytes()
    edit(project / file, old, new)
    assert resume(project, name) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (project / f"of_{name}/run.json").read_bytes() == record
    assert resume(project, name, "--overwrite") == 0


def test_a_script_with_a_class_resumes_if_it_was_not_saved_since(project, capsys):
    assert resume(project, "with_class") == 0
    assert "(1 by an earlier run)" in capsys.readouterr().out


def test_a_file_whose_calibration_it_missed_is_done_again(project, capsys):
    edit(project / "of_macro/run.json", '"warnings": []', '"warnings": ["it has no calibration"]')
    assert resume(project, "macro") == 0
    assert "by an earlier run" not in capsys.readouterr().out
    assert set(summary(project / "of_macro", "unit")) == {("µm",)}


def test_its_journal_counts(project, capsys):
    out = project / "of_macro"
    record = json.loads((out / "run.json").read_bytes())
    (out / ".run/journal").write_text(f"{json.dumps(record['files'][0])}\n")
    record["files"][0] |= {"status": "pending", "outputs": {}, "tables": {}}
    (out / "run.json").write_text(json.dumps(record))
    assert resume(project, "macro") == 0
    assert "(1 by an earlier run)" in capsys.readouterr().out


def test_its_images_are_never_deleted_since_they_may_have_been_corrected(project):
    old = (project / "of_macro/a-labels.ome.tif").read_bytes()
    assert resume(project, "macro", "--overwrite") == 0
    assert (project / "of_macro/set-aside/a-labels.ome.tif").read_bytes() == old


def test_rows_that_it_doubled_are_counted_once(project):
    path = project / "of_workflow/run.json"
    record = json.loads(path.read_bytes())
    double = {"path": str(project.with_name("before") / "in/a.tif"), "stem": "in_a", "outputs": {}}
    record["files"].append(record["files"][0] | double)
    path.write_text(json.dumps(record))
    shutil.copy(path.parent / ".run/a.json", path.parent / ".run/in_a.json")
    assert resume(project, "workflow") == 0
    assert [Path(file["path"]).name for file in outcomes(path.parent)].count("a.tif") == 1
