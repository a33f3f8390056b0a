"""Connected components of one tile, on the device."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, bits_of, ceil_div, empty, kernels, table, traits
from ...execution import as_3d

_WORDS_PER_ITEM = 8
_FEW_RUNS = 16  # one work-item resolves this many sooner than further launches would
_HOPS = 6  # how many parents up skip_ancestors goes
_RUNS_PER_ITEM = 8  # of flatten_roots


class RankedBits:
    """A bit set, with the number of set bits before each of its words."""

    def __init__(self, words: DeviceArray, count: int) -> None:
        union_find = kernels("segmentation/union_find")
        groups = ceil_div(count, _WORDS_PER_ITEM * union_find.group)
        items = groups * union_find.group
        self.words, self.ranks = words, empty(words.size, np.int32)
        # Sized by the buffer: `count` changes with the image's content, and sizes that do not
        # change are found in the pool again.
        most_groups = ceil_div(words.size, _WORDS_PER_ITEM * union_find.group)
        item_ranks = empty(most_groups * union_find.group, np.int32)
        self._totals, self._groups = empty(most_groups + 1, np.int32), groups
        shared: dict[str, Any] = {
            "words": words,
            "count": count,
            "each": _WORDS_PER_ITEM,
            "item_ranks": item_ranks,
        }
        union_find.launch("count_bits", items, group_totals=self._totals, **shared)
        union_find.launch("rank_groups", 1, totals=self._totals, count=groups)
        union_find.launch("rank_words", items, group_ranks=self._totals, ranks=self.ranks, **shared)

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
        pixels = kernels("segmentation/label", T=bits)
        union_find = kernels("segmentation/union_find")

        self._foreground, starts = empty(words, np.uint32), empty(words, np.uint32)
        pixels.launch(
            "find_runs",
            words,
            source=data,
            count=data.size,
            width=shape[2],
            significant=significant,
            by_value=by_value,
            foreground=self._foreground,
            starts=starts,
            work=128,
        )
        self._starts = RankedBits(starts, words)
        self._runs = runs = self._starts.count()

        # A power of two, so that a moving threshold finds these buffers in the pool.
        room = min(1 << runs.bit_length(), most_runs(data.shape, data.dtype))
        self._result = empty(data.shape, np.int32)
        parents = self._result  # the result's buffer serves as scratch until `paint`
        self._labels, is_root = empty(room, np.int32), empty(ceil_div(room, 32), np.uint32)
        roots, root_words = self._labels, ceil_div(runs, 32)
        work = 100 + 400 * runs / words

        union_find.launch("plant", runs, parents=parents, runs=runs)
        for is_second_pass in (False, True):
            pixels.launch(
                "link_runs",
                words,
                source=data,
                shape=shape,
                by_value=by_value,
                connectivity=connectivity,
                foreground=self._foreground,
                starts=starts,
                ranks=self._starts.ranks,
                is_second_pass=is_second_pass,
                roots=roots,
                parents=parents,
                work=work,
            )
            _find_roots(parents, runs, is_root, roots, is_second_pass)
        self._roots = RankedBits(is_root, root_words)
        union_find.launch(
            "number_runs",
            runs,
            parents=parents,
            runs=runs,
            is_root=is_root,
            root_ranks=self._roots.ranks,
            roots=roots,
        )

    def number_by_frame(self) -> None:
        """Start the numbers again in each frame."""
        frames, starts, roots = len(self._result), self._starts, self._roots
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
        union_find, starts = kernels("segmentation/union_find"), self._starts
        if numbers is not None:
            union_find.launch(
                "renumber_runs",
                self._runs,
                labels=self._labels,
                runs=self._runs,
                numbers=table(numbers, np.int32),
            )
        union_find.launch(
            "paint",
            ceil_div(self._size, 4),
            foreground=self._foreground,
            starts=starts.words,
            ranks=starts.ranks,
            labels=self._labels,
            count=self._size,
            target=self._result,
        )
        return self._result

    def first_voxels(self) -> NDArray[np.int32]:
        """The flat position at which each component begins."""
        starts, roots = self._starts, self._roots
        positions = empty(roots.count(), np.int32)
        words = starts.words.size
        kernels("segmentation/union_find").launch(
            "first_voxels",
            words,
            starts=starts.words,
            ranks=starts.ranks,
            words=words,
            is_root=roots.words,
            root_ranks=roots.ranks,
            positions=positions,
        )
        return np.asarray(positions)


def _find_roots(
    parents: DeviceArray, runs: int, is_root: DeviceArray, roots: DeviceArray, is_second_pass: bool
) -> None:
    """Fill `is_root`, and fill `roots` so that ``parents[roots[run]]`` is each run's root."""
    launch = partial(kernels("segmentation/union_find").launch, runs=runs)
    launch("mark_roots", ceil_div(runs, 32), parents=parents, is_root=is_root)
    if traits().is_cpu or runs <= _FEW_RUNS:
        launch("resolve_in_order", 1, parents=parents, roots=roots, work=4 * runs)
    elif is_second_pass:
        items = ceil_div(runs, _RUNS_PER_ITEM)
        launch(
            "flatten_roots", items, parents=parents, is_root=is_root, first_roots=roots, work=256
        )
    else:
        launch("skip_ancestors", runs, parents=parents, hops=_HOPS, ancestors=roots)
        launch("skip_ancestors", runs, parents=roots, hops=_HOPS, ancestors=parents)
        launch("find_roots", runs, parents=parents, is_root=is_root, roots=roots)


def most_runs(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    *rows, width = shape
    return math.prod(rows) * (width if dtype.kind in "iu" else (width + 1) // 2)


def components_scratch(shape: tuple[int, ...], dtype: np.dtype[Any]) -> list[int]:
    """The buffers that `Components` holds at worst, besides the label image that it paints."""
    depth, height, width = as_3d(shape, 1)
    bit_set = ceil_div(depth * height * width, 32) * 4
    return [4 * most_runs(shape, dtype), *[bit_set] * 5, bit_set // 8 + 2048]
