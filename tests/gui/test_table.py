import io

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog

import napari_gpu_tools as gt
from support.gui import run, settle, widget_for

SPACING = (2.0, 0.5, 0.25)
IDS_BY_SIZE = [70_000, 3, 12]


def boxes():
    labels = np.zeros((9, 30, 40), np.int32)
    labels[1:4, 2:7, 3:8], labels[6:9, 20:29, 30:39], labels[4, 12, 20] = 3, 12, 70_000
    return labels


def measured(viewer, data, **options):
    layer = viewer.add_labels(data, **options)
    widget = widget_for(viewer, "measure")
    run(viewer, widget)
    return layer, widget, widget.panels[0]


def column(panel, name):
    model = panel.table.model
    at = list(model.table).index(name)
    return [model.data(model.index(row, at)) for row in range(model.rowCount())]


def click_row(qtbot, panel, row):
    view = panel.table.view
    place = view.visualRect(panel.table.model.index(row, 0)).center()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_measurements_are_in_the_layers_units_and_features(viewer):
    image = viewer.add_image(boxes() * 0.5, scale=SPACING, units="µm")
    layer, widget, panel = measured(viewer, boxes(), scale=SPACING, units="µm")
    widget.controls["intensity"].value = widget.session.node_of(image)
    settle(viewer)
    expected = gt.measure(boxes(), image.data, spacing=SPACING)
    assert layer.features.drop(columns="index").equals(expected)
    assert layer.features["index"].tolist() == [3, 12, 70_000]
    assert column(panel, "size") == ["18.75", "60.75", "0.25"]
    assert panel.table.model.headerData(1, Qt.Orientation.Horizontal) == "size (µm³)"
    assert panel.summary.text() == "3 objects"


def test_sorting_is_by_number_and_outlasts_a_change(viewer):
    layer, _, panel = measured(viewer, boxes())
    panel.table.view.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    assert column(panel, "size") == ["243", "75", "1"]
    layer.data = np.where(boxes() == 3, 0, boxes()) + 5 * (np.arange(40) == 0).astype(np.int32)
    settle(viewer)
    assert column(panel, "label") == ["5", "12", "70000"]


def test_copy_and_csv_hold_every_digit_in_the_order_shown(viewer, qtbot, tmp_path, monkeypatch):
    _, widget, panel = measured(viewer, boxes(), scale=(1 / 3, 1, 1))
    panel.table.view.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    expected = widget.step.result.value.sort_values("size", ignore_index=True)
    exactly = dict.fromkeys(expected.select_dtypes(float), float)

    def copied():
        text = io.StringIO(QGuiApplication.clipboard().text())
        return pd.read_csv(text, sep="\t", converters=exactly)

    panel.table.copy_button.click()
    assert copied().equals(expected)
    panel.table.view.selectRow(1)
    qtbot.keyClick(panel.table.view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert copied()["label"].tolist() == [3]

    for path, is_saved in [(tmp_path / "no" / "a.csv", False), (tmp_path / "a.csv", True)]:
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, p=path: (str(p), ""))
        panel.table.save_button.click()
        assert panel.table.problem.isHidden() == path.exists() == is_saved
    assert pd.read_csv(path, converters=exactly).equals(expected)


@pytest.mark.parametrize("options", [{}, {"scale": SPACING, "translate": (4, -7, 9), "rotate": 30}])
def test_a_click_shows_the_rows_object(viewer, qtbot, options):
    layer, _, panel = measured(viewer, boxes(), **options)
    panel.table.view.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    for row, wanted in enumerate(IDS_BY_SIZE):
        click_row(qtbot, panel, row)
        centre = (viewer.dims.point[0], *viewer.scene.camera.center[1:])
        assert layer.get_value(centre, world=True) == layer.selected_label == wanted
        assert layer.show_selected_label
    panel.alone.click()
    assert not layer.show_selected_label


def test_a_time_lapse_goes_to_the_frame_and_describes_its_objects(viewer, qtbot):
    frames = np.zeros((3, 20, 20), np.int32)
    frames[0, 2:4, 2:4] = frames[1, 5:8, 5:8] = frames[2, 10:15, 10:15] = 1
    layer, _, panel = measured(viewer, frames, axis_labels=("t", "y", "x"))
    for frame, size in [(2, 25), (0, 4), (1, 9)]:
        click_row(qtbot, panel, frame)
        assert viewer.dims.point[0] == frame
        assert len(layer.features) == 3
        assert f"size: {size}" in layer._get_properties(viewer.dims.point, world=True)


def test_old_numbers_leave_the_features_and_the_users_columns_stay(viewer, qtbot):
    kinds = {"index": [12, 3], "kind": ["large", "small"]}
    layer, widget, panel = measured(viewer, boxes(), features=kinds)
    assert layer.features.set_index("index").loc[12, ["kind", "size"]].tolist() == ["large", 243]
    click_row(qtbot, panel, 0)

    layer.data = boxes()[:, :25]
    assert "size" not in layer.features
    assert panel.summary.text() == "3 objects (out of date)"
    assert not panel.table.isEnabled()
    assert not layer.show_selected_label
    settle(viewer)
    assert layer.features.set_index("index").loc[12, ["kind", "size"]].tolist() == ["large", 135]

    widget.session.workflow.remove_step(widget.step)
    assert list(layer.features) == ["index", "kind"]


def test_no_objects(viewer):
    layer, _, panel = measured(viewer, np.zeros((5, 6), np.int32))
    assert panel.summary.text() == "0 objects"
    assert layer.features.empty


def test_features_follow_a_live_chain_after_the_widget_is_closed(window, qtbot):
    window.add_labels(boxes())
    sieve = widget_for(window, "filter_labels", min_size=2)
    layer = run(window, sieve)
    _, widget = window.window.add_plugin_dock_widget("napari-gpu-tools", "Measure objects")
    run(window, widget)
    assert layer.features["label"].tolist() == [3, 12]
    click_row(qtbot, widget.panels[0], 1)
    assert layer.show_selected_label

    window.window.remove_dock_widget(widget.native)
    assert not layer.show_selected_label
    sieve.controls["min_size"].value = 100
    settle(window)
    assert sieve.session.layer_of(sieve.step).features["label"].tolist() == [12]
