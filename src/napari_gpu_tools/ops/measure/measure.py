"""A table of measurements, with a row for each labelled object."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import Box, Layout, Operation, Tile, declare
from ...execution.declaration.parameters import Companion
from ._region_sums import (
    FLOAT_FRACTION_BITS,
    RegionSums,
    joined,
    no_objects,
    region_sums_scratch,
    sum_regions,
)


class Measure(Operation):
    """Measure the size, place and brightness of each labelled object.

    An object is all the pixels of one nonzero id, whether or not they touch. The values are those
    of `skimage.measure.regionprops`. Sums are exact, so every run and every tiling gives the same
    table. A NaN in an object's intensity makes its intensity columns NaN.

    Returns
    -------
    table
        A pandas table in order of id. It has a column for each looped axis (``t``, ``c``), then
        ``label``, ``size`` (length, area or volume), ``centroid_z`` ..., ``bbox_min_z`` ... and
        ``bbox_max_z`` ... (one pixel past the last). With `spacing` all of these but ``label`` are
        in its units, counted from the first pixel. With `intensity` there follow
        ``intensity_mean``, ``_min``, ``_max``, ``_sum`` and ``_std``.

    Examples
    --------
    >>> table = gt.measure(np.array([7, 7, 0, 2]), np.array([1, 3, 9, 5]), spacing=0.5)
    >>> table[["label", "size", "centroid_x", "intensity_mean"]]
       label  size  centroid_x  intensity_mean
    0      2   0.5        1.50             5.0
    1      7   1.0        0.25             2.0
    """

    title = "Measure objects"
    menu = "measure"
    takes = "labels"
    uses_spacing = True
    positional = ("intensity",)

    intensity = Companion(None, "The image whose brightness is measured in each object.")

    def prepare(self) -> None:
        self._values = None if self.intensity is None else self.intensity.dtype

    def describe(self) -> Layout:
        return self.source.holding("table", self.source.dtype)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return region_sums_scratch(source.size, self._values)

    def survey(self, tile: Tile) -> RegionSums:
        return sum_regions(tile.data, tile.source.start, tile.companion)

    def tabulate(
        self, targets: Sequence[Box], surveys: Sequence[RegionSums]
    ) -> dict[str, NDArray[Any]]:
        parts = surveys or [no_objects(self.source.ndim, self.source.dtype, self._values)]
        regions = parts[0] if len(parts) == 1 else joined(parts)
        steps = self.given_spacing or (1,) * self.source.ndim
        columns = {"label": _as_ids(regions.ids), "size": regions.counts * math.prod(steps)}
        places = {
            "centroid": regions.moments / regions.counts[:, None],
            "bbox_min": regions.starts,
            "bbox_max": regions.stops,
        }
        for name, pixels in places.items():
            for axis, letter in enumerate(self.source.axes.lower()):
                columns[f"{name}_{letter}"] = pixels[:, axis] * steps[axis]
        return columns if self._values is None else columns | _brightness(regions)


def _as_ids(ids: NDArray[Any]) -> NDArray[Any]:
    """int64 where that holds them."""
    if ids.dtype.kind == "f":
        fits = bool(((ids == np.floor(ids)) & (abs(ids) < 2.0**63)).all())
    else:
        fits = int(ids.max(initial=0)) < 2**63
    return ids.astype(np.int64) if fits else ids


def _brightness(regions: RegionSums) -> dict[str, NDArray[Any]]:
    least, greatest, counts = regions.least, regions.greatest, regions.counts
    is_float = least.dtype.kind == "f"
    step = 2.0**-FLOAT_FRACTION_BITS if is_float else 1.0
    # Squares about the whole part of the mean are still exact, and leave little to cancel.
    whole_counts = counts.astype(regions.sums.dtype)
    centres = regions.sums // whole_counts
    excess = regions.sums - centres * whole_counts
    squares = (regions.squares - centres * (regions.sums + excess)).astype(np.float64)
    variances = squares / counts - (excess.astype(np.float64) / counts) ** 2
    sums, deviations = regions.sums.astype(np.float64) * step, np.sqrt(variances.clip(0)) * step
    if is_float:
        least, greatest = least.astype(np.float64) + 0.0, greatest.astype(np.float64) + 0.0  # no -0
        is_wild = ~(np.isfinite(least) & np.isfinite(greatest))
        with np.errstate(invalid="ignore"):
            sums[is_wild], deviations[is_wild] = (least + greatest)[is_wild], np.nan
    elif least.dtype.itemsize < 8:  # so that arithmetic on the columns does not wrap around
        least, greatest = least.astype(np.int64), greatest.astype(np.int64)
    return {
        "intensity_mean": sums / counts,
        "intensity_min": least,
        "intensity_max": greatest,
        "intensity_sum": sums,
        "intensity_std": deviations,
    }


measure = declare(Measure)
