"""What the GUI tests share. Unlike the rest of this package, it needs napari and Qt."""

import time

from qtpy.QtCore import QCoreApplication

from napari_gpu_tools.gui.session import session_of
from napari_gpu_tools.gui.widgets import widget_class


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        QCoreApplication.processEvents()
        time.sleep(0.002)


def settle(viewer):
    """Let all work end that needs no Run button."""
    session = session_of(viewer)
    wait_for(lambda: not session.is_busy and session.live.worker.wait(0))


def widget_for(viewer, name, **values):
    """An operation's widget on the selected layer, with these values set through its controls."""
    widget = widget_class(name)(viewer)
    for parameter, value in values.items():
        widget.controls[parameter].value = value
    return widget


def run(viewer, widget):
    """Press Run, and return the result's layer."""
    widget.run_bar.run_button.click()
    settle(viewer)
    assert widget.step.problem is None
    assert widget.step.is_complete
    return widget.session.layer_of(widget.step)


def names(viewer):
    return [layer.name for layer in viewer.layers]
