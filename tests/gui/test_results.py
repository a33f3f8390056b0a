import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, QRectF, Qt
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog

import napari_gpu_tools as gt
from napari_gpu_tools.gui.docks.results import Listing, ResultsDock
from napari_gpu_tools.gui.docks.results.plots import COUNT, bin_edges
from napari_gpu_tools.gui.session.features import subject_of
from support.gui import run, settle, wait_for, widget_for

SPACING = (2.0, 0.5, 0.25)
IDS_BY_SIZE = [70_000, 3, 12]
UP, DOWN = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder


def boxes():
    labels = np.zeros((9, 30, 40), np.int32)
    labels[1:4, 2:7, 3:8], labels[6:9, 20:29, 30:39], labels[4, 12, 20] = 3, 12, 70_000
    return labels


def growing():
    frames = np.zeros((4, 20, 20), np.int32)
    frames[0, 2:4, 2:4] = frames[1, 5:8, 5:8] = frames[2, 10:15, 10:15] = frames[2, 0, 0:3] = 1
    frames[2, 0] *= 2
    return frames


@pytest.fixture
def dock(viewer, qtbot):
    widget = ResultsDock(viewer)
    qtbot.addWidget(widget)
    widget.resize(900, 300)
    widget.show()
    return widget


def measured(viewer, data, **options):
    layer = viewer.add_labels(data, **options)
    widget = widget_for(viewer, "measure")
    run(viewer, widget)
    return layer, widget


def listed(dock, **columns):
    listing = Listing("made up", pd.DataFrame(columns))
    dock.tables.set_others([listing])
    dock.tables.bring_to_front(listing)


def column(dock, name):
    model = dock.table.rows
    return [model.text(row, model.names.index(name)) for row in range(model.rowCount())]


def click_row(qtbot, dock, row):
    place = dock.table.visualRect(dock.table.rows.index(row, 0)).center()
    qtbot.mouseClick(dock.table.viewport(), Qt.MouseButton.LeftButton, pos=place)


def click_image(viewer, dock, position, modifiers=()):
    event = SimpleNamespace(type="mouse_release", button=1, pos=np.zeros(2), modifiers=modifiers)
    event.position, event.view_direction = position, None
    event.dims_displayed = list(viewer.dims.displayed)
    list(viewer.mouse_drag_callbacks[-1](viewer, event))
    return dock.selected.tolist()


def plot(dock, page, *names):
    dock.page_choice.setCurrentText(page.title)
    for choice, name in zip(
        page.controls.findChildren(type(dock.histogram.column)), names, strict=False
    ):
        choice.setCurrentText(name)
        choice.activated.emit(choice.currentIndex())
    return page


def exported(dock, action):
    action()
    wait_for(lambda: not dock.exporter.is_busy)


def test_measurements_are_in_the_layers_units_and_features(viewer, dock):
    image = viewer.add_image(boxes() * 0.5, scale=SPACING, units="µm")
    layer, widget = measured(viewer, boxes(), scale=SPACING, units="µm")
    widget.controls["intensity"].value = widget.session.node_of(image)
    settle(viewer)
    expected = gt.measure(boxes(), image.data, spacing=SPACING)
    assert layer.features.drop(columns="index").equals(expected)
    assert layer.features["index"].tolist() == [3, 12, 70_000]
    assert column(dock, "size") == ["18.75", "60.75", "0.25"]
    assert dock.table.rows.headings[:3] == ["label", "size (µm³)", "intensity_mean"]
    header = dock.table.horizontalHeader()
    assert header.model().headerData(2, header.orientation()) == "intensity_\nmean"
    assert dock.summary.text() == "3 objects"


def test_sorting_is_by_number_and_outlasts_a_change(viewer, dock):
    layer, _ = measured(viewer, boxes())
    dock.table.sortByColumn(1, DOWN)
    assert column(dock, "size") == ["243", "75", "1"]
    layer.data = np.where(boxes() == 3, 0, boxes()) + 5 * (np.arange(40) == 0).astype(np.int32)
    settle(viewer)
    assert column(dock, "label") == ["5", "12", "70000"]


@pytest.mark.parametrize("values", [[2, np.nan, 1, 2, -np.inf, np.nan], [*"bca", None, "b", "a"]])
@pytest.mark.parametrize("order", [UP, DOWN])
def test_sorting_is_stable_with_missing_values_last_and_keeps_the_selection(dock, values, order):
    listed(dock, value=values * 20)
    dock.select(np.array([2, 7]))
    dock.table.sortByColumn(0, order)
    expected = dock.listing.table.sort_values("value", ascending=order == UP, kind="stable")
    assert dock.table.rows.order.tolist() == expected.index.tolist()
    assert sorted(dock.table.in_order(only_selected=True).index) == dock.selected.tolist() == [2, 7]


