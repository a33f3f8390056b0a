"""Labelling connected components."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)
from ...execution.declaration.parameters import (
    Integer,
    optional,
)
from ._seams import Faces, join_across_seams, with_seam
from ._union_find import Components, components_scratch, most_runs


class _Survey(NamedTuple):
    faces: Faces
    first_voxels: NDArray[np.int64]  # flat positions in the whole volume


class Label(Operation):
    """Give each connected object its own number, as `skimage.measure.label` does.

    In an integer image, touching pixels belong together if they are equal. In a float image,
    all nonzero pixels are foreground.

    Returns
    -------
    labels
        int32, with 0 for the background, numbered in the order of each object's first pixel.

    Examples
    --------
    >>> gt.label(np.array([1, 1, 0, 1, 2, 2]))
    array([1, 1, 0, 2, 3, 3], dtype=int32)
    """

    name = "label"
    title = "Label"
    menu = "segment"
    synonyms = ("count", "connected", "components", "particles", "nuclei", "cells")
    outputs = {"labels": Kind.LABELS}
    takes_runs = True
    merges = True

    connectivity = optional(
        Integer(
            None,
            "Along how many axes at once neighbours may lie: 1 joins across faces only. "
            "By default, diagonal neighbours join too.",
            minimum=1,
            maximum=3,
        )
    ).shown(
        "join across",
        advanced=True,
        words={None: "corners too", 1: "sides only", 2: "2 axes at once", 3: "3 axes at once"},
    )

    def prepare(self) -> None:
        ndim = self.source.ndim
        if self.connectivity is not None and self.connectivity > ndim:
            raise ValueError(
                f"connectivity must be from 1 to {ndim}, the number of spatial axes "
                f"({self.source.axes}), not {self.connectivity}"
            )

    def describe(self) -> Layout:
        return self.source.holding(Kind.LABELS, np.int32)

    def region(self, target: Box) -> Box:
        return with_seam(target, self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        buffers = components_scratch(source.shape, self.source.dtype)
        if target.shape == self.source.shape:
            return buffers
        # The table of components is freed before the target is cropped, so only its excess over
        # the target's size counts.
        table_bytes = 4 * most_runs(source.shape, self.source.dtype)
        return [*buffers, 4 * source.size, max(table_bytes - 4 * target.size, 0)]

    def compute(self, tile: Tile) -> DeviceArray:
        components = self._components(tile)
        components.number_by_frame()
        return tile.crop(components.paint(tile.merged))

    def survey(self, tile: Tile) -> _Survey:
        components = self._components(tile)
        inside = np.unravel_index(components.first_voxels(), tile.source.shape)
        places = tuple(map(np.add, inside, tile.source.start))
        faces = Faces.of(components.paint(), tile.target, self.source.shape)
        return _Survey(faces, np.ravel_multi_index(places, self.source.shape).astype(np.int64))

    def merge(self, targets: Sequence[Box], surveys: Sequence[_Survey]) -> list[NDArray[np.int32]]:
        counts = [len(survey.first_voxels) for survey in surveys]
        objects = join_across_seams(targets, [survey.faces for survey in surveys], counts)
        beginnings = np.concatenate([survey.first_voxels for survey in surveys])
        np.minimum.at(beginnings, objects, beginnings.copy())
        distinct, ranks = np.unique(beginnings[objects], return_inverse=True)
        if len(distinct) > np.iinfo(np.int32).max:
            raise ValueError(f"image holds {len(distinct)} objects, more than int32 can number")
        return np.split((ranks + 1).astype(np.int32), np.cumsum(counts)[:-1])

    def _components(self, tile: Tile) -> Components:
        return Components(tile.data, self.connectivity or self.source.ndim)


label = declare(Label)
