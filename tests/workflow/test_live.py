import dataclasses
import gc
import threading
import time
import weakref
from collections import Counter
from types import MappingProxyType

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.engine import current_runtime, heartbeat
from napari_gpu_tools.engine.device import selection
from napari_gpu_tools.execution import DECLARATIONS, Kind, Operation
from napari_gpu_tools.execution.declaration.inputs import ImageInput, SmallImage
from napari_gpu_tools.execution.declaration.parameters import Integer
from napari_gpu_tools.workflow.graph import Workflow
from napari_gpu_tools.workflow.live import Live, Probe
from napari_gpu_tools.workflow.nodes import Settings
from napari_gpu_tools.workflow.units import converted
from napari_gpu_tools.workflow.worker import drop_all_copies, release_everything
from support import assert_same, blobs, memory_limit

CHAIN = {"gaussian_blur": {"sigma": 2}, "threshold": {}, "erode": {"radius": 1}, "label": {}}


class Chain:
    def __init__(self, data, axes=None, steps=CHAIN, spacing=None):
        self.workflow = Workflow()
        self.live = Live(self.workflow)
        self.source = node = self.workflow.add_source("data", gt.Image(data, axes, spacing))
        for name, values in steps.items():
            node = self.add(DECLARATIONS[name], node, **values)
        self.steps = list(self.workflow.steps)

    def add(self, declaration, source, **values):
        return self.workflow.add_step(declaration, Settings(source, values))

    def preview(self, step, **view):
        self.live.show({step: view})
        self.live.wait()
        assert step.problem is None
        return step.preview.value

    def run(self, step):
        self.live.run(step)
        self.live.wait()
        assert step.problem is None
        assert step.is_complete
        return step.result.value


def by_api(data, sigma=2, axes=None):
    results = [data]
    for name, values in (CHAIN | {"gaussian_blur": {"sigma": sigma}}).items():
        results.append(getattr(gt, name)(results[-1], axes=axes, **values))
    return results[1:]


class Endless(Operation):
    """Works until it is cancelled, unless `stop` is set."""

    name = "endless"
    outputs = MappingProxyType({"result": Kind.IMAGE})
    title = "Endless"
    stop = Integer(0, "")
    started = threading.Event()

    def compute(self, tile):
        Endless.started.set()
        while not self.stop:
            heartbeat()
            time.sleep(0.001)
        return tile.data.astype(np.float32)


class Slow(Endless):
    title = "Slow"
    is_slow = True


@pytest.fixture(autouse=True)
def _nothing_stays_held(clean_device):
    Endless.started.clear()
    yield
    release_everything()
    assert (gt.usage().in_use, gt.usage().cached) == (0, 0)


@pytest.fixture
def computed(monkeypatch):
    """How many voxels each operation of the chain has made."""
    voxels = Counter()
    for name in CHAIN:

        def compute(self, tile, original=DECLARATIONS[name].compute):
            voxels[self.name] += tile.target.size
            return original(self, tile)

        monkeypatch.setattr(DECLARATIONS[name], "compute", compute)
    return voxels


@pytest.mark.parametrize("view", [{"Z": 0}, {"Z": 7}, {"Y": 20}, {"X": 49}])
def test_preview_is_that_plane_of_the_result(view):
    data = blobs((12, 40, 50))
    chain = Chain(data)
    index = tuple(slice(view[a], view[a] + 1) if a in view else slice(None) for a in "ZYX")
    for step, expected in zip(chain.steps, by_api(data), strict=True):
        assert_same(chain.preview(step, **view), expected[index])
        assert step.result is None


def test_frames_have_their_own_thresholds_and_labels():
    data = blobs((6, 2, 30, 40)) * np.array([1, 9], np.uint16)[:, None, None]
    chain, expected = Chain(data, "ZCYX"), by_api(data, axes="ZCYX")
    assert_same(chain.preview(chain.steps[-1], Z=2, C=1), expected[-1][2:3, 1:])
    assert_same(chain.preview(chain.steps[-1], C=0), expected[-1][:, :1])
    chain.live.run_quick()
    assert not chain.live.is_busy  # all frames wait for Run
    chain.run(chain.steps[1])
    for step, result in zip(chain.steps, expected, strict=True):
        assert_same(step.result.value, result)


