"""Selecting, inserting, moving and switching steps in the Workflow dock, and how steps start."""

import time

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSlider

import napari_gpu_tools as gt
from napari_gpu_tools.gui.docks import starters
from napari_gpu_tools.gui.docks.picker import find_operations
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from napari_gpu_tools.workflow import history
from napari_gpu_tools.workflow.recording.recipe_file import save_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from support import assert_same, blobs
from support.gui import names, settle, wait_for

IMAGE = blobs((40, 50))


def dock_with(viewer, *operations, data=IMAGE, **options):
    viewer.add_image(data, name="raw", **options)
    dock = WorkflowDock(viewer)
    for name in operations:
        dock.add(name)
    settle(viewer)
    return dock


def visible(viewer):
    settle(viewer)
    return [layer.name for layer in viewer.layers if layer.visible]


def last_result(viewer, dock):
    settle(viewer)
    return dock.workflow.steps[-1].result.value


def test_a_selected_step_is_shown_over_its_image_and_a_key_shows_its_input(viewer, qtbot):
    dock = dock_with(viewer, "gaussian_blur", "threshold", "label", "measure")
    blur, threshold, label, _ = dock.workflow.steps
    assert visible(viewer) == ["raw", "Label"]
    dock.select(threshold)
    assert visible(viewer) == ["raw", "Threshold"]
    dock.select(blur)
    assert visible(viewer) == ["raw", "Gaussian blur", "Label"]
    assert viewer.layers["Label"].opacity < 0.3
    qtbot.keyPress(dock.steps, "w")
    assert visible(viewer) == ["raw", "Label"]
    qtbot.keyRelease(dock.steps, "w")
    assert visible(viewer) == ["raw", "Gaussian blur", "Label"]
    dock.add("erode")  # a second branch goes below the labels
    assert visible(viewer) == ["raw", "Erode", "Label"]
    dock.select(label)
    assert visible(viewer) == ["raw", "Label"]
    assert viewer.layers["Label"].opacity == 0.7


def test_steps_are_inserted_moved_and_switched_off(viewer):
    dock = dock_with(viewer, "gaussian_blur", "threshold")
    recording = Recording(dock.workflow)
    recording.is_recording = True
    blur = dock.workflow.steps[0]

    def check(image):
        assert_same(last_result(viewer, dock), gt.threshold(image))
        assert recording.warnings() == []
        assert_same(recording.recipe()(IMAGE)["Threshold"], gt.threshold(image))

    dock.insert_button.click()
    dock.search.setText("erode")
    dock.search.returnPressed.emit()
    check(gt.erode(gt.gaussian_blur(IMAGE)))
    dock.steps.moved.emit(blur, 2)
    check(gt.gaussian_blur(gt.erode(IMAGE)))
    dock.steps.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    check(gt.gaussian_blur(IMAGE))
    assert not [name for name in visible(viewer) if name.startswith("Erode")]
    dock.undo_button.click()
    check(gt.gaussian_blur(gt.erode(IMAGE)))
    for _ in range(2):
        dock.undo_button.click()
    check(gt.gaussian_blur(IMAGE))


def test_steps_between_have_a_layer_only_while_they_are_looked_at(viewer):
    dock = dock_with(viewer, "gaussian_blur", "erode", "threshold", "fill_holes", "label")
    assert names(viewer) == ["raw", "Fill holes", "Label"]
    assert viewer.layers["Label"]._overlays["polygon"].visible  # which is put off at first
    dock.select(dock.workflow.steps[1])
    settle(viewer)
    assert names(viewer) == ["raw", "Gaussian blur", "Erode", "Label"]
    assert_same(viewer.layers["Erode"].data, gt.erode(gt.gaussian_blur(IMAGE)))
    viewer.layers["Erode"].name = "thinner"
    dock.add("top_hat")
    dock.select(dock.workflow.steps[4])
    settle(viewer)
    assert names(viewer) == ["raw", "thinner", "Top-hat", "Fill holes", "Label"]