def test_a_long_table_is_sorted_aside_and_the_newest_request_wins(dock, qtbot):
    values, model = np.random.default_rng(0).integers(0, 999, 100_001), dock.table.rows
    listed(dock, value=values)
    dock.select(np.array([2, 7]))
    for order in (DOWN, UP):
        dock.table.sortByColumn(0, order)
    qtbot.waitUntil(lambda: not model.sorting.is_busy)
    assert np.array_equal(model.order, np.argsort(values, kind="stable"))
    assert sorted(dock.table.in_order(only_selected=True).index) == [2, 7]
    dock.table.sortByColumn(0, DOWN)
    listed(dock, value=[1, 3, 2])
    qtbot.waitUntil(lambda: not model.sorting.is_busy)
    assert model.order.tolist() == [1, 2, 0]


def test_copy_and_csv_hold_every_digit_in_the_order_shown(
    viewer, dock, qtbot, tmp_path, monkeypatch
):
    _, widget = measured(viewer, boxes(), scale=(1 / 3, 1, 1), units="µm", name='=a,"b"')
    dock.table.sortByColumn(1, UP)
    expected = widget.step.result.value.sort_values("size", ignore_index=True)
    exactly = dict.fromkeys(expected.select_dtypes(float), float)

    def copied():
        text = io.StringIO(QGuiApplication.clipboard().text())
        return pd.read_csv(text, sep="\t", converters=exactly)

    exported(dock, dock.copy_button.click)
    assert copied().equals(expected)
    dock.table.selectRow(1)
    control = Qt.KeyboardModifier.ControlModifier
    exported(dock, lambda: qtbot.keyClick(dock.table, Qt.Key.Key_C, control))
    assert copied()["label"].tolist() == [3]

    for path, is_saved in [(tmp_path / "no" / "a.csv", False), (tmp_path / "a.csv", True)]:
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, p=path: (str(p), ""))
        exported(dock, dock.save_button.click)
        assert dock.problem.isHidden() == path.exists() == is_saved
    saved = pd.read_csv(path, converters=exactly)
    assert saved.drop(columns=["file", "unit"]).equals(expected)
    assert set(zip(saved["file"], saved["unit"], strict=True)) == {('\'=a,"b"', "µm")}


@pytest.mark.parametrize("options", [{}, {"scale": SPACING, "translate": (4, -7, 9), "rotate": 30}])
def test_a_click_shows_the_rows_object(viewer, dock, qtbot, options):
    layer, _ = measured(viewer, boxes(), **options)
    dock.table.sortByColumn(1, UP)
    for row, wanted in enumerate(IDS_BY_SIZE):
        click_row(qtbot, dock, row)
        centre = (viewer.dims.point[0], *viewer.scene.camera.center[1:])
        assert layer.get_value(centre, world=True) == layer.selected_label == wanted
        [ring] = dock.marks.layer.data
        assert layer.get_value(dock.marks.layer.data_to_world(ring), world=True) == wanted
    assert viewer.layers.selection.active is layer
    qtbot.keyClick(dock.table, Qt.Key.Key_Escape)
    assert list(viewer.layers) == [layer]


def test_an_object_is_ringed_in_the_planes_that_it_reaches(viewer, dock):
    measured(viewer, boxes())
    dock.select(np.arange(3))
    for z in range(9):
        viewer.dims.set_point(0, z)
        assert len(dock.marks.layer.data) == len(np.unique(boxes()[z])) - 1


def test_a_time_lapse_goes_to_the_frame_and_a_click_finds_its_row(viewer, dock, qtbot):
    layer, _ = measured(viewer, growing(), axis_labels=("t", "y", "x"))
    for frame, size in [(2, 25), (0, 4), (1, 9)]:
        click_row(qtbot, dock, frame)
        assert viewer.dims.point[0] == frame
        assert f"size: {size}" in layer._get_properties(viewer.dims.point, world=True)
    viewer.dims.set_point(0, 2)
    assert click_image(viewer, dock, (2, 11, 14)) == [2]
    assert click_image(viewer, dock, (2, 0, 1), ["Shift"]) == [2, 3]
    assert dock.table.in_order(only_selected=True)["size"].tolist() == [25, 3]
    assert dock.histogram.selected_bars.yData.sum() == 2
    assert click_image(viewer, dock, (2, 18, 1)) == []