def test_an_edit_recomputes_only_what_lies_below(computed):
    chain = Chain(blobs((12, 40, 50)))
    blur, _, erode, label = chain.steps
    chain.preview(label, Z=3)
    computed.clear()
    chain.workflow.set_values(erode, radius=2)
    chain.preview(label, Z=3)
    assert set(computed) == {"erode", "label"}
    computed.clear()
    chain.preview(label, Z=4)
    assert not computed
    chain.workflow.set_values(blur, sigma=3)
    chain.preview(blur, Z=4)
    assert computed == {"gaussian_blur": 40 * 50}


def test_200_changes_build_upload_and_allocate_nothing():
    chain = Chain(blobs((12, 40, 50)))
    sigmas = np.linspace(0, 20, 200).tolist()

    def sweep(values):
        for sigma in values:
            chain.workflow.set_values(chain.steps[0], sigma=sigma)
            chain.live.show({step: {"Z": 5} for step in chain.steps})
            chain.live.wait()
        usage = gt.usage()
        return usage.programs_built, usage.bytes_uploaded, usage.buffers_allocated

    assert sweep(sigmas) == sweep(sigmas[::-1])


def test_data_larger_than_the_limit_is_tiled_from_the_host():
    data = blobs((24, 60, 70))
    expected = by_api(data)[-1]
    with memory_limit(data.nbytes):
        chain = Chain(data)
        assert_same(chain.preview(chain.steps[-1], Z=9), expected[9:10])
        assert_same(chain.run(chain.steps[-1]), expected)
        assert gt.usage().peak <= data.nbytes


def test_a_limit_that_is_far_too_small_is_the_steps_problem():
    chain = Chain(blobs((12, 40, 50)))
    with memory_limit(1000):
        chain.live.run(chain.steps[-1])
        chain.live.wait()
    assert "memory limit" in chain.steps[0].problem
    chain.run(chain.steps[-1])


def test_the_newest_request_wins():
    data = blobs((30, 40))
    chain = Chain(data, steps={})
    step = chain.add(Endless, chain.source)
    chain.live.show({step: {}})
    assert Endless.started.wait(30)
    chain.workflow.set_values(step, stop=1)
    chain.live.show({step: {}})
    chain.live.wait()
    assert_same(step.result.value, data.astype(np.float32))


@pytest.mark.parametrize("interruption", ["cancel", "edit", "remove", "delete input", "release"])
def test_a_run_can_be_interrupted(interruption):
    chain = Chain(blobs((30, 40)), steps={})
    step = chain.add(Slow, chain.source)
    below = chain.add(DECLARATIONS["threshold"], step)
    chain.live.run(step)
    assert Endless.started.wait(30)
    assert (step.progress, below.progress) == (0, 0)
    {
        "cancel": chain.live.cancel,
        "edit": lambda: chain.workflow.set_values(step, stop=1),
        "remove": lambda: chain.workflow.remove_step(step),
        "delete input": lambda: chain.workflow.remove_source(chain.source),
        "release": release_everything,
    }[interruption]()
    chain.live.wait()
    assert (step.result, step.progress, below.result, below.progress) == (None,) * 4


def test_a_run_ends_on_its_device_and_the_next_edit_uses_the_new_one(monkeypatch):
    first = gt.get_device()
    second = dataclasses.replace(first, id="another")
    monkeypatch.setattr(selection, "list_devices", lambda: [first, second])
    monkeypatch.setattr(selection, "_runtimes", dict(selection._runtimes))
    data, runtime = blobs((3, 20, 30)), current_runtime()
    chain = Chain(data, "TYX", {})

    class Switching(Slow):
        def compute(self, tile):
            gt.select_device(second)
            drop_all_copies(cancel=False)
            return tile.data

        def describe(self):
            return self.source

    step = chain.add(Switching, chain.source)
    try:
        assert_same(chain.run(step), data)
        chain.live.worker.wait()
        assert runtime.pool.counts()[:2] == (0, 0)
        chain.workflow.set_values(step, stop=1)
        assert_same(chain.run(step), data)
        assert (runtime.pool.counts()[2], gt.usage().peak > 0) == (0, True)
        release_everything()
    finally:
        gt.select_device(first)


