"""Joining connected components across the seams between tiles.

Each tile is labelled with one extra layer on its low sides, so every pair of touching voxels
lies within some tile, and neighbouring tiles share a face. Components that hold the same voxel
of such a face are one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray
from ...execution import Box


@dataclass(frozen=True)
class Faces:
    """A tile's labels on its first and last layer along each axis, once for each run."""

    low: list[NDArray[np.int32]]
    high: list[NDArray[np.int32]]

    @classmethod
    def of(cls, labels: DeviceArray, target: Box, shape: tuple[int, ...]) -> "Faces":
        labels = labels.reshape(labels.shape[1:])  # a tile with seams is part of one frame

        def face(axis: int, end: int, is_seam: bool) -> NDArray[np.int32]:
            if not is_seam:
                return np.empty(0, np.int32)
            layer = np.atleast_1d(np.asarray(labels[(*[slice(None)] * axis, end)]))
            # Both tiles see runs begin at the same places, whatever numbers they gave them.
            begins = layer != 0
            begins[..., 1:] &= layer[..., 1:] != layer[..., :-1]
            found: NDArray[np.int32] = layer[begins]
            return found

        axes = range(labels.ndim)
        return cls(
            [face(axis, 0, target.start[axis] > 0) for axis in axes],
            [face(axis, -1, target.stop[axis] < shape[axis]) for axis in axes],
        )


def with_seam(target: Box, shape: tuple[int, ...]) -> Box:
    """The region to label for `target`."""
    return target.grown([1] * len(shape), [0] * len(shape)).clipped(shape)


def join_across_seams(
    targets: Sequence[Box], faces: Sequence[Faces], counts: Sequence[int]
) -> NDArray[np.int64]:
    """For the components of all tiles, laid end to end, the index of the first one it joins."""
    bases = np.cumsum([0, *counts]) - 1
    index_at = {target.start: index for index, target in enumerate(targets)}
    pairs = [np.empty((2, 0), np.int64)]
    for index, target in enumerate(targets):
        for axis, stop in enumerate(target.stop):
            after = index_at.get((*target.start[:axis], stop, *target.start[axis + 1 :]))
            if after is not None:
                ours = faces[index].high[axis] + bases[index]
                pairs.append(_distinct(ours, faces[after].low[axis] + bases[after]))
    return _first_of_each_group(sum(counts), np.concatenate(pairs, axis=1))


def _distinct(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.int64]:
    order = np.lexsort((first, second))
    pairs = np.stack([first[order], second[order]])
    is_new = np.ones(len(order), bool)
    is_new[1:] = (pairs[:, 1:] != pairs[:, :-1]).any(axis=0)
    return pairs[:, is_new]


def _first_of_each_group(count: int, pairs: NDArray[np.int64]) -> NDArray[np.int64]:
    """Union-find on whole arrays: hang larger roots below smaller ones, flatten, repeat."""
    parents = np.arange(count)
    involved = np.unique(pairs)
    while pairs.size:
        np.minimum.at(parents, pairs.max(axis=0), pairs.min(axis=0))
        while ((above := parents[parents[involved]]) != parents[involved]).any():
            parents[involved] = above
        pairs = parents[pairs]
        pairs = pairs[:, pairs[0] != pairs[1]]
    return parents
