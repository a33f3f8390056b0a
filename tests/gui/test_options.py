import runpy

import numpy as np
import pandas as pd
from magicgui import magicgui

import napari_gpu_tools as gt
from napari_gpu_tools.gui import functions
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from napari_gpu_tools.workflow.recording.script import save_script
from support.gui import run, settle, widget_for

LABELS = np.pad(np.tri(8, 12, 3, np.int32), 2)


def listed(control):
    return {name for name, box in control.boxes.items() if not box.isHidden()}


def test_ticked_features_are_measured_and_recorded(viewer, tmp_path):
    viewer.add_labels(LABELS)
    widget = widget_for(viewer, "measure")
    control = widget.controls["features"]
    control.boxes["solidity"].click()
    control.boxes["perimeter"].click()
    run(viewer, widget)
    expected = gt.measure(LABELS, features=["perimeter", "solidity"])
    pd.testing.assert_frame_equal(widget.step.result.value, expected)
    assert control.button.text == "2: perimeter, solidity"

    recording = Recording(widget.session.workflow)
    recording.take_existing()
    save_script(recording.recipe(), tmp_path / "macro.py")
    save_recipe(recording.recipe(), tmp_path / "macro.json")
    script = runpy.run_path(str(tmp_path / "macro.py"))["process"]
    for process in (script, load_recipe(tmp_path / "macro.json")):
        pd.testing.assert_frame_equal(*process(gt.as_image(LABELS)).values(), expected)


def test_only_features_that_suit_the_input_are_listed(viewer):
    stretched = viewer.add_labels(LABELS, scale=(1, 2), units="µm")
    volume, plane = viewer.add_labels(np.stack([LABELS] * 3)), viewer.add_labels(LABELS)
    widget = widget_for(viewer, "measure")
    control, some = widget.controls["features"], {"perimeter", "sphericity", "intensity_median"}
    assert listed(control) & some == {"perimeter"}
    widget.choose_input(widget.session.node_of(stretched))
    assert not listed(control) & some
    widget.choose_input(widget.session.node_of(volume))
    control.boxes["sphericity"].click()
    widget.rows.input.value = widget.session.node_of(plane)
    settle(viewer)
    assert "'sphericity'" in widget.step.problem
    assert listed(control) & some == {"perimeter", "sphericity"}  # so that it can be unticked
    control.boxes["sphericity"].click()
    widget.controls["intensity"].value = widget.session.node_of(plane)
    settle(viewer)
    assert listed(control) & some == {"perimeter", "intensity_median"}


def test_the_function_form_has_the_same_control(viewer):
    layer, form = viewer.add_labels(LABELS), magicgui(functions.measure)
    form["features"].boxes["solidity"].click()
    step = form(labels=layer, viewer=viewer)
    settle(viewer)
    assert list(step.result.value)[-1] == "solidity"
