"""Filling holes, and dropping objects by their size and place."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine import DeviceArray, Program, bits_of, empty, kernels, table, zeros
from ..execution import Box, Layout, Operation, Tile, declare
from ..execution.parameters import Flag, Number, optional
from .census import Census, census_scratch, joined, keep_objects, significant_bits, take_census
from .components import Components, components_scratch, most_runs
from .distance import labels_like
from .seams import Faces, join_across_seams, with_seam

__all__ = ["fill_holes", "filter_labels"]

_BOOL = np.dtype(bool)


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
    mask
        The bool array of the nonzero pixels and the holes.

    Examples
    --------
    >>> gt.fill_holes(np.array([0, 1, 0, 0, 1, 0]))
    array([False,  True,  True,  True,  True, False])
    """

    title = "Fill holes"
    menu = "segment"
    takes = "mask"

    def describe(self) -> Layout:
        return self.source.holding("mask", bool)

    def region(self, target: Box) -> Box:
        return with_seam(target, self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        buffers = [*components_scratch(source.shape, _BOOL), 4 * source.size]
        if target.shape == self.source.shape:
            return buffers  # the inverted mask is gone before the result is made
        return [*buffers, source.size, 4 * most_runs(source.shape, _BOOL)]

    def compute(self, tile: Tile) -> DeviceArray:
        gaps = self._gaps(tile).paint()
        if tile.merged is None:
            marks = self._mark_open(gaps, tile.source)
        else:
            marks = table(tile.merged, np.uint32)
        mask = empty(gaps.shape, bool)
        program = _program(tile.data.dtype)
        program.launch("find_unmarked", -(-gaps.size // 4), gaps, gaps.size, marks, mask)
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
        arguments = (data, data.size, significant_bits(data.dtype), background)
        _program(data.dtype).launch("find_zeros", -(-data.nbytes // 16), *arguments)
        return Components(background, 1)

    def _mark_open(self, gaps: DeviceArray, box: Box) -> DeviceArray:
        marks = zeros(most_runs(gaps.shape, _BOOL) // 32 + 1, np.uint32)
        program = _program(self.source.dtype)
        for axis, length in enumerate(gaps.shape):
            shape = (math.prod(gaps.shape[:axis]), length, math.prod(gaps.shape[axis + 1 :]))
            for edge in (0, self.source.shape[axis] - 1):
                if 0 <= (at := edge - box.start[axis]) < length:
                    program.launch("mark_layer", gaps.size // length, gaps, shape, at, marks)
        return marks


class _Objects(NamedTuple):
    census: Census
    faces: Faces | None = None  # these two only for a mask, whose objects a tile numbers itself
    components: int = 0


class FilterLabels(Operation):
    """Remove the objects that are too small, too large, or cut by the image's edge.

    An object is all the pixels of one id, and its size is the length, area or volume that
    `measure` gives. In a bool mask, objects are the pixels that join across faces, as in
    `skimage.morphology.remove_small_objects`.

    Returns
    -------
    kept
        In the input's dtype, with floats as float32. The objects keep their ids.

    Examples
    --------
    >>> gt.filter_labels(np.array([3, 3, 0, 5, 8, 8, 0]), min_size=2, exclude_border=True).tolist()
    [0, 0, 0, 0, 8, 8, 0]
    """

    title = "Filter labels"
    menu = "segment"
    takes = "labels"
    uses_spacing = True

    min_size = Number(0, "Objects smaller than this are removed.", minimum=0, usual=(0, 2000))
    max_size = optional(
        Number(None, "Objects larger than this are removed.", minimum=0, usual=(0, 100_000))
    )
    exclude_border = Flag(False, "Remove the objects that touch the image's edge.")

    def prepare(self) -> None:
        if self.max_size is not None and self.max_size < self.min_size:
            raise ValueError(
                f"max_size must be None or at least min_size ({self.min_size}), not {self.max_size}"
            )
        self._is_mask = self.source.dtype == bool
        # With the margin, three pixels of 0.1 are neither larger nor smaller than 0.3.
        voxel, margin, beyond = math.prod(self.spacing), 1 + 1e-12, self.source.size + 1
        most = beyond if self.max_size is None else min(self.max_size / voxel * margin, beyond)
        self._counts = range(math.ceil(min(self.min_size / voxel / margin, beyond)), int(most) + 1)
        self._within = Box.whole(self.source.shape).grown([-self.exclude_border] * self.source.ndim)

    def describe(self) -> Layout:
        return labels_like(self.source)

    def region(self, target: Box) -> Box:
        return with_seam(target, self.source.shape) if self._is_mask else target

    def scratch(self, source: Box, target: Box) -> list[int]:
        counting = census_scratch(source.size)
        if not self._is_mask:  # as many ids to drop as there are voxels, at worst
            return [*counting, source.size * self.source.dtype.itemsize]
        components = components_scratch(source.shape, _BOOL)
        return [*counting, *components, 4 * source.size, 4 * source.size, source.size]

    def compute(self, tile: Tile) -> DeviceArray:
        labels = Components(tile.data, 1).paint() if self._is_mask else tile.data
        dropped = tile.merged
        if dropped is None:
            if (kept := keep_objects(labels, self._counts, self._within)) is not None:
                return kept.astype(self.source.dtype, copy=False)
            census = take_census(labels, tile.source.start)
            dropped = census.ids[self._is_dropped(census)]
        bits, kept = bits_of(labels.dtype), empty(labels.shape, labels.dtype)
        ids = (table(np.sort(dropped.view(bits)), bits), len(dropped))
        packs = -(-labels.nbytes // 16)
        _program(bits).launch("drop_ids", packs, labels, labels.size, *ids, kept, work=100)
        return tile.crop(kept.astype(self.source.dtype, copy=False))

    def survey(self, tile: Tile) -> _Objects:
        if not self._is_mask:
            return _Objects(take_census(tile.data, tile.source.start))
        components = Components(tile.data, 1)
        count, labels = len(components.first_voxels()), components.paint()
        census = take_census(labels, tile.source.start, part=tile.target.within(tile.source))
        return _Objects(census, Faces.of(labels, tile.target, self.source.shape), count)

    def merge(self, targets: Sequence[Box], surveys: Sequence[_Objects]) -> list[NDArray[Any]]:
        """The ids that each tile drops."""
        parts = [survey.census for survey in surveys]
        if self._is_mask:
            counts = [survey.components for survey in surveys]
            objects = join_across_seams(targets, [s.faces for s in surveys if s.faces], counts)
            numbers = zip(parts, np.split(objects, np.cumsum(counts)[:-1]), strict=True)
            parts = [part._replace(ids=own[part.ids - 1]) for part, own in numbers]
        whole = joined(parts)
        is_dropped = self._is_dropped(whole)
        return [
            survey.census.ids[is_dropped[np.searchsorted(whole.ids, part.ids)]]
            for survey, part in zip(surveys, parts, strict=True)
        ]

    def _is_dropped(self, census: Census) -> NDArray[np.bool_]:
        is_outside = (census.starts < self._within.start) | (census.stops > self._within.stop)
        is_misfit = (census.counts < self._counts.start) | (census.counts >= self._counts.stop)
        return np.asarray(is_misfit | is_outside.any(axis=1))


def _program(dtype: np.dtype[Any]) -> Program:
    return kernels("sieve", T=bits_of(dtype), LANES=16 // dtype.itemsize)


fill_holes = declare(FillHoles)
filter_labels = declare(FilterLabels)
