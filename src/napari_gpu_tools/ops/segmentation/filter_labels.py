"""Dropping objects by their size and place."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, bits_of, ceil_div, empty, table
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)
from ...execution.declaration.parameters import (
    Context,
    Extent,
    Parameter,
    optional,
)
from ..measure._region_sums import (
    RegionSums,
    joined,
    keep_objects,
    region_sums_scratch,
    sum_regions,
)
from ._label_filters import BOOL, filter_program
from ._seams import Faces, join_across_seams, with_seam
from ._union_find import Components, components_scratch


class _Objects(NamedTuple):
    regions: RegionSums
    # The next two are set only for a mask, where each tile numbers its own objects.
    faces: Faces | None = None
    components: int = 0


class _Borders(Parameter[str]):
    """The axes whose borders count, held as their letters."""

    annotation = "bool | str"
    options = (False, True, "YX", "Z")  # what a widget lists

    @property
    def allowed(self) -> str:
        return "True, False or letters of the spatial axes, such as 'YX'"

    def check(self, value: Any, call: Context) -> str:
        axes = call.source.axes
        if isinstance(value, bool | np.bool_):
            return axes if value else ""
        if not isinstance(value, str):
            raise self.refusal(value, TypeError)
        if not set(value.upper()) <= set(axes):
            raise ValueError(f"{self.refusal(value)}; those axes are {axes}")
        return value.upper()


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

    name = "filter_labels"
    title = "Filter labels"
    menu = "segment"
    synonyms = ("size", "small", "border", "exclude", "debris")
    takes = "labels"
    uses_spacing = True
    outputs = {"kept": Kind.LABELS}
    takes_runs = True
    merges = True

    min_size = Extent(
        0, "Objects smaller than this are removed.", minimum=0, usual=(0, 2000)
    ).shown("smallest", start=10)
    max_size = optional(
        Extent(None, "Objects larger than this are removed.", minimum=0, usual=(0, 100_000))
    ).shown("largest", hint="any")
    exclude_border = _Borders(
        False,
        "Remove the objects that touch the image's edge. With letters, only those axes' edges "
        "count: 'YX' keeps the objects that touch a stack's first or last plane.",
    ).shown(
        "cut objects",
        words={
            False: "keep",
            True: "remove",
            "YX": "remove at the sides",
            "Z": "remove at top, bottom",
        },
    )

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
        insets = [-(letter in self.exclude_border) for letter in self.source.axes]
        self._within = Box.whole(self.source.shape).grown(insets)

    def describe(self) -> Layout:
        return self.source.as_labels()

    def region(self, target: Box) -> Box:
        return with_seam(target, self.source.shape) if self._is_mask else target

    def scratch(self, source: Box, target: Box) -> list[int]:
        counting = region_sums_scratch(source.size)
        if not self._is_mask:  # as many ids to drop as there are voxels, at worst
            return [*counting, source.size * self.source.dtype.itemsize]
        components = components_scratch(source.shape, BOOL)
        return [*counting, *components, 4 * source.size, 4 * source.size, source.size]

    def compute(self, tile: Tile) -> DeviceArray:
        labels = Components(tile.data, 1).paint() if self._is_mask else tile.data
        dropped = tile.merged
        if dropped is None:
            if (kept := keep_objects(labels, self._counts, self._within)) is not None:
                return kept.astype(self.source.dtype, copy=False)
            # The device's table overflowed, so the host lists the ids to drop. Ids repeat among
            # frames, so it can do that for one frame only.
            if len(labels) > 1:
                return self._in_two_halves(tile)
            regions = sum_regions(labels, tile.source.start)
            dropped = regions.ids[self._is_dropped(regions)]
        bits, kept = bits_of(labels.dtype), empty(labels.shape, labels.dtype)
        packs = ceil_div(labels.nbytes, 16)
        filter_program(bits).launch(
            "drop_ids",
            packs,
            labels=labels,
            count=labels.size,
            dropped=table(np.sort(dropped.view(bits)), bits),
            length=len(dropped),
            target=kept,
            work=100,
        )
        return tile.crop(kept.astype(self.source.dtype, copy=False))

    def survey(self, tile: Tile) -> _Objects:
        if not self._is_mask:
            return _Objects(sum_regions(tile.data, tile.source.start))
        components = Components(tile.data, 1)
        count, labels = len(components.first_voxels()), components.paint()
        regions = sum_regions(labels, tile.source.start, part=tile.target.within(tile.source))
        return _Objects(regions, Faces.of(labels, tile.target, self.source.shape), count)

    def merge(self, targets: Sequence[Box], surveys: Sequence[_Objects]) -> list[NDArray[Any]]:
        """The ids that each tile drops."""
        parts = [survey.regions for survey in surveys]
        if self._is_mask:
            counts = [survey.components for survey in surveys]
            objects = join_across_seams(targets, [s.faces for s in surveys if s.faces], counts)
            numbers = zip(parts, np.split(objects, np.cumsum(counts)[:-1]), strict=True)
            parts = [part._replace(ids=own[part.ids - 1]) for part, own in numbers]
        whole = joined(parts)
        is_dropped = self._is_dropped(whole)
        return [
            survey.regions.ids[is_dropped[np.searchsorted(whole.ids, part.ids)]]
            for survey, part in zip(surveys, parts, strict=True)
        ]

    def _in_two_halves(self, tile: Tile) -> DeviceArray:
        kept, half = empty(tile.data.shape, tile.data.dtype), len(tile.data) // 2
        for frames in (slice(half), slice(half, None)):
            kept[frames] = self.compute(tile._replace(data=tile.data[frames]))
        return kept

    def _is_dropped(self, regions: RegionSums) -> NDArray[np.bool_]:
        is_outside = (regions.starts < self._within.start) | (regions.stops > self._within.stop)
        is_misfit = (regions.counts < self._counts.start) | (regions.counts >= self._counts.stop)
        return np.asarray(is_misfit | is_outside.any(axis=1))


filter_labels = declare(FilterLabels)
