import importlib.util
import os
import tempfile
from pathlib import Path

import pytest

import napari_gpu_tools as gt

if not all(map(importlib.util.find_spec, ("napari", "pytestqt"))):
    collect_ignore_glob = ["*"]

# Read when napari is first imported: the tests must not touch the user's own settings.
_settings = tempfile.TemporaryDirectory()
os.environ["NAPARI_CONFIG"] = str(Path(_settings.name, "settings.yaml"))


def pytest_unconfigure():
    _settings.cleanup()


@pytest.fixture(scope="session")
def plugin():
    from npe2 import PluginManager

    from napari_gpu_tools.gui.session import session

    session.REST_SECONDS = 0.03  # every test waits for it
    manager = PluginManager.instance()
    manager.discover()
    return manager.get_manifest("napari-gpu-tools")


def _leave_nothing(viewer):
    from support.gui import settle

    viewer.layers.clear()
    settle(viewer)
    gt.release_memory()
    assert gt.usage().in_use == 0


@pytest.fixture
def viewer(qtbot, plugin):
    """A viewer without a window."""
    from napari.components import ViewerModel

    model = ViewerModel()
    yield model
    _leave_nothing(model)


@pytest.fixture(scope="module")
def _one_window(qapp, plugin):
    import napari

    shown = napari.Viewer()
    shown.window.resize(1366, 740)
    yield shown
    shown.close()


@pytest.fixture
def window(_one_window, qtbot):
    """A real viewer, which the tests of a module share."""
    yield _one_window
    for widget in list(_one_window.window.dock_widgets.values()):
        _one_window.window.remove_dock_widget(getattr(widget, "native", widget))
    _one_window.dims.ndisplay = 2
    _leave_nothing(_one_window)
