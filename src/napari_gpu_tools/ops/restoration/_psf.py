"""What the operations that make a point spread function (PSF) share.

A PSF is a table of weights for other operations, and is worked out on the host in float64.
"""

from ...engine import DeviceArray, upload
from ...execution import Box, Operation, Tile

MOST_PSF_VOXELS = 2**26


class MakesPsf(Operation):
    """`statistics` makes the whole PSF, and a tile is a part of it."""

    menu = "filter"
    uses_spacing = True

    def region(self, target: Box) -> Box:
        return Box.whole([min(n, 1) for n in self.source.shape])

    def compute(self, tile: Tile) -> DeviceArray:
        return upload(tile.statistics[tile.target.slices])
