"""Folders of images, and what a run leaves of them."""

import csv
import json

import pytest

import napari_gpu_tools as gt
from support import blobs

pytest.importorskip("filelock")


def fill(folder, *names, shape=(20, 30), **geometry):
    """Write a different image under each name, and return them."""
    images = {name: blobs(shape, seed) for seed, name in enumerate(names)}
    for name, data in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        gt.write(folder / name, gt.Image(data, **geometry))
    return images


def run(process, *arguments):
    """The exit status of a batch."""
    try:
        gt.run_batch(process, arguments)
    except SystemExit as stop:
        return stop.code
    return 0


def outcomes(out):
    return json.loads((out / "run.json").read_bytes())["files"]


def rows(out):
    with (out / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".run")
