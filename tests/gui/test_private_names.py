"""napari's and magicgui's private names are used in one module, and still do what it needs."""

import ast
from pathlib import Path

import numpy as np
from magicgui.widgets import Container, LineEdit
from napari.components import LayerList
from napari.layers import Image, Labels

from napari_gpu_tools.gui import private

GUI = Path(private.__file__).parent


def test_the_paint_history_is_counted_and_forgotten():
    layer = Labels(np.zeros((8, 8), np.uint8))
    for label in (1, 2, 3):
        layer.paint((label, label), label)
    layer.undo()
    assert private.history_size(layer) == (2, 1)
    private.forget_history(layer)
    assert private.history_size(layer) == (0, 0)


def test_a_layer_is_added_unselected_and_gets_its_outlines_later():
    layers, labels = LayerList([Image(np.eye(3))]), Labels(np.eye(3, dtype=int))
    selected = layers.selection.active = layers[0]
    private.insert_lightly(layers, 1, labels)
    assert (layers[1], layers.selection.active) == (labels, selected)
    assert not labels._overlays["polygon"].visible
    private.show_tool_outlines(labels)
    assert labels._overlays["polygon"].visible
    layers.append(Image(np.eye(3)))
    assert layers.selection.active is layers[2]


def test_a_layer_is_given_its_file():
    with private.opened_from("cells.tif"):
        assert Image(np.eye(3)).source.path == "cells.tif"


def test_a_controls_row_is_found(qtbot):
    form = Container(widgets=[LineEdit(name="size")])
    assert private.labelled_row(form.size)[0].value == "size"


def test_no_other_module_uses_a_private_name():
    trees = {file: ast.parse(file.read_bytes()) for file in GUI.rglob("*.py")}
    ours = set()
    for node in [node for tree in trees.values() for node in ast.walk(tree)]:
        if isinstance(node, ast.FunctionDef):
            ours.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            ours.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            ours.update([node.attr] if getattr(node.value, "id", "") == "self" else [])
    found = []
    for file in set(GUI.rglob("*.py")) - {Path(private.__file__)}:
        for node in ast.walk(trees[file]):
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [*node.module.split("."), *[alias.name for alias in node.names]]
            else:
                names = [node.attr] if isinstance(node, ast.Attribute) else []
            found += [(file.name, n) for n in names if n[:1] == "_" != n[-1] and n not in ours]
    assert [one for one in found if one[1] not in ("_replace", "_asdict", "_fields")] == []
