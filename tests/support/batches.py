"""Folders of images, and what a run leaves of them."""

import csv
import json

import numpy as np
import pytest

import napari_gpu_tools as gt
from support import blobs

pytest.importorskip("filelock")

ALWAYS = ["run.json", "summary.csv"]  # what every run writes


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


def rows(out, name="results.csv"):
    with (out / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def summary(out, *columns):
    """Some columns of summary.csv, as a tuple for each row."""
    return [tuple(row[column] for column in columns) for row in rows(out, "summary.csv")]


def squares(*counts):
    """A frame for each count, with that many bright squares of 2 × 2 pixels."""
    frames = np.zeros((len(counts), 8, 24), np.uint16)
    for frame, count in zip(frames, counts, strict=True):
        for left in range(1, 4 * count, 4):
            frame[2:4, left : left + 2] = 100
    return frames


def counting(image):
    labels = gt.label(gt.threshold(image, value=50))
    return {"labels": labels, "objects": gt.measure(labels, image, spacing=image.spacing)}


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".run")
