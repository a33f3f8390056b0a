import gc
import json
import runpy
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.workflow.recording.recipe import Call, Input, Recipe, Reference
from napari_gpu_tools.workflow.recording.recipe_file import load_recipe, save_recipe
from napari_gpu_tools.workflow.recording.script import save_script, script_of
from support import assert_same, blobs

# Files like this one are in users' hands. It must load as it is, for good.
SAMPLE = Path(__file__).with_name("samples") / "version_1.json"
TEXT = SAMPLE.read_text("utf-8")
FRAMES = blobs((2, 40, 50))
CROSS = gt.Image(np.array([[0, 1, 0], [1, 1, 1], [0, 1, 1]], bool), "YX", (260, 260), unit="nm")


def eroding(name="eroded", cross=CROSS):
    calls = (Call(name, "erode", "raw", {"footprint": Reference("my/cross")}),)
    return Recipe(Input("raw", "TYX", FRAMES.shape, "uint16"), calls, {"my/cross": cross})


def exported(recipe, folder):
    save_script(recipe, folder / "macro.py")
    return runpy.run_path(str(folder / "macro.py"))["process"]


def test_version_1_means_what_it_did(tmp_path):
    blurred = gt.gaussian_blur(FRAMES, (1.5, 2), mode="nearest", axes="TYX")
    labels = gt.label(gt.threshold(blurred, "yen", axes="TYX"), connectivity=1, axes="TYX")
    moved = gt.affine_transform(FRAMES, [[1, 0, 2], [0, 2, 0], [0, 0, 1]], order=0, axes="TYX")
    for process in (load_recipe(SAMPLE), exported(load_recipe(SAMPLE), tmp_path)):
        results = process(FRAMES)
        assert list(results) == ["nuclei", "moved"]
        assert_same(results["nuclei"], labels)
        assert_same(results["moved"], moved)
        assert (results["nuclei"].spacing, results["moved"].spacing) == ((0.5, 0.25), (0.5, 0.5))


