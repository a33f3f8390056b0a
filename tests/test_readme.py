"""The README's examples run, and its figures are the measured ones."""

import re
import runpy
from pathlib import Path

import pytest

import napari_gpu_tools as gt
from napari_gpu_tools import cli
from support import blobs, how_tos

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
[EXAMPLE] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)


@pytest.fixture
def nuclei(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    for path in ("nuclei.tif", "images/a.tif"):
        gt.write(path, gt.Image(blobs((60, 70)), "YX", 0.5, unit="µm"))


@pytest.mark.usefixtures("nuclei")
def test_the_python_example():
    names = {}
    exec(EXAMPLE, names)
    assert len(names["table"]) == names["labels"].data.max() > 1


@pytest.mark.usefixtures("nuclei")
def test_the_batch_example_with_the_manuals_workflow():
    Path("workflow.json").write_text(*how_tos.blocks("batch.md", "json"), encoding="utf-8")
    [arguments] = re.findall(r"^napari-gpu-tools (run .*)", README, re.MULTILINE)
    assert cli.main(arguments.split()) == 0
    assert gt.read("results/a-nuclei.ome.tif").spacing == (0.5, 0.5)


def test_the_performance_page_and_the_headline_follow_from_the_results():
    page, _ = runpy.run_path(str(ROOT / "benchmarks/report.py"))["page"]()
    assert page == (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    headline = re.findall(r"\*\*[\d.]+×\*\*", README)
    assert len(headline) == 3
    assert all(figure in page for figure in headline)
