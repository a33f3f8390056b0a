"""The list of spots that the device makes and orders, and how the lists of tiles are joined."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import Program, ceil_div, empty, zeros

_SPOT_BYTES, _BUCKET_BITS, _BRANCH_BITS = 40, 8, 4  # as in spot_list.h
_PIXELS_PER_SPOT = 48  # room is made for so dense a field; a denser one is searched twice


class Spots(NamedTuple):
    """In raster order of the pixels that hold their centres, and then of their peaks."""

    peaks: NDArray[Any]  # pixels, counted in raster order through the run's frames
    contrasts: NDArray[np.float32]
    shifts: NDArray[np.float32]  # from the peaks to the centres, with a row for each axis
    intensities: NDArray[Any]
    is_flat: NDArray[np.bool_]  # such a spot may be listed several times

    def take(self, rows: NDArray[np.intp]) -> "Spots":
        return Spots(*[np.take(field, rows, axis=-1) for field in list[Any](self)])


class SpotList:
    """The buffers of spot_list.h, for the spots among so many pixels."""

    def __init__(self, pixels: int, room: int | None = None) -> None:
        self.room, self._buckets = room or _usual_room(pixels), _buckets(pixels)
        self._spots = empty((self.room, _SPOT_BYTES), np.uint8)
        self._index = zeros(_index_words(pixels), np.int32)

    def arguments(self) -> dict[str, Any]:
        return {"spots": self._spots, "index": self._index, "buckets": self._buckets}

    def count(self) -> int:
        """Of all that were found, even if there was no room for them."""
        return int(self._index.download_run(0, (1,))[0])

    def ordered(self, program: Program, count: int, ndim: int, dtype: np.dtype[Any]) -> Spots:
        pitch, spot_bytes = count + count % 2, 4 * (2 + ndim) + dtype.itemsize + 1
        # Of a fixed size, so that the pool has it.
        listed = empty((self.room + 1) * spot_bytes, np.uint8)
        program.launch(
            "order_spots",
            count,
            **self.arguments(),
            count=count,
            ndim=ndim,
            listed=listed,
            pitch=pitch,
            work=400,
        )
        return _parsed(listed.download_run(0, (pitch * spot_bytes,)), count, pitch, ndim, dtype)


def list_scratch(pixels: int) -> list[int]:
    """The ordered copy is left out, since it takes the place of the blurs."""
    return [_SPOT_BYTES * _usual_room(pixels), 4 * _index_words(pixels)]


def joined_spots(parts: Sequence[Spots], shape: Sequence[int], dtype: np.dtype[Any]) -> Spots:
    """Of the tiles of a frame, whose peaks are counted through all of it."""
    if len(parts) == 1:
        return parts[0]
    nothing = _parsed(np.empty(0, np.uint8), 0, 0, len(shape), dtype)
    spots = Spots(*[np.concatenate(field, axis=-1) for field in zip(nothing, *parts, strict=True)])
    centres = spots.peaks.astype(np.int64)
    for axis, shifts in enumerate(spots.shifts):
        centres += np.rint(shifts).astype(np.int64) * math.prod(shape[axis + 1 :])
    return spots.take(np.lexsort((spots.peaks, centres)))


def _parsed(
    listed: NDArray[np.uint8], count: int, pitch: int, ndim: int, dtype: np.dtype[Any]
) -> Spots:
    """From the columns of `order_spots`."""
    first = 4 * (2 + ndim) * pitch
    last = first + dtype.itemsize * pitch
    floats = listed[:first].view(np.float32).reshape(2 + ndim, pitch)[:, :count]
    intensities, is_flat = listed[first:last].view(dtype), listed[last:].view(bool)
    peaks = floats[0].view(np.int32)
    return Spots(peaks, floats[1], floats[2:], intensities[:count], is_flat[:count])


def _usual_room(pixels: int) -> int:
    return pixels // _PIXELS_PER_SPOT + 1


def _buckets(pixels: int) -> int:
    return ceil_div(pixels, 1 << _BUCKET_BITS)


def _index_words(pixels: int) -> int:
    words, last = 1 + _buckets(pixels), _buckets(pixels) - 1
    while last > 0:
        words, last = words + last + 1, last >> _BRANCH_BITS
    return words
