"""A table of small bright spots, such as foci, vesicles or single molecules."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div, empty, table, upload, zeros
from ...execution import Box, Findings, Kind, Layout, Operation, Rows, Tile, Volume, declare
from ...execution.declaration.parameters import Number, Size, optional
from ..filters._borders import BORDER_MODES
from ..filters._separable import correlate_axes, scratch_bytes
from ..statistics._extent import numeric
from ._columns import length_unit, widened
from ._spot_filter import SpotFilter
from ._spot_noise import Grid, SpotThresholds, noise_thresholds, spot_program

_REFLECT = BORDER_MODES.index("reflect")
_DEVIATIONS = 4.5
_LEAST_SIGMA = 0.3  # pixels; a narrower blur leaves an image as it is
_STRETCH, _SPOT_BYTES = 8, 32  # as in spots.cl
_PIXELS_PER_SPOT = 48  # room is made for so dense a field; a denser one is searched twice


class _Spots(NamedTuple):
    peaks: NDArray[np.int64]  # pixels, counted in raster order through the run's frames
    shifts: NDArray[np.float32]  # from there to the centres, as (z, y, x)
    intensities: NDArray[Any]
    contrasts: NDArray[np.float32]
    is_flat: NDArray[np.bool_]  # such a spot may be listed several times

    def take(self, rows: NDArray[np.intp]) -> "_Spots":
        return _Spots(*[np.take(field, rows, axis=0) for field in list[Any](self)])


class FindSpots(Operation):
    """Find small bright spots, such as foci, vesicles or single molecules.

    A spot is a peak of the difference between Gaussian blurs of `sigma` and 1.6 `sigma`, which
    takes away a smooth background. It is the highest within two sigmas, and falls off in every
    direction of its plane, so that edges and fibres give none. A saturated spot counts once.

    Without a threshold, a spot must stand about five deviations above the noise near it. That
    follows shot noise from dim parts of an image to bright ones. Noise is read from differences
    between neighbouring pixels, so give a threshold for an image that has been smoothed,
    deconvolved or enlarged. No spot is found within about seven sigmas of a NaN.

    Returns
    -------
    spots
        A pandas table with a column for each looped axis (``t``, ``c``), then ``label``, which
        counts from 1 in each frame in raster order, and ``centroid_z`` ... to a fraction of a
        pixel, as in `measure`. ``intensity`` is the value of the pixel there. ``contrast`` is the
        height above its background of a Gaussian spot of `sigma` that gives the same peak.

    Examples
    --------
    >>> y, x = np.mgrid[:40, :40]
    >>> image = 100 + 50 * np.exp(-((y - 12.3) ** 2 + (x - 25) ** 2) / 8)
    >>> gt.find_spots(image, sigma=2).round(1)
       label  centroid_y  centroid_x  intensity  contrast
    0      1        12.3        25.0      149.4      49.6
    """

    name = "find_spots"
    title = "Find spots"
    menu = "measure"
    synonyms = ("foci", "puncta", "dots", "blobs", "maxima", "peaks", "vesicles", "FISH", "detect")
    positional = ("sigma",)
    outputs = {"spots": Kind.POINTS}
    takes_runs = has_surveys = True
    has_statistics = True

    sigma = Size(
        2,
        "A spot's standard deviation, which is 0.42 of its width at half height.",
        maximum=50,
        usual=(0.5, 8),
    ).shown("spot sigma")
    threshold = optional(
        Number(
            None,
            "The contrast that a spot must exceed. By default it comes from the noise.",
            minimum=0,
        ).shown("least contrast")
    )

    def prepare(self) -> None:
        self.has_statistics = self.threshold is None
        grid = self._grid = Grid(self.source.shape)
        sigma = [s if s >= _LEAST_SIGMA / 3 else 0.0 for s in grid.pick(self.sigma, 0.0)]
        if grid.axes and max(sigma) < _LEAST_SIGMA:
            raise ValueError(
                f"sigma must be at least {_LEAST_SIGMA} pixels along some axis of the image, but "
                f"it is {self.sigma} pixels"
            )
        self._filter = SpotFilter(grid.shape, sigma)
        self._edge_noise = self._filter.edge_noise()
        self._threshold_terms = self._filter.threshold_terms(_DEVIATIONS)
        self._taps = list(map(len, self._filter.wide))

    def describe(self) -> Layout:
        return self.source.holding(Kind.POINTS, self.source.dtype)

    def statistics(self, volume: Volume) -> SpotThresholds:
        return noise_thresholds(volume, self._grid, *self._threshold_terms)

    def chosen(self, statistics: SpotThresholds | None) -> dict[str, float]:
        return {} if statistics is None else {"threshold": statistics.typical()}

    def region(self, target: Box) -> Box:
        return target.grown(self._grid.spread(self._filter.halo, 0)).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        source, target = self._grid.box(source), self._grid.box(target)
        blurred = self._blurred(target)
        lists = [_SPOT_BYTES * _room(target.size), 4 * self._grid.cells_near(target).size]
        blurs = [4 * blurred.size] * 2 + scratch_bytes(source, blurred, self._taps)
        return [*blurs, *lists, self._filter.steps.nbytes]

    def survey(self, tile: Tile) -> _Spots:
        source, target = self._grid.box(tile.source), self._grid.box(tile.target)
        data = tile.data.reshape(len(tile.data), *source.shape)
        listed = self._list_spots(data, source, target, tile.statistics)
        peaks = listed[:, 8:12].view(np.int32)[:, 0].astype(np.int64)
        if target.shape != self._grid.shape:
            places = np.array(np.unravel_index(peaks, target.shape)).T + target.start
            peaks = np.ravel_multi_index(tuple(places.T), self._grid.shape)
        intensities = listed[:, : data.dtype.itemsize].view(numeric(data.dtype))[:, 0]
        floats = listed.view(np.float32)
        return _Spots(peaks, floats[:, 4:7], intensities, floats[:, 3], listed[:, 28] != 0)

    def report(self, findings: Findings) -> dict[str, Rows]:
        nothing = _Spots(
            np.empty(0, np.int64),
            np.empty((0, 3), np.float32),
            np.empty(0, numeric(self.source.dtype)),
            np.empty(0, np.float32),
            np.empty(0, bool),
        )
        spots = _Spots(*map(np.concatenate, zip(nothing, *findings.surveys, strict=True)))
        spots = self._without_repeats(spots.take(np.argsort(spots.peaks)))
        # Near an edge or on a flat top, the pixel that holds a spot's centre is not its peak's.
        _, height, width = self._grid.shape
        moves = np.rint(spots.shifts).astype(np.int64) @ (height * width, width, 1)
        spots = spots.take(np.argsort(spots.peaks + moves, kind="stable"))
        frames, *centres = self._centres(spots)
        by_axis = self._grid.spread(centres, np.zeros(len(frames)))
        centroids = {
            f"centroid_{letter}": by_axis[axis] * self.spacing[axis]
            for axis, letter in enumerate(self.source.axes.lower())
        }
        counts = np.bincount(frames)
        columns = {
            "label": np.arange(1, len(frames) + 1) - (counts.cumsum() - counts)[frames],
            **centroids,
            "intensity": widened(spots.intensities),
            "contrast": widened(spots.contrasts),
        }
        return {"spots": Rows(columns, dict.fromkeys(centroids, length_unit(self)), frames)}

    def _centres(self, spots: _Spots) -> list[NDArray[Any]]:
        """Each spot's frame, z, y and x."""
        rest, centres = spots.peaks, list[NDArray[Any]]()
        for axis in (2, 1, 0):
            rest, pixels = np.divmod(rest, self._grid.shape[axis])
            centres.insert(0, pixels + spots.shifts[:, axis].astype(np.float64))
        return [rest, *centres]

    def _without_repeats(self, spots: _Spots) -> _Spots:
        """The peaks on one flat top have met near its middle. The first of them stays."""
        if len(flat := np.flatnonzero(spots.is_flat)) < 2:
            return spots
        from scipy.spatial import KDTree

        near = [0.5, *np.maximum(1.5 * np.array(self._filter.sigma), 1)]
        places = np.column_stack(self._centres(spots.take(flat))) / near
        repeats = flat[KDTree(places).query_pairs(1, output_type="ndarray")[:, 1]]
        return spots.take(np.delete(np.arange(len(spots.peaks)), repeats))

    def _blurred(self, target: Box) -> Box:
        return target.grown(self._filter.reach).clipped(self._grid.shape)

    def _list_spots(
        self, data: DeviceArray, source: Box, target: Box, thresholds: SpotThresholds | None
    ) -> NDArray[np.uint8]:
        """The kernel's records, one in each row."""
        frames, spot, blurred = len(data), self._filter, self._blurred(target)
        part = blurred.within(source).after(Box.whole([frames]))
        wide = correlate_axes(data, [np.ones(1), *spot.wide], part, _REFLECT)
        narrow = correlate_axes(data, [np.ones(1), *spot.narrow], part, _REFLECT)
        cells = self._grid.cells_near(target)
        levels = None if thresholds is None else upload(thresholds.cells[:, *cells.slices])
        stretches = ceil_div(target.stop[2], _STRETCH) - target.start[2] // _STRETCH
        room = _room(frames * target.size)
        while True:
            spots, count = empty((room, _SPOT_BYTES), np.uint8), zeros(1, np.int32)
            spot_program(data.dtype).launch(
                "find_peaks",
                frames * target.shape[0] * target.shape[1] * stretches,
                source=data,
                source_held=source.shape,
                source_corner=source.start,
                halo=spot.halo,
                narrow=narrow,
                wide=wide,
                held=blurred.shape,
                corner=blurred.start,
                shape=self._grid.shape,
                start=target.start,
                stop=target.stop,
                frames=frames,
                steps=table(spot.steps, np.int32),
                neighbours=spot.neighbours,
                sigma=spot.sigma,
                share=spot.share,
                to_contrast=spot.to_contrast,
                threshold=min(self.threshold or 0, float(np.finfo(np.float32).max)),
                thresholds=levels,
                cell_bits=[edge.bit_length() - 1 for edge in self._grid.cell],
                first_cell=cells.start,
                cells=cells.shape,
                edge_noise=table(self._edge_noise, np.float32),
                edge_reach=len(self._edge_noise) - 1,
                spots=spots,
                room=room,
                count=count,
                work=32 * _STRETCH,
            )
            if (found := int(np.asarray(count)[0])) <= room:
                return spots.download_run(0, (found, _SPOT_BYTES))
            room = found
            del spots


def _room(pixels: int) -> int:
    return pixels // _PIXELS_PER_SPOT + 1


find_spots = declare(FindSpots)
