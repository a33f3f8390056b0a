"""Convex hulls of objects, from how far each of their lines reaches to the left and right."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, current_runtime, empty, full, heartbeat, kernels, to_device
from ...execution import Box, as_3d
from ._object_rows import Patches
from ._region_sums import RegionSums

_NO_REACH = -(2**30)  # of an empty line
_MOST_LINES = 2**24  # at a time on the device
_MOST_PRODUCTS = 2**22  # of lines and faces, at a time on the host
_TOLERANCE = 1e-9  # in half pixels; a voxel that is on a face belongs to the hull


class Lines(NamedTuple):
    """All the lines along x of each object's bounding box, one object after another."""

    corners: NDArray[np.int64]  # (z, y) of each object's first line
    shapes: NDArray[np.int64]  # how many it has along those
    reaches: NDArray[np.int32]  # for each line, the greatest -x and x of its object's pixels

    @classmethod
    def blank(cls, objects: RegionSums, within: Box | None = None) -> "Lines":
        starts, stops = objects.starts, objects.stops
        if within is not None:
            starts, stops = np.maximum(starts, within.start), np.minimum(stops, within.stop)
        missing = [(0, 0), (3 - starts.shape[1], 0)]
        shapes = np.pad((stops - starts).clip(0)[:, :-1], missing, constant_values=1)
        reaches = np.full((shapes.prod(axis=1).sum(), 2), _NO_REACH, np.int32)
        return cls(np.pad(starts[:, :-1], missing), shapes, reaches)

    def starts(self) -> NDArray[np.int64]:
        """Each object's first line, and then the number of lines."""
        return np.cumulative_sum(self.shapes[:, 0] * self.shapes[:, 1], include_initial=True)

    def take_in(self, part: "Lines", rows: NDArray[np.intp]) -> None:
        """Add a tile's lines. Its objects are these `rows` of ours."""
        starts = part.starts()
        owners = np.repeat(np.arange(len(rows)), np.diff(starts))
        z, y = np.divmod(np.arange(starts[-1]) - starts[owners], part.shapes[owners, 1])
        moved, own = (part.corners - self.corners[rows])[owners], rows[owners]
        lines = self.starts()[own] + (z + moved[:, 0]) * self.shapes[own, 1] + y + moved[:, 1]
        self.reaches[lines] = np.maximum(self.reaches[lines], part.reaches)


class Hulls(NamedTuple):
    counts: NDArray[np.int64]  # of pixels
    diameters: NDArray[np.float64]


def find_lines(rows: DeviceArray, objects: RegionSums, source: Box, target: Box) -> Lines:
    """Within `target`, from an image of `rows` that covers `source`."""
    lines = Lines.blank(objects, target)
    starts = lines.starts()
    for first, stop in _batches(starts, line_bytes=24):
        own, found = slice(first, stop), lines.reaches[starts[first] : starts[stop]]
        boxes = [lines.corners[own], lines.shapes[own, 1], starts[own] - starts[first]]
        reaches = full(found.shape, _NO_REACH, np.int32)
        Patches(rows.shape, target.within(source)).launch(
            kernels("measure/shapes"),
            "line_reaches",
            rows=rows,
            corner=as_3d(source.start, 0),
            boxes=to_device(np.column_stack(boxes).astype(np.int32)),
            first=first,
            objects=stop - first,
            reaches=reaches,
        )
        reaches.download_into(found)
        del reaches
    return lines


def hulls_of(lines: Lines, spacing: Sequence[float]) -> Hulls:
    return (_plane_hulls if len(spacing) == 2 else _solid_hulls)(lines, spacing)


