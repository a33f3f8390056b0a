"""Series, sets of files, channels in separate files, and the parts of names."""

import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from napari_gpu_tools.batch import inputs
from support.batches import counting, fill, outcomes, rows, run, squares, summary, visible

PATTERN = ["--pattern", "{well}_s{site}_w{channel}.tif"]


def write_series(path, **counts):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for name, count in counts.items():
            tiff.write(squares(count)[0], metadata={"axes": "YX", "Name": name})


def write_ome_set(folder, *images):
    """Each image is a list of the names of its planes' files. Image n holds n + 1 squares."""
    body = "".join(
        f'<Image ID="Image:{n}"><Pixels ID="Pixels:{n}" DimensionOrder="XYZCT" Type="uint16" '
        f'SizeX="24" SizeY="8" SizeZ="{len(names)}" SizeC="1" SizeT="1">'
        f'<Channel ID="Channel:{n}:0" SamplesPerPixel="1"/>'
        + "".join(
            f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
            f'<UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
            for z, name in enumerate(names)
        )
        + "</Pixels></Image>"
        for n, names in enumerate(images)
    )
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    for n, names in enumerate(images):
        for name in names:
            xml = f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="urn:uuid:{name}">{body}</OME>'
            tifffile.imwrite(folder / name, squares(n + 1)[0], description=xml, metadata=None)


def write_wells(folder, *names, **geometry):
    """Two squares, of 100 times the last digit of the name."""
    for name in names:
        gt.write(folder / name, gt.Image(squares(2)[0] * int(name[-5]), **geometry))


def across_channels(image):
    labels = gt.label(gt.threshold(gt.select(image, channel=0), value=50))
    return {"labels": labels, "objects": gt.measure(labels, image, spacing=image.spacing)}


def test_every_series_is_done(folder, out, capsys):
    write_series(folder / "plate.ome.tif", A1=2, A2=0, **{"=B/1": 1})
    gt.write(folder / "single.tif", squares(3)[0])
    assert run(counting, folder, "--out", out) == 0
    assert summary(out, "series", "count") == [("A1", "2"), ("A2", "0"), ("'=B/1", "1"), ("", "3")]
    assert [row["series"] for row in rows(out)] == ["A1", "A1", "'=B/1", "", "", ""]
    assert gt.read(out / "plate_=B_1-labels.ome.tif").data.max() == 1
    (out / "plate_A2-labels.ome.tif").unlink()
    assert run(counting, folder, "--out", out) == 0
    assert "4 of 4 images done (3 by an earlier run)" in capsys.readouterr().out


def test_a_file_that_loses_series_loses_their_rows(folder, out):
    for counts in [{"a": 1, "b": 2, "c": 3}, {"c": 3, "d": 4}, {"e": 5}]:
        write_series(folder / "plate.ome.tif", **counts)
        assert run(counting, folder, "--out", out) == 0
        assert summary(out, "count") == [(str(count),) for count in counts.values()]
        assert len(list(out.glob("*.tif"))) == len(counts)
        for outcome in outcomes(out):
            assert (outcome["series"] or "") in outcome["stem"]


@pytest.mark.parametrize("planes", [1, 3])
def test_an_ome_set_is_counted_once_whichever_parts_are_named(folder, out, planes):
    write_ome_set(folder, *[[f"{well}{z}.ome.tif" for z in range(planes)] for well in "ab"])
    for named in (folder, folder / f"b{planes - 1}.ome.tif"):
        assert run(counting, named, "--out", out) == 0
        assert summary(out, "count") == [("1",), ("2",)]


def test_a_change_in_any_part_of_a_set_is_noticed(folder, out, capsys):
    write_ome_set(folder, ["z0.ome.tif", "z1.ome.tif"])
    assert run(counting, folder, "--out", out) == 0
    with tifffile.TiffFile(folder / "z1.ome.tif") as tiff:
        xml = tiff.pages[0].description
    tifffile.imwrite(folder / "z1.ome.tif", squares(4)[0], description=xml, metadata=None)
    assert run(counting, folder, "--out", out) == 0
    assert summary(out, "count") == [("4",)]


def test_files_whose_reader_is_missing_are_named(folder, out, capsys, monkeypatch):
    advice = "it needs the extra 'formats'"
    monkeypatch.setattr(inputs, "missing_extra", lambda path: advice * (path.suffix == ".png"))
    fill(folder, "a.tif", "b.png")
    for named, status in [(folder, 0), (folder / "b.png", 2)]:
        assert run(counting, named, "--out", out) == status
        assert f"Passed over 'b.png': {advice}" in capsys.readouterr().err


