import json
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from napari_gpu_tools import cli
from napari_gpu_tools.batch import pipeline, stages
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe
from support import assert_same, blobs, memory_limit
from support.batches import ALWAYS, fill, outcomes, rows, run, visible

SAMPLE = Path(__file__).parents[1] / "workflow/samples/version_1.json"


def blurring(axes="YX", spacing=0.5, unit="µm", sigma=1):
    def process(image):
        image = gt.as_image(image, axes=axes, spacing=spacing, unit=unit)
        return {"blur": gt.gaussian_blur(image, sigma, spacing=image.spacing)}

    return process


def test_a_saved_workflow_runs_from_the_command_line(folder, out, capsys):
    images = fill(folder, "a.tif", "b é.TIF", shape=(2, 40, 50), axes="TYX", spacing=0.5, unit="um")
    assert cli.main(["run", str(SAMPLE), str(folder), "--out", str(out)]) == 0
    assert "2 of 2 files done" in capsys.readouterr().out
    result = gt.read(out / "b é-nuclei.ome.tif")
    assert_same(result, load_recipe(SAMPLE)(gt.Image(images["b é.TIF"], "TYX", 0.5))["nuclei"])
    assert (result.axes, result.spacing, result.unit) == ("TYX", (0.5, 0.5), "µm")
    record = json.loads((out / "run.json").read_bytes())
    assert (record["version"], record["devices"]) == (gt.__version__, [gt.get_device().name])
    assert record["parameters"]["process"]["steps"][1]["values"]["method"] == "yen"
    assert [file["status"] for file in record["files"]] == ["done", "done"]


def test_a_bad_workflow_is_refused_before_anything_is_made(folder, out, capsys):
    (folder / "a.json").write_bytes(SAMPLE.read_bytes().replace(b'"label"', b'"lable"'))
    for name, message in [("a.json", "'lable'"), ("absent.json", "absent.json")]:
        assert cli.main(["run", str(folder / name), str(folder), "--out", str(out)]) == 2
        assert message in capsys.readouterr().err
    assert not out.exists()


def test_files_folders_and_patterns_without_strays(folder, out, capsys):
    fill(folder, "w10.tif", "w2.png", "w[1].npy", "deep/er/x.tif", "macro-psf.fixed.tif")
    for stray in ("Thumbs.db", "._w10.tif", ".DS_Store", "notes.txt"):
        (folder / stray).write_text("stray")
    for number, (arguments, stems) in enumerate(
        [
            ([folder], ["w2", "w10", "w[1]"]),
            ([folder, "--recursive"], ["x", "w2", "w10", "w[1]"]),
            ([folder / "**" / "*.tif"], ["x", "w10"]),
            ([folder / "w[1].npy", folder / "w2.png", folder / "w2.*"], ["w[1]", "w2"]),
            ([folder / "notes.txt", folder / "w2.png", folder / "Thumbs.db"], ["w2"]),
        ]
    ):
        assert run(blurring(), *arguments, "--out", out / str(number)) == 0
        assert [file["stem"] for file in outcomes(out / str(number))] == stems
    assert "'notes.txt'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent*.tif"], "matches none"),
        (["."], "--recursive"),
        (["deep", "--axes", "TT"], "different letters"),
        (["deep", "--workers", "0"], "1 or more"),
        (["deep", "--out", "deep/a.tif"], "is a file"),
    ],
)
def test_a_run_that_cannot_start_says_why(folder, out, capsys, monkeypatch, arguments, message):
    fill(folder, "deep/a.tif")
    monkeypatch.chdir(folder)
    assert run(blurring(), "--out", out, *arguments) == 2
    assert message in capsys.readouterr().err
    assert not out.exists()


@pytest.mark.parametrize(("unit", "scale"), [("µm", 1), ("nm", 1000)])
def test_sizes_follow_each_files_calibration(folder, out, capsys, unit, scale):
    image = fill(folder, "bare.tif")["bare.tif"]
    fill(folder, "fine.tif", spacing=0.25, unit="µm")
    fill(folder, "coarse.tif", spacing=1000, unit="nm")
    assert run(blurring("YX", 0.5 * scale, unit, scale), folder, "--out", out) == 0
    for stem, size in [("bare", 0.5), ("fine", 0.25), ("coarse", 1)]:
        result = gt.read(out / f"{stem}-blur.ome.tif")
        assert_same(result, gt.gaussian_blur(image, 1 / size))
        assert result.spacing == (size, size)
    assert [bool(file["warnings"]) for file in outcomes(out)] == [True, False, False]
    assert "bare.tif: it has no calibration, so the recorded spacing" in capsys.readouterr().err


