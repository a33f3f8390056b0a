"""What the operations that make a point spread function (PSF) share.

A PSF is a table of weights for other operations, so all of it is gathered on the host.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, upload
from ...execution import Box, Layout, Operation, Tile, Volume
from ...execution.declaration.parameters import Number, Parameter, optional
from ._sample import on_host

MOST_PSF_VOXELS = 2**26


class MakesPsf(Operation):
    """`statistics` makes the whole PSF, and a tile is a part of it."""

    menu = "filter"
    uses_spacing = True

    def region(self, target: Box) -> Box:
        return Box.whole([min(n, 1) for n in self.source.shape])

    def compute(self, tile: Tile) -> DeviceArray:
        return upload(tile.statistics[tile.target.slices])


def bead_background() -> Parameter[float | None]:
    doc = "The level to remove. By default, the median of the rim."
    return optional(Number(None, doc, usual=(0, 1000))).shown(advanced=True)


def check_bead_image(measured: Layout) -> None:
    if not 0 < measured.size <= MOST_PSF_VOXELS:
        raise ValueError(
            f"measured must have from 1 to {MOST_PSF_VOXELS:,} voxels, not shape "
            f"{measured.shape}. Crop it around a few beads."
        )


def bead_image(volume: Volume) -> NDArray[np.float64]:
    measured = on_host(volume, np.float64)
    if not np.isfinite(measured).all():
        raise ValueError("measured must be finite, but it holds NaN or infinity")
    return measured


def line_widths(volume: NDArray[Any], at: tuple[int, ...]) -> NDArray[np.float64]:
    """The full width at half maximum along each axis, of the peak at a voxel."""
    lines = [np.moveaxis(volume, a, -1)[at[:a] + at[a + 1 :]] for a in range(volume.ndim)]
    return np.array([sum(half_widths(*pair)) for pair in zip(lines, at, strict=True)])


def half_widths(line: NDArray[Any], at: int, offset: float = 0) -> list[float]:
    """How far a peak takes to fall to half, backwards and forwards; NaN if the line ends first.

    The peak lies `offset` from the index `at`. A line of one value is one pixel wide.
    """
    if len(line) == 1:
        return [0.5, 0.5]
    half = line[at] / 2
    if 0 < at < len(line) - 1:  # by a parabola, since the peak lies between the samples
        before, here, after = line[at - 1 : at + 2]
        half += offset * (after - before + offset * (before - 2 * here + after)) / 4
    widths = []
    for side in (line[at::-1], line[at:]):
        under = int(np.argmax(side < half))
        fall = side[under - 1] - side[under]
        widths.append(float(under - (half - side[under]) / fall) if under else math.nan)
    return widths
