import os

import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from napari_gpu_tools.io.formats import files_and_series, files_of, read_stored
from support import assert_same, noise
from support import tiff_files as tiffs

RUN = noise((3, 2, 4, 2, 6, 7), np.uint16)  # TRZCYX, where R is the position
PLANES = RUN[0, 0, :, 0]
PLANNED = {"Frames": 3, "Positions": 2, "Slices": 4, "Channels": 2}


def planes_of(run, keep=lambda t, r, z, c: True):
    return {
        (c, z, t, r): run[t, r, z, c]
        for t, r, z, c in np.ndindex(run.shape[:4])
        if keep(t, r, z, c)
    }


def test_micro_manager_positions_are_an_axis_or_series(tmp_path):
    path = tmp_path / "run_MMStack.ome.tif"
    named = {"ChNames": ["DAPI", "GFP"], "StagePositions": [{"Label": "A1"}, {"Label": "B1"}]}
    tiffs.save_micro_manager(path, planes_of(RUN), Interval_ms=1500, **PLANNED, **named)
    assert gt.series(path) == ["A1", "B1"]
    for series, axes, data in [(None, "TRZCYX", RUN), ("B1", "TZCYX", RUN[:, 1])]:
        image = gt.read(path, series=series)
        assert_same(image, data)
        assert (image.axes, image.spacing, image.unit) == (axes, (2, 0.5, 0.5), "µm")
        assert (image.channels, image.interval) == (("DAPI", "GFP"), 1.5)


def test_micro_manager_without_a_calibration_or_an_index(tmp_path):
    path = tmp_path / "run_MMStack.ome.tif"
    tiffs.save_micro_manager(path, {(0, 0, 0, 0): PLANES[0]}, pixel=0)
    assert gt.read(path).spacing is None
    tiffs.save_micro_manager(path, {(0, 0, 0, 0): PLANES[0]}, pixel=25)
    path.write_bytes(path.read_bytes().replace(b'"Frames"', b'"Others"'))
    assert gt.read(path).spacing == (25, 25)


@pytest.mark.parametrize(
    ("keep", "expected", "note"),
    [
        (lambda t, r, z, c: t < 2, RUN[:2, 0], "16 of the 24 planes"),
        (lambda t, r, z, c: (t, z) < (2, 1), RUN[:2, 0], "last 2, of a step"),
        (lambda t, r, z, c: (t, z, c) < (0, 2, 1), RUN[0, 0, :2], "last 1, of a step"),
        (lambda t, r, z, c: (t, c) != (1, 1), None, "4 that were never taken are blank"),
    ],
    ids=["between frames", "in a frame", "in the only stack", "a channel that skips frames"],
)
def test_planes_that_were_never_taken(tmp_path, keep, expected, note):
    path = tmp_path / "run_MMStack.ome.tif"
    tiffs.save_micro_manager(path, planes_of(RUN[:, :1], keep), **PLANNED)
    if expected is None:
        expected = RUN[:, 0].copy()
        expected[1, :, 1] = 0
    with pytest.warns(UserWarning, match=note):
        assert_same(gt.read(path), expected)


def test_micro_manager_files_for_each_position_and_their_continuations(tmp_path, no_room):
    names = {(0, 0): "Pos_0", (0, 1): "Pos_0_1", (1, 0): "Pos_1", (1, 1): "Pos_1_1"}
    paths = {key: tmp_path / f"run_MMStack_{name}.ome.tif" for key, name in names.items()}
    for key, path in paths.items():
        planes = planes_of(RUN, lambda t, r, z, c, key=key: (r, t > 1) == key)
        tiffs.save_micro_manager(path, planes, **PLANNED)
    for (position, _), path in paths.items():
        assert gt.series(path) == [f"Pos{position}"]
        assert files_of(path) == (paths[position, 0], paths[position, 1])
        assert_same(gt.read(path), RUN[:, position])


@pytest.mark.parametrize("described_by", [None, "z0.ome.tif", "set.companion.ome"])
@pytest.mark.parametrize("is_large", [False, True])
def test_any_part_of_an_ome_set_gives_the_whole(tmp_path, request, described_by, is_large):
    if is_large:
        request.getfixturevalue("no_room")
    parts = {f"z{z}.ome.tif": plane for z, plane in enumerate(PLANES)}
    tiffs.save_ome_set(tmp_path, {"cells": parts}, described_by)
    files = tuple(sorted(tmp_path.iterdir()))
    for path in files:
        assert (files_of(path), gt.series(path)) == (files, ["cells"])
        image = gt.read(path)
        assert_same(image, PLANES)
        assert (image.axes, image.spacing) == ("ZYX", (2, 0.5, 0.5))


