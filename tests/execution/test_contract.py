"""What a declaration may say, tried with operations that exist only here."""

import pickle
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import napari_gpu_tools as gt
from napari_gpu_tools.execution import (
    DECLARATIONS,
    Composite,
    Job,
    Kind,
    Operation,
    Rows,
    declare,
    functions,
)
from napari_gpu_tools.execution.declaration.inputs import ImageInput, TableInput
from napari_gpu_tools.execution.declaration.parameters import REQUIRED, Choice
from napari_gpu_tools.workflow.graph import Workflow
from napari_gpu_tools.workflow.live import Live
from napari_gpu_tools.workflow.nodes import Settings
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.recording import Recording
from napari_gpu_tools.workflow.recording.script import script_of
from support import assert_close, assert_same, blobs, memory_limit

DATA = blobs((3, 20, 24))


class Plain(Operation):
    name, title, menu = "plain", "Plain", "filter"
    outputs = MappingProxyType({"copy": Kind.IMAGE})

    def compute(self, tile):
        return tile.data.astype(np.float32)


class Level(Plain):
    """Three inputs, and two outputs."""

    name = "level"
    outputs = MappingProxyType({"image": Kind.IMAGE, "peaks": Kind.TABLE})
    has_statistics = True
    dark, gain = ImageInput(REQUIRED, ""), ImageInput(REQUIRED, "")

    def statistics(self, volume, dark, gain):
        return max(tile.max() for tile in volume.tiles())

    def compute(self, tile):
        return (tile.data.astype(np.float32) - tile.inputs["dark"]) * tile.inputs["gain"]

    def report(self, findings):
        return {"peaks": Rows({"peak": np.array([findings.statistics or 0])}, {"peak": "counts"})}


class Scale(Plain):
    """A table as an input."""

    name = "scale"
    table = TableInput(REQUIRED, "")

    def compute(self, tile):
        peak = self.table.set_index("t")["peak"][tile.run.first["T"]]
        return tile.data.astype(np.float32) / float(peak)


class Signs(Plain):
    """An output that gains an axis."""

    name = "signs"

    def describe(self):
        source = self.source
        return type(source)(
            (2, *source.shape), np.dtype("f4"), f"C{source.axes}", channels=("+", "-")
        )

    def region(self, target):
        return type(target)(target.start[1:], target.stop[1:])

    def compute(self, tile):
        data = np.asarray(tile.data, np.float32)
        return gt.to_device(np.stack([data, -data])[tile.target.slices[0]])


class Sharpen(Composite):
    name, title, menu = "sharpen", "Sharpen", "filter"
    outputs = Plain.outputs
    mode = Choice("reflect", "", ("reflect", "wrap"))

    def compose(self, image):
        blurred = image.then(DECLARATIONS["gaussian_blur"], sigma=1, mode=self.mode)
        smooth = blurred.then(DECLARATIONS["mean_filter"], radius=3, mode=self.mode)
        return image.then(DECLARATIONS["combine"], other=smooth, operation="subtract")


@pytest.fixture
def declared(monkeypatch):
    """Declares operations for one test."""
    known = set(DECLARATIONS)

    def add(declaration):
        monkeypatch.setattr(gt, declaration.name, declare(declaration), raising=False)
        return getattr(gt, declaration.name)

    yield add
    for name in set(DECLARATIONS) - known:
        del functions._declarations[name]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"name": "label"}, "cannot be named 'label'"),
        ({}, "must state its name"),
        ({"name": "a", "merges": True}, "lacks the method survey"),
        ({"name": "a", "statistics": lambda *_: 0}, "never have its method called: statistics"),
        ({"name": "a", "outputs": {"a": Kind.MASK, "b": Kind.IMAGE}}, "one output with pixels"),
    ],
)
def test_a_declaration_that_does_not_add_up_is_refused(declared, members, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declared(type("Faulty", (Plain,), members))


@pytest.mark.parametrize("spoil", [lambda data: data, lambda data: data.astype(np.float32)[1:]])
def test_a_result_is_checked_against_its_description(declared, spoil):
    function = declared(
        type("Liar", (Plain,), {"name": "liar", "compute": lambda _, t: spoil(t.data)})
    )
    for image in (DATA, gt.to_device(DATA), gt.to_device(DATA)):
        with pytest.raises(RuntimeError, match=r"liar computed .* described as float32"):
            function(image)


def test_named_inputs_and_outputs(declared):
    image, peaks = result = declared(Level)(DATA, dark=DATA[0], gain=DATA / 2, axes="TYX")
    assert result._fields == ("image", "peaks")
    assert_close(image, (DATA - DATA[0].astype(float)) * DATA / 2)
    assert peaks.to_dict("list") == {"t": [0, 1, 2], "peak": DATA.max((1, 2)).tolist()}
    assert peaks.attrs["units"] == {"t": "", "peak": "counts"}


def test_named_outputs_and_tables_flow_through_workflows(declared, tmp_path):
    level, scale = declared(Level), declared(Scale)
    expected = scale(DATA, table=level(DATA, dark=DATA, gain=DATA, axes="TYX").peaks, axes="TYX")
    workflow = Workflow()
    live, source = Live(workflow), workflow.add_source("raw", gt.Image(DATA, "TYX"))
    peaks = workflow.add_step(
        Level, Settings(source, {"dark": source, "gain": source}, output="peaks")
    )
    scaled = workflow.add_step(Scale, Settings(source, {"table": peaks}))
    live.run(scaled)
    live.wait()
    assert isinstance(peaks.result.value, pd.DataFrame)
    assert_same(scaled.result.value, expected)
    live.worker.drop_copies(cancel=False)
    live.worker.wait()

    recording, script = Recording(workflow), {}
    recording.take_existing()
    save_recipe(recording.recipe(), tmp_path / "a.json")
    exec(script_of(recording.recipe()), script)
    for process in (load_recipe(tmp_path / "a.json"), script["process"]):
        assert_same(process(DATA)[scaled.name], expected)


@pytest.mark.parametrize("kind", ["numpy", "device", "dask"])
def test_an_output_may_gain_an_axis(declared, kind):
    data = gt.to_device(DATA) if kind == "device" else DATA
    data = pytest.importorskip("dask.array").from_array(DATA, 11) if kind == "dask" else data
    result = declared(Signs)(gt.Image(data, "TYX"))
    assert (result.axes, result.channels) == ("TCYX", ("+", "-"))
    assert_same(result, np.stack([DATA, -DATA.astype(int)], 1).astype(np.float32))


@pytest.mark.usefixtures("clean_device")
@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_a_composite_derives_its_halo_and_scratch(declared, mode):
    sharpen, image = declared(Sharpen), blobs((300, 310))
    blurred = ndimage.gaussian_filter(image.astype(float), 1, mode=mode)
    whole = sharpen(image, mode=mode)
    assert_close(whole, image - ndimage.uniform_filter(blurred, 7, mode=mode))
    before = gt.usage()
    with memory_limit(before.peak // 6):
        assert_same(sharpen(image, mode=mode), whole)
    assert gt.usage().bytes_uploaded - before.bytes_uploaded < 2 * image.nbytes


def test_a_checked_call_can_be_sent_to_another_process():
    operation = Job(DECLARATIONS["median_filter"], DATA, {"radius": 2}).operation
    assert pickle.loads(pickle.dumps(operation)).halo == operation.halo
