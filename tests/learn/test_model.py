"""A model's file, and how workflows, scripts and batches know a model."""

import hashlib
import json
import pickle
import runpy
import struct
import tracemalloc

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.learn import _model_file
from napari_gpu_tools.workflow.recording.recipe import Call, Input, Recipe
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.script import save_script, script_of
from support import assert_same, blobs
from support.models import random_classifier, random_denoiser

IMAGE = blobs((20, 30))
START = len(_model_file.MAGIC)


@pytest.mark.parametrize(
    ("make", "apply"), [(random_denoiser, gt.denoise), (random_classifier, gt.classify)]
)
def test_a_saved_model_is_the_same(make, apply, tmp_path):
    model = make(channels=['µ "1"\n'], spacing=[0.1, 1 / 3], unit="µm")
    model.save(path := str(tmp_path / "a b.gtmodel"))
    for copy in (gt.load_model(path), pickle.loads(pickle.dumps(model))):
        assert (copy, hash(copy), copy.channels) == (model, hash(model), ('µ "1"\n',))
        assert (copy.spacing, copy.unit) == ((0.1, 1 / 3), "µm")
        assert_same(apply(IMAGE, copy), apply(IMAGE, model))
    assert make(seed=1) != make() == make()
    with pytest.raises(FileNotFoundError, match="no folder"):
        model.save(tmp_path / "missing/model.gtmodel")


def test_any_damage_is_noticed(tmp_path):
    content, path = random_denoiser(widths=[1])._encoded(), tmp_path / "damaged.gtmodel"
    flipped = [
        content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :] for at in range(len(content))
    ]
    cut = [content[:length] for length in range(0, len(content), 7)]
    for damaged in (*flipped, *cut, content + b"\0", pickle.dumps([1])):
        path.write_bytes(damaged)
        with pytest.raises(
            ValueError, match=r"damaged.gtmodel: (it is (damaged|no model)|its for)"
        ):
            gt.load_model(path)


def rewritten(model, path, version=1, **changes):
    """With another header, and a checksum that fits it."""
    content = model._encoded()
    end = START + 8 + struct.unpack_from("<I", content, START + 4)[0]
    document = json.loads(content[START + 8 : end])
    for key, value in changes.items():
        (document if key in document else document["settings"])[key] = value
    header = json.dumps(document).encode()
    content = content[:START] + struct.pack("<II", version, len(header)) + header + content[end:-32]
    path.write_bytes(content + hashlib.sha256(content).digest())
    return path


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 2}, "version is 2.*Upgrade"),
        ({"kind": "oracle"}, "no model of the kind 'oracle'. Upgrade"),
        ({"arrays": [["weights", "float32", [10**6, 10**6]]]}, "should have 4,000,000,000,"),
        ({"arrays": [["weights", "object", [3]]]}, "header cannot be read"),
        ({"arrays": [["weights", "float32", [-3]]]}, "header cannot be read"),
        ({"settings": 3}, "settings cannot be read"),
        ({"widths": [10**9]}, "'widths' cannot be"),
        ({"widths": [256] * 5}, "'weights' does not fit its settings"),
        ({"channel_count": 2}, "'weights' does not fit its settings"),
        ({"axes": "TYX"}, "'axes' cannot be"),
        ({"spacing": [0.0, 1.0]}, "'spacing' cannot be"),
    ],
)
def test_what_a_file_states_is_checked_before_anything_is_allocated(changes, words, tmp_path):
    path, before = rewritten(random_denoiser(), tmp_path / "m.gtmodel", **changes), gt.usage()
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=words):
            gt.load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
    assert gt.usage().buffers_allocated == before.buffers_allocated


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        *[("children", 1, 0), ("children", 0, 74), ("children", 7, 3), ("children", 0, -5)],
        *[("features", 0, 8), ("features", 0, -2), ("roots", 0, 75), ("thresholds", 0, np.nan)],
    ],
)
def test_a_forest_that_a_kernel_could_get_lost_in_is_refused(name, at, value, tmp_path):
    model = random_classifier()
    model._arrays[name][at] = value
    model.save(tmp_path / "m.gtmodel")
    with pytest.raises(ValueError, match=r"do not form trees|holds NaN"):
        gt.load_model(tmp_path / "m.gtmodel")


