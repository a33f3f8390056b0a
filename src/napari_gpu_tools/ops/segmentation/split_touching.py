"""Cutting touching objects apart.

How an object is cut depends on that object alone. So a tile cuts the objects that lie within it,
and each object that meets a seam is cut on its own, in its bounding box.
"""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, format_bytes, upload
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)
from ...execution.declaration.parameters import Distance, Size
from ...execution.tiling.planning import Need, NoTileFitsError, fits
from ..measure._nearest import Metric
from ..measure._packed_mask import PackedMask
from ..measure._region_sums import RegionSums, joined, region_sums_scratch, sum_regions
from ._seams import Faces, join_across_seams, with_seam
from ._splitting import Splitting, splitting_scratch
from ._union_find import Components

Positions = NDArray[np.int64]  # flat, in the whole volume


class _Survey(NamedTuple):
    mask: PackedMask
    faces: Faces
    regions: RegionSums
    first_voxels: Positions
    meets_seam: NDArray[np.bool_]  # for each of the tile's objects
    seeds: Positions  # -1 for the seeds of objects that meet a seam


class _Cut(NamedTuple):
    """An object that meets a seam, with its parts numbered from 1 in the order of `seeds`."""

    box: Box
    seeds: Positions
    parts: bytes

    def unpacked(self, part: Box) -> NDArray[np.int32]:
        parts = np.frombuffer(zlib.decompress(self.parts), np.int32).reshape(self.box.shape)
        return parts[part.within(self.box).slices]


class _Share(NamedTuple):
    numbers: NDArray[np.int64]  # for the tile's own seeds
    cuts: list[tuple[_Cut, NDArray[np.int64]]]  # each with its parts' labels, indexed from 1


