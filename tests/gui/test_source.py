"""The workflow's header, channels as layers, and shapes as crops and regions."""

import runpy

import numpy as np
import pandas as pd
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.gui import preferences
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from napari_gpu_tools.gui.session.splitting import colours_of
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from napari_gpu_tools.workflow.recording.script import save_script
from support import assert_same, blobs
from support.gui import names, run, settle

STACK = gt.Image(blobs((5, 2, 24, 30)), "ZCYX", (2, 0.5, 0.5), None, "µm", ["DAPI", "GFP"])


def opened(viewer, folder, image=STACK):
    gt.write(folder / "cells.tif", image)
    viewer.open(folder / "cells.tif", plugin="napari-gpu-tools")
    return WorkflowDock(viewer)


def enter(field, text):
    field.setText(text)
    field.editingFinished.emit()


def measured(viewer, dock):
    for name in ("threshold", "label", "measure"):
        dock.add(name)
    run(viewer, dock.editor)
    return dock.current.result.value


def table_of(image, channel):
    labels = gt.label(gt.threshold(gt.select(image, channel=channel)))
    return gt.measure(labels, image, spacing=image.spacing)


def replayed(dock, folder, image):
    """The table, from the saved workflow and from the script."""
    recording = Recording(dock.workflow)
    recording.take_existing()
    save_recipe(recording.recipe(), folder / "saved.json")
    save_script(recording.recipe(), folder / "saved.py")
    script = runpy.run_path(str(folder / "saved.py"))
    processes = (load_recipe(folder / "saved.json"), script["process"])
    return [process(image)["Measure objects"] for process in processes]


def test_corrections_overrule_the_file_in_the_viewer_and_in_a_recording(viewer, tmp_path):
    dock = opened(viewer, tmp_path)
    header = dock.header
    header.channel.value = "GFP"
    measured(viewer, dock)
    enter(header.axes, "tcyx")
    enter(header.sizes["Y"], "0,25")
    enter(header.interval, "30")
    enter(header.names, 'nuclei, "a, b"')
    run(viewer, dock.editor)
    right = gt.Image(STACK.data, "TCYX", 0.25, None, "µm", ["nuclei", "a, b"], 30)
    for table in (dock.current.result.value, *replayed(dock, tmp_path, STACK)):
        pd.testing.assert_frame_equal(table, table_of(right, 1))
    assert dock.session.root_of(dock.current).image.interval == 30
    assert list(viewer.layers["Label"].scale[-2:]) == [0.25, 0.25]


@pytest.mark.parametrize("is_split_first", [False, True])
def test_channels_that_were_renamed_keep_their_names_in_a_recording(
    viewer, tmp_path, is_split_first
):
    dock = opened(viewer, tmp_path)
    enter(dock.header.names, "DAPI, GFP" if is_split_first else "nuclei, marker")
    dock.header.split_button.click()
    measured(viewer, dock)
    for typed in ("a, b", "nuclei, marker"):
        enter(dock.header.names, typed)
    right = gt.as_image(STACK, channels=["nuclei", "marker"], overrule=True)
    for table in replayed(dock, tmp_path, STACK):
        pd.testing.assert_frame_equal(table, table_of(right, 0))


def test_what_a_file_lacked_does_not_overrule_other_files(viewer, tmp_path):
    dock = opened(viewer, tmp_path, gt.Image(STACK.data, "ZCYX", channels=STACK.channels))
    dock.header.channel.value = "DAPI"
    measured(viewer, dock)
    for size in ("3", "4"):
        enter(dock.header.sizes["Z"], size)
    settle(viewer)
    assert dock.current.result.value.attrs["units"]["size"] == "µm³"
    assert dock.header.source.image.spacing == (4, 3, 3)
    for table in replayed(dock, tmp_path, STACK):
        pd.testing.assert_frame_equal(table, table_of(STACK, 0))


@pytest.mark.parametrize(
    ("field", "text", "reason"),
    [
        ("Z", "0", "voxel size"),
        ("X", "wide", "voxel size"),
        ("Y", "", "voxel size"),
        ("names", "only one", "name each channel"),
        ("interval", "-1", "interval"),
    ],
)
def test_a_bad_correction_is_refused_and_changes_nothing(viewer, tmp_path, field, text, reason):
    header = (dock := opened(viewer, tmp_path)).header
    control = header.sizes.get(field) or getattr(header, field)
    before = (control.text(), repr(header.source.image))
    enter(control, text)
    assert reason in dock.note.text()
    assert (control.text(), repr(header.source.image)) == before


