"""Exported scripts, run in a fresh process with no display, give what the viewer showed."""

import gc
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.execution.declaration.inputs import ImageInput, SmallImage
from napari_gpu_tools.gui.docks.recorder import RecorderDock
from napari_gpu_tools.gui.functions import apply
from napari_gpu_tools.gui.session import session_of
from napari_gpu_tools.workflow.nodes import Settings
from support import assert_same, blobs, noise
from support.batches import outcomes, rows
from support.cases import first_cases, reads_tables
from support.gui import run, settle, widget_for

# Each script runs as the main program. They share a process to spare its start.
DRIVER = """
import runpy, sys
from napari_gpu_tools.cli import main
for folder in sys.argv[1:]:
    sys.argv = [f"{folder}/macro.py", f"{folder}/in.tif", "--out", f"{folder}/py"]
    runpy.run_path(sys.argv[0], run_name="__main__")
    assert main(["run", f"{folder}/macro.json", sys.argv[1], "--out", f"{folder}/json"]) == 0
assert not {"napari", "qtpy"} & set(sys.modules)
"""


def headless(*arguments):
    environment = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


CELLS = {"": "nan", "False": 0, "True": 1}


class Takes:
    """Recordings in one viewer, each saved in a folder with its input and what was shown."""

    def __init__(self, viewer, root):
        self.viewer, self.root, self.shown = viewer, root, {}
        self.session, self.dock = session_of(viewer), RecorderDock(viewer)
        viewer.window.add_dock_widget(self.dock)

    def close_all(self):
        for step in reversed(self.session.workflow.steps):
            self.session.workflow.remove_step(step)
        settle(self.viewer)
        self.viewer.layers.clear()
        settle(self.viewer)

    def start(self, name, data, **geometry):
        self.close_all()
        self.dock.clear()
        self.dock.set_recording(True)
        self.folder = self.root / name
        self.folder.mkdir()
        gt.write(self.folder / "in.tif", gt.Image(data, **geometry))
        return self.viewer.open(self.folder / "in.tif", plugin="napari-gpu-tools")[0]

    def add(self, name, layer, **values):
        step = apply(self.viewer, DECLARATIONS[name], layer, **values)
        settle(self.viewer)
        assert step.is_complete, step.problem
        return self.session.layer_of(step)

    def finish(self):
        steps = self.session.workflow.steps
        for row in range(len(steps)):
            self.dock.recording.tick(row, True)
        for name in ("macro.py", "macro.json"):
            self.dock.save(self.folder / name)
            assert self.dock.message.text().startswith("Saved")
        self.shown[self.folder] = {step.name: step.result for step in steps}

    def compare(self, out):
        [outcome] = outcomes(out)
        for name, shown in self.shown[out.parent].items():
            if not shown.kind.has_pixels:
                columns = {name: np.ravel(shown.value)} if shown.kind == "number" else shown.value
                for column in columns:
                    written = [float(CELLS.get(row[column], row[column])) for row in rows(out)]
                    np.testing.assert_array_equal(written, columns[column], str(out))
            else:
                written = gt.read(out / outcome["outputs"][name])
                assert_same(written, shown.value)
                assert written.data.tobytes() == shown.value.tobytes(), out
                if shown.image.unit is not None and written.unit is not None:
                    assert (written.axes, written.spacing) == (
                        shown.image.axes,
                        shown.image.spacing,
                    )

    def replay(self):
        headless("-c", DRIVER, *self.shown)
        for folder in self.shown:
            self.compare(folder / "py")
            self.compare(folder / "json")


@pytest.fixture
def takes(window, tmp_path):
    window.window._qt_window.hide()  # drawing without a GPU would take most of the time
    made = Takes(window, tmp_path)
    gc.freeze()  # napari collects garbage for each layer that it removes
    yield made
    made.close_all()
    gc.unfreeze()


def test_every_operation(takes):
    cases = {case.operation: case for case in first_cases() if not reads_tables(case.operation)}
    others = {"theoretical_psf", "prepare_psf", *filter(reads_tables, DECLARATIONS)}
    assert cases.keys() | others == DECLARATIONS.keys()
    cases.pop("prepare_psf", None)  # the two are replayed in test_deconvolutions
    for name, case in cases.items():
        image = case.tiny_image()
        values = case.values_for(image)
        spacing = values.pop("spacing", None)
        layer = takes.start(name, image, axes=case.axes, spacing=spacing, unit=spacing and "µm")
        for key, value in values.items():
            is_image = isinstance(DECLARATIONS[name].parameters[key], SmallImage | ImageInput)
            if is_image and np.ndim(value):
                values[key] = takes.viewer.add_image(np.asarray(value), name=key, rgb=False)
        takes.add(name, layer, in_units=spacing is not None, **values)
        takes.finish()
    takes.replay()