def test_a_moved_step_takes_over_the_channel_and_a_table_stays_last(viewer):
    data = blobs((2, 30, 40))
    dock = dock_with(viewer, data=data, metadata={"axes": "CYX"})
    dock.header.channel.value = 1
    for name in ("gaussian_blur", "erode", "threshold", "label", "measure"):
        dock.add(name)
    dock.steps.moved.emit(dock.workflow.steps[1], 0)
    labels = gt.label(gt.threshold(gt.gaussian_blur(gt.erode(data[1]))))
    expected = gt.measure(gt.Image(labels, "YX", 1), gt.Image(data, "CYX", 1))
    pd.testing.assert_frame_equal(last_result(viewer, dock), expected)
    before = list(dock.workflow.steps)
    dock.steps.moved.emit(before[-1], 1)
    assert dock.workflow.steps == before
    assert "cannot follow Measure objects" in dock.note.text()


def test_a_drag_with_pauses_is_one_undo_and_adds_no_layer(viewer, monkeypatch):
    data = blobs((5, 20, 30))
    dock = dock_with(viewer, "gaussian_blur", data=data)
    monkeypatch.setattr(history, "_ONE_GESTURE_SECONDS", 0)
    step, layers = dock.current, list(viewer.layers)
    slider = dock.editor.sigma.sliders[0].slider.native.findChild(QSlider)
    for positions in ((20, 25, 30), (35, 40)):
        slider.setSliderDown(True)
        for position in positions:
            slider.setValue(position)
            wait_for(lambda: step.answers(step.preview) and "(preview)" in names(viewer)[-1])
            assert list(viewer.layers) == layers
        slider.setSliderDown(False)
        settle(viewer)
        assert names(viewer) == ["raw", "Gaussian blur"]
        assert_same(layers[1].data, gt.gaussian_blur(data, positions[-1] / 10))
    for sigma in (3, 1):
        dock.undo_button.click()
        assert step.settings.values["sigma"] == sigma


def test_undo_revives_no_step_whose_source_is_closed(viewer):
    dock = dock_with(viewer, "gaussian_blur", "threshold")
    for at in (0, -1, -1):
        viewer.layers.pop(at)
        settle(viewer)
    dock.workflow.undo()
    assert dock.workflow.steps == []


def test_the_time_shown_includes_the_wait_for_the_steps_above(viewer, monkeypatch):
    dock = dock_with(viewer, "gaussian_blur", "erode")
    blur, erode = dock.workflow.steps
    compute = blur.declaration.compute
    monkeypatch.setattr(blur.declaration, "compute", lambda *a: time.sleep(0.2) or compute(*a))
    dock.workflow.set_values(blur, sigma=2)
    settle(viewer)
    assert erode.seconds >= 0.2


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("subtract", {"combine", "subtract_background", "top_hat"}),
        ("count", {"label", "split_touching"}),
        ("background", {"subtract_background", "top_hat"}),
        ("denoise", {"gaussian_blur", "median_filter", "non_local_means"}),
    ],
)
def test_synonyms_are_found(word, expected):
    assert expected <= {found.name for found in find_operations(word)[:8]}


def test_a_starter_is_one_click_and_one_undo(viewer, tmp_path, monkeypatch):
    recording = Recording(dock_with(viewer, "gaussian_blur", "threshold").workflow)
    recording.take_existing()
    save_recipe(recording.recipe(), tmp_path / "1_find_cells.json")
    viewer.layers.clear()
    monkeypatch.setattr(starters, "FOLDER", tmp_path)
    monkeypatch.setattr(starters, "list_starters", starters.list_starters.__wrapped__)
    dock = dock_with(viewer, data=IMAGE.T)
    [button] = dock.starters.buttons
    assert (button.text(), dock.starters.isHidden()) == ("Find cells", False)
    button.click()
    assert_same(last_result(viewer, dock), gt.threshold(gt.gaussian_blur(IMAGE.T)))
    dock.undo_button.click()
    assert dock.workflow.steps == []


