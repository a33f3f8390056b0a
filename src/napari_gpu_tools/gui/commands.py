"""A command for each declared operation, which adds it as a step in the Workflow dock."""

from collections.abc import Callable

import napari

from ..execution import DECLARATIONS
from .opening import show_dock


def __getattr__(name: str) -> Callable[[napari.Viewer], None]:
    if name not in DECLARATIONS:
        raise AttributeError(f"There is no operation {name!r}")

    def add_step(viewer: napari.Viewer) -> None:
        dock = show_dock(viewer.window, "Workflow")
        dock.tabs.setCurrentIndex(0)
        dock.attempt(dock.add, name)

    return add_step