def test_a_missing_z_step_is_the_recorded_one(folder, out):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    tifffile.imwrite(folder / "a.ome.tif", blobs((5, 20, 30)), metadata=metadata)
    assert run(blurring("ZYX", (2, 1, 1)), folder, "--out", out) == 0
    assert gt.read(out / "a-blur.ome.tif").spacing == (2, 0.25, 0.25)
    assert "only for YX" in outcomes(out)[0]["warnings"][0]


def test_unnamed_axes_are_the_recorded_ones_or_are_asked_for(folder, out, capsys):
    frames, more = blobs((5, 20, 30)), blobs((2, 5, 20, 30))
    tifffile.imwrite(folder / "frames.tif", frames, resolution=(2e4, 2e4), resolutionunit=3)
    np.save(folder / "more.npy", more)
    assert run(blurring("TYX"), folder, "--out", out) == 1
    assert "--axes" in outcomes(out)[1]["error"]
    assert_same(gt.read(out / "frames-blur.ome.tif"), gt.gaussian_blur(frames, 2, axes="TYX"))
    assert run(blurring("TYX"), folder, "--out", out, "--axes", "tcyx") == 0
    assert_same(gt.read(out / "more-blur.ome.tif"), gt.gaussian_blur(more, 2, axes="TCYX"))
    assert run(blurring("TYX"), folder, "--out", out, "--axes", "ZYX") == 2
    assert "the axes were TCYX" in capsys.readouterr().err


def test_a_files_own_axes_win_with_a_warning_unless_overridden(folder, out):
    fill(folder, "a.tif", shape=(5, 20, 30), axes="ZYX", spacing=0.5, unit="µm")
    assert run(blurring("TYX"), folder, "--out", out / "own") == 0
    assert "recorded on TYX" in outcomes(out / "own")[0]["warnings"][0]
    assert run(blurring("TYX"), folder, "--out", out / "told", "--axes", "TYX") == 0
    assert [gt.read(out / n / "a-blur.ome.tif").axes for n in ("own", "told")] == ["ZYX", "TYX"]


def test_a_macro_that_states_no_axes_is_told_of_the_option(folder, out):
    np.save(folder / "a.npy", blobs((5, 20, 30)))
    np.save(folder / "b.npy", blobs((2, 5, 20, 30)))
    assert run(lambda image: {"blur": gt.gaussian_blur(image)}, folder, "--out", out) == 1
    assert "--axes" in outcomes(out)[0]["warnings"][0]
    assert "--axes" in outcomes(out)[1]["error"]


def test_zarr_in_and_out(folder, out):
    pytest.importorskip("zarr")
    images = fill(folder, "a.ome.zarr", spacing=0.5, unit="µm")
    assert run(blurring(), folder / "**", "--out", out, "--zarr") == 0
    assert visible(out) == ["a-blur.ome.zarr", *ALWAYS]
    assert_same(gt.read(out / "a-blur.ome.zarr"), gt.gaussian_blur(images["a.ome.zarr"], 2))
    assert run(blurring(), folder, "--out", folder / "a.ome.zarr" / "results") == 2


def test_tables_join_into_one_csv_without_formulas(folder, out):
    pd = pytest.importorskip("pandas")
    images = fill(folder, "=1+1.tif", "-a,b.tif", "é.tif")

    def process(image):
        top = np.asarray(image).max()
        return {"t": pd.DataFrame({"top": [top, 2**60], "x": [-0.1, None], "file": ["@a", "b"]})}

    assert run(process, folder, "--out", out) == 0
    table = rows(out)
    assert [row["file"] for row in table[::2]] == ["'-a,b.tif", "'=1+1.tif", "é.tif"]
    assert table[4:] == [
        {"file": "é.tif", "top": str(images["é.tif"].max()), "x": "-0.1", "file_2": "'@a"},
        {"file": "é.tif", "top": str(2**60), "x": "", "file_2": "b"},
    ]