def recipe_of(denoiser, classifier):
    calls = [
        Call("once", "denoise", "raw", {"model": denoiser}, saved=False),
        Call("twice", "denoise", "once", {"model": random_denoiser(seed=9)}),
        Call("classes", "classify", "raw", {"model": classifier}),
    ]
    return Recipe(Input("raw", "YX", IMAGE.shape, "uint16"), tuple(calls))


def test_models_are_saved_beside_workflows_and_scripts(tmp_path):
    recipe = recipe_of(random_denoiser(), random_classifier())
    save_recipe(recipe, tmp_path / "a.json")
    save_script(recipe, tmp_path / "a.py")
    names = ["a-classifier.gtmodel", "a-denoiser.gtmodel", "a-denoiser_2.gtmodel"]
    assert sorted(path.name for path in tmp_path.glob("*.gtmodel")) == names
    assert script_of(recipe) == (tmp_path / "a.py").read_text().replace('"a-', '"macro-')
    # A file that the script reads is not replaced by the workflow's newer model.
    save_recipe(
        newer := recipe_of(random_denoiser(seed=1), random_classifier()), tmp_path / "a.json"
    )
    script = runpy.run_path(str(tmp_path / "a.py"))["process"]
    for process, source in [(script, recipe), (load_recipe(tmp_path / "a.json"), newer)]:
        once, twice, classes = (call.values["model"] for call in source.calls)
        assert_same(process(IMAGE)["twice"], gt.denoise(gt.denoise(IMAGE, once), twice))
        assert_same(process(IMAGE)["classes"], gt.classify(IMAGE, classes))
    (tmp_path / names[0]).unlink()
    with pytest.raises(ValueError, match=r"a-classifier\.gtmodel, which must lie beside"):
        load_recipe(tmp_path / "a.json")


@pytest.mark.parametrize("route", ["workflow", "variable", "file"])
def test_a_batch_knows_a_model_by_its_content(route, tmp_path, capsys):
    from support.batches import fill, run

    def status(seed):
        model, path = random_classifier(seed=seed), tmp_path / "m.gtmodel"
        model.save(path)
        processes = {
            "workflow": recipe_of(random_denoiser(), model),
            "variable": lambda image: {"classes": gt.classify(image, model)},
            "file": lambda image: {"classes": gt.classify(image, gt.load_model(path))},
        }
        return run(processes[route], str(tmp_path / "in"), "--out", str(tmp_path / "out"))

    fill(tmp_path / "in", "a.tif")
    assert (status(0), status(0)) == (0, 0)
    assert status(1) != 0
    assert ("m.gtmodel has changed" if route == "file" else "sha256") in capsys.readouterr().err


@pytest.mark.parametrize(
    ("make", "apply"), [(random_denoiser, gt.denoise), (random_classifier, gt.classify)]
)
def test_an_image_that_differs_from_the_models_is_named(make, apply):
    model = make(channel_count=2, channels=["DAPI", "GFP"], spacing=[0.5, 0.5], unit="µm")
    two = np.stack([IMAGE, IMAGE[::-1]])
    expected = apply(gt.Image(two, "CYX", 500, unit="nm", channels=["DAPI", "GFP"]), model)
    assert_same(apply(two, model, axes="CYX"), expected)
    with pytest.raises(ValueError, match=r"takes 2 channels \['DAPI', 'GFP'\], but .* 1 channel\."):
        apply(IMAGE, model)
    with pytest.raises(ValueError, match="takes 1 channel, but the image has 2 channels"):
        apply(two, make(), axes="SYX")
    with pytest.raises(ValueError, match="spatial axes ZYX, but the image has YX"):
        apply(IMAGE, make("ZYX"))
    with pytest.warns(UserWarning, match=r"\['DAPI', 'GFP'\], but the image has \['GFP', 'DAPI'\]"):
        apply(gt.Image(two, "CYX", channels=["GFP", "DAPI"]), model)
    with pytest.warns(UserWarning, match="0.5 × 0.5 µm, but the image's are 0.25 × 0.25 µm"):
        apply(gt.Image(two, "CYX", 0.25, unit="µm"), model)
    other = random_classifier() if apply is gt.denoise else random_denoiser()
    with pytest.raises(ValueError, match=rf"must be a {model.kind}.* not Model\({other.kind}"):
        apply(IMAGE, other)
    stack = gt.Image(two, "ZYX", (3, 0.5, 0.5), unit="µm")
    flat = make(spacing=[0.5, 0.5], unit="µm")
    assert_same(apply(stack, flat, spacing=stack.spacing), [apply(plane, flat) for plane in two])
