"""The workflow and device docks, in a real viewer."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QApplication

import napari_gpu_tools as gt
from napari_gpu_tools.engine import DeviceError, format_bytes
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.gui import demo, preferences
from napari_gpu_tools.gui.docks import device, monitor
from napari_gpu_tools.gui.docks.picker import find_operations
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from support import assert_same, blobs, real_image
from support.gui import names, run, settle, wait_for, widget_for

IMAGE = blobs((40, 50))


def open_dock(window, name):
    return window.window.add_plugin_dock_widget("napari-gpu-tools", name)[1]


def rows(dock):
    return [dock.steps.topLevelItem(at).text(0) for at in range(dock.steps.topLevelItemCount())]


def generated(name, folder):
    """A file of the same form as the real one."""
    import tifffile

    if name == "dna_zcyx.tif":
        image = gt.Image(blobs((7, 2, 30, 33)), "ZCYX", (0.499, 0.512, 0.512), unit="µm")
        gt.write(folder / name, image)
    else:
        tifffile.imwrite(folder / name, blobs((6, 30, 33)), metadata=None)
    return folder / name


@pytest.mark.parametrize("is_real", [False, True], ids=["generated", "real"])
@pytest.mark.parametrize(
    ("name", "axes"), [("dna_zcyx.tif", "ZCYX"), ("nuclei_timelapse_tyx.tif", "TYX")]
)
def test_a_chain_on_an_acquisition_equals_the_python_api(
    window, qtbot, tmp_path, name, axes, is_real
):
    path = real_image(name) if is_real else generated(name, tmp_path)
    [source] = window.open(path, plugin="napari-gpu-tools")
    dock = open_dock(window, "Workflow")
    for query in ("gauss", "threshold", "label"):
        qtbot.keyClicks(dock.search, query)
        qtbot.keyClick(dock.search, Qt.Key.Key_Return)
    first_row = dock.steps.visualItemRect(dock.steps.topLevelItem(0)).center()
    qtbot.mouseClick(dock.steps.viewport(), Qt.MouseButton.LeftButton, pos=first_row)
    editor, image = dock.editor, gt.read(path)
    if dock.header.axes.text() != axes:
        dock.header.axes.selectAll()
        qtbot.keyClicks(dock.header.axes, axes)
        qtbot.keyClick(dock.header.axes, Qt.Key.Key_Return)
    editor.in_units.value = image.spacing is not None
    editor.sigma.value = 1.5
    blurred = gt.gaussian_blur(image.data, 1.5, axes=axes, spacing=image.spacing)
    expected = gt.label(gt.threshold(blurred, axes=axes), axes=axes)
    settle(window)
    plane = window.dims.current_step[:-2]
    assert_same(window.layers["Label (preview)"].data[plane], expected[plane])
    assert_same(run(window, editor).data, blurred)
    labels = window.layers["Label"]
    assert_same(labels.data, expected)
    assert (list(labels.scale), labels.units) == (list(source.scale), source.units)
    assert names(window)[1:] == ["Gaussian blur", "Label"]


def test_search_finds_titles_first_and_words_of_summaries():
    assert len(find_operations("")) == len(DECLARATIONS)
    assert find_operations("LABEL")[0].name == "label"
    assert "gaussian_blur" in [found.name for found in find_operations("smooth")]
    assert find_operations("no such thing") == []


def test_steps_are_listed_selected_removed_and_brought_back(viewer):
    dock = WorkflowDock(viewer)
    assert dock.add("threshold") is None
    viewer.add_image(IMAGE, name="raw")
    for name in ("gaussian_blur", "erode", "threshold"):
        dock.add(name)
    settle(viewer)
    assert rows(dock) == ["1. Gaussian blur  ← raw", "2. Erode", "3. Threshold"]
    viewer.layers.selection.active = viewer.layers["Erode"]
    assert dock.editor.declaration.name == "erode"
    dock.remove_button.click()
    settle(viewer)
    blurred = gt.gaussian_blur(IMAGE)
    assert names(viewer) == ["raw", "Gaussian blur", "Threshold"]
    assert viewer.layers["Gaussian blur"].visible
    assert_same(viewer.layers["Threshold"].data > 0, gt.threshold(blurred))
    dock.undo_button.click()
    settle(viewer)
    assert names(viewer) == ["raw", "Gaussian blur", "Erode", "Threshold"]
    assert_same(viewer.layers["Threshold"].data > 0, gt.threshold(gt.erode(blurred)))
    dock.redo_button.click()
    assert rows(dock) == ["1. Gaussian blur  ← raw", "2. Threshold"]


def test_the_dock_and_a_single_widget_edit_the_same_step(viewer):
    viewer.add_image(IMAGE)
    dock, widget = WorkflowDock(viewer), widget_for(viewer, "gaussian_blur", sigma=2)
    assert dock.editor.sigma.value == 2
    dock.editor.sigma.value = (3, 4)
    assert widget.sigma.value == (3, 4)
    assert_same(run(viewer, widget).data, gt.gaussian_blur(IMAGE, (3, 4)))


def test_the_dock_fits_a_small_screen(window):
    window.add_image(blobs((5, 20, 30)), scale=(2, 1, 1))
    dock = open_dock(window, "Workflow")
    widths = {}
    for name in DECLARATIONS:
        editor = dock._editor_for(DECLARATIONS[name])
        editor.choose_input(dock.current)
        widths[name] = editor.native.minimumSizeHint().width()
        dock._discard(dock._editors.pop(name))
    assert {name: width for name, width in widths.items() if width > dock.minimumWidth() - 8} == {}
    dock.add("affine_transform")
    settle(window)
    assert dock.window().height() <= 768
    assert dock.window().width() <= 1366


@pytest.mark.parametrize("name", ["Workflow", "Gaussian blur"])
def test_a_closed_dock_holds_nothing_and_its_steps_stay_live(window, name):
    source = window.add_image(IMAGE)
    widget = open_dock(window, name)
    editor = widget.add("gaussian_blur") if name == "Workflow" else widget
    editor.run()
    references = [weakref.ref(widget), weakref.ref(editor)]
    native = getattr(widget, "native", widget)
    window.window.remove_dock_widget(native)
    del widget, editor, native
    settle(window)
    assert gt.usage().in_use == 0
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for _ in range(2):
        gc.collect()
    assert [reference() for reference in references] == [None, None]
    source.data = IMAGE[::-1]
    settle(window)
    assert_same(window.layers["Gaussian blur"].data, gt.gaussian_blur(source.data))


def test_a_function_contribution_runs_from_its_widget(window):
    window.add_image(IMAGE, scale=(2, 3))
    form = open_dock(window, "Gaussian blur (function)")
    form.sigma.value, form.mode.value = (1, 2.5), "wrap"
    form()
    settle(window)
    layer = window.layers["Gaussian blur"]
    assert_same(layer.data, gt.gaussian_blur(IMAGE, (1, 2.5), mode="wrap"))
    assert list(layer.scale) == [2, 3]


def read_now(dock):
    dock.monitor.do(lambda: None)
    wait_for(lambda: not dock.monitor.pending)


def test_release_frees_everything_and_the_next_edit_works(viewer):
    viewer.add_image(blobs((8, 40, 50)))
    widget, dock = widget_for(viewer, "gaussian_blur"), device.DeviceDock()
    run(viewer, widget)
    read_now(dock)
    usage = gt.usage()
    assert usage.in_use > 0
    assert dock.memory.text().startswith(f"{format_bytes(usage.in_use)} in use")
    assert dock.timing.text().startswith("Last: Gaussian blur")
    assert gt.get_device().name in dock.chooser.currentText()
    dock.release_button.click()
    read_now(dock)
    settle(viewer)
    assert dock.note.text() == f"Freed {format_bytes(usage.in_use + usage.cached)}."
    assert (gt.usage().in_use, gt.usage().cached, dock.bar.shares) == (0, 0, (0, 0))
    widget.sigma.value = 2
    assert_same(run(viewer, widget).data, gt.gaussian_blur(viewer.layers[0].data, 2))


def test_the_device_and_the_limit_are_applied_and_remembered(viewer, monkeypatch):
    dock, saved = device.DeviceDock(), preferences.saved_choices()
    read_now(dock)
    try:
        dock.limit.setValue(3)
        dock.choose(dock.chooser.currentIndex())
        read_now(dock)
        assert gt.usage().limit == 3 * 2**20
        assert device.DeviceDock().limit.value() == 3
        chosen = []
        gt.set_memory_limit(None)
        monkeypatch.delenv("NAPARI_GPU_TOOLS_DEVICE", raising=False)
        monkeypatch.setattr(preferences, "_has_restored", False)
        monkeypatch.setattr(preferences, "select_device", chosen.append)
        preferences.restore_device()()
        assert (chosen, gt.usage().limit) == ([gt.get_device().id], 3 * 2**20)
    finally:
        saved.id, saved.memory_limit_mib = "", 0
        gt.set_memory_limit(None)


def test_the_automatic_limit_is_stepped_from_its_value(viewer):
    automatic = gt.usage().limit / 2**20
    try:
        for steps in (1, -1):
            dock = device.DeviceDock()
            read_now(dock)
            dock.limit.stepBy(steps)
            assert dock.limit.value() == pytest.approx(automatic + 256 * steps, abs=128)
            dock.limit.setValue(0)
            read_now(dock)
    finally:
        preferences.saved_choices().memory_limit_mib = 0
        gt.set_memory_limit(None)


def test_without_a_device_the_dock_gives_the_advice(qtbot, plugin, monkeypatch):
    def no_device():
        raise DeviceError("Install a driver.")

    monkeypatch.setattr(monitor, "get_device", no_device)
    dock = device.DeviceDock()
    read_now(dock)
    assert dock.advice.text() == "Install a driver."
    assert not dock.advice.isHidden()


def test_the_demo_saves_its_labels_and_a_screenshot(qtbot, plugin, tmp_path, capsys):
    path = generated("dna_zcyx.tif", tmp_path)
    assert demo.main([str(path), "--headless", "--out", str(tmp_path / "out")]) == 0
    expected = gt.read(path)
    for name, values in list(demo.CHAIN.items())[:-1]:
        expected = getattr(gt, name)(expected, **values)
    assert_same(gt.read(tmp_path / "out/labels.ome.tif"), expected)
    assert (tmp_path / "out/screenshot.png").stat().st_size > 10_000
    count = np.asarray(expected).max(axis=(0, 2, 3)).sum()
    assert len((tmp_path / "out/objects.csv").read_text().splitlines()) == count + 1
    assert f"Objects: {count} in 2 frames" in capsys.readouterr().out
    assert demo.main([str(tmp_path / "missing.tif"), "--headless"]) == 1


def test_the_demos_sample_gives_twelve_whole_nuclei(qtbot, plugin, tmp_path):
    arguments = ["--sample", str(real_image("cells3d_nuclei.tif")), "--out", str(tmp_path)]
    assert demo.main([*arguments, "--headless"]) == 0
    table = pd.read_csv(tmp_path / "objects.csv")
    assert len(table) == 12
    assert table["size"].between(600, 1200).all()  # µm³: none is a fragment, or two joined
    assert table["sphericity"].idxmin() == table["intensity_mean"].idxmax()  # the dividing one
