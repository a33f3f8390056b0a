"""One sorting network for the medians of a patch of neighbouring boxes, as a table.

A CPU reads it step by step, so no size of box needs a program of its own. The rows that all boxes
of a patch share are merged once, and only the ranks that could still be a median are kept. Then
the patch is halved, and each half merges in the rows that it now shares, down to single boxes.

A `Box` here is along z and y, and each of its cells is a row as wide as the median's box.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...execution import Box
from ._sorting_networks import merging_network


class Network(NamedTuple):
    """Its first wires hold the pixels of all the boxes, in C order."""

    taps: tuple[int, ...]
    patch: tuple[int, ...]
    steps: NDArray[np.uint16]  # two wires to read, and those for their minimum and maximum
    medians: NDArray[np.uint16]  # the wire of each box, in C order
    wires: int


@dataclass(eq=False)
class _Run:
    """Sorted values: some `ranks` of what its `parts` hold together, or one pixel."""

    parts: list["_Run"]
    ranks: range
    readers: int = 0


@lru_cache(maxsize=16)
def shared_network(taps: tuple[int, ...], patch: tuple[int, ...]) -> Network:
    """For `patch` boxes along z and y, which is no more than `taps` along either."""
    merges = _Merges(taps, patch)
    wires = {pixel: [at] for at, pixel in enumerate(merges.pixels.flat)}
    count, free, steps, template = len(wires), list[int](), [], cache(_template)
    for run in merges.in_order:
        reads, writes = list[int](), list[int]()
        for part in run.parts:
            part.readers -= 1
            reads += (own := wires[part])
            if part.readers:  # else its wires may be written over
                lacking = max(len(own) - len(free), 0)
                free, count = [*range(count, count + lacking), *free], count + lacking
                free, own = free[: -len(own)], free[-len(own) :]
            writes += own
        pairs, is_first, taken = template(tuple([len(p.ranks) for p in run.parts]), run.ranks)
        written = np.array(writes)[pairs]
        steps.append(np.hstack([np.where(is_first, np.array(reads)[pairs], written), written]))
        wires[run] = [writes[at] for at in taken]
        free += set(writes).difference(wires[run])
    medians = [wires[merges.medians[box]][0] for box in np.ndindex(patch)]
    table = np.concatenate(steps).astype(np.uint16)
    return Network(taps, patch, table, np.array(medians, np.uint16), count)


class _Merges:
    """Which runs are merged into which."""

    def __init__(self, taps: tuple[int, ...], patch: tuple[int, ...]) -> None:
        self._taps, boxes = taps, Box.whole(patch)
        shape = (patch[0] + taps[0] - 1, patch[1] + taps[1] - 1, taps[2])
        self.pixels = np.reshape([_Run([], range(1)) for _ in range(math.prod(shape))], shape)
        self.in_order: list[_Run] = []
        self.medians: dict[tuple[int, ...], _Run] = {}
        self._sorted: dict[Box, _Run] = {}
        self._narrow(boxes, self._parts_of(self._shared_by(boxes)), math.prod(taps) // 2)

    def _narrow(self, boxes: Box, parts: list[_Run], rank: int) -> None:
        """`parts` hold what the boxes share. With each box's other rows, its median has `rank`."""
        shared = self._shared_by(boxes)
        unseen = math.prod(self._taps) - shared.size * self._taps[2]
        length = sum([len(part.ranks) for part in parts])
        kept = self._merge(parts, range(max(rank - unseen, 0), min(rank + 1, length)))
        if boxes.size == 1:
            self.medians[boxes.start] = kept
            return
        for half in _halves(boxes):
            wider = self._shared_by(half)
            axis = int(wider.shape[0] == shared.shape[0])
            before, after = (
                _cut(wider, axis, shared.start[axis]),
                _cut(wider, axis, shared.stop[axis]),
            )
            added = before[0] if before[0].size else after[1]
            self._narrow(half, [kept, self._sort(added)], rank - kept.ranks.start)

    def _shared_by(self, boxes: Box) -> Box:
        (z, y), (z_stop, y_stop) = boxes
        return Box((z_stop - 1, y_stop - 1), (z + self._taps[0], y + self._taps[1]))

    def _sort(self, rows: Box) -> _Run:
        if rows not in self._sorted:
            self._sorted[rows] = self._merge(self._parts_of(rows), range(rows.size * self._taps[2]))
        return self._sorted[rows]

    def _parts_of(self, rows: Box) -> list[_Run]:
        return [*map(self._sort, _halves(rows))] if rows.size > 1 else [*self.pixels[rows.start]]

    def _merge(self, parts: list[_Run], ranks: range) -> _Run:
        for part in parts:
            part.readers += 1
        self.in_order.append(run := _Run(parts, ranks))
        return run


def _halves(box: Box) -> tuple[Box, Box]:
    axis = int(box.shape[1] >= box.shape[0])
    return _cut(box, axis, box.start[axis] + box.shape[axis] // 2)


def _cut(box: Box, axis: int, at: int) -> tuple[Box, Box]:
    start, stop = [(*corner[:axis], at, *corner[axis + 1 :]) for corner in box]
    return Box(box.start, stop), Box(start, box.stop)


def _template(lengths: tuple[int, ...], ranks: range) -> tuple[Any, Any, list[int]]:
    """A merge's pairs of wires, where each wire is first read, and the wires of its ranks."""
    comparisons, taken = merging_network(lengths, ranks)
    reached, depths = [0] * sum(lengths), []
    for low, high in comparisons:
        reached[low] = reached[high] = max(reached[low], reached[high]) + 1
        depths.append(reached[low])
    # Layer by layer, so that a step seldom waits for the one before.
    pairs = np.array(comparisons, np.intp).reshape(-1, 2)[np.argsort(depths, kind="stable")]
    is_first = np.zeros(pairs.shape, bool)
    is_first.flat[np.unique(pairs, return_index=True)[1]] = True
    return pairs, is_first, taken
