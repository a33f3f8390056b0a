"""Connected components of one tile, on the device."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, empty, kernels, table, traits
from ...execution import as_3d
from ..statistics._notes import BITS

_BLOCK = 256  # words that are ranked together
_GROUP = 128  # most blocks have fewer runs than that
_FEW_RUNS = 64  # one work-item resolves this many sooner than further launches would
_MOST_HOPS = 48  # up a tree in one launch of skip_ancestors, if that spares another launch
_LAUNCH_BOUND_RUNS = 2**21  # up to here, a launch costs more than the hops that it would spare
_GROUPS_PER_UNIT = 16  # of the kernels that go through all runs
_PAINTED = 16  # voxels for each work-item


class RankedBits:
    """A bit set, with room for its ranks as in ranks.h."""

    def __init__(self, words: DeviceArray) -> None:
        self.words, self.ranks = words, empty(words.size, np.uint16)
        self.blocks = ceil_div(words.size, _BLOCK)
        self.block_ranks = empty(self.blocks + 1, np.int32)
        self.arguments: dict[str, Any] = {
            "words": words,
            "ranks": self.ranks,
            "block_ranks": self.block_ranks,
        }

    @classmethod
    def of(cls, words: DeviceArray) -> "RankedBits":
        ranked, union_find = cls(words), kernels("segmentation/union_find")
        ranked.rank(union_find, "rank_words", words=words, count=words.size)
        ranked.rank_blocks(union_find)
        return ranked

    def rank(self, program: Program, kernel: str, /, **arguments: Any) -> None:
        """Launch a kernel that ranks the words within each block."""
        program.launch(
            kernel,
            self.blocks * program.group,
            ranks=self.ranks,
            block_totals=self.block_ranks,
            **arguments,
            work=128 * _BLOCK / program.group,
        )

    def rank_blocks(self, union_find: Program, total: DeviceArray | None = None) -> None:
        union_find.launch("rank_blocks", 1, totals=self.block_ranks, count=self.blocks, total=total)

    def count(self) -> int:
        """How many bits are set. This waits for the device."""
        return int(self.block_ranks.download_run(self.blocks, (1,))[0])


class Components:
    """The components of a run of frames, numbered from 1 in the raster order of their first voxels.

    Equal nonzero integers that touch belong together; for bool and floats, any nonzero values.
    """

    def __init__(self, data: DeviceArray, connectivity: int) -> None:
        self._size = size = data.size
        # A last axis of length 1 would make each voxel a run.
        shape = as_3d([n for n in data.shape[1:] if n > 1], 1)
        words, kind = ceil_div(size, 32), data.dtype.kind
        device = traits()
        group = 1 if device.is_cpu else min(device.group, _GROUP)
        pixels = kernels("segmentation/label", T=bits_of(data.dtype), GROUP=group)
        self._union_find = union_find = kernels("segmentation/union_find")

        known = data.noted(BITS) if kind == "b" else None
        self._foreground = empty(words, np.uint32) if known is None else known
        self._starts = starts = RankedBits(empty(words, np.uint32))
        shared: dict[str, Any] = {"source": data, "count": size, "by_value": kind in "iu"}
        starts.rank(
            pixels,
            "find_runs",
            known=known,
            width=shape[2],
            significant=(256**data.dtype.itemsize - 1) >> (kind == "f"),
            foreground=self._foreground if known is None else None,
            starts=starts.words,
            **shared,
        )
        self._total = total = empty(1, np.int32)
        starts.rank_blocks(union_find, total)

        parents = self._result = empty(data.shape, np.int32)  # it is scratch until `paint`
        link = partial(
            pixels.launch,
            "link_runs",
            starts.blocks * pixels.group,
            shape=shape,
            connectivity=connectivity,
            foreground=self._foreground,
            **starts.arguments,
            **shared,
        )
        most = most_runs(data.shape, data.dtype)
        roots = self._labels = empty(most, np.int32)
        is_serial = device.is_cpu or most <= _FEW_RUNS
        turns, hops = (1, 0) if is_serial else _climb(2 * shape[0] + shape[1], most)
        # Each turn reads one of the two buffers and writes the other. The last writes `roots`.
        forests = [parents if left % 2 else roots for left in range(turns, -1, -1)]
        link(parents=forests[0], roots=None, work=400 * _BLOCK / pixels.group)

        resolve = partial(
            union_find.launch,
            "resolve_in_order",
            1,
            parents=parents,
            total=total,
            roots=roots,
            work=most,
        )
        if is_serial:
            resolve()
        else:
            for below, above in itertools.pairwise(forests):
                self._launch_on_runs("skip_ancestors", parents=below, hops=hops, ancestors=above)
        link(parents=parents, roots=roots, work=1000 * _BLOCK / pixels.group)

        self._roots = is_root = RankedBits(empty(ceil_div(most, 32), np.uint32))
        is_root.rank(union_find, "mark_roots", parents=parents, total=total, is_root=is_root.words)
        if is_serial:
            is_root.rank_blocks(union_find)
            resolve()
        else:
            self._launch_on_runs(
                "flatten_roots",
                parents=parents,
                is_root=is_root.words,
                first_roots=roots,
                block_totals=is_root.block_ranks,
                blocks=is_root.blocks,
            )
        self._launch_on_runs("number_runs", parents=parents, roots=roots, **is_root.arguments)

    def number_by_frame(self) -> None:
        """Start the numbers again in each frame."""
        frames = len(self._result)
        if frames > 1:
            self._launch_on_words(
                "number_by_frame", frame_size=self._size // frames, labels=self._labels
            )

    def paint(self, numbers: NDArray[Any] | None = None) -> DeviceArray:
        """The int32 label image, with ``numbers[k - 1]`` in place of k if given. Call it once."""
        if numbers is not None:
            self._launch_on_runs(
                "renumber_runs", labels=self._labels, numbers=table(numbers, np.int32)
            )
        self._union_find.launch(
            "paint",
            ceil_div(self._size, _PAINTED),
            foreground=self._foreground,
            labels=self._labels,
            count=self._size,
            target=self._result,
            **self._starts.arguments,
            work=4 * _PAINTED,
        )
        return self._result

    def first_voxels(self) -> NDArray[np.int32]:
        """The flat position at which each component begins."""
        positions = empty(self._roots.count(), np.int32)
        self._launch_on_words("first_voxels", positions=positions)
        return np.asarray(positions)

    def _launch_on_runs(self, kernel: str, **arguments: Any) -> None:
        program, most = self._union_find, self._labels.size
        groups = min(ceil_div(most, 4 * program.group), _GROUPS_PER_UNIT * traits().compute_units)
        items = groups * program.group
        program.launch(
            kernel, items, total=self._total, groups=groups, **arguments, work=16 * most / items
        )

    def _launch_on_words(self, kernel: str, **arguments: Any) -> None:
        words = self._starts.words.size
        roots = {f"root_{name}": array for name, array in self._roots.arguments.items()}
        self._union_find.launch(
            kernel, words, count=words, **self._starts.arguments, **roots, **arguments
        )


def _climb(depth: int, runs: int) -> tuple[int, int]:
    """The launches of skip_ancestors that reach the roots of such trees, and the hops of each."""
    is_short = depth <= _MOST_HOPS**2 and runs <= _LAUNCH_BOUND_RUNS
    turns = 1 if depth <= _MOST_HOPS else 2 if is_short else 3
    return turns, math.ceil(depth ** (1 / turns) + 0.01)


def most_runs(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    *rows, width = shape
    return math.prod(rows) * (width if dtype.kind in "iu" else (width + 1) // 2)


def components_scratch(shape: tuple[int, ...], dtype: np.dtype[Any]) -> list[int]:
    """The buffers that `Components` holds at worst, besides the label image that it paints."""
    depth, height, width = as_3d(shape, 1)
    bit_set = ceil_div(depth * height * width, 32) * 4
    return [4 * most_runs(shape, dtype), *[bit_set] * 3, *[bit_set // 2] * 2, bit_set // 64 + 1024]