def test_slow_steps_and_those_below_wait_for_run():
    chain = Chain(blobs((4, 30, 40)), steps={})
    slow = chain.add(Slow, chain.source, stop=1)
    below = chain.add(DECLARATIONS["threshold"], slow)
    chain.live.show({slow: {"Z": 0}, below: {"Z": 0}})
    chain.live.run_quick()
    assert not chain.live.is_busy
    chain.run(slow)
    assert below.is_complete
    Endless.started.clear()
    release_everything()
    chain.workflow.set_values(below, value=500)
    assert_same(chain.preview(below, Z=1), slow.result.value[1:2] > 500)
    chain.workflow.set_values(slow, stop=2)
    chain.workflow.set_values(slow, stop=1)
    assert slow.is_complete
    assert not Endless.started.is_set()


def test_a_bad_value_is_a_problem_until_it_is_mended():
    chain = Chain(blobs((30, 40)))
    chain.workflow.set_values(chain.steps[0], sigma=-1)
    assert "sigma must be" in chain.steps[0].problem
    assert "Gaussian blur" in chain.steps[-1].problem
    chain.workflow.set_values(chain.steps[0], sigma=1)
    chain.run(chain.steps[-1])


def test_floats_that_do_not_survive_rounding_are_refused():
    chain = Chain(1 + np.arange(20.0).reshape(4, 5) * 1e-12)
    chain.live.run(chain.steps[0])
    chain.live.wait()
    assert "float64" in chain.steps[0].problem


def test_undo_takes_back_a_whole_drag_or_a_removal():
    chain = Chain(blobs((30, 40)))
    workflow, (blur, threshold, erode, label) = chain.workflow, chain.steps
    for sigma in range(3, 23):
        workflow.set_values(blur, sigma=sigma)
    workflow.remove_step(erode)
    assert label.settings.source is threshold
    workflow.undo()
    assert workflow.steps == chain.steps
    assert label.settings.source is erode
    workflow.undo()
    assert blur.settings.values == {"sigma": 2}
    workflow.redo()
    assert blur.settings.values == {"sigma": 22}
    workflow.set_values(erode, radius=2)
    assert not workflow.can_redo


def test_a_step_cannot_read_what_is_made_from_it():
    chain = Chain(blobs((30, 40)))
    with pytest.raises(ValueError, match="made from it"):
        chain.workflow.edit(chain.steps[0], Settings(chain.steps[2]))


def test_painting_reaches_the_steps_below_and_stays_until_run():
    data = blobs((30, 40))
    chain = Chain(data)
    blur, _, erode, label = chain.steps
    chain.run(label)
    painted = erode.result.value
    painted[10] = True
    chain.workflow.paint(erode, painted)
    chain.workflow.set_values(blur, sigma=3)
    chain.run(blur)
    assert erode.result.value is painted
    assert_same(chain.run(label), gt.label(painted))
    assert_same(chain.run(erode), by_api(data, 3)[2])
    assert not erode.is_painted
    assert_same(chain.run(label), by_api(data, 3)[3])


def test_a_removed_source_is_let_go_and_its_results_stay_usable():
    data = blobs((30, 40))
    chain, expected, reference = Chain(data), by_api(data), weakref.ref(data)
    chain.run(chain.steps[-1])
    chain.workflow.remove_source(chain.source)
    chain.live.show({})
    chain.live.worker.wait()
    del data
    gc.collect()
    assert reference() is None
    assert chain.steps[0].problem == "Choose an input layer."
    assert_same(chain.run(chain.steps[-1]), expected[-1])


class TwoInputs(Operation):
    name = "twoinputs"
    outputs = MappingProxyType({"result": Kind.IMAGE})
    title = "Two inputs"
    other = ImageInput(None, "")
    small = SmallImage(None, "")

    def compute(self, tile):
        scale = 1 if self.small is None else self.small.sum()
        return gt.to_device((np.asarray(tile.data) + np.asarray(tile.inputs["other"])) * scale)


