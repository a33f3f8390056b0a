"""Scaling intensities by their percentiles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, table
from ...execution import Box, Kind, Operation, Tile, Volume, declare
from ...execution.declaration.parameters import Number
from ._percentiles import COUNTER_BYTES, percentiles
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

    def statistics(self, volume: Volume) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """For each frame: a pixel value, the low percentile above it, and the high above that."""
        below, above, fraction = percentiles(volume, self.low, self.high)
        bases = below[:, :1]
        start, stop = _heights(below, bases), _heights(above, bases)
        low, high = (start + (stop - start) * fraction).T
        return bases, np.stack([low, np.where(high > low, high - low, 1)], axis=1)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [COUNTER_BYTES]

    def compute(self, tile: Tile) -> DeviceArray:
        (bases, lines), result = tile.statistics, empty(tile.data.shape)
        launch_pixelwise(
            "filters/intensity",
            "normalize_frames",
            result,
            {"T": bases.dtype},
            source=tile.data,
            target=result,
            bases=table(bases, bases.dtype),
            lines=table(lines, np.float32),
        )
        return result


def _heights(values: NDArray[Any], bases: NDArray[Any]) -> NDArray[np.float64]:
    """``values - bases``. Integers are subtracted before they are rounded."""
    wide = np.float64 if values.dtype.kind == "f" else np.uint64
    return np.asarray(values.astype(wide) - bases.astype(wide), np.float64)


normalize = declare(Normalize)