def test_the_plot_over_time_has_means_and_counts_empty_frames(viewer, dock):
    measured(viewer, growing(), axis_labels=("t", "y", "x"), metadata={"interval": 30})
    page = plot(dock, dock.over_time, "size")
    np.testing.assert_equal(page.mean.getData(), ([0, 30, 60, 90], [4, 9, 14, np.nan]))
    assert plot(dock, page, COUNT).mean.yData.tolist() == [1, 1, 2, 0]
    assert page.rows_at(60, 2).tolist() == [2, 3]


def test_tracks_are_joined_and_a_selected_row_marks_its_whole_track(dock):
    listed(dock, t=[0, 0, 1, 1, 2], track=[1, 2, 2, 1, 1], speed=[1.0, 5, 6, 2, 3])
    page = plot(dock, dock.over_time, "speed")
    assert page.courses.yData.tolist() == [1, 2, 3, 5, 6]
    assert page.courses.opts["connect"].tolist() == [True, True, False, True, False]
    dock.select(np.array([2]))
    assert page.selected_courses.yData.tolist() == [5, 6]


@pytest.mark.parametrize(
    "values",
    [[7], [0.5, 0.5], range(1000), [np.nan, np.inf], [1, np.nan, 2.5], [2**60, 2**60], [0, 1e300]],
)
def test_a_histogram_counts_every_finite_value(dock, values):
    values = np.array(values, float)
    listed(dock, value=values)
    counts, _ = np.histogram(values[np.isfinite(values)], bin_edges(values))
    assert dock.histogram.bars.yData.tolist() == counts.tolist()
    assert counts.sum() == np.isfinite(values).sum()


def test_the_mouse_selects_in_the_plots(dock, qtbot):
    listed(dock, a=[1.0, 2, 9, 10], b=[0.0, 10, 0, 10])
    dock.histogram.canvas.view.dragged.emit(QRectF(8, 0, 5, 1))
    assert dock.selected.tolist() == [2, 3]
    canvas = plot(dock, dock.scatter, "b", "a").canvas
    qtbot.wait(50)
    at = canvas.mapFromScene(canvas.view.mapViewToScene(QRectF(2, 10, 0, 0).topLeft()))
    qtbot.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=at + QPoint(2, 2))
    assert dock.selected.tolist() == [1]
    assert dock.table.rows.is_selected.tolist() == [False, True, False, False]


def test_many_rows_are_drawn_as_a_density_and_can_all_be_selected(dock):
    x, y = np.random.default_rng(0).normal(size=(2, 30_000))
    listed(dock, x_value=x, y_value=y)
    page = plot(dock, dock.scatter)
    page.canvas.view.dragged.emit(QRectF(0, -9, 9, 18))
    assert np.array_equal(dock.selected, np.flatnonzero(x >= 0))
    wait_for(page.selected_dots.density.isVisible, 5)
    (left, right), _ = page.canvas.view.viewRange()
    assert left < x.min() < x.max() < right
    columns = np.flatnonzero(page.selected_dots.density.image[..., 3].any(axis=0))
    width = page.selected_dots.density.image.shape[1]
    assert columns[0] == pytest.approx(-left / (right - left) * width, abs=1)


def test_it_follows_the_edited_step_and_knows_whose_labels_a_table_has(viewer, dock):
    cells = np.repeat([[5] * 20 + [9] * 20], 30, axis=0)
    image = np.random.default_rng(0).normal(100, 1, cells.shape)
    for y, x in [(8, 8), (20, 30)]:
        image += 90 * np.exp(-((np.indices(cells.shape).T - [y, x]).T ** 2).sum(axis=0) / 8)
    viewer.add_image(image)
    run(viewer, spots := widget_for(viewer, "find_spots"))
    assert dock.summary.text() == "2 points"
    assert click_image(viewer, dock, (21, 29)) == [1]
    assert not subject_of(spots.step).has_ids

    layer = viewer.add_labels(cells)
    run(viewer, counts := widget_for(viewer, "relate", objects=spots.step))
    assert (dock.choice.count(), dock.step, column(dock, "label")) == (2, counts.step, ["5", "9"])
    dock.select(np.array([1]))  # it has no centroids, so the pixels tell
    assert dock.marks.layer.data.tolist() == [[14.5, 29.5]]
    assert layer.features["count"].tolist() == [1, 1]

    dock.choice.activated.emit(0)
    assert (dock.step, dock.marks.layer) == (spots.step, None)
    dock.session.workflow.remove_step(counts.step)
    assert dock.choice.count() == 1


