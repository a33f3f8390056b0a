"""Python, a widget, a function contribution, a script and a saved workflow give one result."""

import gc
import runpy

import numpy as np
import pandas as pd
import pytest
from napari.layers import Image, Labels

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.execution.declaration.inputs import Input, MoreImages
from napari_gpu_tools.execution.declaration.parameters import REQUIRED
from napari_gpu_tools.gui import functions
from napari_gpu_tools.gui.session import session_of
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from napari_gpu_tools.workflow.recording.script import save_script
from support import assert_same, blobs
from support.cases import first_cases, reads_tables
from support.gui import run, settle, widget_for

VOXEL = (0.5, 0.25, 0.25)
# Where a sample call has no edited value, or needs more than it says.
EDITS = {
    "label": {"connectivity": 2},
    "project": {"axis": "Y", "method": "sum"},
    "threshold": {"method": "yen"},
    "erode_labels": {"footprint": "box"},
    "select": {"frame": slice(1, None)},
    "crop": {"start": (0.5, 0.5, 0.75), "stop": (2, 1.75, 7.5)},
    "median_filter": {"radius": (0.5, 0.25, 0.5)},
}
IN_UNITS = {"crop", "median_filter", "deskew", "rotate", "measure", "distance_transform"}


@pytest.fixture(autouse=True)
def _quick_layer_removal():
    gc.freeze()  # napari collects garbage for each layer that it removes
    yield
    gc.unfreeze()


