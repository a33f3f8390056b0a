"""Each starter sets its job up in one click, and what the viewer then shows records to a script."""

import runpy

import pandas as pd
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.gui.docks.starters import list_starters
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from napari_gpu_tools.workflow.recording.script import save_script
from support import assert_same, jobs
from support.gui import names, settle

IMAGES = [
    jobs.cells,
    jobs.foci,
    jobs.shapes,
    jobs.movie,
    lambda: jobs.shaded(2000 + 800 * jobs.DISCS),
]


@pytest.mark.parametrize("number", range(5), ids=jobs.STARTERS)
def test_starter(viewer, plugin, tmp_path, number):
    image = IMAGES[number]()
    gt.write(tmp_path / "image.tif", image)
    viewer.open(tmp_path / "image.tif", plugin=plugin.name)
    dock = WorkflowDock(viewer)
    list(dock.starters.buttons)[number].click()
    settle(viewer)
    recording = Recording(dock.workflow)
    recording.take_existing()
    expected = load_recipe(list_starters()[number].path)(image)
    assert [call.name for call in recording.recipe().calls if call.saved] == list(expected)
    save_script(recording.recipe(), tmp_path / "macro.py")
    shown = {step.name: step.result.value for step in dock.workflow.steps}
    for results in (shown, runpy.run_path(str(tmp_path / "macro.py"))["process"](image)):
        for name, wanted in expected.items():
            if isinstance(wanted, pd.DataFrame):
                pd.testing.assert_frame_equal(results[name], wanted, check_dtype=False)
            else:
                assert_same(results[name], wanted)


def started(viewer, image, number, channel=None):
    viewer.add_image(image.data, name="raw", rgb=False, metadata={"axes": image.axes})
    dock = WorkflowDock(viewer)
    dock.header.channel.value = channel
    list(dock.starters.buttons)[number].click()
    settle(viewer)
    return dock


def look_at(viewer, dock, name):
    dock.select(next(step for step in dock.workflow.steps if step.name == name))
    settle(viewer)
    return {layer.name for layer in viewer.layers if layer.visible}


def test_steps_between_have_layers_only_while_they_are_looked_at(viewer):
    dock = started(viewer, jobs.cells(), 0)
    at_rest = {"raw", "Nuclei", "Cells", "Cytoplasm"}
    assert set(names(viewer)) == at_rest
    assert look_at(viewer, dock, "Bright body") == {"raw", "Bright body", "Nuclei", "Cytoplasm"}
    assert set(names(viewer)) - at_rest == {"Bright body", "Smooth body"}
    assert viewer.dims.current_step[0] == dock.header.channel.value == 1
    assert viewer.layers["Cytoplasm"].opacity < 0.3
    dock.editor.method.value = "otsu"
    settle(viewer)
    assert_same(viewer.layers["Bright body"].data.squeeze() > 0, dock.current.result.value)
    dock.header.channel.value = 2
    settle(viewer)
    assert viewer.dims.current_step[0] == 2
    look_at(viewer, dock, "Table")
    assert set(names(viewer)) == at_rest
    assert viewer.dims.current_step[0] == 0
    assert all(step.is_complete for step in dock.workflow.steps)


def test_labels_lie_over_the_moved_image_and_are_measured_on_it(viewer):
    dock = started(viewer, jobs.movie(), 3)
    assert "Steady" in look_at(viewer, dock, "Nuclei")
    assert dock.add("measure").controls["intensity"].value.name == "Steady"


def test_a_map_has_a_colour_bar_and_no_labels_tint_it(viewer):
    dock = started(viewer, jobs.shapes(), 2)
    assert look_at(viewer, dock, "Colours") == {"raw", "Colours"}
    assert viewer.layers["Colours"].colorbar.visible


@pytest.mark.parametrize(("number", "need"), [(0, "channels"), (3, "frames over time")])
def test_an_image_that_lacks_an_axis_is_refused_at_once(viewer, number, need):
    dock = started(viewer, jobs.shapes(), number)
    assert dock.workflow.steps == []
    assert f"needs {need}" in dock.note.text()


def test_a_starter_reads_the_chosen_channel_and_undo_goes_back_to_the_image(viewer):
    image = jobs.cells()
    dock = started(viewer, image, 4, channel=1)
    expected = load_recipe(list_starters()[4].path)(image.data[1])["Mask"]
    assert_same(dock.current.result.value, expected)
    dock.undo_button.click()
    assert (dock.workflow.steps, dock.current.name) == ([], "raw")
