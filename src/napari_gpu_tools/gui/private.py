"""All that is used of napari's and magicgui's private names. A test fails when one goes."""

from contextlib import AbstractContextManager
from typing import Any

from napari.layers._source import layer_source


def history_size(layer: Any) -> tuple[int, int]:
    """How many strokes a labels layer can undo and redo."""
    return len(layer._undo_history), len(layer._redo_history)


def forget_history(layer: Any) -> None:
    layer._reset_history()


def insert_lightly(layers: Any, at: int, layer: Any) -> None:
    """Add a layer without selecting it or making its tools' outlines, which take half the time."""
    show_tool_outlines(layer, False)
    layers._activate_on_insert = False
    try:
        layers.insert(at, layer)
    finally:
        layers._activate_on_insert = True


def show_tool_outlines(layer: Any, is_shown: bool = True) -> None:
    """Those of a labels layer's polygon and brush. napari makes them when they are first shown."""
    for name in {"polygon", "brush_stroke"}.intersection(layer._overlays):
        layer._overlays[name].visible = is_shown


def opened_from(path: str | None) -> AbstractContextManager[None]:
    """Layers that are made within this have that file as their `source`."""
    context: AbstractContextManager[None] = layer_source(path=path)
    return context


def labelled_row(widget: Any) -> Any:
    """The container of a control and its label, or None if it has no label."""
    return widget._labeled_widget()
