"""The Euclidean distance transform."""

from collections.abc import Sequence

import numpy as np

from ...engine import DeviceArray, ceil_div, empty, upload
from ...execution import Box, Kind, Operation, Tile, as_3d, declare
from ._nearest import Metric, find_nearest, nearest_scratch
from ._packed_mask import PackedMask

_VOXELS_PER_ITEM = 1024  # in the search for the greatest cost


class DistanceTransform(Operation):
    """Give each nonzero pixel its distance to the nearest zero pixel.

    The distance is Euclidean and exact, as in `scipy.ndimage.distance_transform_edt`. What lies
    beyond the image's edge does not count as zero, so with no zero pixel the distance is infinite.

    Returns
    -------
    distance
        float32, in the units of `spacing`.

    Examples
    --------
    >>> gt.distance_transform(np.array([1, 0, 1, 1, 1, 0]), spacing=0.5)
    array([0.5, 0. , 0.5, 1. , 0.5, 0. ], dtype=float32)
    """

    name = "distance_transform"
    title = "Distance transform"
    menu = "measure"
    synonyms = ("edt", "map", "thickness")
    takes = "mask"
    uses_spacing = True
    outputs = {"distance": Kind.IMAGE}
    takes_runs = True
    merges = True

    def prepare(self) -> None:
        self._metric = Metric.of(self.spacing, self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        buffers = nearest_scratch(source, target, self._metric)
        if self.source.dtype != bool:
            buffers.append(source.size)
        if target.shape == self.source.shape:
            return buffers
        # The tile's own costs, and another tile's mask with the costs that it gives.
        wide = self._metric.dtype.itemsize
        return [*buffers, wide * target.size, source.size, (wide - 4) * target.size]

    def compute(self, tile: Tile) -> DeviceArray:
        mask, metric = tile.data.astype(bool, copy=False), self._metric
        if tile.merged is None:
            return find_nearest(mask, Box.whole(tile.source.shape), metric, "distances")
        costs = find_nearest(mask, Box.whole(tile.source.shape), metric, "costs")
        self._lower_by_others(costs, tile)
        distances, program = empty(costs.shape), metric.program(mask.dtype)
        program.launch(
            "take_roots",
            costs.size,
            costs=costs,
            count=costs.size,
            unit=metric.unit,
            distances=distances,
        )
        return distances

    def survey(self, tile: Tile) -> PackedMask:
        return PackedMask.of(tile.data.astype(bool, copy=False), tile.source)

    def merge(
        self, targets: Sequence[Box], surveys: Sequence[PackedMask]
    ) -> list[list[PackedMask]]:
        """For each tile, the others that may hold the nearest zero of a voxel, nearest first."""
        holders = [survey for survey in surveys if not survey.is_full]
        if not holders:
            return [[] for _ in targets]
        starts, stops = np.array([holder.box for holder in holders]).swapaxes(0, 1)
        weights, shares = np.array(self._metric.weights), []
        for target in targets:
            gaps = np.maximum(starts - target.stop + 1, target.start - stops + 1).clip(0)
            spans = np.maximum(stops - 1 - target.start, target.stop - starts - 1)
            least, enough = gaps**2 @ weights, (spans**2 @ weights).min()
            order = np.argsort(least)
            shares.append(
                [holders[k] for k in order[(least[order] > 0) & (least[order] <= enough)]]
            )
        return shares

    def _lower_by_others(self, costs: DeviceArray, tile: Tile) -> None:
        """Lower the costs by other tiles' zeros, within the tile's greatest distance so far."""
        metric, program = self._metric, self._metric.program(np.dtype(bool))
        reach = self._reach(costs)
        for index, other in enumerate(tile.merged):
            sites = other.box.overlap(tile.target.grown(reach))
            if not sites.size:
                continue
            part = tile.target.overlap(sites.grown(reach))
            lower = find_nearest(
                upload(other.unpacked(sites)[None]), part.within(sites), metric, "costs"
            )
            program.launch(
                "keep_least",
                part.size,
                costs=costs,
                shape=as_3d(tile.target.shape, 1),
                part=lower,
                start=as_3d(part.within(tile.target).start, 0),
                part_shape=as_3d(part.shape, 1),
            )
            del lower
            if 2 * part.size > costs.size:
                reach = self._reach(costs)
            tile.progress((index + 1) / len(tile.merged))

    def _reach(self, costs: DeviceArray) -> list[int]:
        greatest = empty(ceil_div(costs.size, _VOXELS_PER_ITEM), costs.dtype)
        program = self._metric.program(np.dtype(bool))
        program.launch(
            "find_greatest",
            greatest.size,
            costs=costs,
            count=costs.size,
            items=greatest.size,
            greatest=greatest,
            work=4 * _VOXELS_PER_ITEM,
        )
        return self._metric.reach(int(np.asarray(greatest).max()))


distance_transform = declare(DistanceTransform)
