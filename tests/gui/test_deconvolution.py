import numpy as np
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from napari_gpu_tools.gui.panels.convergence import ConvergencePanel
from napari_gpu_tools.gui.panels.optics import OpticsPanel
from napari_gpu_tools.gui.panels.psf_steps import PsfSteps
from napari_gpu_tools.gui.panels.psf_widths import PsfWidths
from napari_gpu_tools.gui.reader import read_layers
from support import assert_same, blobs, real_image
from support.gui import names, run, settle, wait_for, widget_for
from support.psfs import gaussian_psf, widths
from support.scenes import photographed, textured_nuclei

IMAGE = blobs((40, 50))
PSF = gaussian_psf((1.5, 1.5), (9, 9))
ENDLESS = 100_000
OPTICS = {"wavelength": 0.52, "na": 1.2, "refractive_index": 1.33}


def panel_of(editor, kind):
    [panel] = [panel for panel in editor.panels if isinstance(panel, kind)]
    return panel


def started(viewer, image=IMAGE, **layer_options):
    """A run that would go on for minutes, once it has some iterations to show."""
    viewer.add_image(PSF, name="PSF")
    viewer.add_image(image, **layer_options)
    widget = widget_for(viewer, "richardson_lucy", iterations=ENDLESS)
    panel = panel_of(widget, ConvergencePanel)
    widget.run_bar.run_button.click()
    wait_for(lambda: len(panel.plot.fits) > 2)
    return widget, panel


def test_the_curve_is_the_fit_of_each_iteration(viewer):
    viewer.add_image(PSF, name="PSF")
    viewer.add_image(IMAGE)
    widget = widget_for(viewer, "richardson_lucy")
    panel = panel_of(widget, ConvergencePanel)
    assert panel.isHidden()
    for iterations in (6, 9):
        widget.iterations.value = iterations
        layer, fits = run(viewer, widget), {}
        expected = gt.richardson_lucy(
            IMAGE, PSF, iterations, callback=lambda i, _, fit, fits=fits: fits.update({i: fit})
        )
        assert_same(layer.data, expected)
        assert panel.plot.fits == list(fits.values())
        assert panel.label.text() == f"Iteration {iterations} of {iterations}"
        assert not panel.stop_button.isEnabled()
    drawn = panel.plot.grab().toImage()
    assert "#ff9f1c" in {drawn.pixelColor(30, y).name() for y in range(drawn.height())}


@pytest.mark.parametrize("peaks", [[30], [10, 300]])
def test_a_new_widget_chooses_the_iterations_and_says_how_many(viewer, peaks):
    scene = ndimage.convolve(textured_nuclei(IMAGE.shape), PSF)
    frames = np.stack([photographed(peak * scene, 1, 0) for peak in peaks])
    viewer.add_image(PSF, name="PSF")
    viewer.add_image(frames, axis_labels=("t", "y", "x"))
    widget = widget_for(viewer, "richardson_lucy")
    assert_same(run(viewer, widget).data, gt.richardson_lucy(frames, PSF, "auto", axes="TYX"))
    chosen = " to ".join(map(str, gt.choose_iterations(frames, PSF, axes="TYX")))
    assert panel_of(widget, ConvergencePanel).label.text() == f"Auto chose {chosen} iterations"
    assert widget.iterations.value == "auto"


def test_the_estimate_shows_as_it_iterates_and_stop_keeps_it(viewer):
    widget, panel = started(viewer)
    wait_for(lambda: names(viewer)[-1].endswith("(preview)"))
    first = np.array(viewer.layers[-1].data)
    wait_for(lambda: not np.array_equal(viewer.layers[-1].data, first))
    panel.stop_button.click()
    settle(viewer)
    done = widget.iterations.value
    assert 2 < done == len(panel.plot.fits) == widget.step.settings.values["iterations"] < ENDLESS
    assert panel.label.text() == f"Stopped at iteration {done} of {ENDLESS}"
    assert widget.step.is_complete
    assert names(viewer)[2:] == [widget.step.name]
    assert_same(viewer.layers[-1].data, gt.richardson_lucy(IMAGE, PSF, done))


def test_every_frame_gets_the_iterations_of_the_first_even_if_the_widget_closes(viewer):
    frames = np.stack([IMAGE, IMAGE[::-1]])
    widget, panel = started(viewer, frames, axis_labels=("t", "y", "x"))
    panel.stop_button.click()
    widget.dispose()
    settle(viewer)
    done = widget.step.settings.values["iterations"]
    assert_same(viewer.layers[-1].data, gt.richardson_lucy(frames, PSF, done, axes="TYX"))


def test_cancel_keeps_nothing_and_the_next_run_starts_afresh(viewer):
    widget, panel = started(viewer)
    widget.run_bar.cancel_button.click()
    settle(viewer)
    assert (len(viewer.layers), widget.iterations.value) == (2, ENDLESS)
    assert not panel.stop_button.isEnabled()
    widget.iterations.value = 2
    assert_same(run(viewer, widget).data, gt.richardson_lucy(IMAGE, PSF, 2))
    assert len(panel.plot.fits) == 2