def test_sizes_start_in_the_layers_unit_and_reach_as_far_as_in_pixels(viewer):
    dock = dock_with(viewer, "erode", scale=(0.167209,) * 2, units=("µm",) * 2)
    assert (dock.editor.in_units.value, dock.editor.radius.value) == (True, 0.168)
    assert_same(last_result(viewer, dock), gt.erode(IMAGE))
    editor = dock.add("filter_labels")
    editor.min_size.value = 0.167209**2 * 30
    editor.in_units.value = False
    assert editor.min_size.value == pytest.approx(30)


@pytest.mark.parametrize(("shape", "count"), [((30, 30), 1), ((1, 30, 30), 2)])
def test_splitting_starts_by_dropping_specks_but_never_thin_objects_of_a_stack(
    viewer, shape, count
):
    mask = np.zeros(shape, np.uint8)
    mask[..., 2:14, 2:14] = mask[..., 20:22, 20:22] = 1
    mask = np.pad(mask, [(2, 2)] + [(0, 0)] * (mask.ndim - 1))
    dock = dock_with(viewer, "threshold", "split_touching", data=mask)
    assert last_result(viewer, dock).max() == count


def test_the_editor_warns_of_grey_labels_and_says_what_auto_chose(viewer):
    dock = dock_with(viewer, "measure")
    assert "grey image" in dock.editor.caution.text()
    editor = dock.add("local_threshold")
    editor.method.value = "sauvola"
    settle(viewer)
    chosen = float(editor.panels[0].label.text().removeprefix("Auto chose: Sauvola range "))
    assert chosen == pytest.approx(np.ptp(IMAGE) / 2, rel=1e-3)
    editor.k.value = "much"
    assert editor.run_bar.message.text().startswith("Sauvola weight must be")


def test_a_step_far_below_a_fault_names_only_its_cause(viewer):
    dock = dock_with(viewer, "gaussian_blur", "threshold", "label", "measure")
    blur, *_, measure = dock.workflow.steps
    dock.workflow.set_values(blur, sigma=-1)
    assert measure.problem == f"Mend its input first. Gaussian blur: {blur.problem}"


def test_colocalize_added_to_labels_goes_by_them_and_they_are_saved(viewer):
    data = blobs((2, 30, 40))
    dock = dock_with(viewer, data=data, metadata={"axes": "CYX"})
    other = dock.add("select").step
    dock.workflow.set_values(other, channel=0)
    dock.select(other.settings.source)
    dock.header.channel.value = 1
    for name in ("threshold", "label", "measure"):
        dock.add(name)
    editor = dock.add("colocalize")
    editor.controls["other"].value = other
    expected = gt.colocalize(data[1], data[0], labels=gt.label(gt.threshold(data[1])))
    pd.testing.assert_frame_equal(last_result(viewer, dock), expected)
    chosen = float(editor.panels[0].label.text().split()[-1])
    assert chosen == pytest.approx(gt.threshold_value(data[0]), rel=1e-3)
    dock.add("join")
    recording = Recording(dock.workflow)
    recording.take_existing()
    assert list(recording.recipe()(data)) == ["Label", "Join tables"]


def test_find_spots_says_which_threshold_it_chose(viewer):
    noise = np.random.default_rng(0).normal(100, 1, (40, 50)).astype(np.float32)
    levels = []
    for gain in (1, 4):
        editor = dock_with(viewer, "find_spots", data=gain * noise).editor
        levels.append(float(editor.panels[0].label.text().split("least contrast")[1]))
    assert levels[1] == pytest.approx(4 * levels[0], rel=0.01)


def test_the_first_result_moves_into_its_previews_layer(viewer):
    data = blobs((2, 20, 30))
    dock = dock_with(viewer, "threshold", data=data, metadata={"axes": "TYX"})
    layer = viewer.layers["Threshold (preview)"]
    assert layer.bounding_box.visible
    dock.editor.run()
    settle(viewer)
    assert list(viewer.layers)[1:] == [layer]
    assert (layer.name, layer.editable, layer.bounding_box.visible) == ("Threshold", True, False)
    assert_same(layer.data > 0, gt.threshold(gt.Image(data, "TYX")).data)
