"""The seeded watershed of a frame that is cut into tiles.

Neighbouring tiles share a layer of voxels, their seam. Once the seams' labels are known, they serve
as markers and each tile can be flooded alone. To find them, each tile is reduced to the passes that
join its seam voxels to each other and to its markers, and the host floods that small graph.

The distances across plateaus order the passes and can depend on any tile, so they come first.
"""

import math
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, full, upload
from ...execution import Box, as_3d
from ...execution.tiling.planning import Need, plan_tiles
from ._flooding import BASIN, MARKER, NO_PASS, UNREACHED, Landscape, pass_order, sweep, sweep_order
from ._seams import with_seam

# A node of the graph is a seam voxel's flat position in the frame, or this plus a marker's id.
_MARKED = 2**62
_LEAST_MARKED = _MARKED - 2**31


class _Packed(NamedTuple):
    """An array that is mostly runs of one value, compressed while it waits on the host."""

    data: bytes
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: DeviceArray | NDArray[Any]) -> "_Packed":
        return cls(zlib.compress(np.asarray(array).tobytes(), 1), array.dtype, array.shape)

    def unpacked(self) -> NDArray[Any]:
        return np.frombuffer(zlib.decompress(self.data), self.dtype).reshape(self.shape)


class Survey(NamedTuple):
    """A tile with its seams. Each array has a leading axis of one frame."""

    image: NDArray[Any]
    markers: _Packed
    mask: _Packed | None
    level_sides: _Packed
    distances: _Packed

    @classmethod
    def of(cls, landscape: Landscape) -> "Survey":
        image, markers, mask = landscape
        _, level_sides, distances = landscape.plateaus()
        return cls(
            np.asarray(image),
            _Packed.of(markers),
            None if mask is None else _Packed.of(mask),
            _Packed.of(level_sides),
            _Packed.of(distances),
        )


class Share(NamedTuple):
    """What a tile needs to be flooded alone."""

    distances: _Packed
    markers: _Packed  # with the seams' labels among them

    def flood(self, image: DeviceArray, mask: DeviceArray | None) -> DeviceArray:
        landscape = Landscape(image, upload(self.markers.unpacked()), mask)
        return landscape.flood_with(landscape.plateaus().sides, upload(self.distances.unpacked()))


class _Passes(NamedTuple):
    """Each array has a row for either end of the passes."""

    nodes: NDArray[np.int64]
    heights: NDArray[Any]
    distances: NDArray[np.uint16]
    positions: NDArray[np.int64]


def share_out(
    shape: tuple[int, ...], targets: Sequence[Box], surveys: Sequence[Survey]
) -> list[Share]:
    """Each tile's share, from the surveys of a grid of tiles that covers a frame."""
    boxes = [with_seam(target, shape) for target in targets]
    distances = _swept_distances(shape, boxes, surveys)
    seams, parts = [], []
    for target, box, survey in zip(targets, boxes, surveys, strict=True):
        seams.append(_open_seam_voxels(survey, target, box, shape))
        parts.append(_reduce(survey, distances[box.slices][None], seams[-1], box, shape))
    passes = _Passes(*[np.concatenate(field, axis=1) for field in zip(*parts, strict=True)])
    order = pass_order(passes.heights, passes.distances, passes.positions)
    nodes, labels = _flood_graph(passes.nodes[:, order])

    shares = []
    for box, survey, seam in zip(boxes, surveys, seams, strict=True):
        markers, positions = survey.markers.unpacked().copy(), _in_frame(seam, box, shape)
        found = np.searchsorted(nodes, positions)
        markers.flat[seam] = np.where(nodes[found] == positions, labels[found], 0)
        shares.append(Share(_Packed.of(distances[box.slices][None]), _Packed.of(markers)))
    return shares


def _swept_distances(
    shape: tuple[int, ...], boxes: Sequence[Box], surveys: Sequence[Survey]
) -> NDArray[np.uint16]:
    """The whole frame's distances. Each sweep takes bundles of whole lines to the device."""
    level_sides, distances = np.zeros(shape, np.uint8), np.full(shape, UNREACHED, np.uint16)
    for box, survey in zip(boxes, surveys, strict=True):
        level_sides[box.slices] |= survey.level_sides.unpacked()[0]
        distances[box.slices] = np.minimum(distances[box.slices], survey.distances.unpacked()[0])
    volume = as_3d(shape, 1)
    for axis in sweep_order(volume):
        lines = (math.prod(volume[:axis]), volume[axis], math.prod(volume[axis + 1 :]))
        for index in _bundles(*lines):
            bundle = upload(distances.reshape(lines)[index])
            sweep(upload(level_sides.reshape(lines)[index]), bundle, axis, bundle.shape[-1])
            distances.reshape(lines)[index] = np.asarray(bundle)
            del bundle
    return distances


