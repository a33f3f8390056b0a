"""Swapping dark and bright."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, bits_of, empty, table, to_device
from ...execution import Kind, Layout, Operation, Tile, Volume, declare
from ...execution.tiling import planning
from ..statistics._extent import extent_rows, finite_extents, numeric
from ._pixelwise import launch_pixelwise, pixelwise_program

_GPU_BYTES_EACH = 64  # four packs for each work-item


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

    def statistics(self, volume: Volume) -> DeviceArray | NDArray[Any]:
        """Each frame's lowest and highest value. They stay on the device if the pixels do."""
        is_one_tile = 0 < volume.frames * volume.whole.size <= planning.MOST_VOXELS
        if volume.held_bytes(volume.whole) or not is_one_tile:
            extents = finite_extents(volume, with_means=False)
            return np.where(extents.counts, [extents.lows, extents.highs], 0).T
        rows = extent_rows(volume.read(volume.whole), with_means=False)
        ends = empty((len(rows), 2), volume.dtype)
        each = _GPU_BYTES_EACH // volume.dtype.itemsize
        program = pixelwise_program("filters/intensity", {"T": volume.dtype}, each)
        program.launch(
            "join_extents", len(rows) * program.group, extents=rows, rows=rows.shape[1], ends=ends
        )
        return ends

    def compute(self, tile: Tile) -> DeviceArray:
        data, dtype = tile.data, numeric(tile.data.dtype)
        ends = tile.statistics if self.has_statistics else [(0, 1)] * len(data)
        result = empty(data.shape, data.dtype)
        launch_pixelwise(
            "filters/intensity",
            "invert",
            data,
            {"T": dtype if dtype.kind == "f" else bits_of(dtype)},
            gpu_pixels_each=_GPU_BYTES_EACH // dtype.itemsize,
            source=data,
            target=result,
            ends=to_device(ends) if isinstance(ends, DeviceArray) else table(ends, dtype),
        )
        return result


invert = declare(Invert)