def test_one_click_splits_the_channels_and_the_steps_go_on(viewer, tmp_path):
    dock = opened(viewer, tmp_path)
    assert viewer.dims.order == (1, 0, 2, 3)  # so that 3D shows Z, Y and X
    dock.header.channel.value = "GFP"
    measured(viewer, dock)
    dock.header.split_button.click()
    settle(viewer)
    assert names(viewer) == ["DAPI", "GFP", "Label"]
    assert [layer.ndim for layer in viewer.layers] == [3] * 3
    measure = dock.workflow.steps[-1]
    assert np.shares_memory(measure.settings.values["intensity"].image.data, viewer.layers[0].data)
    for table in (measure.result.value, *replayed(dock, tmp_path, STACK)):
        pd.testing.assert_frame_equal(table, table_of(STACK, 1))
    dock.select(measure)
    dock.header.channel.value = "DAPI"
    enter(dock.header.sizes["Z"], "1")
    settle(viewer)
    thinner = gt.Image(STACK.data, "ZCYX", (1, 0.5, 0.5), None, "µm", STACK.channels)
    for table in (measure.result.value, *replayed(dock, tmp_path, STACK)):
        pd.testing.assert_frame_equal(table, table_of(thinner, 0))


def test_the_split_is_remembered_and_a_result_takes_its_channels_place(viewer, tmp_path):
    opened(viewer, tmp_path).header.always.click()
    viewer.layers.clear()
    try:
        dock = opened(viewer, tmp_path)
    finally:
        preferences.opening_choices().split_channels = False
    dock.add("gaussian_blur")
    settle(viewer)
    shown = [(one.name, one.colormap.name, one.blending) for one in viewer.layers if one.visible]
    assert shown == [("DAPI", "bop blue", "additive"), ("Gaussian blur", "green", "additive")]


def test_channels_get_their_dyes_colours_and_no_colour_twice():
    found = colours_of(["AF647", "AF568", "FITC", "GFP", "well 10488"], 5)
    assert found[:3] == ["magenta", "red", "green"]
    assert len(set(found)) == 5


def test_shapes_are_measured_through_all_planes_and_followed(viewer, tmp_path):
    dock = opened(viewer, tmp_path)
    assert dock.shape_buttons.isHidden()
    boxes = np.array([[[1.9, 2.9], [5.1, 7.1]], [[7.9, 0.9], [10.1, 4.1]]])  # in µm
    shapes = viewer.add_shapes(list(boxes), shape_type="rectangle")
    dock.shape_buttons.measure_button.click()
    for moved in (0, 1):
        shapes.data = [vertices + np.array([0, 3 * moved]) for vertices in shapes.data]
        settle(viewer)
        labels = np.zeros((5, 24, 30), np.int32)
        labels[:, 4:11, 6:15], labels[:, 16:21, 2:9] = 1, 2
        labels = gt.Image(np.roll(labels, 6 * moved, -1), "ZYX", STACK.spacing, None, "µm")
        for table in (dock.current.result.value, *replayed(dock, tmp_path, STACK)):
            pd.testing.assert_frame_equal(table, gt.measure(labels, STACK, spacing=STACK.spacing))


def test_a_crop_follows_its_shape(viewer, tmp_path):
    dock = opened(viewer, tmp_path)
    shapes = viewer.add_shapes([[[1.9, 2.9], [5.1, 99]]], shape_type="rectangle")
    dock.shape_buttons.crop_button.click()
    assert_same(run(viewer, dock.editor).data, STACK.data[..., 4:11, 6:])
    assert shapes.face_color[0, 3] == 0  # or it would hide the crop
    shapes.data = [shapes.data[0] + 1]
    assert_same(run(viewer, dock.editor).data, STACK.data[..., 6:13, 8:])


def test_an_uncalibrated_psf_is_drawn_at_its_images_voxel_size(viewer):
    viewer.add_image(blobs((9, 20, 20)), scale=(0.125, 0.02, 0.02), units=("µm",) * 3)
    psf = viewer.add_image(np.ones((5, 5, 5)), name="beads_psf")
    dock = WorkflowDock(viewer)
    settle(viewer)
    assert viewer.dims.nsteps == (9, 20, 20)
    assert (psf.visible, viewer.layers.selection.active) == (False, viewer.layers[0])
    assert dock.session.node_of(psf).image.spacing is None
