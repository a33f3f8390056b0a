"""Filling the holes in a mask."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div, empty, table, zeros
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)
from ..measure._region_sums import (
    significant_bits,
)
from ._label_filters import BOOL, filter_program
from ._seams import Faces, join_across_seams, with_seam
from ._union_find import Components, components_scratch, most_runs


class _Gaps(NamedTuple):
    """A tile's components of the background."""

    faces: Faces
    is_open: NDArray[np.bool_]


class FillHoles(Operation):
    """Fill the background that is enclosed by objects, as `scipy.ndimage.binary_fill_holes` does.

    A hole is background with no path across pixels' faces to the image's edge. In 3D it must be
    closed above and below too; to fill each plane on its own, pass ``axes="TYX"``.

    Returns
    -------
    filled
        The bool array of the nonzero pixels and the holes.

    Examples
    --------
    >>> gt.fill_holes(np.array([0, 1, 0, 0, 1, 0]))
    array([False,  True,  True,  True,  True, False])
    """

    name = "fill_holes"
    title = "Fill holes"
    menu = "segment"
    synonyms = ("close",)
    takes = "mask"
    outputs = {"filled": Kind.MASK}
    takes_runs = True
    merges = True

    def describe(self) -> Layout:
        return self.source.holding(Kind.MASK, bool)

    def region(self, target: Box) -> Box:
        return with_seam(target, self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        buffers = [*components_scratch(source.shape, BOOL), 4 * source.size]
        if target.shape == self.source.shape:
            return buffers  # the inverted mask is freed before the result is allocated
        return [*buffers, source.size, 4 * most_runs(source.shape, BOOL)]

    def compute(self, tile: Tile) -> DeviceArray:
        gaps = self._gaps(tile).paint()
        if tile.merged is None:
            marks = self._mark_open(gaps, tile.source)
        else:
            marks = table(tile.merged, np.uint32)
        mask = empty(gaps.shape, bool)
        program = filter_program(tile.data.dtype)
        program.launch(
            "find_unmarked",
            ceil_div(gaps.size, 4),
            components=gaps,
            count=gaps.size,
            marks=marks,
            mask=mask,
        )
        return tile.crop(mask)

    def survey(self, tile: Tile) -> _Gaps:
        components = self._gaps(tile)
        count, gaps = len(components.first_voxels()), components.paint()
        marks = np.asarray(self._mark_open(gaps, tile.source)).view(np.uint8)
        is_open = np.unpackbits(marks, count=count + 1, bitorder="little")[1:].astype(bool)
        return _Gaps(Faces.of(gaps, tile.target, self.source.shape), is_open)

    def merge(self, targets: Sequence[Box], surveys: Sequence[_Gaps]) -> list[NDArray[np.uint32]]:
        """For each tile, the bit set of its gaps that reach the image's edge."""
        counts = [len(survey.is_open) for survey in surveys]
        gaps = join_across_seams(targets, [survey.faces for survey in surveys], counts)
        is_open = np.zeros(len(gaps), bool)
        is_open[gaps[np.concatenate([survey.is_open for survey in surveys])]] = True
        parts = np.split(is_open[gaps], np.cumsum(counts)[:-1])
        padded = [np.pad(part, (1, 31 - len(part) % 32)) for part in parts]
        return [np.packbits(part, bitorder="little").view(np.uint32) for part in padded]

    def _gaps(self, tile: Tile) -> Components:
        data, background = tile.data, empty(tile.data.shape, bool)
        filter_program(data.dtype).launch(
            "find_zeros",
            ceil_div(data.nbytes, 16),
            pixels=data,
            count=data.size,
            significant=significant_bits(data.dtype),
            mask=background,
        )
        return Components(background, 1)

    def _mark_open(self, gaps: DeviceArray, box: Box) -> DeviceArray:
        marks = zeros(most_runs(gaps.shape, BOOL) // 32 + 1, np.uint32)
        program = filter_program(self.source.dtype)
        for axis, length in enumerate(box.shape):
            outer, inner = len(gaps) * math.prod(box.shape[:axis]), math.prod(box.shape[axis + 1 :])
            shape = (outer, length, inner)
            for edge in (0, self.source.shape[axis] - 1):
                if 0 <= (at := edge - box.start[axis]) < length:
                    program.launch(
                        "mark_layer",
                        gaps.size // length,
                        components=gaps,
                        shape=shape,
                        at=at,
                        marks=marks,
                    )
        return marks


fill_holes = declare(FillHoles)
