"""Time and peak memory as the objects or the frames grow a hundredfold.

A row is linear where its growth, the cost of one object or frame at the largest count over that at
the middle one, is near 1. Pixels grow in step with the count.
"""

import argparse
import json
import math
import re
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import inputs
import numpy as np
from timing import median_ms
from workloads.time_lapse import drifting

import napari_gpu_tools as gt

COUNTS = {"objects": (10**4, 10**5, 10**6), "frames": (100, 1000, 10_000)}
SHAPES = ["eccentricity", "circularity", "solidity", "feret_diameter_max", "intensity_median"]
CONTACTS = ["neighbours", "nearest_distance", "touches_border"]
CELL, SPOT_PITCH, FRAME = 6, 12, (48, 48)  # in pixels


@dataclass(frozen=True)
class Row:
    """``call(*make(count))`` is measured at each of ``COUNTS[of]``."""

    name: str
    of: str
    make: Callable
    call: Callable


def tiled_labels(shape):
    """Touching objects with a corner cut off, one in each cell of a grid."""
    ids = np.arange(1, math.prod(shape) // CELL**2 + 1, dtype=np.int32)
    cell = np.tri(CELL, k=2, dtype=np.int32)
    return np.kron(ids.reshape(shape[0] // CELL, -1), cell)


def with_two_channels(labels):
    return labels, *np.random.default_rng(0).integers(100, 4000, (2, *labels.shape), np.uint16)


@lru_cache(1)
def objects(count):
    return with_two_channels(tiled_labels((100 * CELL, count // 100 * CELL)))


def spots(count):
    return inputs.spots.__wrapped__((count // 100 * SPOT_PITCH, 100 * SPOT_PITCH), SPOT_PITCH)[:1]


@lru_cache(1)
def frames(count):
    stacks = with_two_channels(np.tile(tiled_labels(FRAME), (count, 1, 1)))
    return [gt.Image(stack, "TYX") for stack in stacks]


def frames_of_spots(count):
    image, _ = inputs.spots.__wrapped__((count * FRAME[0], FRAME[1]), SPOT_PITCH)
    return [gt.Image(image.reshape(count, *FRAME), "TYX")]


def drifting_frames(count):
    return [gt.Image(drifting.__wrapped__((count, *FRAME)), "TYX")]


def frame_pair(count):
    labels = tiled_labels((100 * CELL, count // 200 * CELL))
    return [gt.Image(np.stack([labels, np.roll(labels, 1, axis=0)]), "TYX")]


def with_table(make):
    def labels_and_table(count):
        labels, intensity, _ = make(count)
        return labels, gt.measure(labels, intensity)

    return labels_and_table


# Each takes labels and two images.
ON_LABELS = {
    "watershed": lambda labels, a, _: gt.watershed(a, labels),
    "measure": lambda labels, a, _: gt.measure(labels, a),
    "measure shapes and medians": lambda labels, a, _: gt.measure(labels, a, features=SHAPES),
    "measure neighbours": lambda labels, *_: gt.measure(labels, features=CONTACTS),
    "colocalize": lambda labels, a, b: gt.colocalize(a, b, labels=labels),
}
# Each takes labels and their table.
ON_TABLES = {
    "relate": lambda labels, table: gt.relate(labels, table).children,
    "join": lambda _, table: gt.join(table, table, ratios=True),
    "summarize": lambda _, table: gt.summarize(table),
    "filter by": lambda labels, table: gt.filter_by(labels, table, "intensity_mean", low=2000),
    "measurement map": lambda labels, table: gt.measurement_map(labels, table, "size"),
}
ROWS = [
    *[
        Row(name, of, inputs, call)
        for of, make in {"objects": objects, "frames": frames}.items()
        for inputs, calls in [(make, ON_LABELS), (with_table(make), ON_TABLES)]
        for name, call in calls.items()
    ],
    Row("find spots", "objects", spots, gt.find_spots),
    Row("track", "objects", frame_pair, lambda labels: gt.track(labels, CELL)),
    Row("find spots", "frames", frames_of_spots, gt.find_spots),
    Row("track", "frames", frames, lambda labels, *_: gt.track(labels, CELL)),
    Row("correct drift", "frames", drifting_frames, lambda image: gt.correct_drift(image).shifts),
    Row("correct bleaching", "frames", frames_of_spots, gt.correct_bleaching),
]


def costs(call):
    """From NumPy arrays. Memory is traced in the warm-up, since tracing slows a call."""
    gt.release_memory()
    gt.set_memory_limit(None)  # so that the peak is counted from here
    tracemalloc.start()
    call()
    host = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    found = {"host MiB": host / 2**20, "device MiB": gt.usage().peak / 2**20}
    started = time.process_time()
    call()
    found["CPU ms"] = (time.process_time() - started) * 1000
    return found | {"ms": median_ms(call, is_warm=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument("--save", type=Path, help="a JSON file for the results")
    options = parser.parse_args()
    results = {"device": gt.get_device().name, "counts": COUNTS, "rows": {}}
    print(f"Device: {results['device']}. Counts: {COUNTS}")
    for row in ROWS:
        if not re.search(options.only, name := f"{row.name}, {row.of}"):
            continue
        row.call(*row.make(COUNTS[row.of][0]))  # builds the kernels
        found = [costs(partial(row.call, *row.make(count))) for count in COUNTS[row.of]]
        results["rows"][name] = {key: [one[key] for one in found] for key in found[0]}
        print(name)
        for key, values in results["rows"][name].items():
            growth = values[2] / (10 * values[1]) if values[1] else math.nan
            print(f"  {key:<11}", *[f"{v:10.1f}" for v in values], f"  growth {growth:.2f}")
    if options.save:
        options.save.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
