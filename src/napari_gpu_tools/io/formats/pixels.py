"""Pixels that are still in their file, to be read at once or on demand."""

import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..stored import Stored, colour_as_channels

Position = dict[str, int]
Window = dict[str, slice]


class Pixels(ABC):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def load(self) -> NDArray[Any]:
        """All of them, in memory."""

    @abstractmethod
    def lazy(self) -> Any:
        """An array that reads only what is asked of it."""


class Planes(Pixels):
    """Pixels that a library gives a plane, or a part of one, at a time.

    Parameters
    ----------
    lengths
        By axis letter, in order. Axes of length 1 are left out of the array, apart from `keep`.
    inner
        The letters of the axes that one call of `fetch` spans.
    fetch
        Given an index for each other axis and a slice for each inner one, returns that block.
    tile
        The chunk length of the inner axes that `fetch` can read a part of.
    """

    def __init__(
        self,
        lengths: Mapping[str, int],
        dtype: DTypeLike,
        inner: str,
        fetch: Callable[[Position, Window], Any],
        tile: Mapping[str, int] | None = None,
        keep: str = "YX",
    ) -> None:
        self._lengths, self._inner, self._fetch, self._tile = lengths, inner, fetch, tile or {}
        self.axes = "".join([a for a, length in lengths.items() if length > 1 or a in keep])
        self.shape = tuple([int(lengths[letter]) for letter in self.axes])
        self.dtype, self.ndim = np.dtype(dtype), len(self.axes)
        # Set for lazy arrays: what keeps the file open, and how another process opens it.
        self.lease: Any = None
        self.lock = threading.Lock()
        self.reopen: Any = None

    def stored(self) -> Stored:
        return Stored(self, colour_as_channels(self.axes))

    def load(self) -> NDArray[Any]:
        return self[(slice(None),) * self.ndim]

    def lazy(self) -> Any:
        import dask.array

        chunks = [self._tile.get(a, -1) if a in self._inner else 1 for a in self.axes]
        meta = np.empty((0,) * self.ndim, self.dtype)
        return dask.array.from_array(self, tuple(chunks), name=False, fancy=False, meta=meta)

    def __getitem__(self, index: tuple[int | slice, ...]) -> NDArray[Any]:
        asked = dict(zip(self.axes, index, strict=False))
        taken = {a: range(n)[asked.get(a, slice(None))] for a, n in self._lengths.items()}
        runs = {a: range(at, at + 1) if isinstance(at, int) else at for a, at in taken.items()}
        result = np.empty([len(run) for run in runs.values()], self.dtype)
        if result.size:
            self._fill(result, runs)
        return result.reshape([len(runs[a]) for a in self.axes if not isinstance(taken[a], int)])

    def __reduce__(self) -> Any:
        return self.reopen

    def _fill(self, result: NDArray[Any], runs: dict[str, range]) -> None:
        ends = {a: sorted([run[0], run[-1]]) for a, run in runs.items() if a in self._inner}
        window = {a: slice(first, last + 1) for a, (first, last) in ends.items()}
        shape = [last + 1 - first for first, last in ends.values()]
        steps = tuple([slice(None, None, runs[a].step) for a in window])
        outer = [a for a in runs if a not in window]
        for position in itertools.product(*[runs[a] for a in outer]):
            at = dict(zip(outer, position, strict=True))
            place = [runs[a].index(at[a]) if a in at else slice(None) for a in runs]
            with self.lock:
                result[tuple(place)] = np.reshape(self._fetch(at, window), shape)[steps]


def recorded_part(present: NDArray[np.bool_], axes: str) -> tuple[dict[str, int], list[str]]:
    """The lengths that leave out what a stopped acquisition never took, and notes that say so.

    `present` says which planes the file holds, over `axes`.
    """
    if present.all():
        return dict(zip(axes, present.shape, strict=True)), []
    if not present.any():
        raise ValueError("it holds no planes. The acquisition was stopped before the first")
    held, planned = int(present.sum()), present.size
    present = present[tuple([slice(at.max() + 1) for at in np.nonzero(present)])]
    for letter in "TZ":
        if letter in axes and present.shape[axes.index(letter)] > 1:
            *earlier, last = np.moveaxis(present, axes.index(letter), 0)
            # Where earlier steps differ too, a channel was left out of some on purpose.
            is_regular = all(np.array_equal(step, earlier[0]) for step in earlier)
            if is_regular and (letter == "T" or earlier[0].all()) and (last < earlier[0]).any():
                present = np.delete(present, -1, axes.index(letter))
            break
    note = f"it holds {held} of the {planned} planes that were planned"
    if dropped := held - int(present.sum()):
        note += f". The last {dropped}, of a step that was not finished, are left out"
    if blank := int((~present).sum()):
        note += f". {blank} that were never taken are blank"
    return dict(zip(axes, present.shape, strict=True)), [note]
