"""What a type checker and an editor make of the package."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS

PROGRAM = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import napari_gpu_tools as gt

a = np.ones((4, 4), np.int32)
gt.measure(a).to_csv("objects.csv")
assert_type(gt.gaussian_blur(gt.read("a.tif"), sigma=(1, 2.5)), gt.Image)
assert_type(gt.label(gt.to_device(a)), gt.DeviceArray)
assert_type(gt.threshold(a, "yen", progress=print), NDArray[Any])
gt.erode([[1, 2]], footprint=np.ones((1, 1))).max()
gt.stack_channels(gt.select(a, channel=["DAPI", 0]), a, a)
gt.gaussian_blur(a, sigmaa=2)  # refused
gt.gaussian_blur(a, sigma="wide")  # refused
gt.threshold(a, "otso")  # refused
gt.label(gt.to_device(a)).spacing  # refused
gt.convolve(a)  # refused
gt.gausian_blur(a)  # refused
"""


def test_mypy_refuses_the_wrong_calls_and_no_others(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    Path("program.py").write_text(PROGRAM)
    report = api.run(["--strict", "--cache-dir", "cache", "program.py"])[0]
    refused = {int(line) for line in re.findall(r"^program.py:(\d+): error", report, re.MULTILINE)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert refused == {number for number, line in lines if "# refused" in line}, report


def test_the_stub_has_each_functions_signature_and_docstring():
    tree = ast.parse(Path(gt.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
    stubs = {node.name: node for node in reversed(tree.body) if isinstance(node, ast.FunctionDef)}
    assert stubs.keys() == DECLARATIONS.keys()
    for name, stub in stubs.items():
        function, arguments = getattr(gt, name), stub.args
        listed = filter(None, [*arguments.args, arguments.vararg, *arguments.kwonlyargs])
        assert [argument.arg for argument in listed] == list(inspect.signature(function).parameters)
        assert ast.get_docstring(stub).split() == function.__doc__.split()