@pytest.mark.parametrize("described_by", [None, "A0.ome.tif", "plate.companion.ome"])
def test_a_file_for_each_well_gives_its_own_pixels(tmp_path, described_by):
    wells = {f"A{at}": {f"A{at}.ome.tif": plane} for at, plane in enumerate(PLANES)}
    tiffs.save_ome_set(tmp_path, wells, described_by)
    (tmp_path / "A3.ome.tif").unlink()
    renamed = (tmp_path / "A2.ome.tif").rename(tmp_path / "control.tif")
    for at, path in enumerate([tmp_path / "A0.ome.tif", tmp_path / "A1.ome.tif", renamed]):
        assert (files_of(path), gt.series(path)) == ((path,), [f"A{at}"])
        assert_same(gt.read(path), PLANES[at])


def test_a_set_with_a_missing_or_foreign_part_is_refused(tmp_path):
    parts = {f"z{z}.ome.tif": plane for z, plane in enumerate(PLANES)}
    tiffs.save_ome_set(tmp_path, {"cells": parts}, "set.companion.ome")
    tiffs.save_ome_set(tmp_path, {"other": {"z2.ome.tif": PLANES[0]}}, first_uuid=99)
    with pytest.raises(ValueError, match=r"z2\.ome\.tif belongs to another set"):
        gt.read(tmp_path / "z0.ome.tif")
    for name in ("z2.ome.tif", "set.companion.ome"):
        (tmp_path / name).unlink()
        with pytest.raises(ValueError, match=f"missing.*{name}|{name}.*missing"):
            gt.read(tmp_path / "z0.ome.tif")


