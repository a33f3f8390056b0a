"""Steps that read tables, and tables that are shown as Points and Tracks layers."""

import runpy

import numpy as np
import pandas as pd
import pytest
from napari.layers import Image, Labels, Points, Tracks
from scipy import ndimage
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
        assert f"of {labels.max()} rows" in editor.panels[0].summary.text()
    assert_same(run(viewer, editor).data[t], gt.filter_labels(labels, min_size=30))


def spotted(places, shape=(3, 9, 40, 50)):
    """Spots at these (t, z, y, x)."""
    image = np.zeros(shape)
    image[tuple(np.transpose(places))] = 40_000
    return np.random.default_rng(0).poisson(100 + ndimage.gaussian_filter(image, (0, 1, 1.5, 1.5)))


def test_spots_lie_on_their_image_and_follow_the_sliders(viewer, dock):
    places = [(0, 4, 10, 12), (1, 3, 20, 30), (1, 5, 30, 10), (2, 4, 9, 40)]
    geometry = {"scale": (1, 2, 0.5, 0.5), "translate": (0, 7, -3, 4), "axis_labels": list("tzyx")}
    image = viewer.add_image(spotted(places), units=["pixel"] + ["µm"] * 3, **geometry)
    shifted = add(dock, "combine", other=0).step
    editor = add(dock, "find_spots", sigma=(2, 0.75, 0.75), threshold=200)
    viewer.dims.set_current_step(0, 1)
    settle(viewer)

    def assert_shown(wanted):
        layer = dock.session.layer_of(editor.step)
        assert (type(layer), layer.editable, len(layer.features)) == (Points, False, len(wanted))
        for point, place in zip(layer.data, wanted, strict=True):
            assert layer.data_to_world(point) == pytest.approx(image.data_to_world(place), abs=0.2)

    assert editor.step.settings.in_units
    assert not editor.step.is_complete
    assert_shown(places[1:3])
    run(viewer, editor)
    assert_shown(places)
    for factor, wanted in [(0.01, []), (1, places[1:3])]:
        dock.workflow.set_values(shifted, other=factor, operation="multiply")
        settle(viewer)
        assert_shown(wanted)
    dock.workflow.remove_step(editor.step)
    settle(viewer)
    assert Points not in map(type, viewer.layers)


def test_tracks_follow_the_sliders_above_them(viewer, dock):
    movie = np.zeros((4, 30, 40), np.uint16)
    for t in range(4):
        movie[t, 4:9, 5 + 2 * t : 10 + 2 * t], movie[t, 20:23, 30:33] = 900, 900
    viewer.add_image(movie, axis_labels=("t", "y", "x"), scale=(1, 2, 2))
    add(dock, "label")
    sizes = add(dock, "filter_labels").step
    tracked = add(dock, "track").step
    moving, still = [[1, t, 6, 7 + 2 * t] for t in range(4)], [[2, t, 21, 31] for t in range(4)]
    for least, rows in [(0, moving + still), (50, moving), (500, []), (0, moving + still)]:
        dock.workflow.set_values(sizes, min_size=least)
        settle(viewer)
        layer = dock.session.layer_of(tracked)
        assert (layer.data.tolist(), layer.scale.tolist()) == (rows, [1, 2, 2])
        assert isinstance(layer, Tracks) or not rows
    assert sum(isinstance(layer, Points | Tracks) for layer in viewer.layers) == 1
