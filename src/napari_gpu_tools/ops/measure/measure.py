"""A table of measurements, with a row for each labelled object."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...execution import (
    Box,
    Findings,
    Kind,
    Layout,
    Operation,
    Rows,
    Tile,
    Volume,
    declare,
)
from ...execution.declaration.inputs import ORIGINAL_IMAGE, ImageInput
from ...execution.declaration.options import Options
from ._columns import length_unit, widened
from ._features import FEATURES, Shapes, objection_to, unit_of
from ._medians import object_medians
from ._object_rows import rows_scratch
from ._region_sums import (
    FLOAT_FRACTION_BITS,
    RegionSums,
    as_ids,
    joined,
    no_objects,
    region_sums_scratch,
    sum_regions,
)
from ._shape_survey import HALOS, ShapeSurvey, joined_surveys, survey_shapes


class _Survey(NamedTuple):
    channels: list[RegionSums]  # the tile's objects, once for each channel
    shapes: ShapeSurvey | None


class Measure(Operation):
    """Measure the size, shape, place and brightness of each labelled object.

    An object is all the pixels of one nonzero id, whether or not they touch. The values are those
    of `skimage.measure.regionprops`. Sums are exact, so every run and every tiling gives the same
    table. A NaN in an object's intensity makes its intensity columns NaN.

    Labels and intensity are matched by axis letter. Labels without channels are measured in every
    channel of `intensity`, in one row for each object. Labels without frames give a row for each
    frame and object.

    Returns
    -------
    table
        A pandas table in order of id. It has a column for each looped axis (``t``, ``c``), then
        ``label``, ``size`` (length, area or volume), ``centroid_z`` ..., ``bbox_min_z`` ... and
        ``bbox_max_z`` ... (one pixel past the last). With `spacing` all of these but ``label`` are
        in its units, counted from the first pixel. With `intensity` there follow
        ``intensity_mean``, ``_min``, ``_max``, ``_sum`` and ``_std``, each with a channel's name
        where there are several: ``intensity_mean_DAPI``, or ``intensity_mean_c0`` without names.
        Last come the `features`, in the order given.
        ``table.attrs["units"]`` has each column's unit, which is empty where it is not known.

    Examples
    --------
    >>> table = gt.measure(np.array([7, 7, 0, 2]), np.array([1, 3, 9, 5]), spacing=0.5)
    >>> table[["label", "size", "centroid_x", "intensity_mean"]]
       label  size  centroid_x  intensity_mean
    0      2   0.5        1.50             5.0
    1      7   1.0        0.25             2.0
    >>> bar = np.pad(np.ones((3, 8), int), 1)
    >>> gt.measure(bar, features=["perimeter", "eccentricity"]).iloc[:, -2:].round(2)
       perimeter  eccentricity
    0       18.0          0.93
    """

    name = "measure"
    title = "Measure objects"
    menu = "measure"
    takes = "labels"
    uses_spacing = True
    positional = ("intensity",)
    outputs = {"table": Kind.TABLE}
    takes_runs = has_surveys = True
    has_statistics = True

    intensity = ImageInput(
        None, "The image whose brightness is measured in each object.", together="C"
    ).shown(start=ORIGINAL_IMAGE)
    features = Options(
        "Further columns. The manual's page on measurements defines each.", FEATURES, objection_to
    ).shown("also measure")

    def prepare(self) -> None:
        self.has_statistics = "intensity_median" in self.features
        self._kernels = [k for k in HALOS if any(FEATURES[f].kernel == k for f in self.features)]
        self._needs_products = any(FEATURES[name].needs_products for name in self.features)
        self._halo = max([HALOS[kernel] for kernel in self._kernels], default=0)
        self._values = None if self.intensity is None else self.intensity.dtype
        self._has_channels = self.intensity is not None and "C" in self.intensity.axes
        self._suffixes = _channel_suffixes(self.intensity) if self._has_channels else [""]

    def describe(self) -> Layout:
        return self.source.holding(Kind.TABLE, self.source.dtype)

    def statistics(self, labels: Volume, intensity: Volume) -> list[NDArray[np.float64]]:
        return object_medians(labels, intensity)

    def region(self, target: Box) -> Box:
        return target.grown([self._halo] * self.source.ndim).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        one_channel = (
            source.size * self._values.itemsize if self._values and self._has_channels else 0
        )
        sums = region_sums_scratch(source.size, self._values, self._needs_products)
        needs = [[one_channel, *sums]]
        if self._kernels or self.has_statistics:
            needs.append(rows_scratch(source.size))
        return max(needs, key=sum)

    def survey(self, tile: Tile) -> _Survey:
        labels, corner, intensity = tile.data, tile.source.start, tile.inputs.get("intensity")
        part = None if tile.source == tile.target else tile.target.within(tile.source)
        channels = []
        for channel in range(len(self._suffixes)):
            values = (
                intensity[:, channel] if intensity is not None and self._has_channels else intensity
            )
            with_products = self._needs_products and not channel
            channels.append(sum_regions(labels, corner, values, part, with_products))
            del values
        if not (self._kernels and len(channels[0].ids)):
            return _Survey(channels, None)
        objects = channels[0] if part is None else sum_regions(labels, corner)
        shapes = survey_shapes(labels, objects, tile.source, tile.target, self._kernels)
        return _Survey(channels, shapes)

    def report(self, findings: Findings) -> dict[str, Rows]:
        tiles = [survey.channels for survey in findings.surveys]
        if not tiles:
            source = self.source
            nothing = no_objects(source.ndim, source.dtype, self._values, self._needs_products)
            tiles = [[nothing] * len(self._suffixes)]
        channels = tiles[0] if len(tiles) == 1 else list(map(joined, zip(*tiles, strict=True)))
        columns = self._geometry(channels[0])
        units = self._units(columns)
        if self._values is not None:  # the channels' means side by side, then their minima
            found = dict(zip(self._suffixes, map(_brightness, channels), strict=True))
            names = found[self._suffixes[0]]
            columns |= {name + suffix: found[suffix][name] for name in names for suffix in found}
        if self.features:
            columns |= self._features(channels, findings)
            units |= {name: unit_of(name, length_unit(self)) for name in self.features}
        return {"table": Rows(columns, units, channels[0].frames)}

    def _features(self, channels: list[RegionSums], findings: Findings) -> dict[str, NDArray[Any]]:
        surveys = [survey.shapes for survey in findings.surveys if survey.shapes]
        found = joined_surveys(surveys, channels[0], self._kernels)
        shapes = Shapes(channels[0], found, self.source.shape, self.spacing)
        columns = {}
        for name in self.features:
            if name != "intensity_median":
                columns[name] = getattr(shapes, name)()
                continue
            medians = findings.statistics or [np.empty(0)] * len(channels)
            for suffix, median, regions in zip(self._suffixes, medians, channels, strict=True):
                columns[name + suffix] = np.where(np.isnan(regions.least), np.nan, median + 0.0)
        return columns

    def _units(self, geometry: Iterable[str]) -> dict[str, str]:
        if not (unit := length_unit(self)):
            return {}
        size = unit + ("", "²", "³")[self.source.ndim - 1]
        return dict.fromkeys(geometry, unit) | {"label": "", "size": size}

    def _geometry(self, regions: RegionSums) -> dict[str, NDArray[Any]]:
        steps = self.given_spacing
        sizes = regions.counts * math.prod(steps) if steps else regions.counts
        columns = {"label": as_ids(regions.ids), "size": sizes}
        places = {
            "centroid": regions.moments / regions.counts[:, None],
            "bbox_min": regions.starts,
            "bbox_max": regions.stops,
        }
        for name, pixels in places.items():
            scaled = pixels * steps if steps else pixels
            for axis, letter in enumerate(self.source.axes.lower()):
                columns[f"{name}_{letter}"] = scaled[:, axis]
        return columns


def _channel_suffixes(intensity: Layout) -> list[str]:
    """A channel goes by its number unless it has a name that no other can be taken for."""
    if not intensity.shape[0]:
        raise ValueError("intensity must have at least one channel, but its C axis is empty")
    numbers = [f"c{at}" for at in range(intensity.shape[0])]
    names = intensity.channels or numbers
    taken = Counter([*names, "", *numbers])
    return [f"_{name if taken[name] == 1 else n}" for name, n in zip(names, numbers, strict=True)]


def _brightness(regions: RegionSums) -> dict[str, NDArray[Any]]:
    least, greatest, counts = widened(regions.least), widened(regions.greatest), regions.counts
    # Squares about the whole part of the mean are still exact, and leave little to cancel.
    whole_counts, counts = counts.astype(regions.sums.dtype, copy=False), counts.astype(np.float64)
    centres = regions.sums // whole_counts
    excess = regions.sums - centres * whole_counts
    squares = (regions.squares - centres * (regions.sums + excess)).astype(np.float64)
    variances = squares / counts - (excess.astype(np.float64) / counts) ** 2
    sums, deviations = regions.sums.astype(np.float64), np.sqrt(np.maximum(variances, 0))
    if least.dtype.kind == "f":
        sums, deviations = np.ldexp([sums, deviations], -FLOAT_FRACTION_BITS)
        is_wild = ~(np.isfinite(least) & np.isfinite(greatest))
        with np.errstate(invalid="ignore"):
            sums[is_wild], deviations[is_wild] = (least + greatest)[is_wild], np.nan
    return {
        "intensity_mean": sums / counts,
        "intensity_min": least,
        "intensity_max": greatest,
        "intensity_sum": sums,
        "intensity_std": deviations,
    }


measure = declare(Measure)