def test_each_image_of_an_ome_tiff_has_its_own_metadata(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for name, size, plane in [
            ("a", 1, PLANES[0]),
            ("a", 3, PLANES[1, :3]),
            ("macro", 9, PLANES[2]),
        ]:
            writer.write(
                plane, metadata={"Name": name, "PhysicalSizeX": size, "PhysicalSizeY": size}
            )
    assert gt.series(tmp_path / "a.ome.tif") == ["a", "a (2)"]
    image = gt.read(tmp_path / "a.ome.tif", series="a (2)")
    assert_same(image, PLANES[1, :3])
    assert image.spacing == (3, 3)


@pytest.mark.parametrize(
    ("kind", "metadata"),
    [
        ("imagej", {"finterval": 0.5, "tunit": "min", "Labels": ["DAPI", "GFP"] * 3}),
        ("ome", {"TimeIncrement": 3e4, "TimeIncrementUnit": "ms"}),
        ("ome", {"Plane": {"DeltaT": [0, 1, 30, 31, 60, 61]}}),
    ],
)
def test_names_and_interval(tmp_path, kind, metadata):
    metadata = (
        metadata
        | {"axes": "TCYX"}
        | ({"Channel": {"Name": ["DAPI", "GFP"]}} if kind == "ome" else {})
    )
    tifffile.imwrite(tmp_path / "a.tif", RUN[:, 0, 0], metadata=metadata, **{kind: True})
    image = gt.read(tmp_path / "a.tif")
    assert (image.channels, image.interval) == (("DAPI", "GFP"), 30)


def test_uneven_frames_are_warned_of(tmp_path):
    metadata = {"axes": "TYX", "Plane": {"DeltaT": [0, 2, 4, 60]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", PLANES, metadata=metadata)
    with pytest.warns(UserWarning, match="2 to 56 s apart"):
        assert gt.read(tmp_path / "a.ome.tif").interval == 2


def test_damaged_ome_xml_is_passed_over_with_a_warning(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.ome.tif", RUN[0, 0, :2, 0], metadata={"axes": "ZYX"})
    path.write_bytes(path.read_bytes().replace(b'"Image0"', b'"R & D."'))
    with pytest.warns(UserWarning, match="OME-XML is damaged"):
        assert_same(gt.read(path), RUN[0, 0, :2, 0])


def test_lsm_positions_are_series(tmp_path):
    data = RUN[:, :, :, 0]
    tiffs.save_lsm(path := tmp_path / "a.lsm", data)
    assert len(gt.series(path)) == 3
    image = gt.read(path, series=2)
    assert_same(image, data[2])
    assert (image.axes, image.spacing, image.interval) == ("TZYX", (2, 0.5, 0.25), 30)
    assert gt.read(path.rename(tmp_path / "a.tif")).axes == "PTZYX"


def test_stk(tmp_path):
    tiffs.save_stk(tmp_path / "z.stk", PLANES, z_step_nm=1500)
    tiffs.save_stk(tmp_path / "t.stk", PLANES, interval_ms=250)
    volume, movie = gt.read(tmp_path / "z.stk"), gt.read(tmp_path / "t.stk")
    assert_same(volume, PLANES)
    assert (volume.axes, volume.spacing) == ("ZYX", (1.5, 0.25, 0.25))
    assert (movie.axes, movie.spacing, movie.interval) == ("TYX", (0.25, 0.25), 0.25)


@pytest.mark.parametrize(
    ("changing", "axes", "spacing", "channels", "interval"),
    [
        ({}, "YX", (1.25, 1.25), ("FITC",), None),
        ({"z-position": ("float", [9, 6, 3])}, "ZYX", (3, 1.25, 1.25), ("FITC",), None),
        ({"_IllumSetting_": ("string", "abc")}, "CYX", (1.25, 1.25), tuple("abc"), None),
        ({"acquisition-time-local": ("time", [f"20240102 10:0{n}:00.000" for n in range(3)])},
         "TYX", (1.25, 1.25), ("FITC",), 60),
    ],
)  # fmt: skip
def test_imagexpress_and_metamorph(tmp_path, changing, axes, spacing, channels, interval):
    tiffs.save_metaseries(tmp_path / "a.tif", PLANES[: 3 if changing else 1], **changing)
    image = gt.read(tmp_path / "a.tif")
    assert (image.axes, image.spacing) == (axes, spacing)
    assert (image.channels, image.interval) == (channels, interval)


def test_svs_is_one_image_with_levels(tmp_path):
    slide = noise((32, 4200, 3), np.uint8)
    options = {"description": "Aperio Image Library|AppMag = 20|MPP = 0.4990", "metadata": None}
    with tifffile.TiffWriter(path := tmp_path / "a.svs") as writer:
        for step, tile in [(1, (16, 256)), (8, None), (2, (16, 256))]:
            writer.write(slide[::step, ::step], tile=tile, compression="zlib", **options)
    image = gt.read(path)
    assert_same(image, slide)
    assert (gt.series(path), image.axes, image.spacing) == (["Baseline"], "YXC", (0.499, 0.499))
    stored = read_stored(path, pyramid=True)
    assert_same(stored.data[:, :99], slide[:, :99])
    assert_same(stored.levels[0][:], slide[::2, ::2])


def test_one_look_at_a_file_finds_its_parts_and_series(tmp_path):
    plane = noise((8, 9), np.uint16)
    tifffile.imwrite(tmp_path / "plain.tif", plane, byteorder=">")
    tifffile.imwrite(tmp_path / "big.tif", plane, bigtiff=True)
    for name, options in {"two.tif": {}, "within.tif": {"subifds": 1}}.items():
        with tifffile.TiffWriter(tmp_path / name) as writer:
            writer.write(plane, metadata=None, **options)
            writer.write(plane.T.astype(np.uint8), metadata=None)
    tiffs.save_ome_set(tmp_path, {"cells": {"z0.ome.tif": plane, "z1.ome.tif": plane}})
    found = {path: files_and_series(path) for path in tmp_path.iterdir()}
    assert found == {path: (files_of(path), gt.series(path)) for path in found}
    assert len(found[tmp_path / "two.tif"][1]) == 2
    assert any(len(files) > 1 for files, _ in found.values())
    (empty := tmp_path / "empty.tif").touch()
    assert files_and_series(empty) == ((empty,), [])


def test_a_tag_of_no_known_type_is_refused(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise((8, 9), np.float32))
    with tifffile.TiffFile(path) as tiff:
        at = tiff.pages.first.tags["SampleFormat"].offset + 2
    path.write_bytes(path.read_bytes()[:at] + b"cc" + path.read_bytes()[at + 2 :])
    with pytest.raises(ValueError, match="tag 339 is damaged"):
        gt.read(path)


def _saver(**options):
    return lambda path: tifffile.imwrite(path, PLANES, photometric="minisblack", **options)


@pytest.mark.parametrize(
    "save",
    [
        _saver(),
        _saver(compression="zlib"),
        _saver(compression="zlib", metadata=None, bigtiff=True, rowsperstrip=2),
        _saver(imagej=True, compression="zlib", metadata={"axes": "ZYX", "spacing": 2}),
        lambda path: gt.write(path, gt.Image(PLANES, "ZYX", (2, 0.5, 0.5), unit="µm")),
        lambda path: tiffs.save_stk(path, PLANES, 1500),
        lambda path: tiffs.save_lsm(path, PLANES[None, None]),
        lambda path: tiffs.save_micro_manager(path, planes_of(RUN[:1, :1, :, :1])),
    ],
    ids=["plain", "deflated", "big", "ImageJ", "ours", "STK", "LSM", "Micro-Manager"],
)
def test_a_tiff_that_is_cut_anywhere_is_whole_or_refused(tmp_path, save):
    save(path := tmp_path / "cut.tif")
    whole, refused = gt.read(path), 0
    for size in range(path.stat().st_size - 1, 0, -7):
        os.truncate(path, size)
        try:
            image = gt.read(path)
        except ValueError:
            refused += 1
        else:
            assert_same(image, whole)
            assert (image.axes, image.spacing) == (whole.axes, whole.spacing)
    assert refused > 40


def test_an_ome_tiff_pyramid_has_levels(tmp_path):
    wide = noise((2, 32, 4200), np.uint8)
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as writer:
        writer.write(wide, tile=(16, 256), subifds=1, metadata={"axes": "CYX"})
        writer.write(wide[:, ::2, ::2], tile=(16, 256), subfiletype=1)
    stored = read_stored(path, pyramid=True)
    assert_same(stored.data[:], wide)
    assert_same(stored.levels[0][:], wide[:, ::2, ::2])
