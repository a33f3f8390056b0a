"""A command for each declared operation, which adds it as a step in the Workflow dock."""

from collections.abc import Callable

import napari

from ..execution import DECLARATIONS
from .preferences import PLUGIN


def __getattr__(name: str) -> Callable[[napari.Viewer], None]:
    if name not in DECLARATIONS:
        raise AttributeError(f"There is no operation {name!r}")

    def add_step(viewer: napari.Viewer) -> None:
        frame, dock = viewer.window.add_plugin_dock_widget(PLUGIN, "Workflow")
        frame.show()
        frame.raise_()
        dock.add(name)

    return add_step
