"""summary.csv, units, and numbers along fewer axes than the input has."""

import numpy as np
import pandas as pd
import pytest

import napari_gpu_tools as gt
from support.batches import counting, outcomes, rows, run, squares, summary


def write_channels(folder, *counts):
    """A time-lapse with a tuple of counts for each channel."""
    data = np.stack([squares(*some) for some in counts], axis=1)
    names = ["DAPI", "GFP"]
    gt.write(folder / "a.tif", gt.Image(data, "TCYX", 0.5, None, "µm", names, interval=30))


def test_blank_files_and_frames_have_a_count_of_0(folder, out):
    gt.write(folder / "a.tif", squares(0)[0])
    gt.write(folder / "b.tif", gt.Image(squares(0, 2, 0), "TYX", 0.5, unit="µm"))
    (folder / "c.tif").write_text("damaged")
    assert run(counting, folder, "--out", out) == 1
    assert summary(out, "file", "t", "count", "mean_size", "unit", "status") == [
        ("a.tif", "", "0", "", "px", "done"),
        ("b.tif", "0", "0", "", "µm", "done"),
        ("b.tif", "1", "2", "1.0", "µm", "done"),
        ("b.tif", "2", "0", "", "µm", "done"),
        ("c.tif", "", "", "", "", "failed"),
    ]


def test_the_unit_follows_the_released_columns(folder, out):
    gt.write(folder / "a.tif", squares(1)[0])
    gt.write(folder / "b.tif", gt.Image(squares(1)[0], "YX", 0.5, unit="µm"))
    assert run(counting, folder, "--out", out) == 0
    measured = counting(gt.Image(squares(1)[0]))["objects"]
    assert list(rows(out)[0]) == ["file", *measured.columns, "unit"]
    assert [(row["size"], row["unit"]) for row in rows(out)] == [("4", "px"), ("1.0", "µm")]


def test_each_table_has_its_own_count_and_unit(folder, out):
    def process(image):
        table = counting(image)["objects"]
        in_pixels = gt.measure(counting(image)["labels"])
        return {"all": table.assign(unit="mine"), "late": in_pixels[in_pixels.t > 0], "n": 5}

    gt.write(folder / "a.tif", gt.Image(squares(1, 2), "TYX", 0.5, unit="µm"))
    assert run(process, folder, "--out", out) == 0
    assert summary(out, "t", "all_count", "late_count", "n", "unit") == [
        ("0", "1", "0", "5", "all: µm; late: px"),
        ("1", "2", "2", "5", "all: µm; late: px"),
    ]
    assert {(row["result"], row["unit"], row["unit_2"]) for row in rows(out)} == {
        ("all", "mine", "µm"),
        ("late", "", "px"),
        ("numbers", "", ""),
    }


def test_every_channel_is_counted(folder, out):
    write_channels(folder, (1, 0), (2, 0))
    assert run(counting, folder, "--out", out) == 0
    assert summary(out, "t", "c", "count") == list(map(tuple, ["001", "012", "100", "110"]))


@pytest.mark.parametrize("counts", [(2, 0), (2, 1, 0)])
def test_results_of_one_channel_have_a_row_for_each_frame(folder, out, counts):
    def process(image):
        one = gt.select(image, channel=1)
        numbers = {"level": gt.threshold_value(one), "top": np.asarray(image).max(axis=(2, 3))}
        return counting(one) | numbers

    write_channels(folder, [0] * len(counts), counts)
    assert run(process, folder, "--out", out) == 0
    levels = [str(gt.threshold_value(frame)) for frame in squares(*counts)]
    assert summary(out, "t", "count", "level", "top_c0", "top_c1") == [
        (str(t), str(count), levels[t], "0", "100" if count else "0")
        for t, count in enumerate(counts)
    ]
    numbers = [(row["t"], row["c"], row["level"]) for row in rows(out) if row["level"]]
    assert numbers == [(str(t), c, level) for t, level in enumerate(levels) for c in "01"]


def test_numbers_that_could_be_frames_or_channels_are_refused(folder, out):
    write_channels(folder, (1, 0), (2, 0))
    assert run(lambda image: {"top": np.array([1, 2])}, folder, "--out", out) == 1
    assert "could be along t or c" in outcomes(out)[0]["error"]


def test_frames_that_were_left_out_get_no_row(folder, out):
    gt.write(folder / "a.tif", gt.Image(squares(1, 0, 3, 3), "TYX"))

    def process(image):
        first = gt.select(image, frame=slice(2))
        return counting(first) | {"top": np.asarray(first).max(axis=(1, 2))}

    assert run(process, folder, "--out", out) == 0
    assert summary(out, "t", "count", "top") == [("0", "1", "100"), ("1", "0", "0")]


def test_a_table_alone_says_how_many_frames_were_measured(folder, out):
    def process(image):
        return {"objects": counting(gt.select(image, frame=slice(2)))["objects"]}

    gt.write(folder / "a.tif", gt.Image(squares(1, 0, 3, 3), "TYX"))
    assert run(process, folder, "--out", out) == 0
    assert summary(out, "t", "count") == [("0", "1"), ("1", "0")]


def test_a_column_of_times_is_not_taken_for_frames(folder, out):
    gt.write(folder / "a.tif", gt.Image(squares(1, 1), "TYX"))
    table = pd.DataFrame({"t": [0, 30], "x": [None, 2.0], "name": ["a", "b"]})
    assert run(lambda image: {"table": table}, folder, "--out", out) == 0
    assert summary(out, "count", "mean_t", "mean_x") == [("2", "15.0", "2.0")]


def test_images_alone_get_a_row_for_each_frame_and_keep_names_and_interval(folder, out):
    write_channels(folder, (1, 0), (2, 0))

    def process(image):
        return {"bare": np.asarray(image), "one": gt.gaussian_blur(gt.select(image, channel="GFP"))}

    assert run(process, folder, "--out", out) == 0
    assert summary(out, "t", "status") == [("0", "done"), ("1", "done")]
    for name, channels in [("bare", ("DAPI", "GFP")), ("one", ("GFP",))]:
        written = gt.read(out / f"a-{name}.ome.tif")
        assert (written.channels, written.interval) == (channels, 30)
