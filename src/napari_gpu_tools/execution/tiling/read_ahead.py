"""Reading chunked arrays in large windows, so that frames and tiles do not each decode a chunk.

For a dask array, reading a chunk may mean running its whole graph again: a lazy threshold, for
one, reads all of a frame for any part of its result.
"""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.array.foreign import is_from
from ...engine.memory.dtypes import Index
from .boxes import Box

MOST_WINDOW_BYTES = 512 * 2**20
FIRST_WINDOW_BYTES = 32 * 2**20  # small, so that progress and a cancel are soon heard
_GROWTH = 4


def with_read_ahead(array: Any, axes: str, looped: str) -> Any:
    """`array` wrapped for a call that loops over `looped`, or itself if that gains nothing."""
    chunks = getattr(array, "chunks", None)
    if not chunks or not math.prod(array.shape):
        return array
    frame_axes = [axes.index(letter) for letter in looped if letter in axes]
    order = frame_axes + [axis for axis in range(len(axes)) if axis not in frame_axes]
    if is_from(array, "dask.array", "Array"):
        return ReadAhead(array, [[0, *itertools.accumulate(sizes)] for sizes in chunks], order)
    if is_from(array, "zarr", "Array") and any(chunks[axis] > 1 for axis in frame_axes):
        edges = [[*range(0, n, size), n] for n, size in zip(array.shape, chunks, strict=True)]
        return ReadAhead(array, edges, order)
    return array


class ReadAhead:
    """An array that keeps the last window that it read. Slices must have a step of 1.

    Parameters
    ----------
    edges
        Where its chunks begin and end along each axis.
    order
        Its axes, from the one that the reader advances along most slowly.
    """

    def __init__(self, array: Any, edges: Sequence[Sequence[int]], order: Sequence[int]) -> None:
        self.shape, self.dtype = tuple(array.shape), np.dtype(array.dtype)
        self._array, self._edges, self._order = array, edges, order
        self._window, self._values = Box.whole([0] * len(edges)), np.empty(0, self.dtype)
        self._most = MOST_WINDOW_BYTES // self.dtype.itemsize
        self._ahead = self._least = FIRST_WINDOW_BYTES // self.dtype.itemsize
        self._served = 0  # elements, from this window

    def __getitem__(self, index: Index) -> NDArray[Any]:
        """What NumPy would give, except that an integer keeps its axis."""
        slices = [at if isinstance(at, slice) else slice(at, at + 1) for at in index]
        slices += [slice(None)] * (len(self.shape) - len(slices))
        ends = [at.indices(n)[:2] for at, n in zip(slices, self.shape, strict=True)]
        box = Box(*zip(*ends, strict=True))
        if not box.size:
            return np.empty(box.shape, self.dtype)
        if box.overlap(self._window) != box:
            self._adapt()
            window = self._window_around(box)
            # The old window is freed first, and is not served again if the read fails.
            self._window, self._values = Box(box.start, box.start), np.empty(0, self.dtype)
            self._values = np.asarray(self._array[window.slices])
            self._window, self._served = window, 0
        self._served += box.size
        return self._values[box.within(self._window).slices]

    def _adapt(self) -> None:
        """Look further ahead while that pays, and less far for a reader that jumps about."""
        if not self._window.size:
            return
        if math.prod(self.shape) <= self._most:
            self._ahead = self._most
        elif _GROWTH * self._served >= self._window.size:
            self._ahead = min(self._ahead * _GROWTH, self._most)
        else:
            self._ahead = self._least

    def _window_around(self, box: Box) -> Box:
        """`box`, grown to the edges of its chunks, and then over the chunks that come next."""
        start, stop = list(box.start), list(box.stop)

        def room(axis: int, most: int) -> int:
            others = Box(tuple(start), tuple(stop)).size // (stop[axis] - start[axis])
            return max(most // others, stop[axis] - start[axis])

        for axis in reversed(self._order):
            edges, length = self._edges[axis], room(axis, self._most)
            stop[axis] = min(edges[bisect.bisect_left(edges, stop[axis])], start[axis] + length)
            start[axis] = max(edges[bisect.bisect(edges, start[axis]) - 1], stop[axis] - length)
        for axis in reversed(self._order):
            edges, length = self._edges[axis], room(axis, self._ahead)
            if length < self.shape[axis]:
                stop[axis] = max(edges[bisect.bisect(edges, start[axis] + length) - 1], stop[axis])
                break
            start[axis], stop[axis] = 0, self.shape[axis]
        return Box(tuple(start), tuple(stop))
