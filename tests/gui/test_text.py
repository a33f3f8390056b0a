"""Every widget can be read: nothing is cut off, and nothing is a Python repr."""

import re

import pytest
from magicgui import magicgui
from qtpy.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QWidget,
)

from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.gui import commands, functions
from napari_gpu_tools.gui.docks.results import ResultsDock
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from napari_gpu_tools.gui.editor.fold import Fold
from support import blobs
from support.gui import wait_for

REPR = re.compile(
    r"<class|<function|object at 0x|_empty|\b(None(?! yet)|True|False)\b|array\(|Source\("
)
JARGON = {"cval", "truncate", "order", "h", "k", "r", "tv"}
ARROW = 24  # of a combo box


def texts_of(part):
    if isinstance(part, QComboBox):
        return [part.itemText(at) for at in range(part.count())]
    if isinstance(part, QLineEdit):
        return [part.text() or part.placeholderText()]
    return [part.text()] if isinstance(part, QLabel | QAbstractButton) else []


def is_clipped(part, text):
    if isinstance(part, QLabel) and part.wordWrap():
        return part.height() < part.heightForWidth(part.width())
    if isinstance(part, QLabel | QAbstractButton) and not isinstance(part, Fold):
        return part.width() < part.minimumSizeHint().width()
    room = part.width() - (ARROW if isinstance(part, QComboBox) else 6)
    return part.fontMetrics().horizontalAdvance(text) > room


def faults_of(widget, frame=None):
    """With `frame`, the parts must also fit, and lie within its sides."""
    found = []
    for part in widget.findChildren(QWidget):
        for text in filter(None, texts_of(part) if part.isVisibleTo(widget) else []):
            if REPR.search(text):
                found.append(f"repr: {text}")
            right = frame and part.mapTo(frame, part.rect().topRight()).x()
            if frame and (is_clipped(part, text) or right > frame.width()):
                found.append(f"clipped: {text}")
    return found


def lay_out():
    for _ in range(3):
        QApplication.processEvents()


@pytest.fixture
def dock(window):
    metadata = {"axes": "TCZYX", "channels": ["DAPI", "GFP"], "interval": 30}
    scale, units = (1, 1, 0.499413, 0.167809, 0.167809), ["pixel"] * 2 + ["µm"] * 3
    window.add_image(
        blobs((2, 2, 3, 9, 9)), name="cells", scale=scale, units=units, metadata=metadata
    )
    dock = window.window.add_plugin_dock_widget("napari-gpu-tools", "Workflow")[1]
    dock.setFixedWidth(dock.minimumWidth())
    return dock


def test_every_editor_can_be_read_in_the_narrowest_dock(dock):
    faults = {}
    for name, declaration in DECLARATIONS.items():
        editor = dock._editor_for(declaration)
        editor.choose_input(dock.current)
        editor.advanced.setChecked(True)
        lay_out()
        faults[name] = faults_of(editor.native, dock) + faults_of(editor.run_bar, dock)
        faults[name] += [one.label for one in editor.controls.values() if one.label in JARGON]
        dock._discard(dock._editors.pop(name))
    assert {name: found for name, found in faults.items() if found} == {}


def test_the_docks_can_be_read(dock, window, plugin):
    for tab in range(dock.tabs.count()):
        dock.tabs.setCurrentIndex(tab)
        lay_out()
        assert faults_of(dock, dock) == []
    frame, device = window.window.add_plugin_dock_widget("napari-gpu-tools", "Device")
    device.monitor.do(lambda: None)
    wait_for(lambda: not device.monitor.pending)
    lay_out()
    device.chooser.hide()  # a device's name may be any length, so it is repeated in a label
    assert faults_of(device, frame) == []


def test_no_function_form_shows_a_repr(qtbot):
    faults = {name: faults_of(magicgui(getattr(functions, name)).native) for name in DECLARATIONS}
    assert {name: found for name, found in faults.items() if found} == {}


def test_several_widgets_do_not_grow_the_window(window):
    window.add_image(blobs((5, 20, 30)))
    titles = ("Richardson-Lucy deconvolution", "Affine transform", "Gaussian blur (function)")
    for title in ("Workflow", *titles, "Device", "Macro recorder"):
        frame, _ = window.window.add_plugin_dock_widget("napari-gpu-tools", title)
    lay_out()
    assert frame.window().height() <= 768


def test_a_dock_that_the_menu_opened_is_not_opened_again(window):
    window.add_image(blobs((20, 30)))
    dock = WorkflowDock(window)
    window.window.add_dock_widget(dock, name="Workflow (GPU Tools)")
    commands.invert(window)
    assert list(window.window.dock_widgets) == ["Workflow (GPU Tools)"]
    assert dock.current.name == "Invert"
    window.window.add_plugin_dock_widget("napari-gpu-tools", "Results")
    lay_out()
    window.window.add_dock_widget(ResultsDock(window), name="Results (GPU Tools)")
    lay_out()
    assert list(window.window.dock_widgets) == ["Workflow (GPU Tools)", "Results (GPU Tools)"]