def _batches(starts: NDArray[np.int64], line_bytes: int) -> Iterator[tuple[int, int]]:
    """Ranges of objects whose lines fit the device."""
    first = 0
    while first < len(starts) - 1:
        most = min(current_runtime().pool.available() // (2 * line_bytes), _MOST_LINES)
        stop = max(int(np.searchsorted(starts, starts[first] + most, "right")) - 1, first + 1)
        yield first, stop
        first = stop


def _plane_hulls(lines: Lines, spacing: Sequence[float]) -> Hulls:
    starts, found = lines.starts(), np.empty((len(lines.shapes), 3), np.int64)
    for first, stop in _batches(starts, line_bytes=84):
        reaches, count = lines.reaches[starts[first] : starts[stop]], stop - first
        batch = empty((count, 3), np.int64)
        kernels("measure/hulls").launch(
            "convex_hulls",
            count,
            reaches=to_device(reaches),
            starts=to_device((starts[first : stop + 1] - starts[first]).astype(np.int32)),
            objects=count,
            aspect=spacing[0] / spacing[1],
            chains=empty((4 * len(reaches) + 2 * count, 2), np.int32),
            found=batch,
            work=600 * len(reaches) / count,
        )
        batch.download_into(found[first:stop])
        del batch
    return Hulls(found[:, 0], np.hypot(found[:, 1] * spacing[0], found[:, 2] * spacing[1]) / 2)


def _solid_hulls(lines: Lines, spacing: Sequence[float]) -> Hulls:
    """Qhull takes the objects one by one, but only the ends of their lines."""
    from scipy.spatial import ConvexHull
    from scipy.spatial.distance import pdist

    hulls = Hulls(np.empty(len(lines.shapes), np.int64), np.empty(len(lines.shapes)))
    for row, (first, stop) in enumerate(itertools.pairwise(lines.starts().tolist())):
        heartbeat()
        reaches = lines.reaches[first:stop].astype(np.int64).reshape(*lines.shapes[row], 2)
        left = reaches[..., 0].max()
        hull = ConvexHull(_outer_points(reaches - [left, -left]))
        filled = _lines_within(hull.equations, reaches.shape[:2])
        hulls.counts[row] = (filled.sum(axis=2) + 1).clip(0).sum()
        hull = ConvexHull(_outer_points(filled))
        hulls.diameters[row] = pdist(hull.points[hull.vertices] * spacing).max() / 2
    return hulls


def _outer_points(reaches: NDArray[np.int64]) -> NDArray[Any]:
    """In half pixels, the middles of the faces of those voxels that can be corners of the hull."""
    is_used = reaches.sum(axis=2, keepdims=True) >= 0
    around = np.full((reaches.shape[0] + 2, reaches.shape[1] + 2, 2), _NO_REACH, np.int64)
    np.copyto(around[1:-1, 1:-1], reaches, where=is_used)
    between = np.maximum(around[:-2, 1:-1] + around[2:, 1:-1], around[1:-1, :-2] + around[1:-1, 2:])
    z, y, side = np.nonzero(is_used & (2 * reaches > between))
    voxels = 2 * np.column_stack([z, y, reaches[z, y, side] * (2 * side - 1)])
    return np.asarray(voxels[:, None] + np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3)


def _lines_within(faces: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.int64]:
    """The reaches of the voxels that lie behind all of Qhull's `faces`."""
    places = 2.0 * np.indices(shape).reshape(2, -1).T
    reaches, step = np.empty((len(places), 2), np.int64), math.ceil(_MOST_PRODUCTS / len(faces))
    slopes = np.where(abs(faces[:, 2]) < 1e-12, 0, 2 * faces[:, 2])
    for first in range(0, len(places), step):
        room = _TOLERANCE - faces[:, 3] - places[first : first + step] @ faces[:, :2].T
        found = reaches[first : first + step]
        for side, is_facing in enumerate([slopes < 0, slopes > 0]):
            found[:, side] = np.floor((room[:, is_facing] / abs(slopes[is_facing])).min(axis=1))
        found[(room[:, slopes == 0] < 0).any(axis=1)] = _NO_REACH
    return reaches.reshape(*shape, 2)
