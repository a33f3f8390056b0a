"""Previews, marks, painting, and whatever else happens to layers while steps are live."""

import gc
import threading
import time
import weakref

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_gpu_tools as gt
from napari_gpu_tools.engine import heartbeat
from napari_gpu_tools.engine.array import transfer
from napari_gpu_tools.engine.device.runtime import Runtime
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.gui import functions
from napari_gpu_tools.gui.session import session as session_module
from napari_gpu_tools.gui.session import session_of
from support import assert_same, blobs
from support.gui import names, run, settle, wait_for, widget_for

VOLUME = blobs((8, 30, 40))


@pytest.fixture
def mouse(monkeypatch):
    """Set `is_held`, as during a drag."""

    class Mouse:
        is_held = False

    monkeypatch.setattr(session_module, "_is_mouse_held", lambda: Mouse.is_held)
    yield Mouse
    Mouse.is_held = False


@pytest.fixture
def gate(monkeypatch):
    """Holds up the blur, cancellably, while `is_shut` is set."""

    class Gate:
        is_shut, has_stopped_one = False, False

    def compute(self, tile, original=DECLARATIONS["gaussian_blur"].compute):
        while Gate.is_shut and threading.current_thread() is not threading.main_thread():
            Gate.has_stopped_one = True
            heartbeat()
            time.sleep(0.002)
        return original(self, tile)

    monkeypatch.setattr(DECLARATIONS["gaussian_blur"], "compute", compute)
    yield Gate
    Gate.is_shut = False


def chain_of(viewer, data=VOLUME, **options):
    viewer.add_image(data, name="raw", **options)
    widgets = []
    for name in ("gaussian_blur", "threshold", "erode", "label"):
        widgets.append(widget_for(viewer, name))
        run(viewer, widgets[-1])
    return widgets


def labels_of(data, sigma=1, axes=None):
    mask = gt.threshold(gt.gaussian_blur(data, sigma, axes=axes), axes=axes)
    return gt.label(gt.erode(mask, axes=axes), axes=axes)


def previews_shown(session):
    session.update()
    wait_for(lambda: not session.live.is_busy)
    session.update()


def test_a_drag_previews_the_plane_and_rest_completes_it(viewer, mouse, monkeypatch):
    blur, *_ = chain_of(viewer)
    result, before = viewer.layers["Label"], viewer.layers["Label"].data
    expected, downloads = labels_of(VOLUME, 2), []

    def download(runtime, buffer, dtype, target, original=transfer.download):
        downloads.append(target.size)
        original(runtime, buffer, dtype, target)

    monkeypatch.setattr(transfer, "download", download)
    mouse.is_held = True
    blur.sigma.value = 2
    for z in (3, 6):
        viewer.dims.set_current_step(0, z)
        previews_shown(blur.session)
        preview = viewer.layers["Label (preview)"]
        assert_same(preview.data[z], expected[z])
    assert max(downloads) == VOLUME[0].size
    assert preview.bounding_box.visible
    assert not preview.editable
    assert preview is result  # a layer of its own would stall the drag
    assert_same(blur.session.node_of(result).result.value, before)
    mouse.is_held = False
    settle(viewer)
    assert names(viewer) == ["raw", "Gaussian blur", "Threshold", "Erode", "Label"]
    assert viewer.layers.selection.active is result
    assert (result.visible, result.editable, result.bounding_box.visible) == (True, True, False)
    assert_same(result.data, expected)


def test_a_drag_may_pass_the_values_of_the_last_result(viewer, mouse):
    viewer.add_image(VOLUME)
    widget = widget_for(viewer, "gaussian_blur")
    result = run(viewer, widget)
    mouse.is_held = True
    for sigma in (2, 1, 3, 1):
        widget.sigma.value = sigma
        previews_shown(widget.session)
        [shown] = [layer for layer in viewer.layers[1:] if layer.visible]
        assert (shown, shown.name == "Gaussian blur") == (result, sigma == 1)
        assert_same(shown.data[3], gt.gaussian_blur(VOLUME, sigma)[3])
    mouse.is_held = False
    settle(viewer)
    assert names(viewer)[1:] == ["Gaussian blur"]


def test_200_slider_changes_cost_no_program_upload_or_buffer_and_no_wait(
    viewer, mouse, monkeypatch
):
    blur, *_ = chain_of(viewer)
    viewer.layers["Gaussian blur"].visible = False
    threads = set()

    def call(self, *args, original=Runtime.call, **options):
        threads.add(threading.current_thread())
        return original(self, *args, **options)

    def sweep(positions):
        for position in positions:
            blur.sigma.sliders[0].slider.value = position
            blur.session.update()
            blur.session.live.wait()
        usage = gt.usage()
        return usage.programs_built, usage.bytes_uploaded, usage.buffers_allocated

    monkeypatch.setattr(Runtime, "call", call)
    mouse.is_held = True
    assert sweep(range(1, 201)) == sweep(range(199, -1, -1))
    mouse.is_held = False
    settle(viewer)
    assert threads
    assert threading.main_thread() not in threads
    assert_same(viewer.layers["Label"].data, labels_of(VOLUME, 0))