def test_a_chain_made_with_the_widgets(takes, window):
    takes.start("plain", blobs((60, 70)))
    blur = widget_for(window, "gaussian_blur")
    for sigma in np.linspace(0.5, 1.7, 20):
        blur.controls["sigma"].value = sigma
    run(window, blur).name = 'say "cheese"\nimport os'
    for name in ("threshold", "erode", "label"):
        run(window, widget_for(window, name))
    assert [call.operation for call in takes.dock.recipe.calls].count("gaussian_blur") == 1
    takes.finish()
    headless(takes.folder / "macro.py", takes.folder / "in.*", "--out", takes.folder / "py")
    takes.compare(takes.folder / "py")


def test_forms_of_data(takes):
    def segment(layer, **sizes):
        blurred = takes.add("gaussian_blur", layer, **sizes)
        takes.add("label", takes.add("threshold", blurred))
        takes.add("threshold_value", blurred)
        takes.finish()

    segment(takes.start("time-lapse", blobs((3, 30, 40)), axes="TYX"), sigma=1.5)
    micrometres = {"sigma": 0.6, "in_units": True}
    calibration = {"spacing": (1.1, 0.3, 0.3), "unit": "µm"}
    segment(takes.start("zcyx", blobs((6, 2, 30, 40)), axes="ZCYX", **calibration), **micrometres)

    layer = takes.start("nanometres", blobs((6, 30, 40)), **calibration)
    layer.scale, layer.units = (1100, 300, 300), ["nm"] * 3
    takes.add("threshold", takes.add("gaussian_blur", layer, sigma=600, in_units=True))
    takes.finish()
    for name, shown in takes.shown[takes.folder].items():
        takes.shown[takes.folder][name] = replace(shown, image=gt.Image(shown.value))

    layer = takes.start("onto another layer", blobs((6, 30, 40)), **calibration)
    other = takes.viewer.add_image(np.zeros((6, 15, 20)), scale=(1.1, 0.6, 0.6), units=["µm"] * 3)
    values = {"matrix": np.diag([1.0, 2, 2, 1]), "output_shape": (6, 15, 20)}
    settings = Settings(takes.session.node_of(layer), values, grid=takes.session.node_of(other))
    step = takes.session.add_step(DECLARATIONS["affine_transform"], settings)
    settle(takes.viewer)
    segment(takes.session.layer_of(step), **micrometres)

    layer = takes.start("new voxel size", blobs((6, 30, 40)), **calibration)
    segment(takes.add("rescale", layer, to_spacing=0.5, in_units=True), **micrometres)

    layer = takes.start("calibration dropped", blobs((6, 30, 40)), **calibration)
    layer.scale, layer.units = (1, 1, 1), ["pixel"] * 3  # as napari's own reader leaves it
    turned = takes.add("rotate", layer, angle=20, plane="ZX")
    segment(takes.add("rescale", turned, factor=0.7), sigma=2, in_units=True)
    takes.replay()


def test_deconvolutions(takes):
    def start(name):
        return takes.start(name, blobs((6, 30, 40)), spacing=(0.4, 0.1, 0.1), unit="µm")

    layer = start("fixed")
    psf = takes.viewer.add_image(noise((3, 5, 5), np.float64), name="my PSF")
    takes.add("richardson_lucy", layer, psf=psf, iterations=3)
    takes.finish()

    layer = start("theoretical")
    optics = {"wavelength": 0.52, "na": 1.2, "refractive_index": 1.33, "shape": (3, 5, 5)}
    takes.add("richardson_lucy", layer, psf=takes.add("theoretical_psf", layer, **optics))
    takes.finish()
    assert "spacing=image.spacing" in (takes.folder / "macro.py").read_text("utf-8")

    layer = takes.start(
        "light sheet", blobs((2, 6, 30, 40)), axes="TZYX", spacing=(0.4, 0.1, 0.1), unit="µm"
    )
    sheet = optics | {"kind": "light-sheet", "sheet_na": 0.3, "skew_angle": 30}
    psf = takes.add("theoretical_psf", layer, **sheet)
    takes.add("deskew", takes.add("richardson_lucy", layer, psf=psf, iterations=3), angle=30)
    takes.finish()

    layer = start("measured")
    bead = np.pad(noise((3, 5, 5)) + 500, 4) + 10
    bead[5, 6, 6] = 5000
    psf = takes.add("prepare_psf", takes.viewer.add_image(bead, name="bead"))
    takes.add("richardson_lucy", layer, psf=psf, iterations=3)
    takes.finish()
    takes.replay()
