import gc
import weakref

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QGuiApplication

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.gui.docks.recorder import RecorderDock
from napari_gpu_tools.gui.functions import apply
from napari_gpu_tools.gui.session import session_of
from support import assert_same, blobs
from support.gui import settle, wait_for

PIXELS = blobs((30, 40))


@pytest.fixture
def dock(viewer, qtbot):
    widget = RecorderDock(viewer)
    qtbot.addWidget(widget)
    widget.record_button.click()
    return widget


@pytest.fixture
def add(viewer):
    def add(name, layer, **values):
        step = apply(viewer, DECLARATIONS[name], layer, **values)
        settle(viewer)
        return session_of(viewer).layer_of(step)

    return add


@pytest.fixture
def raw(viewer):
    return viewer.add_image(PIXELS, name="raw", scale=(0.5, 0.5), units=("µm", "µm"))


def script(dock):
    dock.refresh()
    return dock.script.toPlainText()


def warnings(dock):
    dock.refresh()
    return dock.warnings.text()


def test_the_script_follows_the_steps_by_itself_and_is_highlighted(dock, raw, add):
    assert not dock.save_script_button.isEnabled()
    add("gaussian_blur", raw, sigma=2, in_units=True)
    wait_for(lambda: "sigma=2, spacing=image.spacing" in dock.script.toPlainText(), 5)
    assert dock.script.document().firstBlock().layout().formats()
    dock.copy_button.click()
    assert QGuiApplication.clipboard().text() == script(dock)
    dock.clear_button.click()
    assert script(dock) == ""


def test_a_pause_records_nothing_and_says_what_it_missed(dock, raw, add):
    blurred = add("gaussian_blur", raw, sigma=2)
    dock.record_button.click()
    add("gaussian_blur", raw, sigma=3)
    mask = add("threshold", blurred)
    assert "sigma=2" in script(dock)
    assert "threshold" not in script(dock)
    assert "changed during a pause" in warnings(dock)
    dock.record_button.click()
    add("label", mask)
    assert "sigma=3" in script(dock)
    assert "gt.threshold(blurred" in script(dock)
    assert warnings(dock) == ""


def test_existing_steps_branches_and_ticks(dock, raw, add):
    dock.record_button.click()
    blurred = add("gaussian_blur", raw)
    add("threshold", blurred)
    add("erode", blurred)
    assert script(dock) == ""
    dock.existing_button.click()
    assert [call.saved for call in dock.recipe.calls] == [False, True, True]
    dock.steps.item(0).setCheckState(Qt.CheckState.Checked)
    dock.steps.item(2).setCheckState(Qt.CheckState.Unchecked)
    assert 'return {"Gaussian blur": blurred, "Threshold": mask}' in script(dock)
    assert "erode" not in script(dock)
    for row in (0, 1):
        dock.steps.item(row).setCheckState(Qt.CheckState.Unchecked)
    assert "Tick at least one" in warnings(dock)
    assert not dock.batch.run_button.isEnabled()


def test_removing_a_step_and_undoing_that(dock, raw, add):
    add("threshold", add("gaussian_blur", raw))
    workflow, before = dock.session.workflow, script(dock)
    workflow.remove_step(workflow.steps[0])
    assert "mask = gt.threshold(image" in script(dock)
    workflow.undo()
    assert script(dock) == before


def test_a_bad_value_leaves_the_last_good_one(dock, raw, add):
    add("gaussian_blur", raw, sigma=2)
    dock.session.workflow.set_values(dock.session.workflow.steps[0], sigma=-1)
    assert "sigma=2" in script(dock)
    assert "needs attention" in warnings(dock)


def test_painting_is_named(dock, raw, add, viewer):
    mask = add("threshold", raw)
    add("label", mask)
    assert warnings(dock) == ""
    mask.paint((5, 5), 1 - mask.data[5, 5])
    settle(viewer)
    assert "Painting and other edits by hand on 'Threshold' are not replayed" in warnings(dock)


def test_one_of_two_images_is_the_input(dock, raw, add, viewer):
    add("gaussian_blur", raw)
    add("threshold", viewer.add_image(PIXELS, name="other"))
    assert "not made from 'raw': Threshold" in warnings(dock)
    dock.inputs.activated.emit(1)
    assert [call.operation for call in dock.recipe.calls] == ["threshold"]


def test_overridden_axes_are_warned_of(dock, add, viewer):
    add("threshold", viewer.add_image(blobs((5, 30, 40)), metadata={"axes": "ZYX"}), axes="TYX")
    assert 'axes="TYX"' in script(dock)
    assert "--axes TYX" in warnings(dock)


def test_closing_the_image_or_the_dock_keeps_the_recording_but_no_pixels(dock, add, viewer, qtbot):
    layer = viewer.add_image(PIXELS.copy())
    pixels = weakref.ref(layer.data)
    add("gaussian_blur", layer, sigma=2)
    before = script(dock)
    viewer.layers.remove(layer)
    viewer.layers.clear()
    settle(viewer)
    del layer
    gc.collect()
    assert pixels() is None
    again = RecorderDock(viewer)
    qtbot.addWidget(again)
    assert script(again) == before


@pytest.mark.parametrize(
    ("options", "sigma", "note"),
    [
        ({"scale": (0.25, 0.25), "units": ("µm", "µm")}, 4, ""),
        ({"scale": (250, 250), "units": ("nm", "nm")}, 4, "now given in µm"),
        ({}, 2, "had no calibration"),
    ],
)
def test_a_loaded_workflow_applies_to_another_layer(
    dock, raw, add, viewer, tmp_path, options, sigma, note
):
    footprint = np.tri(9, dtype=bool)
    add("erode", add("gaussian_blur", raw, sigma=1, in_units=True), footprint=footprint)
    dock.save(tmp_path / "a.json")
    viewer.layers.clear()
    dock.load(tmp_path / "a.json")
    other = viewer.add_image(blobs((30, 40), seed=1), **options)
    dock.apply_button.click()
    settle(viewer)
    assert note in dock.message.text()
    expected = gt.erode(gt.gaussian_blur(other.data, sigma), footprint=footprint)
    assert_same(dock.session.workflow.steps[-1].result.value, expected)


def test_errors_appear_in_the_dock(dock, raw, add, viewer, tmp_path):
    (tmp_path / "a.json").write_text('{"format": "napari-gpu-tools workflow", "version": 7}')
    add("threshold", raw)
    before = script(dock)
    dock.load(tmp_path / "a.json")
    assert "version is 7" in dock.message.text()
    dock.save(tmp_path / "absent" / "macro.py")
    assert "absent" in dock.message.text()
    viewer.layers.selection.clear()
    dock.apply_button.click()
    assert "Select one" in dock.message.text()
    dock.run_folder(tmp_path, tmp_path / "out")
    wait_for(lambda: not dock.batch.bar.is_running)
    assert "No images were found" in dock.batch.message.text()
    assert script(dock) == before
