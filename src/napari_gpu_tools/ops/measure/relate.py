"""Which object each spot, or smaller object, lies in."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...execution import Box, Findings, Kind, Layout, Operation, Rows, Tile, declare
from ...execution.declaration.inputs import TableInput
from ...execution.declaration.parameters import REQUIRED
from ...execution.declaration.tables import RowsByFrame, centroids_in_pixels, check_columns
from ._look_up import labels_at
from ._region_sums import RegionSums, as_ids, joined, no_objects, region_sums_scratch, sum_regions

_MOST_POINTS = 2**16  # that are looked up at once


class _Survey(NamedTuple):
    parents: RegionSums
    inside: NDArray[np.intp] | slice  # which of the run's children lie in the tile
    ids: NDArray[Any]  # of those children's parents


class Relate(Operation):
    """Count the spots or smaller objects in each labelled object, such as foci in each cell.

    A child's parent is the label of the pixel under its centroid, in the same frame. The tables
    of `find_spots` and `measure` say what steps their centroids are in; for any other table those
    are `spacing`. Labels without channels serve for the spots of every channel.

    Returns
    -------
    parents
        A row for every label, with its ``count`` of children, zeros too.
    children
        The rows of `objects`, in order of frame, with a column ``parent`` that is 0 outside.

    Examples
    --------
    >>> cells, foci = np.array([4, 4, 4, 0, 9]), np.array([1, 0, 2, 3, 0])
    >>> parents, children = gt.relate(cells, gt.measure(foci))
    >>> parents["count"].tolist(), children["parent"].tolist()
    ([2, 0], [4, 4, 0])
    """

    name = "relate"
    title = "Count within objects"
    menu = "measure"
    synonyms = ("relate", "parent", "child", "foci", "per cell", "inside", "assign")
    takes = "labels"
    positional = ("objects",)
    outputs = {"parents": Kind.TABLE, "children": Kind.TABLE}
    takes_runs = has_surveys = True

    objects = TableInput(
        REQUIRED, "The spots or objects to count, with their centroids.", may_have_more_axes=True
    ).shown("count")

    def prepare(self) -> None:
        axes = self.source.axes
        check_columns("objects", self.objects, [f"centroid_{letter}" for letter in axes.lower()])
        pixels = centroids_in_pixels(self.objects, axes, self.spacing).T
        # In place and axis by axis, since most of the time would go into fresh memory.
        flat, is_inside = np.zeros(len(self.objects)), np.ones(len(self.objects), bool)
        with np.errstate(invalid="ignore", over="ignore"):
            for along, length in zip(pixels, self.source.shape, strict=True):
                np.floor(np.add(along, 0.5, out=along), out=along)
                is_inside &= (along >= 0) & (along < length)
                flat *= length
                flat += along
        flat[~is_inside] = -1
        self._pixels = flat.astype(np.int64)  # each child's index in the flattened frame
        self._rows = RowsByFrame(self.objects)

    def describe(self) -> Layout:
        return self.source.holding(Kind.TABLE, self.source.dtype)

    def scratch(self, source: Box, target: Box) -> list[int]:
        points = min(len(self.objects), _MOST_POINTS, source.size)
        return [*region_sums_scratch(source.size), 4 * points, self.source.dtype.itemsize * points]

    def survey(self, tile: Tile) -> _Survey:
        (rows, frames), box = self._rows.of(tile.run), tile.source
        flat = self._pixels.take(rows)
        inside: NDArray[np.intp] | slice = slice(None)
        if box.shape != self.source.shape:
            inside, flat = _within(box, flat, self.source.shape)
        elif len(tile.data) > 1:
            flat += np.where(flat < 0, 0, frames * box.size)
        step, ids = min(_MOST_POINTS, box.size) * len(tile.data), [np.empty(0, tile.data.dtype)]
        for at in range(0, len(flat), step):
            ids.append(labels_at(tile.data, flat[at : at + step]))
        return _Survey(sum_regions(tile.data, box.start), inside, np.concatenate(ids))

    def report(self, findings: Findings) -> dict[str, Rows]:
        parts = [survey.parents for survey in findings.surveys]
        parts = parts or [no_objects(self.source.ndim, self.source.dtype, None)]
        parents = parts[0] if len(parts) == 1 else joined(parts)
        rows, frames = self._rows.of(findings.run) if findings.surveys else [np.empty(0, int)] * 2
        ids = np.zeros(len(rows), self.source.dtype)
        for survey in findings.surveys:
            ids[survey.inside] = survey.ids
        shared = findings.run.axes.lower()
        more = {axis: n for axis, n in self._rows.lengths.items() if axis not in shared}
        others = [name for name in self.objects if name not in (*shared, *more, "parent")]
        columns = {name: self.objects[name].to_numpy().take(rows) for name in (*more, *others)}
        attrs = self.objects.attrs
        spacing = dict(zip(self.source.axes.lower(), self.spacing, strict=True))
        children = Rows(
            columns | {"parent": as_ids(ids)},
            attrs.get("units", {}),
            frames,
            more,
            spacing | attrs.get("spacing", {}),
        )
        return {"parents": _counts(parents, children, ids), "children": children}


def _within(
    box: Box, flat: NDArray[np.int64], shape: tuple[int, ...]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Which indices into a flattened frame lie in a box of it, and their indices into that box."""
    first, last = np.ravel_multi_index(np.transpose([box.start, np.subtract(box.stop, 1)]), shape)
    near = np.flatnonzero((flat >= first) & (flat <= last))
    places = np.transpose(np.unravel_index(flat[near], shape)) - box.start
    is_inside = ((places >= 0) & (places < box.shape)).all(axis=1)
    return near[is_inside], np.ravel_multi_index(places[is_inside].T, box.shape)


def _counts(parents: RegionSums, children: Rows, ids: NDArray[Any]) -> Rows:
    """A row for each parent, at each position along the axes that only the children have."""
    shape = tuple(children.lengths.values())
    known = np.sort(parents.ids)  # an id's first place among these stands for it
    keys = parents.frames * len(known) + np.searchsorted(known, parents.ids)
    housed = np.flatnonzero(ids != 0)
    housed = housed[np.argsort(ids[housed])]  # searches in order are several times quicker
    own = np.asarray(children.frames)[housed] * len(known)
    own += np.searchsorted(known, ids[housed])
    place = [children.columns[axis][housed] for axis in children.lengths]
    full = (*shape, len(keys))
    cells = np.ravel_multi_index((*place, np.searchsorted(keys, own)), np.maximum(full, 1))
    counts = np.bincount(cells, minlength=math.prod(full))
    *positions, parent = np.indices(full).reshape(len(full), -1)
    order = np.argsort(parents.frames[parent], kind="stable")
    columns = dict(zip(children.lengths, positions, strict=True))
    columns |= {"label": as_ids(parents.ids)[parent], "count": counts}
    ordered = {name: column[order] for name, column in columns.items()}
    return Rows(ordered, {}, parents.frames[parent][order], children.lengths)


relate = declare(Relate)
