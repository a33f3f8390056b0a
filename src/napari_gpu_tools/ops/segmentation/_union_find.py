"""Connected components of one tile, on the device."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, bits_of, ceil_div, empty, kernels, table, traits
from ...execution import as_3d

_WORDS_PER_ITEM = 8
_FEW_RUNS = 16  # even a GPU's lone work-item is through these before another launch
_HOPS = 6
_RUNS_PER_ITEM = 8  # of flatten_roots


class RankedBits:
    """A bit set, with the number of set bits before each of its words."""

    def __init__(self, words: DeviceArray, count: int) -> None:
        forest = kernels("segmentation/union_find")
        groups = ceil_div(count, _WORDS_PER_ITEM * forest.group)
        items = groups * forest.group
        self.words, self.ranks = words, empty(words.size, np.int32)
        # Sized by the buffer, not by the count, which changes with the image's content.
        most_groups = ceil_div(words.size, _WORDS_PER_ITEM * forest.group)
        item_ranks = empty(most_groups * forest.group, np.int32)
        self._totals, self._groups = empty(most_groups + 1, np.int32), groups
        shared = (words, count, _WORDS_PER_ITEM, item_ranks, self._totals)
        forest.launch("count_bits", items, *shared)
        forest.launch("rank_groups", 1, self._totals, groups)
        forest.launch("rank_words", items, *shared, self.ranks)

    def count(self) -> int:
        """How many bits are set. This waits for the device."""
        return int(np.asarray(self._totals)[self._groups])


class Components:
    """The components of a run of frames, numbered from 1 in the raster order of their first voxels.

    Equal nonzero integers that touch belong together; for bool and floats, any nonzero values.
    """

    def __init__(self, data: DeviceArray, connectivity: int) -> None:
        self._size = data.size
        # A last axis of length 1 would make each voxel a run.
        shape = (*as_3d([n for n in data.shape[1:] if n > 1], 1), len(data))
        words = ceil_div(data.size, 32)
        bits, by_value = bits_of(data.dtype), data.dtype.kind in "iu"
        significant = np.iinfo(bits).max >> (data.dtype.kind == "f")
        pixels, forest = kernels("segmentation/label", T=bits), kernels("segmentation/union_find")

        self._foreground, starts = empty(words, np.uint32), empty(words, np.uint32)
        found = (significant, by_value, self._foreground, starts)
        pixels.launch("find_runs", words, data, data.size, shape[2], *found, work=128)
        self._starts = RankedBits(starts, words)
        self._runs = runs = self._starts.count()

        # A power of two, so that a moving threshold finds these buffers in the pool.
        room = min(1 << runs.bit_length(), most_runs(data.shape, data.dtype))
        self._canvas = empty(data.shape, np.int32)
        parents = self._canvas  # it is free until the labels are painted
        self._labels, is_root = empty(room, np.int32), empty(ceil_div(room, 32), np.uint32)
        roots, root_words = self._labels, ceil_div(runs, 32)
        contacts = (data, shape, by_value, connectivity, self._foreground, starts)
        work = 100 + 400 * runs / words

        forest.launch("plant", runs, parents, runs)
        for is_second_pass in (False, True):
            links = (self._starts.ranks, is_second_pass, roots, parents)
            pixels.launch("link_runs", words, *contacts, *links, work=work)
            _find_roots(parents, runs, is_root, roots, is_second_pass)
        self._roots = RankedBits(is_root, root_words)
        forest.launch("number_runs", runs, parents, runs, is_root, self._roots.ranks, roots)

    def number_by_frame(self) -> None:
        """Start the numbers again in each frame."""
        frames, starts, roots = len(self._canvas), self._starts, self._roots
        if frames > 1 and self._runs:
            kernels("segmentation/union_find").launch(
                "number_by_frame",
                starts.words.size,
                starts=starts.words,
                ranks=starts.ranks,
                words=starts.words.size,
                frame_size=self._size // frames,
                is_root=roots.words,
                root_ranks=roots.ranks,
                labels=self._labels,
            )

    def paint(self, numbers: NDArray[Any] | None = None) -> DeviceArray:
        """The int32 label image, with ``numbers[k - 1]`` in place of k if given. Call it once."""
        forest, starts = kernels("segmentation/union_find"), self._starts
        if numbers is not None:
            renumbering = (self._labels, self._runs, table(numbers, np.int32))
            forest.launch("renumber_runs", self._runs, *renumbering)
        runs = (self._foreground, starts.words, starts.ranks, self._labels)
        forest.launch("paint", ceil_div(self._size, 4), *runs, self._size, self._canvas)
        return self._canvas

    def first_voxels(self) -> NDArray[np.int32]:
        """The flat position at which each component begins."""
        starts, roots = self._starts, self._roots
        positions = empty(roots.count(), np.int32)
        words = starts.words.size
        arguments = (starts.words, starts.ranks, words, roots.words, roots.ranks, positions)
        kernels("segmentation/union_find").launch("first_voxels", words, *arguments)
        return np.asarray(positions)


def _find_roots(
    parents: DeviceArray, runs: int, is_root: DeviceArray, roots: DeviceArray, is_second_pass: bool
) -> None:
    """Fill `is_root`, and bring about that ``parents[roots[run]]`` is each run's root."""
    forest, climbing = kernels("segmentation/union_find"), (parents, runs, is_root, roots)
    forest.launch("mark_roots", ceil_div(runs, 32), parents, runs, is_root)
    if traits().is_cpu or runs <= _FEW_RUNS:
        forest.launch("resolve_in_order", 1, parents, runs, roots, work=4 * runs)
    elif is_second_pass:
        forest.launch("flatten_roots", ceil_div(runs, _RUNS_PER_ITEM), *climbing, work=256)
    else:
        forest.launch("skip_ancestors", runs, parents, runs, _HOPS, roots)
        forest.launch("skip_ancestors", runs, roots, runs, _HOPS, parents)
        forest.launch("find_roots", runs, *climbing)


def most_runs(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    *rows, width = shape
    return math.prod(rows) * (width if dtype.kind in "iu" else (width + 1) // 2)


def components_scratch(shape: tuple[int, ...], dtype: np.dtype[Any]) -> list[int]:
    """The buffers that `Components` holds at worst, besides the label image that it paints."""
    depth, height, width = as_3d(shape, 1)
    bit_set = ceil_div(depth * height * width, 32) * 4
    return [4 * most_runs(shape, dtype), *[bit_set] * 5, bit_set // 8 + 2048]
