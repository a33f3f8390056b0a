import threading

import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog

import napari_gpu_tools as gt
from napari_gpu_tools.batch.stages import Stages
from napari_gpu_tools.gui.docks.results import ResultsDock
from napari_gpu_tools.gui.docks.workflow import WorkflowDock
from support import assert_same, blobs, run_python
from support.batches import fill, outcomes
from support.gui import settle, wait_for


@pytest.fixture
def dock(viewer, qtbot):
    widget = WorkflowDock(viewer)
    qtbot.addWidget(widget)
    widget.show()
    return widget


def page_for(viewer, dock, image, *names, **options):
    viewer.add_image(image, name="raw", **options)
    for name in names:
        dock.add(name)
    settle(viewer)
    dock.tabs.setCurrentWidget(dock.recorder.batch)
    return dock.recorder.batch


def rest(page):
    wait_for(lambda: not (page.form.is_counting or page.bar.is_running or page.review.is_busy))
    return page.form.found.text()


def listed(page):
    items = map(page.review.files.topLevelItem, range(page.review.files.topLevelItemCount()))
    return [(item.text(0), item.text(1)) for item in items]


def test_the_form_counts_what_the_run_would_find(viewer, dock, tmp_path):
    page = page_for(viewer, dock, blobs((20, 30)))
    assert not page.run_button.isEnabled()
    folder, form = tmp_path / "plate [1]", page.form
    fill(folder, "A1_w1.tif", "A1_w2.tif", "B1_w1.tif", "B1_w2.tif", "C1_w1.tif")
    fill(folder / "more", "D1_w1.tif")
    form.folder.setText(str(folder))
    assert rest(page) == "5 files found.\nPassed over 'more': subfolders, which need Subfolders"
    assert form.out_path == tmp_path / "plate [1]-results"
    form.pair.click()
    assert form.pattern.text() == "{part1}_w{channel}.tif"
    assert rest(page).startswith("5 files found: 3 images with the channels 1, 2. 1 would fail")
    form.pattern.setText("*_w1.tif")
    form.subfolders.click()
    assert (rest(page), form.pair.isChecked()) == ("4 files found.", False)
    form.pattern.setText("{well")
    assert rest(page).startswith("The pattern must have one word")
    assert not form.out_path.exists()


def test_a_folder_runs_with_progress_and_cancel_and_goes_on(viewer, dock, tmp_path, monkeypatch):
    images, out = fill(tmp_path / "in", "a.tif", "b.tif", "c.tif"), tmp_path / "out"
    (tmp_path / "in" / "d.tif").write_text("damaged")
    go_on, load = threading.Event(), Stages.load

    def slow_load(self, pending):
        assert pending.stem != "b" or go_on.wait(60)
        return load(self, pending)

    answers = iter([str(tmp_path / "in"), str(out)])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: next(answers))
    monkeypatch.setattr(Stages, "load", slow_load)
    page = page_for(viewer, dock, blobs((20, 30)), "gaussian_blur")
    assert page.description.text() == "Runs 1 current step, and saves Gaussian blur."
    for button in (page.form.folder_button, page.form.out_button, page.run_button):
        button.click()
    wait_for(lambda: page.bar.progress.text() == "1 of 4 files")
    assert not page.run_button.isEnabled()
    page.bar.cancel_button.click()
    go_on.set()
    rest(page)
    assert page.message.text().startswith("Stopped: 1 of 4")
    assert [state for _, state in listed(page)] == ["done", *["not done"] * 3]
    page.run_button.click()
    rest(page)
    assert "3 of 4 files done (1 by an earlier run), 1 failed" in page.message.text()
    assert listed(page)[0] == ("d.tif", "failed")
    assert page.review.remarks.text().startswith("Failed: ")
    sigma = dock.workflow.steps[0].settings.values["sigma"]
    written = gt.read(out / outcomes(out)[2]["outputs"]["Gaussian blur"])
    assert_same(written, gt.gaussian_blur(images["c.tif"], sigma))

    dock.workflow.set_values(dock.workflow.steps[0], sigma=sigma + 1)
    page.run_button.click()
    rest(page)
    assert page.message.text().endswith("Choose another folder, or tick Overwrite.")
    page.form.overwrite.click()
    page.run_button.click()
    rest(page)
    assert page.message.text().startswith("3 of 4 files done, 1 failed")


