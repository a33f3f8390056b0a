"""Channels and frames: names, picking, stacking, and matching inputs by axis letter."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from support import assert_same, blobs, memory_limit, noise, real_image
from support.cases import first_cases

NAMES = ("DAPI", "GFP", "RFP")
DATA = noise((4, 5, 3, 6, 7), np.uint16)
IMAGE = gt.Image(DATA, "TZCYX", (2, 0.5, 0.25), (10, 20, 30), "µm", NAMES, 1.5)


def in_kind(kind, data):
    if kind == "dask":
        return pytest.importorskip("dask.array").from_array(data, 2)
    if kind == "torch":
        return pytest.importorskip("torch").from_numpy(data.astype(np.int32))
    return gt.to_device(data) if kind == "device" else data


every_kind = pytest.mark.parametrize("kind", ["numpy", "device", "dask", "torch"])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"channels": ["a", "b"]}, ValueError, "name each channel, but the image has 3"),
        ({"channels": "abc"}, TypeError, "channels must be a list"),
        ({"channels": [1, 2, 3]}, TypeError, "channels must be a list"),
        ({"interval": 0}, ValueError, "interval must be"),
        ({"interval": "5 s"}, TypeError, "interval must be"),
    ],
)
def test_bad_names_and_intervals_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        gt.as_image(DATA, axes="TZCYX", **options)


def test_as_image_fills_in_only_missing_names():
    kept = gt.as_image(IMAGE, channels=list("abc"), interval=9)
    assert (kept.channels, kept.interval) == (NAMES, 1.5)
    filled = gt.as_image(gt.Image(DATA, "TZCYX"), channels=list("abc"), interval=9)
    assert (filled.channels, filled.interval) == (("a", "b", "c"), 9)


@pytest.mark.parametrize(
    "case",
    [c for c in first_cases() if c.has_input and c.makes_pixels and "model" not in c.values],
    ids=str,
)
def test_every_operation_keeps_names_and_interval(case):
    """A model takes its own number of channels, so tests/learn covers those that have one."""
    data = np.array([[case.tiny_image()] * 2] * 2)
    image = gt.Image(data, "TC" + "ZYX"[2 - data.ndim :], channels=NAMES[:2], interval=3)
    result = case(image)
    assert (result.channels, result.interval) == (NAMES[:2], 3)


def test_a_projection_drops_what_its_axis_had():
    over_time, over_channels = gt.project(IMAGE, "T"), gt.project(IMAGE, "C")
    assert (over_time.channels, over_time.interval) == (NAMES, None)
    assert (over_channels.channels, over_channels.interval) == (None, 1.5)


@every_kind
@pytest.mark.parametrize(
    ("options", "index", "axes", "names", "interval"),
    [
        ({"channel": "GFP"}, np.s_[:, :, 1], "TZYX", ("GFP",), 1.5),
        ({"channel": -1, "frame": 2}, np.s_[2, :, 2], "ZYX", ("RFP",), None),
        ({"channel": ["RFP", 0]}, np.s_[:, :, [2, 0]], "TZCYX", ("RFP", "DAPI"), 1.5),
        ({"channel": [1], "plane": 0}, np.s_[:, 0, 1:2], "TCYX", ("GFP",), 1.5),
        ({"frame": slice(None, None, 2)}, np.s_[::2], "TZCYX", NAMES, 3),
        ({"frame": [0, 1, 3]}, np.s_[[0, 1, 3]], "TZCYX", NAMES, None),
        ({"frame": slice(None, None, -1)}, np.s_[::-1], "TZCYX", NAMES, 1.5),
        ({}, np.s_[:], "TZCYX", NAMES, 1.5),
    ],
)
def test_select(kind, options, index, axes, names, interval):
    array = in_kind(kind, DATA)
    result = gt.select(IMAGE.with_data(array), **options)
    assert type(result.data) is type(array)
    np.testing.assert_array_equal(result, DATA[index])
    assert (result.axes, result.channels, result.interval) == (axes, names, interval)


def test_selected_planes_and_crops_stay_where_they_were():
    planes, plane = gt.select(IMAGE, plane=slice(1, None, 2)), gt.select(IMAGE, plane=3)
    assert (planes.spacing, planes.origin) == ((4, 0.5, 0.25), (12, 20, 30))
    assert (plane.spacing, plane.origin, plane.unit) == ((0.5, 0.25), (20, 30), "µm")
    box = gt.crop(IMAGE, (1, 2, 4), (3, 6, 5))
    assert_same(box, DATA[:, 1:3, :, 2:6, 4:5])
    assert (box.spacing, box.origin, box.channels) == (IMAGE.spacing, (12, 21, 31), NAMES)
    assert_same(gt.crop(IMAGE, (2, 1, 1), (6, 3, 1.25), spacing=IMAGE.spacing), box)
    assert gt.crop(gt.Image(DATA[0, 0, 0]), (1, 2), (3, 4)).origin == (1, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gt.select(IMAGE, channel="Cy5"), "the channels are 'DAPI', 'GFP', 'RFP'"),
        (lambda: gt.select(DATA, channel="GFP", axes="TZCYX"), "have no names"),
        (lambda: gt.select(IMAGE, channel=3), "from 0 to 2"),
        (lambda: gt.select(IMAGE, frame=[]), "frame must take some"),
        (lambda: gt.select(IMAGE, frame=1.5), "frame must be an index"),
        (lambda: gt.select(DATA[0, 0], channel=0), "no C among its axes, ZYX"),
        (lambda: gt.crop(IMAGE, (0, 0, 0), (5, 6, 8)), r"stop must .* have \(5, 6, 7\) pixels"),
        (lambda: gt.crop(IMAGE, (0, -1, 0), (5, 6, 7)), "start must"),
        (lambda: gt.crop(IMAGE, (0, 3, 0), (5, 3, 7)), "stop must lie beyond start"),
        (lambda: gt.stack_channels(DATA[0, 0, 0], DATA[0, 0, 0, 1:]), "first image's shape"),
        (lambda: gt.stack_channels(IMAGE, gt.Image(DATA, "TZCYX", 1, None, "µm")), "voxel size"),
        (lambda: gt.combine(IMAGE, gt.Image(DATA[:3], "TZCYX")), "other must have"),
        (lambda: gt.combine(IMAGE, gt.Image(DATA[0, 0, 0], "YX")), "TZCYX and YX"),
    ],
)
def test_what_cannot_be_picked_or_matched_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_result_never_shares_the_inputs_memory_or_loses_its_digits(tmp_path):
    data = np.random.default_rng(0).random((2, 4, 5))
    for result in (gt.select(data, plane=1), gt.crop(data), gt.stack_channels(data)):
        assert not np.shares_memory(result, data)
        assert result.dtype == np.float64
    np.save(tmp_path / "a.npy", data)
    on_disk = gt.select(np.load(tmp_path / "a.npy", mmap_mode="r+"), plane=1)
    assert isinstance(on_disk, np.memmap)
    assert not on_disk.flags.writeable


def test_lazy_data_is_not_read_by_picking():
    zarr = pytest.importorskip("zarr")
    huge = zarr.create_array(
        {}, shape=(10**4, 2, 10**4, 10**4), chunks=(100, 1, 10**3, 10**3), dtype="u1"
    )
    one = gt.crop(gt.select(gt.Image(huge, "TCYX"), channel=1), (0, 0), (5000, 10))
    both = gt.stack_channels(one, one)
    assert (both.shape, both.data[7, 1, :2, :2].compute().tolist()) == (
        (10**4, 2, 5000, 10),
        [[0, 0]] * 2,
    )


@every_kind
def test_stacking_selected_channels_gives_the_image_back(kind):
    image = IMAGE.with_data(in_kind(kind, DATA))
    stacked = gt.stack_channels(*[gt.select(image, channel=name) for name in NAMES])
    assert type(stacked.data) is type(image.data)
    np.testing.assert_array_equal(stacked, DATA.swapaxes(1, 2))
    assert (stacked.axes, stacked.channels, stacked.interval) == ("TCZYX", NAMES, 1.5)
    assert (stacked.spacing, stacked.origin) == (IMAGE.spacing, IMAGE.origin)


@pytest.mark.parametrize("kind", ["numpy", "device", "dask"])
def test_stacked_images_are_matched_by_letter(kind):
    still = gt.Image(in_kind(kind, DATA[0, :, 0].T / 2), "XYZ")
    stacked = gt.stack_channels(IMAGE.with_data(in_kind(kind, DATA)), still)
    assert (stacked.axes, stacked.channels) == ("TZCYX", (*NAMES, "c3"))
    np.testing.assert_array_equal(np.asarray(stacked)[:, :, :3], DATA)
    np.testing.assert_array_equal(np.asarray(stacked)[:, :, 3], [DATA[0, :, 0] / 2] * 4)


def test_xarrays_keep_their_coordinates():
    xarray = pytest.importorskip("xarray")
    coords = {"band": list(NAMES), "x": np.arange(7) * 0.5 + 3, "y": np.arange(6) * 2.0}
    array = xarray.DataArray(DATA[0, 0], coords, ("band", "y", "x"))
    image = gt.as_image(array)
    assert (image.axes, image.spacing, image.channels) == ("CYX", (2, 0.5), NAMES)
    xarray.testing.assert_identical(gt.select(array, channel=["RFP", "GFP"]), array[[2, 1]])
    xarray.testing.assert_identical(gt.crop(array, (1, 2), (3, 5)), array[:, 1:3, 2:5])
    assert not gt.combine(array, array.T, "subtract").any()


@pytest.mark.parametrize("kind", ["numpy", "device", "dask"])
@pytest.mark.parametrize("axes", ["CTZYX", "XYCZT", "CZYX", "TZYX", "YXZ"])
def test_a_second_image_is_matched_by_letter(kind, axes):
    lacking = tuple([slice(None) if letter in axes else slice(1) for letter in "TZCYX"])
    other = noise(DATA.shape, np.uint16, seed=1)[lacking]
    own = [letter for letter in "TZCYX" if letter in axes]
    second = gt.Image(in_kind(kind, other.squeeze().transpose([own.index(a) for a in axes])), axes)
    first = IMAGE.with_data(in_kind(kind, DATA))
    assert_same(gt.combine(first, second, "subtract"), DATA.astype(np.int32) - other)


@pytest.mark.parametrize("kind", ["numpy", "device", "dask"])
def test_a_first_image_serves_for_the_axes_that_it_lacks(kind):
    mask = gt.Image(in_kind(kind, DATA[0, :, 0] > 30000), "ZYX")
    result = gt.combine(mask, IMAGE, "multiply")
    assert (result.axes, result.channels, result.interval) == ("TZCYX", NAMES, 1.5)
    np.testing.assert_array_equal(result, DATA * (DATA[:1, :, :1] > 30000))


def test_arrays_without_letters_still_go_by_position():
    data = DATA[:, 0, 0]
    assert not gt.combine(data, gt.Image(data, "TYX"), "subtract").any()
    assert not np.any(gt.combine(gt.Image(data, "TYX"), data, "subtract"))
    assert not np.any(
        gt.combine(gt.Image(data, "ZYX"), gt.Image(data, "CYX"), "subtract", axes="TYX")
    )


@pytest.mark.parametrize("kind", ["numpy", "dask"])
def test_a_kernel_for_each_channel(kind):
    data, kernels = blobs((2, 3, 12, 14)), noise((3, 3, 5))
    result = gt.convolve(gt.Image(in_kind(kind, data), "TCYX"), gt.Image(kernels.T, "XYC"))
    expected = [[gt.convolve(*pair) for pair in zip(frame, kernels, strict=True)] for frame in data]
    assert_same(result, np.array(expected))
    with pytest.raises(ValueError, match="kernel must have the image's length along C, 3"):
        gt.convolve(gt.Image(data, "TCYX"), gt.Image(kernels[:2], "CYX"))


@pytest.mark.parametrize("kind", ["numpy", "device", "dask"])
def test_labels_are_measured_in_every_channel_and_frame(kind):
    labels = noise((5, 6, 7), np.uint8) % 4
    image = IMAGE.with_data(in_kind(kind, DATA))
    table = gt.measure(gt.Image(labels, "ZYX"), image)
    assert table[["t", "label"]].to_numpy().tolist() == [
        [t, n] for t in range(4) for n in (1, 2, 3)
    ]
    for channel, name in enumerate(NAMES):
        means = [ndimage.mean(frame[:, channel], labels, [1, 2, 3]) for frame in DATA]
        np.testing.assert_allclose(table[f"intensity_mean_{name}"], np.ravel(means), rtol=1e-12)
    assert "intensity_mean" not in table


def test_channels_are_measured_alike_in_tiles():
    data = blobs((20, 2, 60, 70))
    labels = gt.label(data[:, 0] > 900)
    whole = gt.measure(labels, data, axes="ZCYX")
    with memory_limit(150_000):
        pd.testing.assert_frame_equal(
            gt.measure(labels, data, axes="ZCYX"), whole, check_exact=True
        )


def test_labels_with_channels_get_a_row_for_each():
    labels = gt.Image(np.ones((3, 6, 7), np.int32), "CYX")
    table = gt.measure(labels, gt.Image(DATA[0, 0].transpose(1, 2, 0), "YXC"))
    assert (table["c"].tolist(), table["intensity_max"].tolist()) == (
        [0, 1, 2],
        DATA[0, 0].max((1, 2)).tolist(),
    )


@pytest.mark.parametrize(
    ("names", "suffixes"),
    [(None, "c0 c1 c2"), (["a", "a", "b"], "c0 c1 b"), (["c1", "", "x"], "c0 c1 x")],
)
def test_no_two_channels_share_a_column(names, suffixes):
    table = gt.measure(np.ones((6, 7), int), gt.Image(DATA[0, 0], "CYX", channels=names))
    assert list(table.filter(like="mean")) == [f"intensity_mean_{s}" for s in suffixes.split()]


def test_a_table_knows_its_units():
    labels = gt.Image(np.ones((3, 4), int), "YX", 0.5, None, "µm")
    units = gt.measure(labels, spacing=labels.spacing).attrs["units"]
    assert (units["label"], units["size"], units["centroid_x"]) == ("", "µm²", "µm")
    assert gt.measure(labels).attrs["units"]["size"] == "px²"
    assert gt.measure(labels, spacing=500).attrs["units"]["size"] == ""


def test_a_real_nucleus_is_one_row_with_both_channels():
    image = gt.read(real_image("dna_zcyx.tif"))
    labels = gt.label(gt.threshold(gt.gaussian_blur(gt.select(image, channel=0), 2)))
    [row] = gt.measure(labels, image).filter(like="mean").to_numpy()
    inside = np.asarray(labels) > 0
    np.testing.assert_allclose(row, [image.data[:, c][inside].mean() for c in range(2)])
