"""Scaling intensities by their percentiles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, to_device
from ...execution import Box, Kind, Operation, Tile, Volume, declare
from ...execution.declaration.parameters import Number
from ..statistics._extent import numeric
from ._percentiles import COUNTER_BYTES, select_percentiles
from ._pixelwise import launch_pixelwise


class Normalize(Operation):
    """Scale each frame so that two of its percentiles become 0 and 1.

    The percentiles are those of `numpy.percentile`, without NaN and infinity. Values beyond them
    are not clipped. Where the two are equal, the frame is only shifted so that they become 0.

    Returns
    -------
    normalized
        float32.

    Examples
    --------
    >>> gt.normalize(np.array([10, 20, 30, 40, 90]), low=25, high=75).tolist()
    [-0.5, 0.0, 0.5, 1.0, 3.5]
    """

    name = "normalize"
    title = "Normalize"
    menu = "filter"
    synonyms = ("contrast", "stretch", "percentile", "normalise")
    positional = ("low", "high")
    outputs = {"normalized": Kind.IMAGE}
    takes_runs = True
    has_statistics = True

    low = Number(1, "The percentile that becomes 0.", minimum=0, maximum=100, usual=(0, 50)).shown(
        "darkest %"
    )
    high = Number(
        99.8, "The percentile that becomes 1.", minimum=0, maximum=100, usual=(80, 100)
    ).shown("brightest %")

    def prepare(self) -> None:
        if self.high <= self.low:
            raise ValueError(f"high must be above low, which is {self.low:g}, not {self.high:g}")

    def statistics(self, volume: Volume) -> DeviceArray | NDArray[Any]:
        """They stay on the device if the pixels do."""
        found = select_percentiles(volume, self.low, self.high)
        return np.asarray(found) if volume.held_bytes(volume.whole) else found

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [COUNTER_BYTES]

    def compute(self, tile: Tile) -> DeviceArray:
        result = empty(tile.data.shape)
        launch_pixelwise(
            "filters/intensity",
            "normalize_frames",
            result,
            {"T": numeric(tile.data.dtype)},
            source=tile.data,
            target=result,
            found=to_device(tile.statistics),
        )
        return result


normalize = declare(Normalize)
