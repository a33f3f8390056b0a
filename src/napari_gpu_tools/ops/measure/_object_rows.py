"""A tile's objects as rows of a table, for kernels that gather something about each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, traits
from ...execution import Box, as_3d
from ._look_up import paint_objects
from ._region_sums import RegionSums, region_sums_scratch

_PATCH_PIXELS = 128  # as in patches.h


class Patches:
    """A `part` of each frame of a tile of this `shape`, as patches.h shares it out."""

    def __init__(self, shape: Sequence[int], part: Box | None = None) -> None:
        frames, *frame = shape
        depth, height, width = as_3d(frame, 1)
        part = part or Box.whole(frame)
        start, stop = as_3d(part.start, 0), as_3d(part.stop, 1)
        # Several frames are always taken whole.
        self._box = Box(start, ((frames - 1) * depth + stop[0], *stop[1:]))
        self._shape = (frames * depth, height, width, depth)

    def launch(self, program: Program, kernel: str, work: int = 30, **arguments: Any) -> None:
        """`work` is for one pixel."""
        width = 16 if traits().is_cpu else 4
        program.launch(
            kernel,
            math.prod(map(ceil_div, self._box.shape, (1, _PATCH_PIXELS // width, width))),
            shape=self._shape,
            start=self._box.start,
            stop=self._box.stop,
            work=work * _PATCH_PIXELS,
            **arguments,
        )


def row_image(labels: DeviceArray, objects: RegionSums) -> DeviceArray:
    """Each pixel's row among `objects`, counted from 1."""
    ids = objects.ids.view(bits_of(objects.ids.dtype))
    rows = np.arange(1, len(ids) + 1, dtype=np.int32)
    if not (objects.ids > 0).all():  # then their bits are in another order
        order = np.lexsort((ids, objects.frames))
        ids, rows = ids[order], rows[order]
    return paint_objects(labels, ids, objects.frames, rows)


def rows_scratch(size: int) -> list[int]:
    """The image of rows, and tables for as many objects as `sum_regions` takes at once."""
    return [4 * size, *region_sums_scratch(size)]


def rows_among(ids: NDArray[Any], objects: RegionSums) -> NDArray[np.intp]:
    """Where a tile's objects are among those of its whole frame."""
    return np.searchsorted(objects.ids, ids)
