"""A table of small bright spots, such as foci, vesicles or single molecules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, ceil_div, table
from ...execution import Box, Findings, Kind, Layout, Operation, Rows, Tile, Volume, declare
from ...execution.declaration.parameters import Number, Size, optional
from ..filters._borders import BORDER_MODES
from ..filters._separable import correlate_axes, scratch_bytes
from ..statistics._extent import numeric
from ._columns import length_unit, widened
from ._spot_filter import SpotFilter
from ._spot_list import SpotList, Spots, joined_spots, list_scratch
from ._spot_noise import Grid, SpotThresholds, noise_thresholds, spot_program

_REFLECT = BORDER_MODES.index("reflect")
_DEVIATIONS = 4.5
_LEAST_SIGMA = 0.3  # pixels; a narrower blur leaves an image as it is
_STRETCH = 8  # as in spots.cl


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
        self._lengths = [self.source.shape[axis] for axis in grid.axes]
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
        lists = [*list_scratch(target.size), 4 * self._grid.cells_near(target).size]
        blurs = [4 * blurred.size] * 2 + scratch_bytes(source, blurred, self._taps)
        return [*blurs, *lists, self._filter.steps.nbytes]

    def survey(self, tile: Tile) -> Spots:
        source, target = self._grid.box(tile.source), self._grid.box(tile.target)
        data = tile.data.reshape(len(tile.data), *source.shape)
        listed, count = self._list_spots(data, source, target, tile.statistics)
        program = spot_program(data.dtype)
        spots = listed.ordered(program, count, len(self._lengths), numeric(data.dtype))
        if target.shape == self._grid.shape:
            return spots
        places = np.array(np.unravel_index(spots.peaks, target.shape)).T + target.start
        return spots._replace(peaks=np.ravel_multi_index(tuple(places.T), self._grid.shape))

    def report(self, findings: Findings) -> dict[str, Rows]:
        spots = joined_spots(findings.surveys, self._lengths, numeric(self.source.dtype))
        spots = self._without_repeats(spots)
        frames, *centres = self._centres(spots)
        by_axis, centroids = dict(zip(self._grid.axes, centres, strict=True)), {}
        for axis, letter in enumerate(self.source.axes.lower()):
            along = by_axis[axis] if axis in by_axis else np.zeros(len(frames))
            if self.spacing[axis] != 1:
                along *= self.spacing[axis]
            centroids[f"centroid_{letter}"] = along
        labels = np.arange(1, len(frames) + 1)
        if findings.run.frames > 1:
            counts = np.bincount(frames)
            labels -= np.repeat(counts.cumsum() - counts, counts)
        columns = {
            "label": labels,
            **centroids,
            "intensity": widened(spots.intensities),
            "contrast": widened(spots.contrasts),
        }
        return {"spots": Rows(columns, dict.fromkeys(centroids, length_unit(self)), frames)}

    def _centres(self, spots: Spots) -> list[NDArray[Any]]:
        """Each spot's frame, and its place along each axis that is longer than 1."""
        rest, centres = spots.peaks, list[NDArray[Any]]()
        for length, shifts in zip(self._lengths[::-1], spots.shifts[::-1], strict=True):
            lines = rest // length  # several times quicker than divmod
            centre = (rest - lines * length).astype(np.float64)
            centre += shifts
            rest, centres = lines, [centre, *centres]
        return [rest, *centres]

    def _without_repeats(self, spots: Spots) -> Spots:
        """The peaks on one flat top have met near its middle. The first of them stays."""
        if len(flat := np.flatnonzero(spots.is_flat)) < 2:
            return spots
        from scipy.spatial import KDTree

        flat = flat[np.argsort(spots.peaks[flat])]
        sigma = self._filter.sigma[3 - len(self._lengths) :]
        near = [0.5, *np.maximum(1.5 * np.array(sigma), 1)]
        places = np.column_stack(self._centres(spots.take(flat))) / near
        repeats = flat[KDTree(places).query_pairs(1, output_type="ndarray")[:, 1]]
        return spots.take(np.delete(np.arange(len(spots.peaks)), repeats))

    def _blurred(self, target: Box) -> Box:
        return target.grown(self._filter.reach).clipped(self._grid.shape)

    def _list_spots(
        self, data: DeviceArray, source: Box, target: Box, thresholds: SpotThresholds | None
    ) -> tuple[SpotList, int]:
        """The list, and how many it holds."""
        frames, spot, blurred = len(data), self._filter, self._blurred(target)
        part = blurred.within(source).after(Box.whole([frames]))
        wide = correlate_axes(data, [np.ones(1), *spot.wide], part, _REFLECT)
        narrow = correlate_axes(data, [np.ones(1), *spot.narrow], part, _REFLECT)
        levels, cells = None, self._grid.cells
        if thresholds is not None:
            levels, cells = thresholds.on_device(self._grid, target)
        stretches = ceil_div(target.stop[2], _STRETCH) - target.start[2] // _STRETCH
        room = None
        while True:
            listed = SpotList(frames * target.size, room)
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
                **listed.arguments(),
                room=listed.room,
                work=32 * _STRETCH,
            )
            if (count := listed.count()) <= listed.room:
                return listed, count
            room = count
            del listed


find_spots = declare(FindSpots)