def test_previews_follow_time_and_channel_and_show_the_volume_in_3d(viewer):
    data = blobs((3, 5, 2, 20, 30))
    viewer.add_image(
        data, scale=(1, 2, 1, 1, 1), translate=(0, 9, 0, 0, 0), axis_labels=list("tzcyx")
    )
    widget = widget_for(viewer, "threshold", method="mean")
    expected = gt.threshold(data, "mean", axes="TZCYX")
    for position in [(0, 1, 0), (2, 1, 0), (2, 4, 1)]:
        viewer.dims.current_step = (*position, 0, 0)
        settle(viewer)
        assert_same(viewer.layers["Threshold (preview)"].data[position] > 0, expected[position])
    viewer.dims.order = (0, 2, 1, 3, 4)
    viewer.dims.ndisplay = 3
    settle(viewer)
    assert_same(viewer.layers["Threshold (preview)"].data[2, :, 1] > 0, expected[2, :, 1])
    assert widget.step.result is None
    assert widget.run_bar.message.text() == "Preview. Run computes all 6 frames."


def test_the_last_result_stays_up_and_is_marked_while_a_preview_takes_long(viewer, gate):
    viewer.add_image(VOLUME[0])
    widget = widget_for(viewer, "gaussian_blur")
    layer = run(viewer, widget)
    gate.is_shut = True
    widget.sigma.value = 3
    wait_for(lambda: layer.name == "Gaussian blur (out of date)")
    assert layer.visible
    assert_same(layer.data, gt.gaussian_blur(VOLUME[0]))
    gate.is_shut = False
    settle(viewer)
    assert layer.name == "Gaussian blur"
    assert_same(layer.data, gt.gaussian_blur(VOLUME[0], 3))


def test_cancel_keeps_the_last_result_and_run_starts_again(viewer, gate):
    viewer.add_image(VOLUME, axis_labels=list("tyx"))
    widget = widget_for(viewer, "gaussian_blur")
    layer, bar = run(viewer, widget), widget.run_bar
    widget.sigma.value = 3
    settle(viewer)
    gate.is_shut = True
    bar.run_button.click()
    wait_for(lambda: gate.has_stopped_one and not bar.cancel_button.isHidden())
    bar.cancel_button.click()
    settle(viewer)
    assert bar.cancel_button.isHidden()
    assert layer.name == "Gaussian blur (out of date)"
    assert_same(layer.data, gt.gaussian_blur(VOLUME, axes="TYX"))
    gate.is_shut = False
    assert_same(run(viewer, widget).data, gt.gaussian_blur(VOLUME, 3, axes="TYX"))


@pytest.mark.parametrize("painted_is_result", [False, True])
def test_painting_and_its_undo_reach_the_steps_below(viewer, painted_is_result):
    if painted_is_result:
        viewer.add_image(VOLUME)
        mask = run(viewer, widget_for(viewer, "threshold"))
    else:
        mask = viewer.add_labels(gt.threshold(VOLUME).astype(np.uint8))
    labels = run(viewer, widget_for(viewer, "label"))
    before = labels.data.copy()
    mask.visible, mask.brush_size = True, 15
    mask.paint((4, 15, 20), 1)
    settle(viewer)
    assert not np.array_equal(labels.data, before)
    assert_same(labels.data, gt.label(mask.data))
    mask.undo()
    settle(viewer)
    assert_same(labels.data, before)


def test_painting_is_replaced_only_by_run(viewer):
    viewer.add_image(VOLUME[0])
    widget = widget_for(viewer, "threshold")
    mask = run(viewer, widget)
    mask.paint((15, 20), 1)
    painted = mask.data.copy()
    widget.value.value = 900
    settle(viewer)
    assert_same(mask.data, painted)
    assert "Run replaces" in widget.run_bar.message.text()
    assert_same(run(viewer, widget).data > 0, VOLUME[0] > 900)
    mask.undo()
    assert_same(mask.data > 0, VOLUME[0] > 900)


def test_a_renamed_layer_keeps_its_name_and_its_step(viewer, mouse):
    blur, threshold, *_ = chain_of(viewer)
    name = '<b>"soft"</b>\nnuclei'
    viewer.layers["Gaussian blur"].name = name
    viewer.layers["raw"].name = "other"
    mouse.is_held = True
    blur.sigma.value = 2
    previews_shown(blur.session)
    assert f"{name} (preview)" in names(viewer)
    mouse.is_held = False
    settle(viewer)
    assert_same(viewer.layers[name].data, gt.gaussian_blur(VOLUME, 2))
    assert threshold.input.combo.native.currentText() == '<b>"soft"</b> nuclei'


