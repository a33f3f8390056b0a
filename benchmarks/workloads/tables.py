from functools import cache

import numpy as np
import pandas as pd
from skimage import util

import napari_gpu_tools as gt

from . import Workload, matches_at_corners
from .objects import SMALLEST, labels

SPOTS = 100_000


@cache
def table():
    return gt.measure(labels())


@cache
def values_by_id(is_filter):
    """What the peers take in place of a table. The first is for the background."""
    ids, sizes = table()["label"].to_numpy(np.int32), table()["size"].to_numpy(np.float32)
    return np.insert(ids * (sizes >= SMALLEST) if is_filter else sizes, 0, 0)


def painting(name, ours, is_filter):
    def by_map_array(library, labels, xp=np):
        values = values_by_id(is_filter)
        return library.map_array(labels, xp.arange(len(values), dtype="int32"), xp.asarray(values))

    calls = {
        "ours": ours,
        "scipy": lambda scipy, labels: by_map_array(util, labels),
        "cucim": lambda cucim, labels: by_map_array(cucim.skimage.util, labels, cucim.cp),
        "cle": lambda cle, labels: cle.replace_values(labels, values_by_id(is_filter)),
    }
    check = matches_at_corners(lambda labels: values_by_id(is_filter)[labels], 0)
    return Workload(name, labels, calls, check)


@cache
def spots():
    places = np.random.default_rng(0).integers(0, labels().shape, (SPOTS, 3))
    return pd.DataFrame(places, columns=["centroid_z", "centroid_y", "centroid_x"])


def count_by_numpy(labels):
    parents = labels[tuple(spots().to_numpy().T)]
    ids = np.flatnonzero(np.bincount(labels.ravel()))[1:]
    return np.bincount(parents, minlength=ids[-1] + 1)[ids]


WORKLOADS = [
    painting(
        "measurement map, labels of M",
        lambda gt, labels: gt.measurement_map(labels, table(), "size"),
        is_filter=False,
    ),
    painting(
        "filter by a measurement, labels of M",
        lambda gt, labels: gt.filter_by(labels, table(), "size", low=SMALLEST),
        is_filter=True,
    ),
    Workload(
        f"relate {SPOTS:,} spots, labels of M",
        labels,
        {
            "ours": lambda gt, labels: gt.relate(labels, spots()).parents,
            "scipy": lambda scipy, labels: count_by_numpy(labels),
        },
        lambda labels, result: np.testing.assert_array_equal(
            result["count"], count_by_numpy(labels)
        ),
    ),
]
