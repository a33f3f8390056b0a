"""Linking objects into tracks, in the two rounds of linear assignment of Jaqaman et al. (2008).

The first links each frame to the next. The second gives each track that begins late an earlier
track's end, across a gap, or a mother. Both take the objects of all frames at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...execution import SILENT, Progress

Indices = NDArray[np.intp]
Numbers = NDArray[np.float64]

_MOST_CANDIDATES = 8  # an object's nearest, so that a generous distance costs no more
_BATCH = 1024  # objects; the solver's time grows with the square of their number
_LARGEST_WHOLE_FRAME = 8192  # objects; more are solved in overlapping regions
_OVERLAP = 3  # rings of competitors around such a region
_UNLINKED = 2.1  # times the dearest link: a track's end and another's start cost 1.05 each
_DOUBTFUL = 0.25  # a link that is longer than this may lose to links across gaps
_SHRINKAGE = 0.8  # a daughter that is smaller than this share of her mother shows a division
_MOST_UNEQUAL = 3  # the ratio of two sisters' sizes


class Objects(NamedTuple):
    """In order of `times`. Series that are tracked apart have times that lie far apart."""

    times: NDArray[np.int64]
    places: Numbers  # in units of the farthest that an object moves in a frame
    sizes: NDArray[np.int64]


class _Candidates(NamedTuple):
    later: Indices
    earlier: Indices
    costs: Numbers


def link(objects: Objects, max_gap: int, progress: Progress) -> tuple[Indices, Indices]:
    """For each object: the one before it in its track, and its mother. -1 stands for none."""
    everything = np.arange(len(objects.times))
    before = _assign(objects, _near(objects, everything, everything, 1), 1, progress.part(0, 2))
    if max_gap:
        before = _without_stand_ins(objects, before, max_gap)
    after = np.full(len(before), -1)
    after[before[before >= 0]] = everything[before >= 0]

    starts, ends = np.flatnonzero(before < 0), np.flatnonzero(after < 0)
    options = [_near(objects, starts, ends, steps) for steps in range(2, max_gap + 2)]
    mothers = _near(objects, starts, np.flatnonzero(after >= 0), 1)
    is_division = _looks_divided(objects, mothers.earlier, after[mothers.earlier], mothers.later)
    options.append(_picked(mothers, is_division))
    found = _assign(objects, _joined(options), max_gap + 1, progress.part(1, 2))

    before = np.where(found >= 0, found, before)
    is_daughter = (before >= 0) & (np.bincount(before + 1, minlength=1)[before + 1] > 1)
    return np.where(is_daughter, -1, before), np.where(is_daughter, before, -1)


def _without_stand_ins(objects: Objects, before: Indices, max_gap: int) -> Indices:
    """Undo the links from an object that goes missing to a neighbour that has just come back."""
    lengths = np.linalg.norm(objects.places - objects.places[before], axis=1)
    kept = np.where(lengths <= _DOUBTFUL, before, -1)
    if np.array_equal(kept, before):
        return before
    later = np.flatnonzero(kept < 0)
    earlier = np.flatnonzero(np.bincount(kept + 1, minlength=len(kept) + 1)[1:] == 0)
    options = []
    for steps in range(1, max_gap + 2):
        near = _near(objects, later, earlier, steps)
        # Here a gap costs its whole squared length and more, or a track could split into two that
        # each skip every second frame.
        costs = near.costs * steps + (steps - 1) * _DOUBTFUL**2
        options.append(_picked(near._replace(costs=costs), costs <= 1 + 1e-6))
    found = _assign(objects, _joined(options), 1, SILENT)
    is_next = (found >= 0) & (objects.times - objects.times[found] == 1)
    return np.where(is_next, found, kept)


def _picked(pairs: _Candidates, is_wanted: NDArray[np.bool_]) -> _Candidates:
    return _Candidates._make([field[is_wanted] for field in pairs])


def _joined(parts: list[_Candidates]) -> _Candidates:
    return _Candidates._make(map(np.concatenate, zip(*parts, strict=True)))


def first_of_track(before: Indices) -> Indices:
    first = np.where(before < 0, np.arange(len(before)), before)
    while not np.array_equal(farther := first[first], first):  # each pass doubles the reach
        first = farther
    return first


def _near(objects: Objects, later: Indices, earlier: Indices, steps: int) -> _Candidates:
    """The pairs that are `steps` frames and at most as many units apart."""
    from scipy.spatial import KDTree

    if not (len(later) and len(earlier)):
        return _Candidates(later[:0], earlier[:0], np.empty(0))
    # With time as a coordinate that outweighs all others, one tree serves every frame.
    apart = 2.0 * steps + np.ptp(objects.places, axis=0).max()

    def points(indices: Indices, delay: int) -> Numbers:
        return np.column_stack([(objects.times[indices] + delay) * apart, objects.places[indices]])

    tree = KDTree(points(earlier, steps), balanced_tree=False, compact_nodes=False)
    distances, found = tree.query(
        points(later, 0), _MOST_CANDIDATES, distance_upper_bound=steps * (1 + 1e-9)
    )
    rows, ranks = np.nonzero(np.isfinite(distances))
    # A wandering object's squared distance grows in step with time.
    return _Candidates(
        later[rows], earlier[found[rows, ranks]], distances[rows, ranks] ** 2 / steps
    )


def _looks_divided(
    objects: Objects, mother: Indices, sister: Indices, daughter: Indices
) -> NDArray[np.bool_]:
    """An object that only appears beside another leaves that one's size and course as they were."""
    _, places, sizes = objects
    ratios = sizes[daughter] / sizes[sister]
    has_shrunk = np.maximum(sizes[sister], sizes[daughter]) < _SHRINKAGE * sizes[mother]
    one, other = places[sister] - places[mother], places[daughter] - places[mother]
    have_parted = np.linalg.norm(one + other, axis=1) < np.linalg.norm(one, axis=1)
    return np.asarray(
        (np.maximum(ratios, 1 / ratios) <= _MOST_UNEQUAL) & (has_shrunk | have_parted)
    )


