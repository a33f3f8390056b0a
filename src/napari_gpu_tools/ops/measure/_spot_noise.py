"""The contrast that noise alone does not reach, in each cell of a grid over the frames.

Boxes and shapes here are (z, y, x). Cells lie within planes, since z is often sampled too coarsely
to be smooth.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, ceil_div, empty, heartbeat, kernels, to_device, upload
from ...execution import Box, Volume, as_3d
from ...execution.tiling.planning import Need, fits, plan_tiles

WIDENING = 1.6  # the wide blur's sigma over the narrow one's
_CELL_EDGE = 16


@dataclass(frozen=True)
class SpotThresholds:
    """What `find_spots` chose as its threshold: `cells` has one for each frame and cell."""

    cells: NDArray[np.float32] | DeviceArray

    def typical(self, frame: int = 0) -> float:
        """The median over a frame, in the units of `contrast`."""
        return float(np.median(np.asarray(self.cells)[frame])) if self.cells.size else math.nan

    def on_device(self, grid: "Grid", box: Box) -> tuple[DeviceArray, Box]:
        """At least those that a box's pixels read, and which cells they are of."""
        if isinstance(self.cells, DeviceArray):
            return to_device(self.cells), grid.cells
        near = grid.cells_near(box)
        return upload(self.cells[:, *near.slices]), near


class Grid:
    """A frame as the kernels see it: in three dimensions, without its axes of length 1."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._ndim = len(shape)
        self.axes = [axis for axis, length in enumerate(shape) if length != 1]
        self.shape = self.pick(shape, 1)
        self.margin = (0, *[int(length >= 3) for length in self.shape[1:]])
        height = _CELL_EDGE if self.margin[1] else 1
        self.cell = (1, height, _CELL_EDGE**2 // height)
        self.cells = Box.whole(list(map(ceil_div, self.shape, self.cell)))

    def pick(self, values: Any, fill: Any) -> tuple[Any, ...]:
        """Of a value for each of the frame's axes."""
        return as_3d([values[axis] for axis in self.axes], fill)

    def box(self, box: Box) -> Box:
        return Box(self.pick(box.start, 0), self.pick(box.stop, 1))

    def spread(self, values: Any, fill: Any) -> tuple[Any, ...]:
        """The reverse of `pick`."""
        known = dict(zip(reversed(self.axes), reversed(values), strict=False))
        return tuple([known.get(axis, fill) for axis in range(self._ndim)])

    def cells_near(self, box: Box) -> Box:
        """Those whose thresholds a box's pixels read."""
        start, stop = box.grown([edge // 2 for edge in self.cell])
        first = tuple([at // edge for at, edge in zip(start, self.cell, strict=True)])
        return Box(first, tuple(map(ceil_div, stop, self.cell))).overlap(self.cells)

    def pixels_of(self, cells: Box) -> Box:
        """The frame's own box that these cells are measured on; the last cell is moved inwards."""
        start, stop = (np.multiply(ends, self.cell) for ends in cells)
        start = np.minimum(start, np.subtract(self.shape, self.cell) - self.margin) - self.margin
        stop = stop + 2 * np.array(self.margin)
        box = Box(tuple(start.tolist()), tuple(stop.tolist())).clipped(self.shape)
        return Box(self.spread(box.start, 0), self.spread(box.stop, 1))


def spot_program(dtype: np.dtype[Any]) -> Program:
    return kernels("measure/spots", T=dtype, WIDENING=f"{WIDENING}f")


def noise_thresholds(
    volume: Volume, grid: Grid, per_deviation: float, per_photon: float
) -> SpotThresholds:
    """Each is so much for the pixels' standard deviation, and so much for one photon's worth.

    They stay on the device if the pixels do.
    """
    terms = per_deviation, per_photon

    def need_of(cells: Box) -> Need:
        need = volume.need(grid.pixels_of(cells))
        return need._replace(total=need.total + Need.of([4 * volume.frames * cells.size], 0).total)

    # Tiles are planned before these are made, so they may take only a small part of what is free.
    need = Need.of([4 * volume.frames * grid.cells.size], volume.frames * volume.whole.size)
    is_resident = need.voxels and not volume.held_bytes(volume.whole)
    if is_resident and fits(need._replace(total=16 * need.total)):
        return SpotThresholds(_measured(volume, grid, grid.cells, volume.whole, *terms))
    found = np.empty((volume.frames, *grid.cells.shape), np.float32)
    for cells in plan_tiles(grid.cells, need_of) if found.size else []:
        heartbeat()
        pixels = grid.pixels_of(cells)
        _measured(volume, grid, cells, pixels, *terms).download_into(found[:, *cells.slices])
    return SpotThresholds(found)


def _measured(
    volume: Volume, grid: Grid, cells: Box, pixels: Box, per_deviation: float, per_photon: float
) -> DeviceArray:
    source, thresholds = volume.read(pixels), empty((volume.frames, *cells.shape))
    held = grid.box(pixels)
    spot_program(source.dtype).launch(
        "cell_thresholds",
        thresholds.size,
        source=source,
        held=held.shape,
        corner=held.start,
        shape=grid.shape,
        cell=grid.cell,
        margin=grid.margin,
        first_cell=cells.start,
        cells=(volume.frames * cells.shape[0], *cells.shape[1:]),
        per_deviation=per_deviation,
        per_photon=per_photon,
        thresholds=thresholds,
        work=24 * _CELL_EDGE**2,
    )
    return thresholds
