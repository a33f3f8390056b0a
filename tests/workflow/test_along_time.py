"""Steps that look at all frames, in a live workflow and in a saved one."""

from unittest import mock

import pandas as pd
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.workflow.graph import Workflow
from napari_gpu_tools.workflow.live import Live, waits_for_run
from napari_gpu_tools.workflow.nodes import Settings
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from support import assert_same
from support.drift import filmed, photons, scene, wandering

IMAGE = gt.Image(photons(filmed(scene((90, 90)), wandering(5, (2, 2)), (60, 70)), 200), "TYX")
CHAIN = ["correct_drift", "correct_bleaching", "threshold", "label", "track"]


def chain(names):
    workflow = Workflow()
    live, node = Live(workflow), workflow.add_source("data", IMAGE)
    for name in names:
        node = workflow.add_step(DECLARATIONS[name], Settings(node))
    return live, list(workflow.steps)


def by_api(level=None):
    steady = gt.correct_bleaching(gt.correct_drift(IMAGE).image)
    return gt.track(gt.label(gt.threshold(steady, value=level)))


def test_previews_and_the_result_share_one_estimate():
    live, (drift, blur) = chain(["correct_drift", "gaussian_blur"])
    expected, declaration = gt.gaussian_blur(gt.correct_drift(IMAGE).image).data, drift.declaration
    counted = {"autospec": True, "side_effect": declaration.estimate}
    with mock.patch.object(declaration, "estimate", **counted) as estimate:
        for t in (3, 1):
            live.show({blur: {"T": t}})
            live.wait()
            assert_same(blur.preview.value[0], expected[t])
        live.run(blur)
        live.wait()
    assert_same(blur.result.value, expected)
    assert estimate.call_count == 1


def test_tracks_follow_an_edit_above_them_and_are_saved(tmp_path):
    live, steps = chain(CHAIN)
    for level in (None, 180):
        live.workflow.edit(steps[2], Settings(steps[1], {"value": level}))
        live.run_quick()
        live.wait()
        assert steps[-1].is_complete
        pd.testing.assert_frame_equal(steps[-1].result.value, by_api(level), check_exact=True)

    live.workflow.add_step(
        steps[0].declaration, Settings(steps[0].settings.source, output="shifts")
    )
    recording = Recording(live.workflow)
    recording.take_existing()
    save_recipe(recording.recipe(), tmp_path / "macro.json")
    results = load_recipe(tmp_path / "macro.json")(IMAGE)
    tracks, shifts = [one for one in results.values() if isinstance(one, pd.DataFrame)]
    assert tracks.equals(by_api(180))
    assert shifts.equals(gt.correct_drift(IMAGE).shifts)


@pytest.mark.parametrize("name", ["correct_drift", "correct_bleaching", "track"])
def test_a_very_long_series_waits_for_run(name, monkeypatch):
    _, (step,) = chain([name])
    assert not waits_for_run(step.wanted)
    monkeypatch.setattr("napari_gpu_tools.workflow.live._MOST_QUICK_VOXELS", 3 * 60 * 70)
    assert waits_for_run(step.wanted)