def test_numbers_get_a_row_for_each_frame(folder, out):
    frames = fill(folder, "a.tif", shape=(2, 20, 30), axes="TYX")["a.tif"]
    assert run(lambda im: {"level": gt.threshold_value(im), "n": 3}, folder, "--out", out) == 0
    assert rows(out) == [
        {"file": "a.tif", "t": str(t), "level": str(gt.threshold_value(frames[t])), "n": "3"}
        for t in range(2)
    ]


def test_process_gets_device_data_where_it_fits(folder, out, clean_device):
    fill(folder, "1.tif", shape=(20, 30))
    fill(folder, "2.tif", shape=(200, 200))
    fill(folder, "3.tif", shape=(400, 400))
    given = []

    def process(image):
        given.append(type(image.data))
        return {str(sigma): gt.gaussian_blur(image, sigma) for sigma in range(1, 9)}

    with memory_limit(2**20):
        assert run(process, folder, "--out", out) == 0
    assert given == [gt.DeviceArray, gt.DeviceArray, np.ndarray, np.ndarray]
    assert_same(gt.read(out / "2-8.ome.tif"), gt.gaussian_blur(blobs((200, 200)), 8))
    assert gt.usage().in_use == 0


def test_process_gets_lazy_data_beyond_host_memory(folder, out, monkeypatch):
    dask_array = pytest.importorskip("dask.array")
    images = fill(folder, "a.tif")
    monkeypatch.setattr(stages, "fits_host", lambda n_bytes: False)

    def process(image):
        assert isinstance(image.data, dask_array.Array)
        return {"blur": gt.gaussian_blur(image)}

    assert run(process, folder, "--out", out) == 0
    assert_same(gt.read(out / "a-blur.ome.tif"), gt.gaussian_blur(images["a.tif"]))


def test_reading_computing_and_writing_overlap(folder, out, monkeypatch):
    fill(folder, "1.tif", "2.tif", "3.tif")
    together = threading.Barrier(3, timeout=30)

    def meeting(stage, stem):
        def method(self, work, *more):
            if getattr(work, "outcome", work).stem == stem:
                together.wait()
            return stage(self, work, *more)

        return method

    for name, stem in [("save", "1"), ("compute", "2"), ("load", "3")]:
        monkeypatch.setattr(stages.Stages, name, meeting(getattr(stages.Stages, name), stem))
    assert run(blurring(), folder, "--out", out) == 0


def test_files_are_written_together_and_appear_in_order(folder, out, monkeypatch):
    fill(folder, "1.tif", "2.tif", "3.tif")
    write, is_last_written = stages.write, threading.Event()

    def first_ends_last(path, image):
        write(path, image)
        if path.name.startswith("3"):
            is_last_written.set()
        elif path.name.startswith("1"):
            assert is_last_written.wait(30)
            assert not list(out.glob("*.tif"))

    monkeypatch.setattr(pipeline, "_LANES", 3)
    monkeypatch.setattr(stages, "write", first_ends_last)
    reported = []
    out.mkdir(exist_ok=True)
    pending = [stages.Outcome(str(folder / f"{stem}.tif"), stem) for stem in "123"]
    pipeline.run_here(stages.Stages(blurring(), out), pending, reported.append, lambda: None)
    assert [(outcome.stem, outcome.status) for outcome in reported] == [(n, "done") for n in "123"]


def test_large_files_are_held_three_at_a_time(folder, out, monkeypatch):
    fill(folder, *[f"{n}.tif" for n in range(9)])
    load, save, held, counts = stages.Stages.load, stages.Stages.save, set(), []

    def loading(self, outcome):
        held.add(outcome.stem)
        counts.append(len(held))
        return load(self, outcome)

    def saving(self, *given):
        outcome = save(self, *given)
        held.remove(outcome.stem)
        return outcome

    for name, value in {"_LANES": 8, "_MOST_BYTES_READ": 1, "_MOST_BYTES_WRITTEN": 1}.items():
        monkeypatch.setattr(pipeline, name, value)
    monkeypatch.setattr(stages.Stages, "load", loading)
    monkeypatch.setattr(stages.Stages, "save", saving)
    assert run(blurring(), folder, "--out", out) == 0
    assert len(counts) == 9
    assert max(counts) <= 3
