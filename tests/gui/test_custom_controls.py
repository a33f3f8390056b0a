import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from scipy import ndimage
from skimage import filters

import napari_gpu_tools as gt
from napari_gpu_tools.gui.panels.affine import AffinePanel
from napari_gpu_tools.gui.panels.psf_warning import PsfWarning
from support import assert_close, assert_same, blobs
from support.gui import run, settle, widget_for

IMAGE = blobs((40, 50))


def test_the_histogram_shows_the_threshold_and_its_line_can_be_dragged(viewer, qtbot):
    viewer.add_image(IMAGE)
    widget = widget_for(viewer, "threshold")
    mask, [panel] = run(viewer, widget), widget.panels
    plot = panel.plot
    assert plot.value == filters.threshold_otsu(IMAGE)
    assert (plot.bars.low, plot.bars.high) == (IMAGE.min(), IMAGE.max())
    assert plot.bars.counts.sum() == IMAGE.size
    plot.resize(200, 72)
    qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=QPoint(150, 20))
    settle(viewer)
    assert plot.value == widget["value"].value == round(IMAGE.min() + np.ptp(IMAGE) * 0.75)
    assert_same(mask.data > 0, plot.value < IMAGE)
    drawn = plot.grab().toImage()
    assert drawn.pixelColor(drawn.width() * 3 // 4, 5).name() == "#ff9f1c"
    widget.method.value = "mean"
    settle(viewer)
    assert plot.value == pytest.approx(IMAGE.mean())


@pytest.mark.parametrize("value", [7.0, np.nan])
def test_a_histogram_of_one_value_or_none_is_drawn(viewer, value):
    viewer.add_image(np.full((8, 9), value), contrast_limits=(0, 1))
    widget = widget_for(viewer, "threshold")
    assert not run(viewer, widget).data.any()
    assert not widget.panels[0].plot.grab().isNull()


def test_label_counts_the_frame_in_view(viewer):
    masks = blobs((3, 40, 50)) > 600
    viewer.add_labels(masks, axis_labels=list("tyx"))
    widget = widget_for(viewer, "label", connectivity=1)
    for t in (0, 2):
        viewer.dims.set_current_step(0, t)
        settle(viewer)
        count = ndimage.label(masks[t])[1]
        assert widget.panels[0].label.text() == f"{count} objects at T = {t}"


def affine_panel(widget):
    return next(panel for panel in widget.panels if isinstance(panel, AffinePanel))


def test_affine_controls_work_about_the_centre(viewer):
    viewer.add_image(IMAGE)
    widget = widget_for(viewer, "affine_transform")
    panel, image = affine_panel(widget), IMAGE.astype(float)
    options = {"order": 1, "mode": "grid-constant"}
    panel.angle.value = 25
    turned = ndimage.rotate(image, 25, reshape=False, **options)
    assert_close(run(viewer, widget).data, turned, 1e-4)
    panel.angle.value = 0
    panel.shifts["X"].value, panel.shifts["Y"].value = 3.5, -2
    assert_close(run(viewer, widget).data, ndimage.shift(image, (-2, 3.5), **options), 1e-4)
    panel.shifts["X"].value = panel.shifts["Y"].value = 0
    panel.scale.value, panel.shear.value = 2, 0.5
    y, x = np.mgrid[-19.5:20, -24.5:25] / 2
    expected = ndimage.map_coordinates(image, [y + 19.5, x - 0.5 * y + 24.5], **options)
    assert_close(run(viewer, widget).data, expected, 1e-4)
    panel.scale.value = 0
    assert panel.scale.value == 2


def test_the_matrix_can_be_typed_and_undo_restores_the_sliders(viewer):
    viewer.add_image(IMAGE)
    widget = widget_for(viewer, "affine_transform")
    panel = affine_panel(widget)
    panel.angle.value = 90
    widget.order.value = 0
    panel.field.setPlainText("[[1, 0, 2], [0, 1, 3], [0, 0, 1]]")
    panel.field.commit()
    assert_same(run(viewer, widget).data[:-2, :-3], IMAGE[2:, 3:])
    assert panel.angle.value == 0
    widget.session.workflow.undo()
    assert panel.angle.value == 90
    panel.field.setPlainText("1 0 x\n0 1")
    panel.field.commit()
    assert widget.run_bar.message.text().startswith("matrix must be")
    assert "x" in panel.field.toPlainText()


def test_labels_are_moved_by_nearest_neighbour(viewer):
    labels = gt.label(IMAGE > 600) * 7
    viewer.add_labels(labels)
    widget = widget_for(viewer, "affine_transform")
    affine_panel(widget).angle.value = 33
    layer = run(viewer, widget)
    assert type(layer) is type(viewer.layers[0])
    assert set(np.unique(layer.data)) <= set(np.unique(labels))


def test_rescale_takes_the_factor_or_the_voxel_size_that_was_set_last(viewer):
    viewer.add_labels(gt.label(IMAGE > 600), scale=(2, 1))
    widget = widget_for(viewer, "rescale", to_spacing=4, factor=0.5)
    assert list(run(viewer, widget).scale) == [4, 2]
    next(p for p in widget.panels if hasattr(p, "isotropic_button")).isotropic_button.click()
    assert_same(run(viewer, widget).data, viewer.layers[0].data.repeat(2, axis=0))


def test_resampling_onto_another_layer_uses_both_transforms(viewer):
    target = viewer.add_image(
        np.zeros((25, 30)), scale=(900, 700), translate=(9e3, 4e3), rotate=-15, units=("nm", "nm")
    )
    source = viewer.add_image(IMAGE, scale=(1, 0.8), translate=(2, 1), rotate=10, units=("µm",) * 2)
    widget = widget_for(viewer, "affine_transform")
    affine_panel(widget).onto.value = target
    layer = run(viewer, widget)
    world = [target.data_to_world(index) for index in np.ndindex(25, 30)]
    places = np.array([source.world_to_data(np.array(point) / 1000) for point in world])
    expected = ndimage.map_coordinates(IMAGE.astype(float), places.T, order=1, mode="grid-constant")
    assert_close(layer.data, expected.reshape(25, 30), 1e-4)
    np.testing.assert_allclose(layer.data_to_world((24, 29)), world[-1])
    assert layer.units == target.units


def test_deconvolution_finds_its_psf_waits_for_run_and_warns_of_voxel_sizes(viewer):
    psf = viewer.add_image(np.ones((3, 3)), name="my PSF", scale=(250, 250), units=("nm", "nm"))
    viewer.add_image(IMAGE, scale=(0.25, 0.25), units=("µm", "µm"))
    widget = widget_for(viewer, "richardson_lucy", iterations=2)
    [warning] = [panel for panel in widget.panels if isinstance(panel, PsfWarning)]
    settle(viewer)
    assert len(viewer.layers) == 2
    assert warning.isHidden()
    assert_same(run(viewer, widget).data, gt.richardson_lucy(IMAGE, psf.data, 2))
    psf.scale = (100, 100)
    assert "100 × 100 nm, but the image's are 0.25 × 0.25 µm" in warning.label.text()
    viewer.layers.remove(psf)
    assert widget.run_bar.message.text() == "Choose the PSF."
