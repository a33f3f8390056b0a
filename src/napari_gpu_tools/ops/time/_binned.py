"""Frames as they are compared: the mean of their channels, binned, and read box by box.

Shapes, factors and boxes have three axes here, whatever the image has.
"""

import math
from collections.abc import Sequence
from operator import floordiv, mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, empty, kernels, table
from ...execution import Box, Volume, as_3d
from ...execution.tiling.planning import Need, plan_tiles
from ..filters._rows import kernel_shape, row_items
from ..filters._sort_keys import lane_macros
from ._combs import launch_by_combs

PATCH = (1, 16, 16)


def compare_program(dtype: Any, axes: int = 2) -> Program:
    return kernels(
        "time/compare",
        T=np.dtype(dtype),
        AXES=axes,
        PATCH_HEIGHT=PATCH[1],
        PATCH_WIDTH=PATCH[2],
        SHARERS=patch_sharers(),
        **lane_macros(),
    )


def patch_sharers() -> int:
    """The work-items that add up one patch together."""
    return min(lane_macros()["GROUP"], PATCH[2])


class Binned:
    """A volume whose last `ndim` axes are spatial, and whose others are channels."""

    def __init__(self, volume: Volume, ndim: int, factors: Sequence[int]) -> None:
        self._volume, self._ndim, self._factors = volume, ndim, tuple(factors)
        self._channels, self.frames = volume.shape[:-ndim], volume.frames
        self.shape = tuple(map(floordiv, as_3d(volume.shape[-ndim:], 1), factors))
        self._is_plain = math.prod(self._channels + self._factors) == 1
        self.is_held = not volume.held_bytes(volume.whole)

    def whole(self) -> DeviceArray:
        """As float32."""
        whole = Box.whole(self.shape)
        result = empty((self.frames, *self.shape))
        for box in plan_tiles(whole, self._need) if not self.is_held else [whole]:
            part = self._read(box).astype(np.float32, copy=False)
            if box == whole:
                return part
            result[:, *box.slices] = part
            del part
        return result

    def blurred(
        self, box: Box, radii: Sequence[int], frames: NDArray[Any], shifts: NDArray[Any]
    ) -> DeviceArray:
        """A box of some frames, each moved by its shift. It is NaN where they do not reach."""
        source = self._source(box, radii, shifts)
        if not source.size:
            return DeviceArray.full((len(frames), *box.shape), np.nan, np.float32)
        places = np.subtract(box.start, source.start) - shifts
        offsets = table(np.column_stack([places, frames - np.arange(len(frames))]), np.float32)
        data = first = self._read(source)
        for axis in [axis for axis in range(3) if self.shape[axis] > 1] or [2]:
            result = empty((len(frames), *box.shape[: axis + 1], *source.shape[axis + 1 :]))
            launch_by_combs(
                compare_program(data.dtype),
                "blur_and_move",
                result,
                100,
                source=data,
                source_shape=kernel_shape(data),
                axis=axis,
                radius=radii[axis],
                offsets=offsets,
                is_first=data is first,
                target=result,
                shape=kernel_shape(result),
            )
            data = result
        return data

    def blur_scratch(self, box: Box, radii: Sequence[int], shifts: NDArray[Any]) -> list[int]:
        """The buffers that `blurred` holds at once."""
        source = self._source(box, radii, shifts)
        first = box.shape[0] * math.prod(map(max, box.shape[1:], source.shape[1:]))
        return [self._need(source).total, *[4 * self.frames * first] * 2]

    def _source(self, box: Box, radii: Sequence[int], shifts: NDArray[Any]) -> Box:
        if self.is_held:
            return Box.whole(self.shape)
        before, after = np.ceil([shifts.max(axis=0), -shifts.min(axis=0)]).astype(int) + radii
        return box.grown(before.tolist(), after.tolist()).clipped(self.shape)

    def _pixels(self, box: Box) -> Box:
        if box.shape == self.shape:  # with the pixels that are left over, which spares a copy
            return self._volume.whole
        start, stop = [tuple(map(mul, ends, self._factors))[-self._ndim :] for ends in box]
        return Box(start, stop).after(Box.whole(self._channels))

    def _need(self, box: Box) -> Need:
        pixels = self._pixels(box)
        return Need.of([self._volume.need(pixels).total, 4 * self.frames * box.size], pixels.size)

    def _read(self, box: Box) -> DeviceArray:
        data = self._volume.read(self._pixels(box))
        shape = as_3d(data.shape[-self._ndim :], 1)
        if self._is_plain:
            return data.reshape((self.frames, *shape))
        result = empty((self.frames, *box.shape))
        compare_program(data.dtype).launch(
            "bin_pixels",
            row_items(result),
            source=data,
            source_shape=shape,
            channels=math.prod(self._channels),
            factors=self._factors,
            target=result,
            shape=kernel_shape(result),
            work=8 * data.size / row_items(result),
        )
        return result
