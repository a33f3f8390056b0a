"""Volumes: things of one to three spatial axes from which any box can be read onto the device."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import DeviceArray, device_dtype, empty, heartbeat
from ...engine.memory.dtypes import pieces
from .boxes import Box
from .planning import Need, plan_tiles

_PIECE_BYTES = 256 * 2**20

# For each axis of an array, its position if it is looped over, or None if it is spatial.
Frame = tuple[int | None, ...]


class Volume(ABC):
    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype, self.whole = shape, dtype, Box.whole(shape)

    @abstractmethod
    def _read_inside(self, box: Box) -> DeviceArray: ...

    @abstractmethod
    def _need_inside(self, box: Box) -> Need: ...

    def read(self, box: Box) -> DeviceArray:
        """The voxels of `box`, which must not be changed. What sticks out wraps around."""
        if box == self.whole or box.clipped(self.shape) == box:
            return self._read_inside(box)
        joined = empty(box.shape, self.dtype)
        for inside, place in self._unwrapped(box):
            joined[place.slices] = self._read_inside(inside)
        return joined

    def need(self, box: Box) -> Need:
        """What `read` asks of the device."""
        if box == self.whole or box.clipped(self.shape) == box:
            return self._need_inside(box)
        joined = Need.of([box.size * self.dtype.itemsize], box.size)
        parts = [self._need_inside(inside) for inside, _ in self._unwrapped(box)]
        total, largest, voxels = map(max, zip(*parts, strict=True))
        return Need(joined.total + total, max(joined.largest, largest), max(box.size, voxels))

    def held_bytes(self, box: Box) -> int:
        """The new device memory that the array from `read` holds."""
        return box.size * self.dtype.itemsize

    def tiles(self, spare_bytes: int = 0) -> Iterator[DeviceArray]:
        """Every voxel once, in tiles that leave `spare_bytes` of device memory free."""

        def need_of(box: Box) -> Need:
            # A loop's variable holds the last tile while the next is read.
            need, beside = self.need(box), Need.of([spare_bytes, self.held_bytes(box)], 0)
            return need._replace(total=need.total + beside.total)

        for box in plan_tiles(self.whole, need_of) if self.whole.size else []:
            heartbeat()
            yield self.read(box)

    def _unwrapped(self, box: Box) -> Iterator[tuple[Box, Box]]:
        """The parts of a box that sticks out: each one's place in the volume, and in the box."""
        runs = []
        for start, stop, length in zip(box.start, box.stop, self.shape, strict=True):
            cuts = [start, *range(start - start % length + length, stop, length), stop]
            pairs = itertools.pairwise(cuts)
            runs.append([(a % length, a % length + b - a, a - start, b - start) for a, b in pairs])
        for run in itertools.product(*runs):
            first, last, place_first, place_last = zip(*run, strict=True)
            yield Box(first, last), Box(place_first, place_last)


class ArrayVolume(Volume):
    """One frame of a device, host or lazy array. By default, all of its axes are spatial."""

    def __init__(self, array: Any, frame: Frame | None = None) -> None:
        self.array, self.frame = array, frame or (None,) * len(array.shape)
        shape = tuple([n for n, at in zip(array.shape, self.frame, strict=True) if at is None])
        super().__init__(shape, device_dtype(array.dtype))
        is_on_device = isinstance(array, DeviceArray) and array.dtype == self.dtype
        self.is_resident = is_on_device and array.size == self.whole.size

    def write(self, box: Box, values: DeviceArray) -> None:
        if isinstance(self.array, np.ndarray):
            values.download_into(self.array[self._index(box)])
        elif isinstance(self.array, DeviceArray):
            self.array[self._index(box)] = values
        else:
            first = 0
            for piece in self._pieces(box):
                self.array[self._index(piece)] = values.download_run(first, piece.shape)
                first += piece.size

    def held_bytes(self, box: Box) -> int:
        return 0 if self.is_resident and box == self.whole else super().held_bytes(box)

    def _need_inside(self, box: Box) -> Need:
        return Need.of([self.held_bytes(box)], box.size)

    def _read_inside(self, box: Box) -> DeviceArray:
        if self.is_resident and box == self.whole:
            whole: DeviceArray = self.array
            return whole if whole.shape == self.shape else whole.reshape(self.shape)
        if isinstance(self.array, DeviceArray):
            return self.array[self._index(box)].astype(self.dtype, copy=False)
        values, first = empty(box.shape, self.dtype), 0
        for piece in [box] if isinstance(self.array, np.ndarray) else self._pieces(box):
            values.upload_run(first, np.asarray(self.array[self._index(piece)]))
            first += piece.size
        return values

    def _pieces(self, box: Box) -> Iterator[Box]:
        """A lazy array passes through the host in pieces, however large the device's tiles are."""
        for index, _ in pieces(box.shape, _PIECE_BYTES // self.array.dtype.itemsize):
            spans = list(map(range, box.start, box.stop))
            for axis, at in enumerate(index):
                spans[axis] = spans[axis][at if isinstance(at, slice) else slice(at, at + 1)]
            yield Box(tuple([s.start for s in spans]), tuple([s.stop for s in spans]))

    def _index(self, box: Box) -> tuple[int | slice, ...]:
        slices = iter(box.slices)
        return tuple([next(slices) if at is None else at for at in self.frame])
