"""The mean over a box."""

import numpy as np

from ...engine import DeviceArray
from ...execution import Box, Kind, Tile, declare
from ...execution.declaration.parameters import Size
from ._borders import BorderedFilter
from ._box import box_halo
from ._sliding import box_mean, sliding_scratch


class MeanFilter(BorderedFilter):
    """Average over a box around each pixel, as `scipy.ndimage.uniform_filter` does.

    The box is ``2 * radius + 1`` wide. A NaN spoils only the boxes that hold it.

    Returns
    -------
    smoothed
        float32, in the input's units.

    Examples
    --------
    >>> gt.mean_filter(np.array([0, 0, 9, 0, 0])).tolist()
    [0.0, 3.0, 3.0, 3.0, 0.0]
    """

    name = "mean_filter"
    title = "Mean filter"
    menu = "filter"
    synonyms = ("denoise", "smooth", "blur", "average")
    positional = ("radius",)
    outputs = {"smoothed": Kind.IMAGE}
    takes_runs = True

    radius = Size(1, "How far the box reaches to each side.", maximum=1000, usual=(0, 20))

    def prepare(self) -> None:
        self.halo = box_halo(self.radius, self.source.shape, self.mode)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return sliding_scratch(self.halo, source, target, np.dtype(np.float32))

    def compute(self, tile: Tile) -> DeviceArray:
        return box_mean(tile.data, self.halo, tile.source, tile.target, self.mode, self.cval)


mean_filter = declare(MeanFilter)
