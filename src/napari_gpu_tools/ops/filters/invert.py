"""Swapping dark and bright."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, table
from ...execution import Kind, Layout, Operation, Tile, Volume, declare
from ..statistics._extent import finite_extents, numeric
from ._pixelwise import launch_pixelwise


class Invert(Operation):
    """Make dark objects bright: ``highest + lowest - image``.

    The two are the extremes of each frame's finite values, so the result keeps the frame's range
    whatever its dtype. In a mask, True and False are swapped.

    Returns
    -------
    inverted
        In the input's dtype, with floats as float32. Integers are exact.

    Examples
    --------
    >>> gt.invert(np.array([100, 110, 4000], np.uint16)).tolist()
    [4000, 3990, 100]
    """

    name = "invert"
    title = "Invert"
    menu = "filter"
    synonyms = ("negative", "brightfield")
    outputs = {"inverted": Kind.IMAGE}
    takes_runs = True
    has_statistics = True

    def prepare(self) -> None:
        self.has_statistics = self.source.dtype.kind != "b"

    def describe(self) -> Layout:
        dtype = self.source.dtype
        return self.source.holding(Kind.MASK if dtype.kind == "b" else Kind.IMAGE, dtype)

    def statistics(self, volume: Volume) -> NDArray[Any]:
        """Each frame's lowest and highest value."""
        extents = finite_extents(volume, with_means=False)
        return np.where(extents.counts, [extents.lows, extents.highs], 0).T

    def compute(self, tile: Tile) -> DeviceArray:
        data, dtype = tile.data, numeric(tile.data.dtype)
        ends = tile.statistics if self.has_statistics else [(0, 1)] * len(data)
        result = empty(data.shape, data.dtype)
        launch_pixelwise(
            "filters/intensity",
            "invert",
            data,
            {"T": dtype},
            source=data,
            target=result,
            ends=table(ends, dtype),
        )
        return result


invert = declare(Invert)
