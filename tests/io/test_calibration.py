"""Voxel sizes that a file gives only in part, or that another program has corrected."""

import json

import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from support import assert_same, noise

VOLUME = noise((5, 6, 7), np.uint16)
OURS = gt.Image(VOLUME, "ZYX", (2, 0.5, 0.5), (1, 2, 3), "µm", ["DAPI"])


@pytest.fixture(params=["ome", "imagej", "plain"])
def flat(request, tmp_path):
    """A stack with a pixel size and no Z step."""
    options = {
        "ome": {
            "ome": True,
            "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25},
        },
        "imagej": {"imagej": True, "resolution": (4, 4), "metadata": {"axes": "ZYX", "unit": "um"}},
        "plain": {"resolution": (4e4, 4e4), "resolutionunit": "centimeter"},
    }
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, **options[request.param])
    with pytest.warns(UserWarning, match="no voxel size for Z, so 1 µm is used"):
        return gt.read(tmp_path / "a.tif")


def test_as_image_fills_a_missing_z_step_and_nothing_else(flat):
    assert flat.spacing == (1, 0.25, 0.25)
    for image in (flat, gt.as_image(flat, axes="ZYX", interval=3), flat.with_data(VOLUME + 1)):
        for spacing, unit in [((0.6, 9, 9), "µm"), (0.6, None), ((600, 9, 9), "nm")]:
            filled = gt.as_image(image, spacing=spacing, unit=unit)
            assert (filled.spacing, filled.unit) == ((0.6, 0.25, 0.25), "µm")
            assert gt.as_image(filled, spacing=5).spacing == filled.spacing


@pytest.mark.parametrize("name", ["b.tif", "b.zarr"])
def test_a_made_up_step_is_not_written_as_a_real_one(flat, tmp_path, name):
    gt.write(tmp_path / name, flat)
    with pytest.warns(UserWarning, match="no voxel size for Z"):
        assert gt.read(tmp_path / name).spacing == (1, 0.25, 0.25)


def test_a_z_step_alone_does_not_calibrate_a_plane(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", VOLUME[0], metadata={"PhysicalSizeZ": 2})
    image = gt.read(tmp_path / "a.ome.tif")
    assert (image.spacing, image.unit) == (None, None)


def test_imagej_without_a_unit_keeps_its_anisotropy(tmp_path):
    metadata = {"axes": "ZYX", "spacing": -3}
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, imagej=True, metadata=metadata)
    image = gt.read(tmp_path / "a.tif")
    assert (image.spacing, image.unit) == ((3, 1, 1), None)


def corrected_tiff(path, image, *changes):
    gt.write(path, image)
    xml = tifffile.tiffcomment(path)
    for old, new in changes:
        assert old in xml
        xml = xml.replace(old, new, 1)
    tifffile.tiffcomment(path, xml.encode())
    return gt.read(path)


def test_corrected_ome_xml_overrides_our_record(tmp_path):
    changes = [('SizeZ="5"', 'SizeZ="1"'), ('SizeT="1"', 'SizeT="5"'), ('"DAPI"', '"Hoechst"')]
    image = corrected_tiff(tmp_path / "a.tif", OURS, *changes, ('SizeX="0.5"', 'SizeX="0.7"'))
    assert_same(image, VOLUME)
    assert (image.axes, image.spacing, image.channels) == ("TYX", (0.5, 0.7), ("Hoechst",))
    removed = [(f" PhysicalSize{letter}=", f" Was{letter}=") for letter in "ZYX"]
    assert corrected_tiff(tmp_path / "a.tif", OURS, *removed).spacing is None


def test_corrected_resolution_tags_override_our_record(tmp_path):
    gt.write(tmp_path / "a.tif", OURS.with_data(VOLUME.astype(np.int64)))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages[0].tags["XResolution"].overwrite((40000, 1))
    assert gt.read(tmp_path / "a.tif").spacing == (2, 0.5, 0.25)


def test_corrected_zarr_attributes_override_our_record(tmp_path):
    gt.write(tmp_path / "a.zarr", OURS)
    attributes = json.loads((file := tmp_path / "a.zarr/.zattrs").read_text())
    [multiscale] = attributes["multiscales"]
    multiscale["axes"][0] = {"name": "t", "type": "time", "unit": "minute"}
    transforms = [{"scale": [2, 0.1, 0.2]}, {"translation": [0, 7, 8]}]
    multiscale["datasets"][0]["coordinateTransformations"] = transforms
    attributes["omero"]["channels"][0]["label"] = "Hoechst"
    file.write_text(json.dumps(attributes))
    image = gt.read(tmp_path / "a.zarr")
    assert (image.axes, image.spacing, image.origin) == ("TYX", (0.1, 0.2), (7, 8))
    assert (image.channels, image.interval) == (("Hoechst",), 120)
