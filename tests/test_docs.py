"""The manual's code runs, and does what its pages say."""

import re
import shutil
from functools import cache

import numpy as np
import pytest
from scipy import ndimage
from skimage import filters, measure, morphology, restoration, segmentation, transform

import napari_gpu_tools as gt
from napari_gpu_tools.engine.programs import sources
from napari_gpu_tools.execution import functions
from support import assert_close, assert_same, blobs, how_tos, memory_limit

MIGRATION = (how_tos.DOCS / "migration.md").read_text(encoding="utf-8")
SAME_RESULTS = re.findall(r"^\| `([^`]+)` \| `(gt\.[^`]+)`", MIGRATION, re.MULTILINE)
STATED_PRECISION = {
    "non_local_means": 5e-3,
    **dict.fromkeys(["richardson_lucy", "affine_transform", "rotate", "rescale"], 1e-4),
}


def test_the_overview_measures_objects(tmp_path):
    assert 20 <= len(how_tos.on_nuclei("index.md", tmp_path)["table"]) <= 30


def test_count_nuclei(tmp_path, capsys):
    table = how_tos.count_nuclei(tmp_path)["table"]
    assert [capsys.readouterr().out] == how_tos.blocks("how-to/count-nuclei.md", "text")
    smallest, largest = 4 / 3 * np.pi * np.array([3.2, 4.8]) ** 3  # the phantom's radii
    assert table["size"].between(smallest, largest).all()
    assert gt.read(tmp_path / "labels.tif").spacing == pytest.approx((0.6, 0.3, 0.3))


def test_adding_an_operation(tmp_path, monkeypatch):
    page, names = "adding-an-operation.md", {"__name__": "example"}
    folder = shutil.copytree(sources._FOLDER, tmp_path / "kernels")
    (folder / "filters/row_difference.cl").write_text(*how_tos.blocks(page, "c"))
    monkeypatch.setattr(sources, "_FOLDER", folder)
    monkeypatch.setattr(functions, "_declarations", {})
    for block in how_tos.blocks(page, "python"):
        exec(block, names)
    frames = blobs((3, 40, 3000))
    wide = frames.astype(np.float32)
    differences = wide - np.pad(wide, [(0, 0), (0, 0), (3, 0)], "edge")[..., :-3]
    ranges = ndimage.morphological_gradient(frames, footprint=morphology.disk(2)[None])
    for limit in (None, 60_000):
        with memory_limit(limit):
            assert_same(names["row_difference"](frames, 3, axes="TYX"), differences)
            np.testing.assert_array_equal(names["local_range"](frames, 2, axes="TYX"), ranges)


def test_deconvolve(tmp_path):
    names = how_tos.deconvolve(tmp_path)
    before = np.asarray(names["stack"]) - 10.0
    result = np.asarray(gt.read(tmp_path / "deconvolved.tif"))
    assert result.max() > 5 * before.max()
    assert result.sum() == pytest.approx(before.sum(), rel=0.05)
    flat = names["process"](gt.Image(blobs((2, 8, 30, 20)), "TZYX", (0.4, 0.1, 0.1)))["deskewed"]
    assert (flat.axes, flat.spacing) == ("TZYX", (0.1, 0.1, 0.1))
    assert np.asarray(names["ideal"]).sum() == pytest.approx(1, rel=1e-4)


def test_process_a_folder(tmp_path):
    counts = how_tos.process_a_folder(tmp_path)["per_file"]["count"]
    written = sorted((tmp_path / "results").glob("A?-labels.ome.tif"))
    assert counts.tolist() == [np.asarray(gt.read(path)).max() for path in written]
    assert len(counts) == 3
    assert counts.min() > 5


@cache
def migration_names():
    image = blobs((60, 70)).astype(np.float32)
    modules = [ndimage, filters, measure, morphology, restoration, segmentation, transform]
    return {module.__name__.split(".")[-1]: module for module in modules} | {
        "gt": gt,
        "np": np,
        "image": image,
        "mask": image > 700,
        "labels": measure.label(image > 1100).astype(np.int32),
        "psf": np.outer([1, 4, 6, 3, 2], [1, 2, 1]) / 64,
        "matrix": np.array([[0.912, 0.2171, -3.3], [-0.1937, 1.071, 2.13], [0, 0, 1]]),
    }


@pytest.mark.parametrize(("theirs", "ours"), SAME_RESULTS, ids=[ours for _, ours in SAME_RESULTS])
def test_migrated_calls_give_the_same_result(theirs, ours):
    tolerance = STATED_PRECISION.get(re.match(r"gt\.(\w+)", ours)[1], 1e-5)
    names = migration_names()
    assert_close(np.asarray(eval(ours, names), float), eval(theirs, names), tolerance)


def test_the_table_of_peers_names_our_functions():
    ours = re.findall(r"^\|[^|]*\|[^|]*\| `(\w+)`", MIGRATION, re.MULTILINE)
    assert len(ours) > 20
    assert set(ours) <= set(gt.__all__)