def test_channels_are_joined_and_parts_of_names_become_columns(folder, out, capsys):
    names = [f"{well}_s1_w{channel}.tif" for well in ("A01", "B02") for channel in (1, 2)]
    write_wells(folder, *names, "overview1.tif", spacing=0.5, unit="µm")
    assert run(across_channels, folder, "--out", out, *PATTERN) == 0
    assert "Passed over 'overview1.tif': names that do not match" in capsys.readouterr().err
    assert summary(out, "well", "site", "count") == [("A01", "1", "2"), ("B02", "1", "2")]
    row = rows(out)[0]
    assert (row["intensity_mean_1"], row["intensity_mean_2"]) == ("100.0", "200.0")
    assert list(row.items())[-3:] == [("well", "A01"), ("site", "1"), ("unit", "µm")]
    assert visible(out)[:2] == ["A01_1-labels.ome.tif", "B02_1-labels.ome.tif"]
    gt.write(folder / names[1], gt.Image(squares(2)[0] * 5, spacing=0.5, unit="µm"))
    assert run(across_channels, folder, "--out", out, *PATTERN) == 0
    assert [row["intensity_mean_2"] for row in rows(out)[::2]] == ["500.0", "200.0"]
    assert run(across_channels, folder, "--out", out) == 2


def test_a_pattern_may_cover_folders_and_skip_text(folder, out):
    fill(folder, "day 1/A01f00d0.tif", "day 2/A01f01d0.TIF")
    pattern = "day {day}/{well:3}f{site:2}*.tif"
    assert run(counting, folder, "--recursive", "--out", out, "--pattern", pattern) == 0
    assert summary(out, "day", "well", "site") == [("1", "A01", "00"), ("2", "A01", "01")]


def test_numbered_channels_take_the_recorded_names(folder, out):
    def process(image):
        return across_channels(gt.as_image(image, axes="CYX", channels=("DAPI", "GFP")))

    write_wells(folder, "A01_s1_w2.tif", "A01_s1_w11.tif")
    assert run(process, folder, "--out", out, *PATTERN) == 0
    assert rows(out)[0]["intensity_mean_DAPI"] == "200.0"
    assert "taken to be DAPI, GFP" in outcomes(out)[0]["warnings"][0]


def test_an_image_whose_channels_do_not_go_together_fails_alone(folder, out):
    names = [f"{well}_s1_w{channel}.tif" for well in "ABCDE" for channel in (1, 2)]
    write_wells(folder, *names[1:], "B_s1_w1_thumb1.tif", spacing=1, unit="µm")
    write_wells(folder, "C_s1_w2.tif", spacing=2, unit="µm")
    fill(folder, "D_s1_w2.tif")
    arguments = [folder, "--out", out, "--pattern", "{well}_s1_w{channel:1}*.tif"]
    assert run(across_channels, *arguments) == 1
    reasons = ["no file for channel 1", "both its channel 1", "voxel size", "cannot be joined"]
    for outcome, reason in zip(outcomes(out), reasons, strict=False):
        assert reason in outcome["error"]
    write_wells(folder, names[0], spacing=1, unit="µm")
    assert run(across_channels, *arguments) == 1
    assert sorted(summary(out, "well", "count")) == [(w, "2" * (w in "AE")) for w in "ABCDE"]


@pytest.mark.parametrize("axes", ["TYX", "CTYX"])
def test_joined_stacks_need_their_axes(folder, out, axes):
    for channel in (1, 2):
        np.save(folder / f"a_{channel}.npy", squares(1, 3))
    arguments = [folder, "--out", out, "--pattern", "{name}_{channel}.npy"]
    assert run(across_channels, *arguments) == 1
    assert "--axes" in outcomes(out)[0]["error"]
    assert run(across_channels, *arguments, "--axes", axes) == 0
    assert summary(out, "t", "count") == [("0", "1"), ("1", "3")]


@pytest.mark.parametrize("pattern", ["*.tif", "{a}_{a}.tif", "{a b}.tif", "{a.tif", "{file}.tif"])
def test_a_bad_pattern_is_refused(folder, out, capsys, pattern):
    assert run(counting, folder, "--out", out, "--pattern", pattern) == 2
    assert "argument --pattern" in capsys.readouterr().err
