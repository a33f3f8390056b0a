"""Opening one of the plugin's docks from code."""

from typing import Any

from .preferences import PLUGIN


def show_dock(window: Any, name: str) -> Any:
    """Bring a dock to the front, and return its widget.

    napari gives a dock one title when a menu opens it and another when code does, and would open
    both.
    """
    dock = window.dock_widgets.get(f"{name} (GPU Tools)")
    if dock is None:
        dock = window.add_plugin_dock_widget(PLUGIN, name)[1]
    dock.parent().show()
    dock.parent().raise_()
    return dock