def assert_equal(result, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(result, expected, check_exact=True)
        assert result.attrs == expected.attrs
    else:
        assert_same(result, expected)
    if isinstance(expected, gt.Image):
        for name in ("axes", "spacing", "unit", "channels", "interval"):
            assert getattr(result, name) == getattr(expected, name), name


def result_of(step):
    outcome = step.result
    return outcome.image.with_data(outcome.value) if outcome.kind.has_pixels else outcome.value


def replayed(viewer, image, folder):
    """What the viewer's only step gives as an exported script, and as a saved workflow."""
    recording = Recording(session_of(viewer).workflow)
    recording.take_existing()
    save_script(recording.recipe(), folder / "macro.py")
    save_recipe(recording.recipe(), folder / "macro.json")
    processes = [
        runpy.run_path(str(folder / "macro.py"))["process"],
        load_recipe(folder / "macro.json"),
    ]
    return [result for process in processes for result in process(image).values()]


def layer_of(viewer, image, kind=Image, **options):
    sizes = iter(image.spacing)
    scale = [next(sizes) if letter in "ZYX" else 1 for letter in image.axes]
    units = ["µm" if letter in "ZYX" else "pixel" for letter in image.axes]
    metadata = {"axes": image.axes, "channels": image.channels, "interval": image.interval}
    options |= {"rgb": False} if kind is Image else {}
    return viewer.add_layer(
        kind(image.data, scale=scale, units=units, metadata=metadata, **options)
    )


@pytest.mark.parametrize(
    "case", [c for c in first_cases() if not reads_tables(c.operation)], ids=lambda c: c.operation
)
def test_every_route_gives_the_same(viewer, case, tmp_path):
    name, declaration = case.operation, DECLARATIONS[case.operation]
    data = np.array([[case.tiny_image(2 * t + c) for c in range(2)] for t in range(2)])
    spacing = VOXEL[2 - data.ndim :]
    image = gt.Image(data, "TC" + "ZYX"[2 - data.ndim :], spacing, None, "µm", ["a", "b"], 2)
    values = case.values_for(data[:, 1]) | EDITS.get(name, {})
    values.pop("spacing", None)
    shown = dict(values)
    for key, parameter in declaration.parameters.items():
        if isinstance(parameter, MoreImages):
            values[key] = [image]
        elif isinstance(parameter, Input) and np.ndim(values.get(key)):
            array = np.asarray(values[key])
            axes = image.axes.replace("C", "")[-array.ndim :]
            values[key] = gt.Image(array, axes, spacing, None, "µm")
            shown[key] = layer_of(viewer, values[key], name=key)
    layer = layer_of(viewer, image, name="raw")
    shown |= {"others": [layer]} if "others" in values else {}
    has_own_channel = "channel" in declaration.parameters
    channel = {"channel": "b"} if declaration.takes and not has_own_channel else {}
    in_units = name in IN_UNITS

    inputs = [gt.select(image, **channel), *values.pop("others", [])] if declaration.takes else []
    units = {"spacing": spacing} if in_units or not inputs else {}
    expected = getattr(gt, name)(*inputs, **values, **units, **declaration.fixed_in_workflows)
    expected = expected[0] if len(declaration.outputs) > 1 else expected

    widget = widget_for(viewer, name)
    widget.run()  # with the defaults first, so that the rest are edits
    settle(viewer)
    widget.rows.in_units.value = in_units
    widget.rows.channel.value = channel.get("channel")
    adjustable = declaration.adjustable().items()
    defaults = {key: one.default for key, one in adjustable if one.default is not REQUIRED}
    for key, value in (defaults | shown).items():  # a widget may start from other values
        widget.controls[key].value = value
    run(viewer, widget)
    results = [result_of(widget.step), *replayed(viewer, image, tmp_path)]
    options = channel | ({"in_units": True} if in_units else {})
    step = getattr(functions, name)(layer, **shown, **options, viewer=viewer)
    settle(viewer)
    results.append(result_of(step))
    assert len(results) == 4
    for result in results:
        assert_equal(result, expected)


@pytest.mark.parametrize("name", ["rotate", "rescale", "deskew", "affine_transform"])
def test_labels_are_never_interpolated(viewer, name, tmp_path):
    ids = np.array([0, 7, 70_000, 2**24 + 1], np.uint32)
    image = gt.Image(ids[blobs((5, 12, 13)) % 4], "ZYX", VOXEL, None, "µm")
    values = {
        "rescale": {"factor": 1.3},
        "affine_transform": {"matrix": (np.eye(4) * [0.7, 1, 1.2, 1]).tolist()},
    }
    values, layer = values.get(name, {"angle": 30}), layer_of(viewer, image, Labels)
    expected = getattr(gt, name)(image, **values, order=0)
    widget = widget_for(viewer, name, **values)
    assert isinstance(run(viewer, widget), Labels)
    assert (widget.order.value, widget.order.enabled) == (0, False)
    results = [result_of(widget.step), *replayed(viewer, image, tmp_path)]
    step = getattr(functions, name)(layer, **values, viewer=viewer)
    settle(viewer)
    for result in [*results, result_of(step)]:
        assert_equal(result, expected)
    widget.input.value = viewer.add_image(blobs((5, 12, 13)), scale=VOXEL, rgb=False)
    assert (widget.order.value, widget.order.enabled) == (1, True)


def test_a_whole_number_and_its_float_are_two_values(viewer):
    data = blobs((9, 10)).astype(np.int64)
    viewer.add_image(data)
    widget = widget_for(viewer, "combine")
    for number in (2, 2.0, True, 2):
        widget.controls["other"].value = number
        assert_same(run(viewer, widget).data, gt.combine(data, number))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("integral_image", {}, Image),
        ("project", {"axis": "Z", "method": "sum"}, Image),
        ("project", {"axis": "Z"}, Labels),
        ("median_filter", {}, Labels),
        ("crop", {}, Labels),
        ("combine", {"other": 1}, Labels),
    ],
)
def test_only_ids_are_shown_as_labels(viewer, name, values, kind):
    viewer.add_labels(gt.label(blobs((5, 9, 10)) > 600).astype(np.int64))
    assert type(run(viewer, widget_for(viewer, name, **values))) is kind


def test_sums_of_floats_keep_their_digits_in_the_viewer(viewer):
    data = blobs((60, 70)) + np.float32(1e6 + 0.25)
    viewer.add_image(data)
    assert_same(run(viewer, widget_for(viewer, "integral_image")).data, gt.integral_image(data))
    expected = gt.threshold(gt.integral_image(data))
    assert_same(run(viewer, widget_for(viewer, "threshold")).data > 0, expected)


@pytest.mark.parametrize(
    "dims", [("band", "y", "x"), ("well", "row", "col"), ("dim_0", "dim_1", "dim_2")]
)
def test_an_xarrays_dims_mean_the_same_in_the_viewer(viewer, dims):
    array = pytest.importorskip("xarray").DataArray(blobs((6, 9, 10)), dims=dims)
    viewer.add_image(array)
    assert_same(run(viewer, widget_for(viewer, "gaussian_blur")).data, gt.gaussian_blur(array))
