"""Segmenting one channel and measuring all of them, in the viewer and in what it records."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from napari.layers._layer_actions import _split_stack
from napari.layers._source import layer_source

import napari_gpu_tools as gt
from napari_gpu_tools.engine import Program
from napari_gpu_tools.gui.docks.recorder_replay import apply_recipe
from napari_gpu_tools.gui.docks.results import ResultsDock
from napari_gpu_tools.gui.session import session_of
from napari_gpu_tools.workflow.recording.recording import Recording
from napari_gpu_tools.workflow.recording.script import script_of
from support import assert_same, blobs
from support.batches import rows
from support.gui import run, settle, widget_for

NAMES = ["DAPI", 'anti "GFP"']


def two_channels(seed=0):
    """ZCYX"""
    return np.stack([blobs((6, 30, 34), 2 * seed + channel) for channel in range(2)], 1)


def expected_table(data, **names):
    image = gt.Image(data, "ZCYX", **names)
    return gt.measure(gt.label(gt.threshold(gt.select(image, channel=0))), image)


def segment_and_measure(viewer, intensity, channel=None):
    threshold = widget_for(viewer, "threshold")
    threshold.rows.channel.value = channel
    run(viewer, threshold)
    labels = run(viewer, widget_for(viewer, "label"))
    measure = widget_for(viewer, "measure", intensity=intensity)
    run(viewer, measure)
    return labels, measure


def recipe_of(viewer):
    recording = Recording(session_of(viewer).workflow)
    recording.take_existing()
    assert recording.warnings() == []
    return recording.recipe()


def test_one_channel_is_segmented_and_both_are_measured(viewer):
    data = two_channels()
    layer = viewer.add_image(data, metadata={"axes": "ZCYX", "channels": NAMES})
    labels, measure = segment_and_measure(viewer, layer, "DAPI")
    pd.testing.assert_frame_equal(measure.step.result.value, expected_table(data, channels=NAMES))
    # The labels follow the Z slider, and stay in view in both channels.
    for z, channel in np.ndindex(6, 2):
        assert np.rint(labels.world_to_data((z, channel, 0, 0))).tolist() == [z, 0, 0, 0]
    viewer.dims.set_point(1, 1)
    ResultsDock(viewer).select(np.array([0]))
    assert viewer.dims.point[1] == 1


def test_a_recording_finds_its_channel_by_name_in_each_file(viewer, tmp_path):
    layer = viewer.add_image(two_channels(), metadata={"axes": "ZCYX", "channels": NAMES})
    segment_and_measure(viewer, layer, "DAPI")
    recipe, script = recipe_of(viewer), {}
    exec(script_of(recipe), script)
    data = two_channels(seed=1)
    expected = expected_table(data, channels=NAMES)
    for process in (recipe, script["process"]):
        for image in (data, gt.Image(data[:, ::-1], "ZCYX", channels=NAMES[::-1])):
            pd.testing.assert_frame_equal(
                process(image)["Measure objects"], expected, check_like=True
            )
        with pytest.raises(ValueError, match="not 'DAPI': the channels are 'x', 'y'"):
            process(gt.Image(data, "ZCYX", channels=["x", "y"]))


@pytest.mark.parametrize("how", ["channel_axis", "dask", "split stack", "split dask", "reader"])
def test_split_channels_are_recorded_as_channels_of_each_file(viewer, how, tmp_path):
    data = two_channels()
    if how.startswith("split"):
        whole = np.ascontiguousarray(data.swapaxes(0, 1))
        viewer.add_image(
            da.from_array(whole) if "dask" in how else whole, metadata={"axes": "CZYX"}
        )
        _split_stack(viewer.layers)
    elif how == "reader":  # another plugin's, which gives a layer for each channel
        for channel in range(2):
            with layer_source(path="cells.czi"):
                viewer.add_image(data[:, channel].copy())
    else:
        viewer.add_image(da.from_array(data) if how == "dask" else data, channel_axis=1)
    first, second = viewer.layers
    viewer.layers.selection.active = first
    segment_and_measure(viewer, second)
    recipe = recipe_of(viewer)
    assert not recipe.fixed

    (tmp_path / "in").mkdir()
    for seed in (1, 2):
        gt.write(tmp_path / f"in/{seed}.tif", gt.Image(two_channels(seed), "ZCYX"))
    gt.run_batch(recipe, [tmp_path / "in", "--out", tmp_path / "out"])
    for seed in (1, 2):
        means = [
            float(r["intensity_mean"]) for r in rows(tmp_path / "out") if r["file"] == f"{seed}.tif"
        ]
        assert means == expected_table(two_channels(seed))["intensity_mean_c1"].tolist()

    session = session_of(viewer)
    apply_recipe(session, recipe, session.node_of(second))
    settle(viewer)
    again = session.workflow.steps[-1].result.value
    assert again["intensity_mean"].tolist() == expected_table(data)["intensity_mean_c1"].tolist()


def test_other_layers_are_not_taken_for_channels(viewer):
    stack, session = blobs((5, 20, 21)), session_of(viewer)
    viewer.add_image(stack[0])
    viewer.add_image(stack[1])
    for _ in range(2):
        with layer_source(path="plane.tif"):
            viewer.add_image(stack[2].copy())
    viewer.add_image(two_channels()[:2], metadata={"axes": "ZCYX"})
    _split_stack(viewer.layers)  # which splits Z
    assert [source.channel_of for source in session.workflow.sources] == [None] * 6


def test_picking_follows_the_sliders_above_it_without_a_run(viewer):
    data, session = two_channels(), session_of(viewer)
    raw = viewer.add_image(data, metadata={"axes": "ZCYX", "channels": NAMES})
    blur = widget_for(viewer, "gaussian_blur", sigma=2)
    settle(viewer)
    crop = widget_for(viewer, "crop", start=(1, 2, 3), stop=(5, 20, 30))
    settle(viewer)
    select = widget_for(viewer, "select", channel=NAMES[1], plane=[2, 0, 1])
    settle(viewer)
    stack = widget_for(viewer, "stack_channels")
    stack.controls["others"].rows[0].value = select.step
    settle(viewer)
    for layer in viewer.layers:
        layer.visible = True
    viewer.dims.set_point(1, 1)
    blur.sigma.value = 1
    settle(viewer)
    assert not blur.step.is_complete
    blurred = gt.gaussian_blur(data, 1, axes="ZCYX")[1:5, :, 2:20, 3:30]
    for step, expected in [
        (crop.step, blurred),
        (stack.step, np.stack([blurred[[2, 0, 1], 1]] * 2)),
    ]:
        view = step.preview.view
        shape = dict(zip(step.wanted.axes, expected.shape, strict=True))
        at = {a: min(max(n, 0), shape[a] - 1) for a, n in view.items()}
        assert_same(
            step.preview.value,
            expected[tuple(slice(at[a], at[a] + 1) if a in at else slice(None) for a in shape)],
        )
    assert session.node_of(raw).plan.image.channels == tuple(NAMES)


def test_run_takes_many_frames_in_one_launch(viewer, monkeypatch):
    data, launches, launch = blobs((60, 20, 21)), [], Program.launch
    viewer.add_image(data, axis_labels=list("tyx"))
    widgets = []
    for name in ("gaussian_blur", "threshold", "label"):
        widgets.append(widget_for(viewer, name))
        widgets[-1].apply(widgets[-1].settings())
        settle(viewer)
    monkeypatch.setattr(Program, "launch", lambda *a, **k: launches.append(launch(*a, **k)))
    labels = run(viewer, widgets[-1])
    assert len(launches) < len(data)
    assert_same(labels.data, gt.label(gt.threshold(gt.gaussian_blur(gt.Image(data, "TYX")))))
