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
from support.gui import settle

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
    for index, call in enumerate(recording.recipe().calls):
        recording.tick(index, call.name in expected)
    save_script(recording.recipe(), tmp_path / "macro.py")
    shown = {step.name: step.result.value for step in dock.workflow.steps}
    for results in (shown, runpy.run_path(str(tmp_path / "macro.py"))["process"](image)):
        for name, wanted in expected.items():
            if isinstance(wanted, pd.DataFrame):
                pd.testing.assert_frame_equal(results[name], wanted, check_dtype=False)
            else:
                assert_same(results[name], wanted)