def test_deleting_a_layer_in_mid_chain_keeps_the_chain(viewer):
    blur, *_ = chain_of(viewer)
    viewer.layers.remove("Threshold")
    viewer.layers.remove("Erode")
    blur.sigma.value = 2
    settle(viewer)
    assert names(viewer) == ["raw", "Gaussian blur", "Label"]
    assert_same(viewer.layers["Label"].data, labels_of(VOLUME, 2))
    viewer.layers.remove("Label")
    assert blur.session.workflow.steps == [blur.step]


def test_steps_without_a_layer_go_with_the_last_layer_above_them(viewer):
    viewer.add_image(VOLUME)
    run(viewer, widget_for(viewer, "gaussian_blur"))
    widget = widget_for(viewer, "threshold_value")
    run(viewer, widget)
    viewer.layers.pop()
    assert len(widget.session.workflow.steps) == 2
    viewer.layers.pop()
    assert widget.session.workflow.steps == []


@pytest.mark.parametrize("doomed", ["raw", "Gaussian blur", "Label", "everything"])
def test_deleting_in_mid_run_breaks_and_leaks_nothing(viewer, gate, doomed):
    blur, *_ = chain_of(viewer, VOLUME.copy())
    layer = viewer.layers[-1 if doomed == "everything" else doomed]
    gate.is_shut = True
    blur.sigma.value = 2
    wait_for(lambda: gate.has_stopped_one)
    reference = weakref.ref(layer)
    viewer.layers.selection.active = viewer.layers["Erode"]  # napari remembers the last one
    if doomed == "everything":
        viewer.layers.select_all()
        viewer.layers.remove_selected()
        viewer.layers.selection._current = None  # by chance, any of those that were selected
    else:
        viewer.layers.remove(layer)
    del layer
    gate.is_shut = False
    settle(viewer)
    gc.collect()
    assert reference() is None
    if doomed == "raw":
        assert blur.run_bar.message.text() == "Choose an input layer."
        blur.input.value = viewer.add_image(VOLUME[::-1])
        settle(viewer)
        assert_same(viewer.layers["Label"].data, labels_of(VOLUME[::-1], 2))
    elif doomed == "everything":
        assert names(viewer) == []


def test_deleting_a_preview_brings_back_the_result(viewer):
    viewer.add_image(VOLUME, axis_labels=list("tyx"))
    widget = widget_for(viewer, "gaussian_blur")
    layer = run(viewer, widget)
    widget.sigma.value = 3
    settle(viewer)
    viewer.layers.remove("Gaussian blur (preview)")
    settle(viewer)
    assert (viewer.layers[-1], layer.visible) == (layer, True)
    assert layer.name == "Gaussian blur (out of date)"


def test_new_keeps_one_result_and_starts_another(viewer):
    source = viewer.add_image(VOLUME[0])
    widget = widget_for(viewer, "gaussian_blur", sigma=2)
    first = run(viewer, widget)
    viewer.layers.selection.active = source
    widget.new_button.click()
    widget.sigma.value = 3
    assert run(viewer, widget).name == "Gaussian blur 2"
    assert_same(first.data, gt.gaussian_blur(VOLUME[0], 2))


def test_a_function_makes_one_step_and_updates_it(viewer):
    source = viewer.add_image(VOLUME, scale=(1, 2, 2))
    for sigma in (2, 4):
        step = functions.gaussian_blur(source, sigma, axes="TYX", in_units=True, viewer=viewer)
        settle(viewer)
    with pytest.raises(ValueError, match="sigma must be"):
        functions.gaussian_blur(source, -1, viewer=viewer)
    with pytest.raises(TypeError, match="image must be an image or labels layer"):
        functions.gaussian_blur(VOLUME, viewer=viewer)
    settle(viewer)
    assert session_of(viewer).workflow.steps == [step]
    assert_same(viewer.layers["Gaussian blur"].data, gt.gaussian_blur(VOLUME, 2, axes="TYX"))


def test_a_viewer_that_is_let_go_takes_its_workflow_along(qtbot, plugin):
    viewer = ViewerModel()
    viewer.add_image(VOLUME, name="raw")  # to guess a name, napari would keep our locals
    widget = widget_for(viewer, "gaussian_blur")
    run(viewer, widget)
    reference = weakref.ref(widget.session.workflow)
    del viewer, widget
    for _ in range(3):
        gc.collect()
    assert reference() is None
    assert gt.usage().in_use == 0
