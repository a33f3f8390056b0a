import numpy as np
import pytest
from napari.layers.utils.stack_utils import stack_to_images

import napari_gpu_tools as gt
from napari_gpu_tools.gui import functions, writer
from napari_gpu_tools.gui.reader import read_series
from napari_gpu_tools.gui.session import session_of
from support import assert_same, noise
from support.gui import settle

OURS = {"plugin": "napari-gpu-tools"}
IMAGE = gt.Image(noise((3, 2, 6, 7), np.uint16), "TCYX", (0.5, 0.25), (1, 2), "µm", ["a", "b"], 30)


@pytest.fixture
def layer(viewer, tmp_path):
    gt.write(tmp_path / "in.tif", IMAGE)
    return viewer.open(tmp_path / "in.tif", **OURS)[0]


@pytest.mark.parametrize("name", ["out.tif", "out.zarr"])
def test_a_result_keeps_all_that_its_source_had(viewer, layer, tmp_path, name):
    step = functions.median_filter(layer, viewer=viewer)
    settle(viewer)
    session_of(viewer).layer_of(step).save(str(tmp_path / name), **OURS)
    assert repr(gt.read(tmp_path / name)) == repr(IMAGE)
    assert_same(gt.read(tmp_path / name), gt.median_filter(IMAGE))


@pytest.mark.parametrize("name", ["out.ome.tif", "out.ome.zarr"])
def test_several_layers_are_the_series_of_one_file(viewer, layer, tmp_path, name):
    ids = noise((4, 5), np.uint8)
    viewer.add_labels(ids, name='nuclei "2"\n', scale=(300, 0.2), units=("nm", "µm"))
    viewer.add_labels(ids.astype(np.int64), name="wide")
    viewer.add_image(noise((4, 5, 3), np.uint8), name="colour", rgb=True)
    viewer.layers.save(str(path := tmp_path / name), **OURS)
    assert gt.series(path) == ["in", 'nuclei "2"\n', "wide", "colour"]
    assert repr(gt.read(path, series="in")) == repr(IMAGE)
    assert gt.read(path, series=1).spacing == pytest.approx((0.3, 0.2))
    assert_same(gt.read(path, series=1), ids)
    assert_same(gt.read(path, series="wide"), ids.astype(np.int32))
    assert gt.read(path, series="colour").axes == "YXC"
    assert [read_series(path, at)[2] for at in range(4)] == ["image", "labels", "labels", "image"]


def test_labels_beyond_32_bits_keep_their_ids(viewer, tmp_path):
    ids = np.array([[0, 2**33 + 5]] * 2)
    for name in "ab":
        viewer.add_labels(ids, name=name, scale=(2, 3))
    viewer.layers.save(str(tmp_path / "out.tif"), **OURS)
    back = gt.read(tmp_path / "out.tif", series="b")
    assert_same(back, ids)
    assert back.spacing == (2, 3)


def test_a_folder_gets_a_file_for_each_layer(viewer, layer, tmp_path):
    viewer.add_labels(np.eye(3, dtype=np.uint8), name="../in")
    viewer.layers.save(str(tmp_path / "out"), **OURS)
    assert repr(gt.read(tmp_path / "out/in.ome.tif")) == repr(IMAGE)
    assert_same(gt.read(tmp_path / "out/in_2.ome.tif"), np.eye(3, dtype=np.uint8))


def test_a_name_with_no_ending_gets_one_and_replaces_nothing(layer, tmp_path):
    for expected in ("sigma 1.5.ome.zarr", "sigma 1.5_2.ome.zarr"):
        written = writer.write_zarr(str(tmp_path / "sigma 1.5"), [layer.as_layer_data_tuple()])
        assert written == [str(tmp_path / expected)]
        assert_same(gt.read(written[0]), IMAGE)


def test_one_channel_of_a_split_keeps_the_other_axes(layer, tmp_path):
    stack_to_images(layer, 1)[1].save(str(tmp_path / "out.tif"), **OURS)
    back = gt.read(tmp_path / "out.tif")
    assert_same(back, IMAGE.data[:, 1])
    assert (back.axes, back.spacing, back.interval) == ("TYX", (0.5, 0.25), 30)


def test_a_multiscale_layer_is_saved_at_full_size(viewer, tmp_path):
    data = noise((8, 8))
    viewer.add_image([data, data[::2, ::2]]).save(str(tmp_path / "out.zarr"), **OURS)
    assert_same(gt.read(tmp_path / "out.zarr"), data)


def test_what_a_file_cannot_keep_is_said(viewer, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "show_warning", (said := []).append)
    viewer.add_image(noise((5, 6)), rotate=30).save(str(tmp_path / "out.tif"), **OURS)
    assert "no place for its rotation" in said[0]
    preview = viewer.add_image(np.broadcast_to(noise((5, 6)), (7, 5, 6)), name="blur (preview)")
    with pytest.raises(RuntimeError, match="one plane of a preview"):
        preview.save(str(tmp_path / "out.tif"), **OURS)
    assert gt.read(tmp_path / "out.tif").shape == (5, 6)
