"""Volumes: a run of frames, of which any box can be read onto the device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, device_dtype, empty, heartbeat
from ...engine.array.windows import Window
from ...engine.memory.dtypes import pieces
from ..axes import SPATIAL_LETTERS, without
from ..progress import SILENT, Progress
from . import planning
from .boxes import Box
from .overlap import Overlap, one_ahead
from .planning import Need, plan_tiles
from .runs import ONE_FRAME, Run

_PIECE_BYTES = 256 * 2**20

Writer = Callable[[Box, DeviceArray], None]


class Volume(ABC):
    """`shape` and boxes are those of one frame. What is read has a leading axis of `frames`."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], run: Run = ONE_FRAME) -> None:
        self.shape, self.dtype, self.whole = shape, dtype, Box.whole(shape)
        self.run, self.frames = run, run.frames

    @abstractmethod
    def _read_inside(self, box: Box) -> DeviceArray: ...

    @abstractmethod
    def _need_inside(self, box: Box) -> Need: ...

    def read(self, box: Box) -> DeviceArray:
        """The voxels of `box`, which must not be changed. What sticks out wraps around."""
        if box == self.whole or box.clipped(self.shape) == box:
            return self._read_inside(box)
        joined = empty((self.frames, *box.shape), self.dtype)
        for inside, place in box.unwrapped(self.shape):
            joined[..., *place.slices] = self._read_inside(inside)
        return joined

    def read_ahead(self, box: Box) -> None:  # noqa: B027 (most volumes have nothing to upload)
        """Say that `box` will be read next, or next but one."""

    def on_host(self) -> NDArray[Any] | None:
        """A lone frame that goes to a card in tiles, if it lies on the host in the card's dtype."""
        return None

    def need(self, box: Box) -> Need:
        """What `read` asks of the device."""
        if box == self.whole or box.clipped(self.shape) == box:
            return self._need_inside(box)
        joined = Need.of([self.frames * box.size * self.dtype.itemsize], box.size)
        parts = [self._need_inside(inside) for inside, _ in box.unwrapped(self.shape)]
        total, largest, voxels = map(max, zip(*parts, strict=True))
        return Need(joined.total + total, max(joined.largest, largest), max(box.size, voxels))

    def held_bytes(self, box: Box) -> int:
        """The new device memory that the array from `read` holds."""
        return self.frames * box.size * self.dtype.itemsize

    def tiles(self, spare_bytes: int = 0) -> Iterator[DeviceArray]:
        """Every voxel once, in tiles that leave `spare_bytes` of device memory free."""

        def need_of(box: Box) -> Need:
            # The caller still holds the previous tile while the next is read, so both must fit.
            need, beside = self.need(box), Need.of([spare_bytes, self.held_bytes(box)], 0)
            return need._replace(total=need.total + beside.total)

        boxes = plan_tiles(self.whole, need_of) if self.whole.size else []
        for box in one_ahead(boxes, self.read_ahead):
            heartbeat()
            yield self.read(box)

    def write_to(self, write: Writer, progress: Progress = SILENT) -> None:
        """Hand every voxel to `write`, tile by tile."""
        for box in plan_tiles(self.whole, self.need):
            write(box, self.read(box))