def _assign(objects: Objects, pairs: _Candidates, most_cost: float, progress: Progress) -> Indices:
    """The earlier object of each later one, or -1, at the least total cost."""
    from scipy.sparse import csr_array

    count = len(objects.times)
    chosen, is_taken = np.full(count, -1), np.zeros(count, bool)
    # All costs are raised by 1, since a sparse matrix takes 0 for no entry.
    graph = csr_array((pairs.costs + 1, (pairs.later, pairs.earlier)), shape=(count, count))
    claims = graph.T.tocsr()
    batches = _batches(objects, np.flatnonzero(np.diff(graph.indptr)))
    for done, batch in enumerate(batches):
        rows = batch
        for _ in range(_OVERLAP):
            rivals = claims[np.unique(graph[rows].indices)].indices
            rivals = np.setdiff1d(rivals[chosen[rivals] == -1], rows)
            if not len(rivals):
                break
            rows = np.concatenate([rows, rivals])
        partners = _solve(graph[rows].tocoo(), is_taken, 1 + _UNLINKED * most_cost)[: len(batch)]
        chosen[batch] = np.where(partners < 0, -2, partners)  # -2: settled, with no partner
        is_taken[partners[partners >= 0]] = True
        progress((done + 1) / len(batches))
    return chosen.clip(-1)


def _batches(objects: Objects, indices: Indices) -> list[Indices]:
    """Runs of whole frames, and compact regions of crowded ones."""
    from scipy.spatial import KDTree

    stops = [*np.flatnonzero(np.diff(objects.times[indices])) + 1, len(indices)]
    batches, start = [], 0
    for stop in stops:
        batch = indices[start:stop]
        if len(batch) > _LARGEST_WHOLE_FRAME:
            batch = batch[KDTree(objects.places[batch]).indices]  # neighbours stay together
            batches += np.array_split(batch, len(batch) // _BATCH)
        elif len(batch) >= _BATCH or (len(batch) and stop == len(indices)):
            batches.append(batch)
        else:
            continue
        start = stop
    return batches


def _solve(costs: Any, is_taken: NDArray[np.bool_], cost_of_none: float) -> Indices:
    """Each row's column, or -1. A row has a spare column of its own, which stands for none."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    is_free, spare = ~is_taken[costs.col], np.arange(costs.shape[0])
    columns, compact = np.unique(costs.col[is_free], return_inverse=True)
    values = np.concatenate([costs.data[is_free], np.full(len(spare), cost_of_none)])
    places = np.hstack([[costs.row[is_free], compact], [spare, spare + len(columns)]])
    # Whole numbers, since the solver can take very long over differences of one rounding.
    matrix = csr_array((np.rint(values * 2**30), tuple(places.astype(np.int32))))
    matched = min_weight_full_bipartite_matching(matrix)[1]
    return np.asarray(np.concatenate([columns, np.full(len(spare), -1)])[matched], np.intp)