def test_old_numbers_leave_the_features_and_the_users_columns_stay(viewer, dock, qtbot):
    kinds = {"index": [12, 3], "kind": ["large", "small"]}
    layer, widget = measured(viewer, boxes(), features=kinds)
    assert layer.features.set_index("index").loc[12, ["kind", "size"]].tolist() == ["large", 243]
    click_row(qtbot, dock, 0)

    layer.data = boxes()[:, :25]
    assert "size" not in layer.features
    assert dock.summary.text() == "3 objects (out of date)"
    assert not dock.table.isEnabled()
    assert dock.marks.layer is None
    settle(viewer)
    assert layer.features.set_index("index").loc[12, ["kind", "size"]].tolist() == ["large", 135]

    widget.session.workflow.remove_step(widget.step)
    assert list(layer.features) == ["index", "kind"]
    assert dock.table.rows.rowCount() == 0


def test_no_objects(viewer, dock):
    layer, _ = measured(viewer, np.zeros((5, 6), np.int32))
    assert dock.summary.text() == "0 objects"
    assert layer.features.empty
    for page in dock.plots:
        assert plot(dock, page).canvas.isHidden()


def test_a_profile_compares_a_preview_with_its_input(viewer, dock):
    data = np.random.default_rng(0).random((3, 2, 20, 30), np.float32)
    place = {"scale": (1, 1, 0.5, 0.5), "translate": (0, 0, 3, 4), "units": ("s", "px", "µm", "µm")}
    viewer.add_image(data, name="<b>raw", axis_labels=tuple("tcyx"), **place)
    blur = widget_for(viewer, "gaussian_blur")
    blur.rows.in_units.value, blur.rows.channel.value = False, 1
    blur.controls["sigma"].value = 2
    viewer.dims.point = (2, 0, 0, 0)
    settle(viewer)
    page = plot(dock, dock.profile)
    page.draw_button.click()
    ends = [page.line.world_to_data(end) for end in [(5.5, 5), (5.5, 14)]]
    page.line.add_lines(np.array(ends))
    wait_for(lambda: page.curves, 5)
    after, before = page.curves
    assert (before.name, before.unit, before.distances[-1]) == ("<b>raw", "µm", 9)
    np.testing.assert_allclose(before.values, data[2, 1, 5, 2:21], atol=1e-6)
    np.testing.assert_allclose(after.values, gt.gaussian_blur(data[2, 1], 2)[5, 2:21], atol=1e-6)


def test_it_opens_at_the_bottom_once_for_a_step_and_leaves_nothing(window, qtbot):
    window.add_labels(boxes())
    sieve = widget_for(window, "filter_labels", min_size=2)
    layer = run(window, sieve)
    callbacks = list(window.mouse_drag_callbacks)
    _, widget = window.window.add_plugin_dock_widget("napari-gpu-tools", "Measure objects")
    run(window, widget)
    name = "Results (napari-gpu-tools)"
    wait_for(lambda: name in window.window.dock_widgets, 5)
    dock = window.window.dock_widgets[name]
    area = dock.window().dockWidgetArea(dock.parent())
    assert area == Qt.DockWidgetArea.BottomDockWidgetArea
    assert layer.features["label"].tolist() == [3, 12]
    click_row(qtbot, dock, 1)

    for one in (dock, widget.native):
        window.window.remove_dock_widget(one)
    assert (len(window.layers), window.mouse_drag_callbacks) == (2, callbacks)
    sieve.controls["min_size"].value = 100
    settle(window)
    assert sieve.session.layer_of(sieve.step).features["label"].tolist() == [12]
    assert name not in window.window.dock_widgets


@pytest.mark.parametrize(
    ("usual", "rare"),
    [(0.5, -0.00031261), (0.5, -3.1261e-12), (np.nan, 8.8e13), (5, 8_888_888), (5, -8_888_888)],
)
def test_a_rare_long_number_keeps_all_its_digits(dock, usual, rare):
    listed(dock, r=[usual, rare, *[usual] * 100])
    needed = dock.table.fontMetrics().horizontalAdvance(column(dock, "r")[1])
    assert dock.table.columnWidth(0) >= needed + 14
