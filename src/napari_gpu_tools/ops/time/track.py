"""Following labelled objects from frame to frame."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import (
    SILENT,
    Box,
    Findings,
    Kind,
    Layout,
    Progress,
    Rows,
    Series,
    Tile,
    declare,
)
from ...execution.declaration.parameters import Integer, Number
from ..measure._region_sums import (
    RegionSums,
    as_ids,
    joined,
    no_objects,
    region_sums_scratch,
    sum_regions,
)
from ._frames import AlongTime, length_unit, rows_along
from ._linking import Objects, first_of_track, link


class Track(AlongTime):
    """Link the labelled objects of a time-lapse into tracks, with gaps and divisions.

    Each frame is linked to the next by linear assignment, so that the squared distances between
    centroids have the least sum. An object chooses among its eight nearest. Then a track that
    begins late is joined to one that ended up to `max_gap` frames before, or to a mother.

    Two objects are a mother's daughters if their sizes are within a factor of three, and either
    both are smaller than she was or they lie on opposite sides of her. Her track ends there, and
    each begins one of her own. Ids need not agree between frames. Other looped axes are tracked
    apart, and no two tracks in the table have the same number.

    Returns
    -------
    tracks
        A pandas table with a row for each object, in the order of `measure`'s. It has a column for
        each looped axis (``t``, ``c``), then ``label``, ``track`` (from 1), ``parent_track`` (0 for
        none), ``centroid_z`` ... and ``speed``: the distance from the track's previous point over
        the time between them, or NaN for its first. That is per second for an `Image` with an
        interval, and otherwise per frame. ``table.attrs["units"]`` has each column's unit.

    References
    ----------
    Jaqaman et al. (2008), Robust single-particle tracking in live-cell time-lapse sequences.
    Nature Methods 5, 695-702.

    Examples
    --------
    >>> labels = np.array([[1, 0, 0, 0, 2], [0, 0, 0, 0, 5], [0, 0, 1, 2, 0]])
    >>> gt.track(labels, 1, axes="TX")
       t  label  track  parent_track  centroid_x  speed
    0  0      1      1             0         0.0    NaN
    1  0      2      2             0         4.0    NaN
    2  1      5      2             0         4.0    0.0
    3  2      1      1             0         2.0    1.0
    4  2      2      2             0         3.0    1.0
    """

    name = "track"
    title = "Track objects"
    menu = "measure"
    synonyms = ("tracking", "link", "lineage", "TrackMate", "speed", "migration", "time-lapse")
    takes = "labels"
    uses_spacing = True
    positional = ("max_distance",)
    outputs = {"tracks": Kind.TRACKS}
    takes_runs = has_surveys = has_estimates = True

    max_distance = Number(
        20,
        "The farthest that an object moves from one frame to the next. Across a gap, it may move "
        "as far for each frame.",
        minimum=0,
        above_minimum=True,
        usual=(1, 100),
    ).shown("farthest move")
    max_gap = Integer(
        1,
        "For how many frames in a row an object may be missing.",
        minimum=0,
        maximum=100,
        usual=(0, 5),
    ).shown("frames missed")

    def describe(self) -> Layout:
        return self.source.holding(Kind.TRACKS, self.source.dtype)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return region_sums_scratch(source.size)

    def survey(self, tile: Tile) -> RegionSums:
        return sum_regions(tile.data, tile.source.start)

    def estimate(self, series: Series) -> Rows:
        parts, done = [self._nothing()], 0
        for findings in series.surveys(series.progress.part(0, 2)):
            if tiles := findings.surveys:
                objects = tiles[0] if len(tiles) == 1 else joined(tiles)
                parts.append(objects._replace(frames=objects.frames + done))
            done += findings.run.frames
        fields = [
            np.concatenate(field) for field in zip(*parts, strict=True) if field[0] is not None
        ]
        return self._tracks(RegionSums(*fields), series.progress.part(1, 2))

    def report(self, findings: Findings) -> dict[str, Rows]:
        return {"tracks": findings.statistics or self._tracks(self._nothing(), SILENT)}

    def _nothing(self) -> RegionSums:
        return no_objects(self.source.ndim, self.source.dtype, None)

    def _tracks(self, objects: RegionSums, progress: Progress) -> Rows:
        centroids = objects.moments / objects.counts[:, None] * self.spacing
        times = self._times()[objects.frames]
        order = np.argsort(times, kind="stable")
        times, places = times[order], centroids[order]
        # Distances are counted in this, so it must not be far from the image's size.
        diagonal = math.hypot(*np.multiply(self.source.shape, self.spacing))
        reach = min(max(self.max_distance, 1e-9 * diagonal), diagonal) or 1
        before, mothers = link(
            Objects(times, places / reach, objects.counts[order]), self.max_gap, progress
        )
        first = first_of_track(before)
        tracks = np.cumsum(before < 0)[first]
        seconds = np.where(before < 0, np.nan, times - times[before]) * (self.source.interval or 1)
        speeds = np.linalg.norm(places - places[before], axis=1) / seconds
        parents = np.where(mothers[first] < 0, 0, tracks[mothers[first]])

        back = np.argsort(order)
        axes = [f"centroid_{letter}" for letter in self.source.axes.lower()]
        columns = {
            "label": as_ids(objects.ids),
            "track": tracks[back],
            "parent_track": parents[back],
        }
        columns |= dict(zip(axes, centroids.T, strict=True)) | {"speed": speeds[back]}
        unit, per = length_unit(self), "s" if self.source.interval else "frame"
        units = dict.fromkeys(axes, unit) | {"speed": unit and f"{unit}/{per}"}
        return rows_along(self.source.series, objects.frames, columns, units)

    def _times(self) -> NDArray[Any]:
        """Each frame's time, with the series along other axes more than a gap apart."""
        series, times = self.source.series, np.zeros(self.source.series.frames, np.int64)
        positions, lengths = series.positions(), series.lengths
        for letter in series.axes.replace("T", ""):
            times = times * lengths[letter] + positions[letter]
        return times * (lengths["T"] + self.max_gap + 1) + positions["T"]


track = declare(Track)