class ArrayVolume(Volume):
    """A run of frames in a device, host or lazy array.

    Parameters
    ----------
    axes
        The array's letters. By default, it is one frame.
    together
        The letters of one frame, in the order wanted. By default, those that are not the run's.
    run
        It may loop over axes that the array lacks. The same pixels then serve at each position.
    overlap
        For a NumPy array: lets its transfers go on beside the device's work.
    """

    def __init__(
        self,
        array: Any,
        axes: str | None = None,
        together: str | None = None,
        run: Run = ONE_FRAME,
        overlap: Overlap | None = None,
    ) -> None:
        axes = axes or SPATIAL_LETTERS[-len(array.shape) :]
        together = without(axes, run.axes) if together is None else together
        shape = tuple([array.shape[axes.index(letter)] for letter in together])
        super().__init__(shape, device_dtype(array.dtype), run)
        self.array, self._axes, self._order = array, axes, run.axes + together
        is_on_device = isinstance(array, DeviceArray) and array.dtype == self.dtype
        is_all = axes == self._order and array.shape == run.box.shape + shape
        self.is_resident = is_on_device and is_all
        self._overlap = overlap
        self._arriving: dict[Box, Callable[[], DeviceArray]] = {}

    def write(self, box: Box, values: DeviceArray) -> None:
        box = box.after(self.run.box)
        if isinstance(self.array, np.ndarray):
            download = partial(values.reshape(box.shape).download_into, self._host_part(box))
            if self._overlap is None:
                download()
            else:
                self._overlap.download(download)
        elif isinstance(self.array, DeviceArray):
            self.array.put(self._window(box), values.reshape(box.shape))
        else:
            first = 0
            for piece in self._pieces(box):
                part = values.download_run(first, piece.shape)
                self.array[self._index(piece)] = arranged(part, self._order, self._axes)
                first += piece.size

    def held_bytes(self, box: Box) -> int:
        copies = 1 if self._overlap is None else 2  # the next box is on its way
        return 0 if self.is_resident and box == self.whole else copies * super().held_bytes(box)

    def read_ahead(self, box: Box) -> None:
        wanted = box.after(self.run.box)
        is_plain = box.clipped(self.shape) == box and self._own_part(wanted) == wanted
        if self._overlap is not None and is_plain and wanted not in self._arriving:
            host = self._host_part(wanted)
            self._arriving[wanted] = DeviceArray.uploading(host, self._overlap.uploads)

    def on_host(self) -> NDArray[Any] | None:
        is_plain = self._overlap and self.frames == 1 and self.array.dtype == self.dtype
        if not is_plain:
            return None
        return cast("NDArray[Any]", self.host_box(self.whole)[(0,) * len(self.run.axes)])

    def host_box(self, box: Box) -> NDArray[Any]:
        """A view of a NumPy array, with the run's axes in front."""
        return cast("NDArray[Any]", self._host_part(box.after(self.run.box)))

    def tiles(self, spare_bytes: int = 0) -> Iterator[DeviceArray]:
        if self.is_resident and 0 < self.frames * self.whole.size <= planning.MOST_VOXELS:
            return iter([self.read(self.whole)])  # tiles would only be copies of it
        return super().tiles(spare_bytes)

    def _need_inside(self, box: Box) -> Need:
        is_repeated = self.frames > 1 and len(self._axes) < len(self._order)
        return Need.of([self.held_bytes(box)] * (1 + is_repeated), box.size)

    def _read_inside(self, box: Box) -> DeviceArray:
        shape, wanted = (self.frames, *box.shape), box.after(self.run.box)
        if self.is_resident and box == self.whole:
            values: DeviceArray = self.array
        elif isinstance(self.array, DeviceArray):
            window = self._window(wanted).broadcast(wanted.shape)
            values = self.array.gathered(window).astype(self.dtype, copy=False)
        else:
            values = self._uploaded(wanted)
        return values if values.shape == shape else values.reshape(shape)

    def _uploaded(self, wanted: Box) -> DeviceArray:
        """Pixels that serve several frames are sent once, and repeated on the device."""
        if wanted in self._arriving:
            return self._arriving.pop(wanted)()
        own = self._own_part(wanted)
        values, first = empty(own.shape, self.dtype), 0
        for piece in [own] if isinstance(self.array, np.ndarray) else self._pieces(own):
            values.upload_run(first, self._host_part(piece))
            first += piece.size
        if own == wanted:
            return values
        return values.gathered(Window.of(own.shape, ...).broadcast(wanted.shape))

    # The boxes below have the run's axes, and then the frame's.

    def _own_part(self, box: Box) -> Box:
        """One position along each axis that the array lacks."""
        ends = zip(self._order, *box, strict=True)
        return Box(
            box.start, tuple([b if letter in self._axes else a + 1 for letter, a, b in ends])
        )

    def _pieces(self, box: Box) -> Iterator[Box]:
        """A lazy array passes through the host in pieces, however large the device's tiles are."""
        for index, _ in pieces(box.shape, _PIECE_BYTES // self.array.dtype.itemsize):
            spans = list(map(range, box.start, box.stop))
            for axis, at in enumerate(index):
                spans[axis] = spans[axis][at if isinstance(at, slice) else slice(at, at + 1)]
            yield Box(tuple([s.start for s in spans]), tuple([s.stop for s in spans]))

    def _index(self, box: Box) -> tuple[slice, ...]:
        slices = box.slices
        return tuple([slices[self._order.index(letter)] for letter in self._axes])

    def _host_part(self, box: Box) -> Any:
        return arranged(np.asarray(self.array[self._index(box)]), self._axes, self._order)

    def _window(self, box: Box) -> Window:
        return arranged_window(self.array.shape, self._index(box), self._axes, self._order)


class HeldVolume(Volume):
    """A box of a volume that is on the device already, from which parts of that box are read."""

    def __init__(self, data: DeviceArray, held: Box, shape: tuple[int, ...], run: Run) -> None:
        super().__init__(shape, data.dtype, run)
        self._data, self._held = data, held

    def held_bytes(self, box: Box) -> int:
        return 0 if box == self._held else super().held_bytes(box)

    def _need_inside(self, box: Box) -> Need:
        return Need.of([self.held_bytes(box)], box.size)

    def _read_inside(self, box: Box) -> DeviceArray:
        if box == self._held:
            return self._data
        # The held box may stick out of an image that wraps around.
        starts = map(int.__mod__, box.within(self._held).start, self.shape)
        return self._data[:, *[slice(a, a + n) for a, n in zip(starts, box.shape, strict=True)]]


def arranged(array: Any, axes: str, wanted: str) -> Any:
    """An array with its axes in another order, and length 1 along the letters that it lacks."""
    if axes == wanted:
        return array
    if isinstance(array, DeviceArray):
        return array.gathered(arranged_window(array.shape, (), axes, wanted))
    lacking = without(wanted, axes)
    return array[(None,) * len(lacking)].transpose(list(map((lacking + axes).index, wanted)))


def arranged_window(
    shape: tuple[int, ...], index: tuple[slice, ...], axes: str, wanted: str
) -> Window:
    lacking = without(wanted, axes)
    window = Window.of(shape, (None,) * len(lacking) + index)
    return window.transposed(list(map((lacking + axes).index, wanted)))
