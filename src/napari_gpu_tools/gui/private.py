"""All that is used of napari's and magicgui's private names. A test fails when one goes."""

from typing import Any


def history_size(layer: Any) -> tuple[int, int]:
    """How many strokes a labels layer can undo and redo."""
    return len(layer._undo_history), len(layer._redo_history)


def forget_history(layer: Any) -> None:
    layer._reset_history()


def labelled_row(widget: Any) -> Any:
    """The container of a control and its label, or None if it has no label."""
    return widget._labeled_widget()