def test_saving_gives_the_file_that_was_loaded(tmp_path):
    save_recipe(load_recipe(SAMPLE), tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text("utf-8") == TEXT


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        json.dumps(json.loads(TEXT), sort_keys=True).encode(),
        TEXT.replace("[2, 40, 50]", "[2.0, 40.0, 50.0]").replace("TYX", "tyx").encode(),
    ],
    ids=["bom", "crlf", "utf-16", "ansi", "reordered", "retyped"],
)
def test_resaved_forms_load_the_same(tmp_path, content):
    (tmp_path / "a.json").write_bytes(content)
    assert script_of(load_recipe(tmp_path / "a.json")) == script_of(load_recipe(SAMPLE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "format version is 3.*Upgrade"),
        ('"label"', '"os.system"', r"step 3 \('nuclei'\): there is no operation 'os.system'"),
        ("[0.75, 0.5]", "-1", "step 1.*sigma must be from 0 to 1000.*not -1"),
        ("[0.75, 0.5]", '"2"', "sigma must be.*not '2'"),
        ('"yen"', '"best"', "method must be one of.*not 'best'"),
        ('"connectivity"', '"out"', "label has no parameter 'out'"),
        ('"input": "mask"', '"input": "moved"', "reads 'moved', which is no input"),
        ('"input": "mask"', '"input": null', "label takes an input"),
        ('"name": "mask"', '"name": "blurred"', "'blurred' is used twice"),
        ('"saved": true\n', '"saved": "no"\n', "step 3: saved must be true or false, not 'no'"),
        ('"saved": true\n', '"save": true\n', "unknown key 'save'"),
        ('"order": 0', '"order": 0, "order": 1', "'order' is given 2 times"),
        ('"TYX"', '"YX"', "input: axes must be 3 different letters"),
        ('"spacing": "input"', '"spacing": "µm"', "spacing must be"),
        ('"fixed": []', '"fixed": [{"name": "psf", "file": "gone.tif"}]', "gone.tif.*beside"),
        ('"fixed": []', '"fixed": [{"name": "psf", "file": "../a.tif"}]', "a name beside"),
        ("napari-gpu-tools workflow", "notebook", "no workflow"),
        ('"steps": [', '"steps": [,', "not JSON.*line 13"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    assert old in TEXT
    (tmp_path / "a.json").write_text(TEXT.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=rf"a\.json.*{message}"):
        load_recipe(tmp_path / "a.json")


def test_the_script_reads_as_if_written_by_hand():
    assert script_of(load_recipe(SAMPLE)).split("\n\n\n")[1].splitlines() == [
        "def process(image):",
        '    image = gt.as_image(image, axes="TYX", spacing=(0.5, 0.25), unit="µm")',
        "    blurred = gt.gaussian_blur(",
        "        image,",
        "        sigma=(0.75, 0.5),",
        '        mode="nearest",',
        '        cval=float("nan"),',
        "        spacing=image.spacing,",
        "    )",
        '    mask = gt.threshold(blurred, method="yen")',
        "    labels = gt.label(mask, connectivity=1)",
        "    transformed = gt.affine_transform(",
        "        image, matrix=[[1.0, 0.0, 2.0], [0.0, 2.0, 0.0], [0.0, 0.0, 1.0]], order=0",
        "    )",
        "    transformed = gt.Image(",
        "        transformed.data,",
        "        transformed.axes,",
        "        spacing=(0.5, 0.5),",
        "        origin=(1.0, 0.0),",
        '        unit="µm",',
        "        channels=transformed.channels,",
        "        interval=transformed.interval,",
        "    )",
        '    return {"nuclei": labels, "moved": transformed}',
    ]


def test_ruff_would_not_change_a_script():
    ruff = pytest.importorskip("ruff.__main__").find_ruff_bin()
    matrix = (np.eye(4) / 3 * 1e20).tolist()
    long = replace(
        eroding(), calls=(Call("n" * 90, "affine_transform", "raw", {"matrix": matrix}),)
    )
    for script in map(script_of, [load_recipe(SAMPLE), eroding('"it\'s"'), long]):
        for arguments in (["format", "--diff"], ["check"]):
            command = [ruff, *arguments, "--isolated", "--no-cache", "-"]
            done = subprocess.run(command, input=script.encode(), capture_output=True)
            assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()


@pytest.mark.parametrize(
    "name", ['"""\nraise SystemExit\n', "it's {x} \\", "class", "\0\u2028\udc80細胞", "[\n1]"]
)
def test_names_stay_text(tmp_path, name):
    assert list(exported(eroding(name), tmp_path)(FRAMES)) == [name]
    save_recipe(eroding(name), tmp_path / "a.json")
    assert load_recipe(tmp_path / "a.json").calls[0].name == name


def test_a_fixed_image_moves_with_its_workflow_and_is_never_replaced(tmp_path):
    first, moved = tmp_path / "first", tmp_path / "moved"
    first.mkdir()
    plain = gt.Image(CROSS.data, "YX")
    save_recipe(eroding(cross=plain), first / "macro.json")
    save_script(eroding(cross=plain), first / "macro.py")
    assert len(list(first.glob("*.tif"))) == 1
    other = ~np.eye(3, dtype=bool)
    save_script(eroding(cross=gt.Image(other)), first / "macro.py")
    shutil.move(first, moved)
    from_json = load_recipe(moved / "macro.json")(FRAMES)
    from_script = runpy.run_path(str(moved / "macro.py"))["process"](FRAMES)
    assert_same(from_json["eroded"], gt.erode(FRAMES, footprint=CROSS.data, axes="TYX"))
    assert_same(from_script["eroded"], gt.erode(FRAMES, footprint=other, axes="TYX"))


def test_steps_that_no_saved_result_needs_are_left_out():
    recipe = load_recipe(SAMPLE)
    calls = [replace(call, saved=call.name == "mask") for call in recipe.calls]
    script = script_of(replace(recipe, calls=tuple(calls)))
    assert "gt.gaussian_blur" in script
    assert "gt.label" not in script


def test_intermediates_stay_on_the_device():
    recipe, resident = load_recipe(SAMPLE), gt.to_device(FRAMES)
    uploaded = gt.usage().bytes_uploaded
    assert isinstance(recipe(resident)["nuclei"].data, gt.DeviceArray)
    assert gt.usage().bytes_uploaded == uploaded


def test_device_memory_is_free_without_a_garbage_collection():
    gc.disable()
    try:
        load_recipe(SAMPLE)(gt.to_device(FRAMES))
        assert gt.usage().in_use == 0
    finally:
        gc.enable()


def test_channel_names_and_slices_make_a_version_2_workflow(tmp_path):
    values = {"channel": ["b", 0], "frame": slice(1, None, 2)}
    recorded = Input("raw", "TCX", (4, 2, 5), "uint16", channels=("a", "b"))
    recipe, script = Recipe(recorded, (Call("some", "select", "raw", values),)), {}
    save_recipe(recipe, tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["version"] == 2
    assert load_recipe(tmp_path / "a.json") == recipe
    exec(script_of(recipe), script)
    data = blobs((4, 2, 5))
    for process in (recipe, script["process"]):
        assert_same(process(data)["some"], data[1::2, ::-1])
