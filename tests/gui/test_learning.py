from unittest import mock

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.gui.panels import nuclei
from napari_gpu_tools.gui.panels.training import TrainingPanel
from napari_gpu_tools.learn import train_denoiser
from support import assert_same, blobs
from support.gui import names, run, settle, wait_for, widget_for
from support.models import random_denoiser, stained_nuclei


def opened(viewer, name, **values):
    widget = widget_for(viewer, name, **values)
    [panel] = [panel for panel in widget.panels if isinstance(panel, TrainingPanel)]
    return widget, panel


def trained(viewer, panel):
    """The step's model, once all that was asked for has been learnt."""
    settle(viewer)
    wait_for(lambda: not panel.training.is_busy)
    settle(viewer)
    return panel.editor.step.settings.values.get("model")


def test_the_classes_follow_each_stroke_and_survive_a_bad_one(viewer):
    image = np.kron([[10, 90, 170]], np.ones((30, 20), np.uint8)).astype(np.uint8)
    viewer.add_image(image, name="raw")
    widget, panel = opened(viewer, "classify")

    def stroke(number, x):
        panel.class_buttons[number - 1].click()
        viewer.layers["Strokes on raw"].paint((15, x), number)
        return trained(viewer, panel)

    assert stroke(1, 10) is None
    assert "only class 1 is painted" in panel.problem.text()
    assert stroke(2, 30).classes == (1, 2)
    before, strokes = gt.usage(), viewer.layers["Strokes on raw"]
    model = stroke(3, 50)
    assert gt.usage().programs_built == before.programs_built
    assert viewer.layers.selection.active is strokes
    assert model == gt.train_classifier(image, strokes.data)
    assert widget.session.layer_of(widget.step).data[15, 10::20].tolist() == [1, 2, 3]
    assert panel.problem.isHidden()

    strokes.data = np.minimum(strokes.data, 1)
    assert trained(viewer, panel) == model
    assert "only class 1" in panel.problem.text()
    assert strokes.data.any()


def test_a_denoiser_shows_its_loss_and_can_be_stopped(viewer, tmp_path):
    image = blobs((16, 20))
    viewer.add_image(image)
    widget, panel = opened(viewer, "denoise")
    panel.steps.setValue(2000)
    panel.train_button.click()
    wait_for(lambda: len(panel.plot.fits) > 1)
    panel.stop_button.click()
    model = trained(viewer, panel)
    assert panel.label.text().startswith("Stopped at step")
    assert_same(run(viewer, widget).data, gt.denoise(image, model))

    with mock.patch.object(train_denoiser, "_RATE", 1e30):
        panel.train_button.click()
        assert trained(viewer, panel) == model
    assert "diverged" in panel.problem.text()

    control, path = widget.controls["model"], tmp_path / "other.gtmodel"
    path.write_text("not a model")
    control.open(path)
    assert "is no model" in control.text.text()
    assert trained(viewer, panel) == model
    random_denoiser().save(path)
    control.open(path)
    assert trained(viewer, panel) == random_denoiser()


def test_nuclei_are_tuned_on_the_corrected_planes(viewer):
    frames = np.stack([stained_nuclei((32, 48), seed)[0] for seed in range(3)])
    viewer.add_image(frames, name="raw", axis_labels=("t", "y", "x"), scale=(1, 0.5, 0.5))
    widget, panel = opened(viewer, "segment_nuclei")
    panel.train_button.click()
    assert "Press Correct" in panel.problem.text()
    panel.correct_button.click()
    wait_for(lambda: "Nuclei in raw" in names(viewer))
    copy = viewer.layers["Nuclei in raw"]
    assert_same(copy.data, gt.segment_nuclei(frames, axes="TYX"))
    settle(viewer)
    assert not widget.session.layer_of(widget.step).visible
    assert (copy.mode, copy.scale[-1]) == ("paint", pytest.approx(0.5))
    panel.train_button.click()
    assert "Nothing has been corrected" in panel.problem.text()

    copy.paint((1, 3, 3), copy.selected_label)
    with mock.patch.object(
        nuclei, "train_nuclei", lambda *a, **k: gt.train_nuclei(*a, **k | {"steps": 2})
    ):
        panel.train_button.click()
        model = trained(viewer, panel)
    assert model == gt.train_nuclei(frames[1], copy.data[1], start=gt.nuclei_model(), steps=2)
    assert_same(run(viewer, widget).data, gt.segment_nuclei(frames, model=model, axes="TYX"))
    widget.controls["model"].reset_button.native.click()
    assert trained(viewer, panel) is None
