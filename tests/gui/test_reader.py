import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from support import assert_same, noise
from support.vendor_files import save_lif

layers = pytest.importorskip("napari.layers")

from napari_gpu_tools.gui.reader import get_reader  # noqa: E402
from napari_gpu_tools.gui.session.sources import guess_axes, image_of  # noqa: E402


def open_layer(path):
    [layer_data] = get_reader(path)(path)
    return layers.Layer.create(*layer_data)


def test_layer_has_the_files_geometry(tmp_path):
    image = gt.Image(noise((4, 2, 6, 7), np.uint16), "ZCYX", (2, 0.5, 0.25), (1, 2, 3), "µm")
    gt.write(tmp_path / "a.TIF", image)
    layer = open_layer(str(tmp_path / "a.TIF"))
    assert_same(layer.data, image.data)
    assert list(layer.scale) == [2, 1, 0.5, 0.25]
    assert list(layer.translate) == [1, 0, 2, 3]
    assert layer.axis_labels == tuple("ZCYX")
    assert list(map(str, layer.units)) == ["micrometer", "pixel", "micrometer", "micrometer"]


def test_colour_is_rgb_but_a_narrow_volume_is_not(tmp_path):
    for axes in ("YXC", "ZYX"):
        gt.write(tmp_path / "a.tif", gt.Image(noise((40, 40, 3), np.uint8), axes))
        assert open_layer(str(tmp_path / "a.tif")).rgb == (axes == "YXC")


def test_labels_open_as_labels_and_no_dtype_changes(tmp_path):
    for dtype in ("bool", "int32", "uint16"):
        gt.write(tmp_path / "a.tif", np.eye(5, dtype=dtype))
        layer = open_layer(str(tmp_path / "a.tif"))
        assert (isinstance(layer, layers.Labels), layer.data.dtype) == (dtype == "int32", dtype)


def test_several_files_are_stacked_along_an_unnamed_axis(tmp_path):
    planes, paths = (
        noise((2, 6, 7), np.uint8),
        [str(tmp_path / name) for name in ("a.tif", "b.tif")],
    )
    for path, plane in zip(paths, planes, strict=True):
        tifffile.imwrite(path, plane)
    layer = open_layer(paths)
    assert_same(layer.data, planes)
    assert layer.axis_labels == ("-3", "Y", "X")
    assert "axes" not in layer.metadata
    tifffile.imwrite(paths[1], planes[1, :3])
    with pytest.raises(ValueError, match=r"b\.tif has \(3, 7\)"):
        open_layer(paths)


def test_other_files_are_left_to_other_readers(tmp_path):
    gt.write(tmp_path / "a.png", noise((6, 7), np.uint8))
    assert get_reader(str(tmp_path / "a.png")) is None
    assert get_reader("https://example.org/a.tif") is None


def test_layer_carries_the_names_and_interval(tmp_path, viewer):
    image = gt.Image(noise((3, 2, 6, 7)), "TCYX", 0.5, None, "µm", ["DAPI", "GFP"], 30)
    gt.write(tmp_path / "a.zarr", image)
    [layer] = viewer.open(tmp_path / "a.zarr", plugin="napari-gpu-tools")
    assert repr(image_of(layer, guess_axes(layer))) == repr(image)
    assert get_reader(str(tmp_path)) is None


def test_a_makers_format_opens_as_a_layer_for_each_channel(tmp_path, viewer):
    pytest.importorskip("liffile")
    save_lif(tmp_path / "a.LIF", data := noise((3, 2, 4, 6, 7), np.uint16))
    first, second = viewer.open(tmp_path / "a.LIF", plugin="napari-gpu-tools")
    for channel, layer in enumerate((first, second)):
        assert_same(layer.data, data[:, channel])
        assert (list(layer.scale), layer.blending) == ([1, 2, 0.5, 0.5], "additive")
    assert first.colormap.name != second.colormap.name


@pytest.mark.parametrize(("width", "is_multiscale"), [(600, False), (4200, True)])
def test_only_a_pyramid_too_large_to_draw_is_multiscale(tmp_path, width, is_multiscale):
    gt.write(tmp_path / "a.zarr", gt.Image(noise((20, width), np.uint8), "YX", 0.5, unit="µm"))
    layer = open_layer(str(tmp_path / "a.zarr"))
    assert (layer.multiscale, list(layer.scale)) == (is_multiscale, [0.5, 0.5])
    assert_same(image_of(layer, "YX"), noise((20, width), np.uint8))


def test_the_first_series_opens_and_a_dock_offers_the_others(tmp_path, window):
    planes = [noise((depth, 6, 7), np.uint8) for depth in (20, 5, 2)]
    with tifffile.TiffWriter(path := tmp_path / "plate.ome.tif") as writer:
        for name, plane in zip(["A1", "A2", "<b>A3"], planes, strict=True):
            writer.write(plane, metadata={"Name": name})
    [first] = window.open(path, plugin="napari-gpu-tools")
    assert_same(first.data, planes[0])
    [dock] = window.window.dock_widgets.values()
    dock.names.setCurrentRow(2)
    for _ in range(2):
        dock.open_button.click()
    assert [layer.name for layer in window.layers] == ["A1 - plate", "<b>A3 - plate"]
    assert_same(window.layers[1].data, planes[2])
    assert window.dims.point[0] == 1
    path.unlink()
    dock.names.setCurrentRow(1)
    dock.open_button.click()
    assert "plate.ome.tif" in dock.problem.text()