def test_second_inputs_may_be_steps():
    data = blobs((3, 30, 40))
    chain = Chain(data, "TYX", {"gaussian_blur": {"sigma": 2}})
    blurred = gt.gaussian_blur(data, 2, axes="TYX")
    step = chain.add(TwoInputs, chain.source, other=chain.steps[0])
    assert_same(chain.preview(step, T=2), (data + blurred)[2:])
    ones = chain.workflow.add_source("ones", gt.Image(np.ones((1, 2))))
    small = chain.add(DECLARATIONS["erode"], ones)
    chain.workflow.set_values(step, small=small)
    assert step.problem == "Run the step that makes the small first."
    assert_same(chain.run(step), (data + blurred) * 2)


def test_a_projection_over_time_waits_for_all_frames_of_its_input():
    data = blobs((3, 4, 20, 30))
    chain = Chain(data, "TZYX", {"gaussian_blur": {}, "project": {"axis": "T"}})
    blur, project = chain.steps
    chain.live.show({project: {"Z": 1}})
    assert not chain.live.is_busy
    blurred = gt.gaussian_blur(data, axes="TZYX")
    assert_same(chain.run(project), blurred.max(axis=0))
    chain.workflow.set_values(project, method="min")
    assert_same(chain.preview(project, Z=1), blurred.min(axis=0)[1:2])
    chain.workflow.edit(project, Settings(chain.source, {"axis": "T"}))
    assert_same(chain.preview(project, Z=1), data.max(axis=0)[1:2])
    chain.workflow.edit(project, Settings(blur, {"axis": "T", "method": "min"}))
    assert_same(chain.preview(project, Z=2), blurred.min(axis=0)[2:3])


def test_previews_are_served_between_the_frames_of_a_run():
    data, served = blobs((3, 20, 30)), []
    chain = Chain(data, "TYX", {"threshold": {}})

    class Interrupted(Slow):
        def compute(self, tile):
            served.append(len(chain.live.worker._finished))
            if len(served) == 1:
                chain.live.show({chain.steps[0]: {"T": 1}})
            return tile.data.astype(np.float32)

    chain.run(chain.add(Interrupted, chain.source))
    assert served == [0, 1, 1]
    assert_same(chain.steps[0].preview.value, gt.threshold(data, axes="TYX")[1:2])


def test_results_that_are_still_in_use_are_never_overwritten():
    data = blobs((30, 40))
    chain, kept = Chain(data, steps={"gaussian_blur": {}}), {}
    for sigma in range(1, 12):
        chain.workflow.set_values(chain.steps[0], sigma=sigma)
        result = chain.run(chain.steps[0])
        if sigma % 3 == 0:
            kept[sigma] = result[5:].T
    for sigma, view in kept.items():
        assert_same(view, gt.gaussian_blur(data, sigma)[5:].T)


def test_a_number_is_a_result_too():
    data = blobs((3, 30, 40))
    chain = Chain(data, "TYX", {"threshold_value": {"method": "mean"}})
    assert_same(chain.run(chain.steps[0]), gt.threshold_value(data, "mean", axes="TYX"))


def test_a_probe_is_asked_once_for_each_frame():
    data = blobs((2, 3, 30, 40))
    chain, answers = Chain(data, "TZYX", {"threshold": {}}), []
    [step] = chain.steps
    chain.live.probes.append(Probe(step, lambda found: found.statistics()[0], answers.append))
    for view in ({"T": 0, "Z": 0}, {"T": 0, "Z": 1}, {"T": 1, "Z": 1}):
        chain.preview(step, **view)
    assert answers == list(gt.threshold_value(data, axes="TZYX"))


def test_switching_units_converts_sizes_by_axis_and_scales_alike():
    source = Workflow().add_source("data", gt.Image(blobs((4, 8, 8)), "ZYX", (2, 0.5, 0.5)))

    def in_units(name, **values):
        return converted(DECLARATIONS[name], Settings(source, values, in_units=True)).values

    assert in_units("gaussian_blur", sigma=(1, 2, 4)) == {"sigma": (2, 1, 2)}
    assert in_units("ridge_filter", sigmas=(1, 2, 4, 8)) == {"sigmas": (0.5, 1, 2, 4)}
