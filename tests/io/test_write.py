import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from support import assert_same, noise

LENGTHS = {"T": 2, "Z": 4, "C": 3, "Y": 6, "X": 7, "P": 5, "S": 3}


def calibrated(axes, dtype=np.uint16, **lengths):
    count = sum(letter in "ZYX" for letter in axes)
    data = noise([(LENGTHS | lengths)[letter] for letter in axes], dtype)
    return gt.Image(data, axes, (0.7, 1 / 3, 0.1)[:count], (-1.5, 0, 2)[:count], "µm")


def assert_round_trip(path, image, written=None):
    if path.suffix == ".zarr":
        pytest.importorskip("zarr")
    gt.write(path, image if written is None else written)
    back = gt.read(path)
    assert_same(back.data, image.data)
    for name in ("axes", "spacing", "origin", "unit", "channels", "interval"):
        assert getattr(back, name) == getattr(image, name)
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture(params=["a.ome.tif", "a.ome.zarr"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize(
    "axes",
    ["X", "YX", "ZX", "ZYX", "TYX", "CYX", "YXC", "ZCYX", "XY", "XYZ", "YXS", "CTZYX", "PTZCYX"],
)
def test_geometry_survives(path, axes):
    assert_round_trip(path, calibrated(axes))


@pytest.mark.parametrize("dtype", ["bool", "i1", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_dtype_survives(path, dtype):
    assert_round_trip(path, calibrated("ZYX", dtype))


@pytest.mark.parametrize("lengths", [{"T": 1, "Z": 1}, {"Y": 1}, {"X": 1}, {"X": 3}], ids=str)
def test_short_axes_survive(path, lengths):
    assert_round_trip(path, calibrated("TZYX", **lengths))


def test_spacing_without_a_unit_is_not_called_micrometres(path):
    assert_round_trip(path, gt.Image(noise((5, 6)), "YX", (2, 2)))
    assert_round_trip(path, gt.Image(noise((5, 6)), "YX"))


@pytest.mark.parametrize("dtype", ["bool", "<i4", ">i4"])
def test_compressed_planes_of_one_shape_are_each_their_own(tmp_path, dtype):
    uuids = set()
    for number, spacing in enumerate([0.5, 0.5, 0.25]):
        data = np.random.default_rng(number).integers(0, 2 + number, (300, 200)).astype(dtype).T
        gt.write(path := tmp_path / f"{number}.tif", gt.Image(data, "YX", spacing, unit="µm"))
        with tifffile.TiffFile(path) as tiff:
            np.testing.assert_array_equal(tiff.asarray(), data)
            assert tiff.pages.first.compression == tifffile.COMPRESSION.ADOBE_DEFLATE
            uuids.add(tifffile.xml2dict(tiff.ome_metadata)["OME"]["UUID"])
        assert gt.read(path).spacing == (spacing, spacing)
    assert len(uuids) == 3


def test_other_programs_see_the_calibration(tmp_path):
    image = gt.Image(noise((4, 2, 6, 7), bool), "ZCYX", (2000, 260, 250), unit="nm")
    gt.write(tmp_path / "a.tif", image)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert file.series[0].axes == "ZCYX"
        assert_same(file.asarray(), image.data.astype(np.uint8))
    assert [pixels[f"PhysicalSize{letter}"] for letter in "ZYX"] == [2, 0.26, 0.25]

    pytest.importorskip("zarr")
    gt.write(tmp_path / "a.zarr", image)
    multiscale = json.loads((tmp_path / "a.zarr/.zattrs").read_text())["multiscales"][0]
    assert [axis["name"] for axis in multiscale["axes"]] == list("czyx")
    assert multiscale["axes"][1] == {"name": "z", "type": "space", "unit": "micrometer"}
    assert multiscale["datasets"][0]["coordinateTransformations"][0]["scale"] == [1, 2, 0.26, 0.25]


@pytest.mark.parametrize("library", ["dask", "device"])
def test_data_beyond_host_memory_is_streamed(path, no_room, library):
    image = calibrated("ZCYX", bool)
    convert = pytest.importorskip("dask.array").from_array if library == "dask" else gt.to_device
    lazy = gt.Image(convert(image.data), image.axes, image.spacing, image.origin, image.unit)
    assert_round_trip(path, image, lazy)


@pytest.mark.parametrize(("name", "dtype"), [("a.png", "u1"), ("a.png", "u2"), ("a.npy", "f4")])
def test_formats_without_calibration(tmp_path, name, dtype):
    gt.write(tmp_path / name, gt.to_device(noise((6, 7), dtype)))
    assert_same(gt.read(tmp_path / name), noise((6, 7), dtype))


def test_a_failed_write_leaves_the_old_file(path, no_room):
    class Failing:
        shape, dtype = (6, 7), np.dtype("u2")

        def __getitem__(self, index):
            raise OSError("the network drive went away")

    assert_round_trip(path, calibrated("YX"))
    with pytest.raises(OSError, match="network drive"):
        gt.write(path, Failing())
    assert_same(gt.read(path), calibrated("YX"))
    assert list(path.parent.iterdir()) == [path]


def test_refusals(tmp_path):
    (tmp_path / "thesis.zarr").mkdir()
    for name, data, error, message in [
        ("a.jpg", noise((6, 7)), ValueError, r"must end in one of \.tif"),
        ("a.png", noise((6, 7)), ValueError, "not float32"),
        ("a.tif", noise((2, 2, 6, 7)), ValueError, "axes is required"),
        ("a.tif", noise((0, 7)), ValueError, "must not be empty"),
        ("a.tif", np.array(["a"]), TypeError, "dtype"),
        ("a.tif", np.ma.masked_less(noise((6, 7)), 500), TypeError, "masked array"),
        ("absent/a.tif", noise((6, 7)), FileNotFoundError, "absent"),
        ("thesis.zarr", noise((6, 7)), IsADirectoryError, "in the way"),
    ]:
        with pytest.raises(error, match=message):
            gt.write(tmp_path / name, data)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.zarr"]


@pytest.mark.parametrize("dtype", ["u1", "i8"], ids=["OME", "plain"])
@pytest.mark.parametrize("axes", ["TCYX", "YXC", "ZYX"])
def test_names_and_interval_survive(path, axes, dtype):
    image = calibrated(axes, dtype)
    names = ['β-tubulin <"488"> &amp;', "two\nlines\x01", ""][: 3 if "C" in axes else 1]
    assert_round_trip(path, gt.as_image(image, channels=names, interval=1 / 3))


def test_other_programs_see_the_names_and_interval(tmp_path):
    image = gt.as_image(calibrated("TCYX"), channels=["a", "b", "µ"], interval=2.5)
    gt.write(tmp_path / "a.tif", image)
    pixels = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "a.tif"))["OME"]["Image"]["Pixels"]
    assert [channel["Name"] for channel in pixels["Channel"]] == ["a", "b", "µ"]
    assert pixels["TimeIncrement"] == 2.5


@pytest.mark.skipif(os.name == "nt", reason="Windows has neither these links nor these permissions")
def test_a_link_and_the_permissions_are_kept(path):
    link = path.with_name(f"link{path.suffix}")
    link.symlink_to(path.name)
    gt.write(link, calibrated("YX"))
    path.chmod(0o710)
    gt.write(link, calibrated("ZYX"))
    assert (link.is_symlink(), gt.read(path).axes) == (True, "ZYX")
    assert path.stat().st_mode & 0o777 == 0o710
    assert sorted(path.parent.iterdir()) == [path, link]


def test_a_file_that_is_locked_loses_neither_version(path, monkeypatch):
    def as_on_windows(method):
        def move(source, target):
            if path in (source, target):
                raise PermissionError(13, "The file is being used by another process")
            return method(source, target)

        return move

    gt.write(path, calibrated("YX"))
    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, as_on_windows(getattr(Path, name)))
    with pytest.raises(PermissionError, match=r"open in .* saved as a \(2\)\.ome"):
        gt.write(path, calibrated("ZYX"))
    assert [gt.read(file).axes for file in sorted(path.parent.iterdir())] == ["ZYX", "YX"]


def test_a_lazy_image_can_replace_its_own_file(path, no_room):
    gt.write(path, calibrated("ZYX"))
    assert_round_trip(path, calibrated("ZYX"), gt.read(path))


def test_an_array_that_a_cluster_holds(tmp_path, no_room):
    distributed, image = pytest.importorskip("distributed"), calibrated("ZYX")
    lazy = pytest.importorskip("dask.array").from_array(image.data, 3)
    options = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.Client(**options):
        held = (lazy + 0).persist()
        for name in ("a.tif", "a.zarr", "a.npy"):
            gt.write(tmp_path / name, held[::-1])
    for path in tmp_path.iterdir():
        assert_same(gt.read(path), image.data[::-1])