def test_the_review_draws_each_files_outlines_on_it(viewer, dock, qtbot, tmp_path):
    """The files lack the recorded calibration, and the labels lack their channel axis."""
    stacks = {name: blobs((4, 2, 20 + n, 30)) for n, name in enumerate(["=1.tif", "b.tif"])}
    for name, stack in stacks.items():
        gt.write(tmp_path / name, gt.Image(stack, "ZCYX"))
    place = {"scale": (2, 1, 0.5, 0.5), "units": ("µm", "px", "µm", "µm")}
    page = page_for(viewer, dock, stacks["b.tif"], metadata={"axes": "ZCYX"}, **place)
    dock.add("threshold").rows.channel.value = 1
    dock.add("label")
    dock.add("measure").run()
    settle(viewer)
    before = [(layer, layer.visible) for layer in viewer.layers]
    qtbot.addWidget(results := ResultsDock(viewer))
    dock.recorder.run_folder(tmp_path, tmp_path / "out")

    for row, (name, stack) in enumerate(stacks.items()):
        rest(page)
        expected = gt.label(gt.threshold(stack[:, 1]))
        *channels, labels = [layer for layer in viewer.layers if layer.visible]
        assert listed(page)[row][0] == name
        assert int(listed(page)[row][1].split()[0]) == expected.max()
        assert_same(channels[1].data, stack[:, 1])
        assert_same(labels.data, expected)
        assert labels.contour == 1
        assert np.array_equal(labels.extent.world, channels[1].extent.world)
        page.review.next_button.click()

    assert results.listing.table["file"].tolist() == list(stacks)
    results.select(np.array([1]))
    assert page.review.files.currentItem().text(0) == "b.tif"
    dock.tabs.setCurrentIndex(0)
    rest(page)
    settle(viewer)
    assert [(layer, layer.visible) for layer in viewer.layers] == before
    assert dock.current is dock.workflow.steps[-1]


def test_python_exits_while_a_batch_runs(tmp_path):
    fill(tmp_path / "in", *[f"{n}.tif" for n in range(100)])
    run = run_python(f"""
import pathlib, threading, time
from qtpy.QtWidgets import QApplication
from napari_gpu_tools.batch.runner import Batch
from napari_gpu_tools.gui.docks.batch.progress import BatchBar

def process(image):
    started.set()
    time.sleep(0.3)
    return dict(number=1)

application, started = QApplication([]), threading.Event()
bar = BatchBar()
bar.start(Batch(process, [{str(tmp_path / "in")!r}], pathlib.Path({str(tmp_path / "out")!r})))
assert started.wait(60)
""")
    assert run.returncode == 0, run.stderr
    assert "pending" in [outcome["status"] for outcome in outcomes(tmp_path / "out")]
    assert (tmp_path / "out" / "summary.csv").exists()


@pytest.mark.parametrize("is_saved", [True, False])
def test_outlines_of_a_moved_image_are_drawn_on_that(viewer, dock, tmp_path, is_saved):
    image = fill(tmp_path / "in", "a.tif")["a.tif"]
    page = page_for(viewer, dock, image, "rotate", "threshold")
    rotate = dock.workflow.steps[0]
    dock.workflow.set_values(rotate, angle=180)
    dock.recorder.take_existing()
    dock.recorder.recording.tick(0, is_saved)
    dock.recorder.run_folder(tmp_path / "in", tmp_path / "out")
    rest(page)
    below, outlines = page.review.overlay.layers
    assert_same(below.data, gt.rotate(image, 180) if is_saved else image)
    assert ("outlines are of 'Rotate'" in page.review.remarks.text()) != is_saved
    assert outlines.get_color(1).tolist() == [1, 1, 0, 1]
