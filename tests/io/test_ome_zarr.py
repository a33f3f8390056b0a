import itertools
import json
import shutil

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.io.formats import read_stored
from support import assert_same, noise

zarr = pytest.importorskip("zarr")

VOLUMES = noise((3, 4, 6, 7), np.uint16)


def describe(group, attributes):
    group.attrs.update({"ome": attributes} if group.metadata.zarr_format == 3 else attributes)


def add_image(group, data, scale=(2, 0.5, 0.5), units=("micrometer",) * 3):
    axes = [{"name": a} | ({"unit": u} if u else {}) for a, u in zip("zyx", units, strict=True)]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
    describe(group, {"multiscales": [{"axes": axes, "datasets": [level]}]})
    group["0"] = data


@pytest.mark.parametrize(
    ("scale", "unit", "spacing", "read_unit"),
    [
        ((2, 0.5, 0.5), None, (2, 0.5, 0.5), None),
        ((1, 0.5, 0.5), None, (1, 0.5, 0.5), None),
        ((1, 1, 1), None, None, None),
        ((-2000, 500, -500), "nanometer", (2, 0.5, 0.5), "µm"),
    ],
)
def test_scales_without_a_unit_or_negative(tmp_path, scale, unit, spacing, read_unit):
    add_image(zarr.open_group(tmp_path / "a.zarr", mode="w"), VOLUMES[0], scale, [unit] * 3)
    image = gt.read(tmp_path / "a.zarr")
    assert (image.spacing, image.unit) == (spacing, read_unit)


def test_an_axis_without_the_others_unit_is_warned_of(tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr", mode="w")
    add_image(group, VOLUMES[0], (2000, 500, 500), (None, "nanometer", "nanometer"))
    with pytest.warns(UserWarning, match="size for Z has no unit"):
        assert gt.read(tmp_path / "a.zarr").spacing == (2, 0.5, 0.5)


@pytest.mark.parametrize("version", [2, 3])
def test_the_fields_of_a_plate_are_series(tmp_path, version):
    root = zarr.open_group(path := tmp_path / "plate.zarr", mode="w", zarr_format=version)
    wells = {"A/1": ["0", "1"], "B/12": ["0"]}
    describe(root, {"bioformats2raw.layout": 3, "plate": {"wells": [{"path": w} for w in wells]}})
    volumes = iter(VOLUMES)
    for well, fields in wells.items():
        describe(root.create_group(well), {"well": {"images": [{"path": f} for f in fields]}})
        for field in fields:
            add_image(root[well].create_group(field), next(volumes))
    assert gt.series(path) == ["A/1/0", "A/1/1", "B/12/0"]
    assert_same(gt.read(path, series="B/12/0"), VOLUMES[2])
    assert_same(gt.read(path / "A/1", series=1), VOLUMES[1])
    shutil.rmtree(path / "B")
    with pytest.raises(ValueError, match="lists B/12, which is missing"):
        gt.read(path, series=2)


def test_a_bioformats2raw_folder(tmp_path):
    root = zarr.open_group(path := tmp_path / "converted", mode="w", zarr_format=2)
    describe(root, {"bioformats2raw.layout": 3})
    xml = ""
    for at, volume in enumerate(VOLUMES[:2]):
        add_image(root.create_group(str(at)), volume, (1, 1, 1), [None] * 3)
        sizes = " ".join(f'PhysicalSize{letter}="{at + 2}"' for letter in "ZYX")
        xml += f'<Image Name="scene {at}"><Pixels {sizes}><Channel Name="GFP"/></Pixels></Image>'
    (path / "OME").mkdir()
    (path / "OME/METADATA.ome.xml").write_text(f"<OME>{xml}</OME>")
    assert gt.series(path) == ["scene 0", "scene 1"]
    image = gt.read(path, series=1)
    assert_same(image, VOLUMES[1])
    assert (image.spacing, image.channels) == ((3, 3, 3), ("GFP",))


@pytest.mark.parametrize(
    "axes",
    ["X", "Z", "TX", "XZ", "YXS", "CYXS", "PYX", "PQYX", "XCPZTY"]
    + ["".join(order) for order in itertools.permutations("CTX")],
)
def test_every_axis_order_is_written_as_the_standard_asks(tmp_path, axes):
    data = noise(range(2, 2 + len(axes)), np.uint8)
    names = [f"dye {at}" for at in range(data.shape[axes.index("C")] if "C" in axes else 1)]
    image = gt.Image(data, axes, 0.5, 3, "µm", names, 7)
    gt.write(tmp_path / "a.zarr", image)
    [multiscale] = json.loads((tmp_path / "a.zarr/.zattrs").read_text())["multiscales"]
    kinds = [axis.get("type", "channel") for axis in multiscale["axes"]]
    assert kinds == sorted(kinds, key=["time", "channel", "space"].index)
    assert max(kinds.count("time"), kinds.count("channel")) <= 1
    assert [axis["name"] for axis in multiscale["axes"][-kinds.count("space") :]] in (
        list("yx"),
        list("zyx"),
    )
    back = gt.read(tmp_path / "a.zarr")
    assert_same(back, data)
    assert repr(back) == repr(image)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_pyramid_holds_the_images_own_values(tmp_path, request, is_large):
    labels = noise((2, 600, 301), np.uint32)
    data = labels
    if is_large:
        request.getfixturevalue("no_room")
        data = pytest.importorskip("dask.array").from_array(labels, (1, 250, 301))
    gt.write(tmp_path / "a.zarr", gt.Image(data, "ZYX", (2, 0.5, 0.25), unit="µm"))
    group = zarr.open_group(tmp_path / "a.zarr", mode="r")
    levels = group.attrs["multiscales"][0]["datasets"]
    for level, step in zip(levels, (1, 2, 4), strict=True):
        assert_same(group[level["path"]][:], labels[:, ::step, ::step])
        assert level["coordinateTransformations"][0]["scale"] == [2, 0.5 * step, 0.25 * step]


def test_the_levels_come_back_in_the_images_own_order(tmp_path):
    mask = noise((4100, 9, 2), bool)
    gt.write(tmp_path / "a.zarr", gt.Image(mask, "XYC"))
    stored = read_stored(tmp_path / "a.zarr", pyramid=True)
    assert_same(stored.levels[1], mask[::4, ::4])
    assert read_stored(tmp_path / "a.zarr").levels == []