def test_a_psf_from_the_optics(viewer):
    viewer.add_image(IMAGE, scale=(0.1, 0.1), units=("µm", "µm"))
    widget = widget_for(viewer, "richardson_lucy")
    steps = panel_of(widget, PsfSteps)
    assert not steps.bead_button.isEnabled()
    steps.optics_button.click()
    assert steps.form.run_bar.message.text() == "Choose the wavelength."
    for name, value in OPTICS.items():
        steps.form.controls[name].value = value
    settle(viewer)
    psf = gt.theoretical_psf(spacing=(0.1, 0.1), image_shape=IMAGE.shape, **OPTICS)
    assert_same(run(viewer, widget).data, gt.richardson_lucy(IMAGE, psf, "auto"))


@pytest.mark.parametrize("is_calibrated", [False, True])
def test_a_psf_from_a_bead(viewer, is_calibrated):
    bead = np.pad(PSF * 1e4, ((3, 9), (8, 5))) + 100
    grids = [{"scale": (50, 50), "units": ("nm",) * 2}, {"scale": (0.1, 0.1), "units": ("µm",) * 2}]
    viewer.add_image(bead, name="raw PSF", **grids[0] if is_calibrated else {})
    viewer.add_image(IMAGE, **grids[1] if is_calibrated else {})
    widget = widget_for(viewer, "richardson_lucy")
    steps = panel_of(widget, PsfSteps)
    steps.bead_button.click()
    settle(viewer)
    psf = gt.prepare_psf(
        bead, spacing=50, to_spacing=100 if is_calibrated else None, beads="average"
    )
    assert_same(run(viewer, widget).data, gt.richardson_lucy(IMAGE, psf, "auto"))
    widget.psf.value = widget.session.node_of(viewer.layers["raw PSF"])
    assert steps.form is None


def test_in_the_workflow_dock_the_new_psf_step_is_edited(viewer, qtbot):
    viewer.add_image(IMAGE, scale=(0.1, 0.1), units=("µm", "µm"))
    qtbot.addWidget(dock := WorkflowDock(viewer))
    editor = dock.add("richardson_lucy")
    step = editor.step
    panel_of(editor, PsfSteps).optics_button.click()
    assert dock.editor.step is step.settings.values["psf"]
    assert dock.editor.declaration.name == "theoretical_psf"


def type_into(control, text):
    control.field.native.setText(text)
    control.field.native.editingFinished.emit()


@pytest.mark.parametrize(("size", "unit", "text"), [(0.02, "µm", "520"), (20, "nm", "0.52")])
def test_wavelength_is_typed_in_nanometres_and_the_psf_fits_the_image(viewer, size, unit, text):
    viewer.add_image(IMAGE, scale=(size, size), units=(unit, unit))
    widget = widget_for(viewer, "theoretical_psf")
    type_into(widget.wavelength, text)
    panel_of(widget, OpticsPanel).objective.combo.native.setCurrentText("60×/1.2 water")
    assert widget.wavelength.field.value == "520"
    expected = gt.theoretical_psf(spacing=(0.02, 0.02), shape=(39, 49), **OPTICS)
    np.testing.assert_allclose(run(viewer, widget).data, expected, atol=1e-7)
    width = f"{widths(expected, size)[0]:.3g}"
    assert panel_of(widget, PsfWidths).label.text() == f"FWHM: {width} × {width} {unit}"


def test_another_microscope_drops_the_settings_of_the_last(viewer):
    viewer.add_image(IMAGE, scale=(0.1, 0.1), units=("µm", "µm"))
    widget = widget_for(viewer, "theoretical_psf", **OPTICS)
    widget.kind.value = "confocal"
    assert widget.step.settings.values["pinhole"] == 1
    widget.kind.value = "widefield"
    assert (widget.step.settings.values["pinhole"], widget.step.problem) == (None, None)


def test_the_optics_start_as_the_file_states_them_for_the_channel(viewer):
    pytest.importorskip("nd2")
    for data, options, _ in read_layers(str(real_image("formats/cluster.nd2"))):
        viewer.add_image(data, **options)
    steps = panel_of(widget_for(viewer, "richardson_lucy"), PsfSteps)
    steps.optics_button.click()
    shown = [steps.form[name].field.value for name in ("wavelength", "excitation", "na")]
    assert (shown, steps.form.kind.value) == (["700", "561", "0.95"], "confocal")
    assert steps.form.step.problem is None


def test_a_new_psf_has_empty_fields_and_lies_amid_its_image(viewer):
    image = viewer.add_image(IMAGE, scale=(0.1, 0.1), units=("µm", "µm"), translate=(3, 4))
    steps = panel_of(widget_for(viewer, "richardson_lucy"), PsfSteps)
    steps.optics_button.click()
    assert [steps.form[name].field.value for name in OPTICS] == [""] * 3
    steps.form.set_values(**OPTICS, shape=(9, 9))
    psf = run(viewer, steps.form)
    np.testing.assert_allclose(psf.data_to_world((4, 4)), image.data_to_world((19, 24)))


def test_auto_can_be_typed_again(viewer):
    viewer.add_image(PSF, name="PSF")
    viewer.add_image(IMAGE)
    widget = widget_for(viewer, "richardson_lucy", iterations=3)
    type_into(widget.iterations, "auto")
    assert (widget.step.settings.values["iterations"], widget.step.problem) == ("auto", None)
