"""Steps that read tables, and tables that are shown as Points and Tracks layers."""

import runpy

import numpy as np
import pandas as pd
import pytest
from napari.layers import Image, Labels
from skimage.measure import label

import napari_gpu_tools as gt
from napari_gpu_tools.gui import functions
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from napari_gpu_tools.workflow.recording.script import save_script
from support import assert_same, blobs
from support.gui import run, settle

MOVIE = np.stack([blobs((40, 50), seed) for seed in range(3)])
LABELS = np.stack([label(frame > 900) for frame in MOVIE]).astype(np.int32)


@pytest.fixture
def dock(viewer):
    return WorkflowDock(viewer)


def add(dock, name, **values):
    editor = dock.add(name)
    for parameter, value in values.items():
        editor.controls[parameter].value = value
    return editor


def replays(dock, image, folder):
    """All steps' results, from an exported script and from a saved workflow."""
    recording = Recording(dock.workflow)
    recording.take_existing()
    for index in range(len(recording.recipe().calls)):
        recording.tick(index, True)
    save_script(recording.recipe(), folder / "macro.py")
    save_recipe(recording.recipe(), folder / "macro.json")
    script = runpy.run_path(str(folder / "macro.py"))["process"]
    return [process(image) for process in (script, load_recipe(folder / "macro.json"))]


def test_every_route_gives_the_same(viewer, dock, tmp_path):
    layer = viewer.add_labels(LABELS, axis_labels=("t", "y", "x"))
    image = gt.as_image(LABELS, axes="TYX")
    table = gt.measure(image)
    kept = gt.filter_by(image, table, "centroid_x", low=10, high=40.5)
    children = gt.relate(kept, table).children
    joined = gt.join(children, table, suffix="1", ratios=True)
    expected = {
        "Keep by measurement": kept,
        "Count within objects": children,
        "Join tables": joined,
        "Summarize table": gt.summarize(joined, by="parent"),
        "Colour by measurement": gt.measurement_map(image, table, "size"),
    }
    measured = add(dock, "measure").step
    add(dock, "filter_by", column="centroid_x", low=10, high=40.5)
    add(dock, "relate").rows.output.value = "children"
    add(dock, "join").controls["suffix"].field.value = "1"
    dock.editor.controls["suffix"].field.native.editingFinished.emit()
    assert "parent" in add(dock, "summarize").controls["by"].choices
    dock.editor.controls["by"].value = "parent"
    dock.select(measured)
    add(dock, "measurement_map")
    dock.session.run(measured)
    settle(viewer)
    routes = [{step.name: step.result.value for step in dock.workflow.steps}]
    routes += replays(dock, image, tmp_path)
    steps = [functions.filter_by(layer, layer, "centroid_x", 10, 40.5, viewer=viewer)]
    steps.append(functions.relate(steps[-1], measured, output="children", viewer=viewer))
    steps.append(functions.join(steps[-1], measured, "1", True, viewer=viewer))
    steps.append(functions.summarize(steps[-1], "parent", viewer=viewer))
    steps.append(functions.measurement_map(layer, measured, "size", viewer=viewer))
    settle(viewer)
    routes.append({name: step.result.value for name, step in zip(expected, steps, strict=True)})
    for results in routes:
        for name, wanted in expected.items():
            if isinstance(wanted, pd.DataFrame):
                pd.testing.assert_frame_equal(results[name], wanted, check_exact=True)
            else:
                assert_same(results[name], wanted)
    assert [type(dock.session.layer_of(steps[at])) for at in (0, -1)] == [Labels, Image]


def test_a_step_that_reads_a_table_is_previewed_frame_by_frame(viewer, dock):
    viewer.add_image(MOVIE, axis_labels=("t", "y", "x"))
    blurred = add(dock, "gaussian_blur", sigma=1).step
    for name in ("threshold", "label", "measure"):
        add(dock, name)
    editor = add(dock, "filter_by", low=30)
    for sigma, t in [(1, 1), (3, 1), (3, 2)]:
        dock.workflow.set_values(blurred, sigma=sigma)
        viewer.dims.set_current_step(0, t)
        settle(viewer)
        labels = gt.label(gt.threshold(gt.gaussian_blur(MOVIE[t], sigma)))
        assert not editor.step.is_complete
        assert_same(editor.step.preview.value[0], gt.filter_labels(labels, min_size=30))
        assert f"of {labels.max()} kept" in editor.panels[0].summary.text()
    assert_same(run(viewer, editor).data[t], gt.filter_labels(labels, min_size=30))
