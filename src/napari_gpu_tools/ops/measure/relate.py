"""Which object each spot, or smaller object, lies in."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...execution import Box, Findings, Kind, Layout, Operation, Rows, Run, Tile, declare
from ...execution.declaration.inputs import TableInput
from ...execution.declaration.parameters import REQUIRED
from ...execution.declaration.tables import RowsByFrame, centroids_in_pixels, check_columns
from ._look_up import labels_at
from ._region_sums import RegionSums, as_ids, joined, no_objects, region_sums_scratch, sum_regions

_PIXELS_PER_POINT, _FEWEST_POINTS = 64, 2**16  # for the points that are looked up at once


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
        # In place and axis by axis, since most of the time would go into fresh memory.
        flat, is_inside = np.zeros(len(self.objects)), np.ones(len(self.objects), bool)
        with np.errstate(invalid="ignore", over="ignore"):
            for letter, step, length in zip(axes, self.spacing, self.source.shape, strict=True):
                along = centroids_in_pixels(self.objects, letter, (step,))[:, 0]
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
        points = min(len(self.objects), _points_at_once(source))
        return [*region_sums_scratch(source.size), 4 * points, self.source.dtype.itemsize * points]

    def survey(self, tile: Tile) -> _Survey:
        (rows, frames), box = self._rows_of(tile.run), tile.source
        flat = self._pixels if rows is None else self._pixels.take(rows)
        inside: NDArray[np.intp] | slice = slice(None)
        if box.shape != self.source.shape:
            inside, flat = _within(box, flat, self.source.shape)
        elif len(tile.data) > 1:
            flat += np.where(flat < 0, 0, frames * box.size)
        step, ids = _points_at_once(box) * len(tile.data), [np.empty(0, tile.data.dtype)]
        for at in range(0, len(flat), step):
            ids.append(labels_at(tile.data, flat[at : at + step]))
        return _Survey(sum_regions(tile.data, box.start), inside, np.concatenate(ids))

    def report(self, findings: Findings) -> dict[str, Rows]:
        parts = [survey.parents for survey in findings.surveys]
        parts = parts or [no_objects(self.source.ndim, self.source.dtype, None)]
        parents = parts[0] if len(parts) == 1 else joined(parts)
        nothing = np.empty(0, np.intp)
        rows, frames = self._rows_of(findings.run) if findings.surveys else (nothing, nothing)
        ids = np.zeros(len(self.objects if rows is None else rows), self.source.dtype)
        for survey in findings.surveys:
            ids[survey.inside] = survey.ids
        shared = findings.run.axes.lower()
        more = {axis: n for axis, n in self._rows.lengths.items() if axis not in shared}
        others = [name for name in self.objects if name not in (*shared, *more, "parent")]
        given = {name: self.objects[name].to_numpy() for name in (*more, *others)}
        columns = {name: c.copy() if rows is None else c.take(rows) for name, c in given.items()}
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

    def _rows_of(self, run: Run) -> tuple[NDArray[np.intp] | None, NDArray[np.intp] | int]:
        """As from `RowsByFrame`; or None and frame 0, where a lone frame has all the rows."""
        is_shared = any(letter.lower() in self._rows.lengths for letter in run.axes)
        return self._rows.of(run) if is_shared or run.frames > 1 else (None, 0)


def _points_at_once(box: Box) -> int:
    return min(max(box.size // _PIXELS_PER_POINT, _FEWEST_POINTS), box.size)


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
    housed = np.flatnonzero(ids != 0)
    frames = np.broadcast_to(children.frames, len(ids))[housed]
    place = [children.columns[axis][housed] for axis in children.lengths]
    full = (*shape, len(parents.ids))
    rows = _rows_among(parents, frames, ids[housed])
    cells = np.ravel_multi_index((*place, rows), np.maximum(full, 1))
    counts = np.bincount(cells, minlength=math.prod(full))
    *positions, parent = np.indices(full).reshape(len(full), -1)
    order = np.argsort(parents.frames[parent], kind="stable")
    columns = dict(zip(children.lengths, positions, strict=True))
    columns |= {"label": as_ids(parents.ids)[parent], "count": counts}
    ordered = {name: column[order] for name, column in columns.items()}
    return Rows(ordered, {}, parents.frames[parent][order], children.lengths)


def _rows_among(parents: RegionSums, frames: NDArray[np.intp], ids: NDArray[Any]) -> NDArray[Any]:
    """The row of each of these objects, all of which are among the parents."""
    firsts = np.searchsorted(parents.frames, np.arange(parents.frames.max(initial=0) + 1))
    numbers = np.arange(1, len(parents.ids) + 1) - firsts[parents.frames]
    if (parents.ids == numbers).all():  # as those from `label` are
        return np.asarray(firsts[frames] + ids.astype(np.intp) - 1)
    known = np.sort(parents.ids)  # an id's first place among these stands for it
    keys = parents.frames * len(known) + np.searchsorted(known, parents.ids)
    order, rows = np.argsort(ids), np.empty(len(ids), np.intp)  # searches in order are quicker
    own = frames[order] * len(known) + np.searchsorted(known, ids[order])
    rows[order] = np.searchsorted(keys, own)
    return rows


relate = declare(Relate)