def _bundles(outer: int, length: int, inner: int) -> list[tuple[slice, ...]]:
    """Parts of an array of this shape that fit the device and keep its middle axis whole."""

    def need_of(box: Box) -> Need:
        return Need.of([box.size * length, 2 * box.size * length], box.size * length)

    boxes = plan_tiles(Box.whole((outer, inner)), need_of)
    return [(box.slices[0], slice(None), box.slices[1]) for box in boxes]


def _open_seam_voxels(
    survey: Survey, target: Box, box: Box, shape: tuple[int, ...]
) -> NDArray[np.intp]:
    """Flat positions in `box` of the voxels that it shares, that are unmarked and in the mask."""
    is_open = np.ones(box.shape, bool)
    starts = [int(start > 0) for start in target.start]
    stops = [n - (stop < end) for n, stop, end in zip(box.shape, target.stop, shape, strict=True)]
    is_open[tuple(map(slice, starts, stops))] = False
    is_open &= survey.markers.unpacked()[0] == 0
    if survey.mask is not None:
        is_open &= survey.mask.unpacked()[0]
    return np.flatnonzero(is_open)


def _reduce(
    survey: Survey,
    distances: NDArray[np.uint16],
    seam: NDArray[np.intp],
    box: Box,
    shape: tuple[int, ...],
) -> _Passes:
    """The passes of a tile that can decide a seam voxel's label: at most one for each of those."""
    # Flooding from seams and markers alike, with links for ids, makes a basin of each seam voxel.
    markers = survey.markers.unpacked()
    marked, roots = np.flatnonzero(markers), np.zeros(markers.shape, np.uint32)
    roots.flat[marked], roots.flat[seam] = MARKER + marked, BASIN + np.arange(len(seam))
    mask = None if survey.mask is None else upload(survey.mask.unpacked())
    landscape = Landscape(upload(survey.image), upload(roots.view(np.int32)), mask)
    swept = upload(distances)
    links = landscape.flood_with(landscape.plateaus().sides, swept)

    crossed = full(len(seam) + 1, NO_PASS, np.uint32)
    landscape.join_basins(links, len(seam), landscape.plateaus().sides, swept, crossed)
    passes = np.asarray(crossed).astype(np.int64)
    later, side = np.divmod(passes[passes != NO_PASS], 3)
    ends = np.stack([later - np.array([*landscape.steps, 1])[side], later])

    owners = np.asarray(links).view(np.uint32).take(ends).astype(np.int64)
    is_marked, nodes = owners >= MARKER, np.empty(ends.shape, np.int64)
    nodes[is_marked] = markers.take(owners[is_marked] - MARKER).astype(np.int64) + _MARKED
    nodes[~is_marked] = _in_frame(seam[owners[~is_marked] - BASIN], box, shape)
    positions = _in_frame(ends.ravel(), box, shape).reshape(ends.shape)
    return _Passes(nodes, survey.image.take(ends), distances.take(ends), positions)


def _flood_graph(pairs: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The sorted nodes and their labels, from pairs of nodes with the lowest pass first.

    The rounds are those of the device. The last node is no voxel, so every search finds a place.
    """
    nodes = np.unique(np.append(pairs, _MARKED))
    ends, is_marked = np.searchsorted(nodes, pairs), nodes >= _LEAST_MARKED
    groups = np.arange(len(nodes))
    while (ends := ends[:, (ends[0] != ends[1]) & ~is_marked[ends].all(axis=0)]).size:
        count = ends.shape[1]
        lowest, parents = np.full(len(nodes), count), np.arange(len(nodes))
        for row in ends:
            np.minimum.at(lowest, row, np.arange(count))
        joining = np.flatnonzero((lowest < count) & ~is_marked)
        parents[joining] = beyond = ends[:, lowest[joining]].sum(axis=0) - joining
        staying = joining[(parents[beyond] == joining) & (joining < beyond)]
        parents[staying] = staying
        while ((above := parents[parents[joining]]) != parents[joining]).any():
            parents[joining] = above
        groups, ends = parents[groups], parents[ends]
    return nodes, np.where(is_marked[groups], nodes[groups] - _MARKED, 0)


def _in_frame(inside: NDArray[Any], box: Box, shape: tuple[int, ...]) -> NDArray[np.int64]:
    places = tuple(map(np.add, np.unravel_index(inside, box.shape), box.start))
    return np.asarray(np.ravel_multi_index(places, shape), np.int64)