class SplitTouching(Operation):
    """Cut touching round objects apart, by a watershed on their distance map.

    A centre is a pixel that lies deeper in its object than any other within `min_distance`, and
    each centre gets a label. Without `min_radius`, every object has a centre however small it is,
    and every nonzero pixel is kept. Objects that share no pixel's face are never joined. Holes
    cause false cuts, so use `fill_holes` first. In an image larger than the device, each object's
    bounding box must fit.

    Returns
    -------
    separated
        int32, with 0 for the background, numbered in the order of the centres.

    Examples
    --------
    >>> y, x = np.mgrid[:21, :36]
    >>> discs = (np.hypot(y - 10, x - 10) < 9) | (np.hypot(y - 10, x - 25) < 9)
    >>> gt.split_touching(discs)[10, [0, 10, 17, 18, 25]].tolist()
    [0, 1, 1, 2, 2]
    """

    name = "split_touching"
    title = "Split touching objects"
    menu = "segment"
    synonyms = ("count", "watershed", "separate", "declump", "nuclei", "cells")
    takes = "mask"
    positional = ("min_distance",)
    outputs = {"separated": Kind.LABELS}
    takes_runs = True
    merges = True

    min_distance = Size(
        7,
        "The least distance between two centres in one object. A little under the objects' "
        "radius is a good start; less gives more cuts.",
        maximum=500,
        usual=(1, 50),
    ).shown("centres apart")
    # A stack's objects may be a plane or two thick, so any least radius could erase them.
    min_radius = Distance(
        0,
        "The least distance from a centre to the background. Thin spurs are then not cut off, and "
        "specks that have no such centre are removed.",
        minimum=0,
        usual=(0, 20),
    ).shown("least radius", start=lambda ndim: 2.5 if ndim == 2 else 0)

    def prepare(self) -> None:
        self._metric = Metric.of(self.spacing, self.source.shape)
        # With the margin, three pixels of 0.1 are as deep as 0.3.
        steps = min(self.min_radius / self._metric.unit * (1 - 1e-9), self._metric.far)
        self._least_cost = min(math.ceil(steps**2), self._metric.far)

    def describe(self) -> Layout:
        return self.source.holding(Kind.LABELS, np.int32)

    def region(self, target: Box) -> Box:
        return with_seam(target, self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        buffers = splitting_scratch(source, self._metric)
        if self.source.dtype != bool:
            buffers.append(source.size)
        if target.shape == self.source.shape:
            return buffers
        return [*buffers, *region_sums_scratch(source.size), 4 * (source.size - target.size)]

    def compute(self, tile: Tile) -> DeviceArray:
        mask = tile.data.astype(bool, copy=False)
        splitting = self._splitting(mask, Components(mask, 1).paint())
        if tile.merged is None:
            return splitting.paint_in_order()
        given = np.zeros(tile.source.shape, np.int32)
        for cut, numbers in tile.merged.cuts:
            shared = cut.box.overlap(tile.target)
            given[shared.within(tile.source).slices] += numbers[cut.unpacked(shared)]
        return tile.crop(splitting.paint(tile.merged.numbers, given))

    def survey(self, tile: Tile) -> _Survey:
        mask = tile.data.astype(bool, copy=False)
        components = Components(mask, 1)
        first_voxels = self._positions(components.first_voxels(), tile.source)
        objects = components.paint()
        del components
        faces = Faces.of(objects, tile.target, self.source.shape)
        regions = sum_regions(objects, tile.source.start)
        meets_seam = np.isin(regions.ids, np.concatenate([*faces.low, *faces.high]))
        splitting = self._splitting(mask, objects)
        seeds = self._positions(splitting.seeds.positions, tile.source)
        seeds[meets_seam[splitting.seeds.owners - 1]] = -1
        packed = PackedMask.of(mask, tile.source)
        return _Survey(packed, faces, regions, first_voxels, meets_seam, seeds)

    def merge(self, targets: Sequence[Box], surveys: Sequence[_Survey]) -> list[_Share]:
        starts, stops = np.array(targets).swapaxes(0, 1)
        cuts: list[_Cut] = []
        cuts_of: list[list[_Cut]] = [[] for _ in targets]
        for box, voxel in self._objects_at_seams(targets, surveys):
            mask = np.empty(box.shape, bool)
            tiles = np.flatnonzero(((starts < box.stop) & (stops > box.start)).all(1)).tolist()
            for index in tiles:
                shared = box.overlap(targets[index])
                mask[shared.within(box).slices] = surveys[index].mask.unpacked(shared)
            cuts.append(self._cut(upload(mask[None]), box, voxel))
            for index in tiles:
                cuts_of[index].append(cuts[-1])

        order = np.concatenate([[-1], *[s.seeds for s in surveys], *[cut.seeds for cut in cuts]])
        order = np.unique(order)  # -1 sorts first, and so gets the label 0
        if len(order) > 2**31:
            raise ValueError(f"mask holds {len(order) - 1} objects, more than int32 can number")
        return [
            _Share(
                np.searchsorted(order, survey.seeds),
                [(cut, np.searchsorted(order, np.append(-1, cut.seeds))) for cut in own],
            )
            for survey, own in zip(surveys, cuts_of, strict=True)
        ]

    def _splitting(self, mask: DeviceArray, objects: DeviceArray) -> Splitting:
        return Splitting(mask, objects, self._metric, self.min_distance, self._least_cost)

    def _objects_at_seams(
        self, targets: Sequence[Box], surveys: Sequence[_Survey]
    ) -> list[tuple[Box, int]]:
        """For each object that meets a seam: its bounding box grown by 1, and one of its voxels."""
        shape, counts = self.source.shape, [len(survey.first_voxels) for survey in surveys]
        objects = join_across_seams(targets, [survey.faces for survey in surveys], counts)
        numbered = zip(surveys, np.split(objects, np.cumsum(counts)[:-1]), strict=True)
        whole = joined([survey.regions._replace(ids=ids) for survey, ids in numbered])
        chosen = np.concatenate([survey.meets_seam for survey in surveys])[whole.ids]
        voxels = np.concatenate([survey.first_voxels for survey in surveys])[whole.ids[chosen]]
        corners = zip(whole.starts[chosen].tolist(), whole.stops[chosen].tolist(), strict=True)
        boxes = [Box(*pair).grown([1] * len(shape)).clipped(shape) for pair in corners]
        if boxes:
            self._check_fits(max(boxes, key=lambda box: box.size))
        return list(zip(boxes, voxels.tolist(), strict=True))

    def _check_fits(self, box: Box) -> None:
        need = Need.of([box.size, 4 * box.size, *splitting_scratch(box, self._metric)], box.size)
        if not fits(need):
            raise NoTileFitsError(
                f"One object of the mask spans {box.shape} pixels from {box.start}, and "
                f"splitting it needs {format_bytes(need.total)} of device memory at once. "
                "Raise the memory limit, or part the objects first, as with a higher threshold."
            )

    def _cut(self, mask: DeviceArray, box: Box, voxel: int) -> _Cut:
        objects = Components(mask, 1).paint()
        place = np.subtract(np.unravel_index(voxel, self.source.shape), box.start)
        owner = np.asarray(objects[0, *place])
        splitting = self._splitting(mask, objects)
        is_own = splitting.seeds.owners == owner
        parts = np.asarray(splitting.paint(np.cumsum(is_own) * is_own))
        seeds = self._positions(splitting.seeds.positions[is_own], box)
        return _Cut(box, seeds, zlib.compress(parts.tobytes(), 1))

    def _positions(self, inside: NDArray[np.int32], box: Box) -> Positions:
        places = tuple(map(np.add, np.unravel_index(inside, box.shape), box.start))
        return np.asarray(np.ravel_multi_index(places, self.source.shape), np.int64)


split_touching = declare(SplitTouching)
