"""Both directions of transfer at once, for work that is done part by part.

All uploads are one transfer, since each takes about a millisecond to reach its pace and as long to
end. Downloads go into pinned memory, and so take none of the host's cores.
"""

import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..device.driver import opencl
from ..device.runtime import Runtime, add_to_total
from ..device.selection import current_runtime
from . import transfer
from .device_array import DeviceArray
from .lanes import Errand, move_in_lanes


class _Arrival:
    """One array on its way up, and the copies that fill it."""

    def __init__(self, runtime: Runtime, queue: Any, host: NDArray[Any]) -> None:
        room = DeviceArray.empty(host.shape, host.dtype)
        self.sends, self.lanes = transfer.sends_of(runtime, queue, room.buffer_on(runtime), host)
        self.room: DeviceArray | None = room
        self.copies: list[Any] = []
        self.is_queued, self._counter = threading.Event(), itertools.count(1)

    def note(self, copy: Any) -> None:
        self.copies.append(copy)
        if next(self._counter) == len(self.sends):
            self.is_queued.set()

    def take(self) -> DeviceArray:
        values, self.room = self.room, None
        assert values is not None
        add_to_total("bytes_uploaded", values.nbytes)
        return values


class Relay:
    """A context manager that gives each of some host arrays on the device, as soon as it is there.

    It takes the memory for all at the start, and holds what it downloads until the end.
    """

    def __init__(self, hosts: Sequence[NDArray[Any]]) -> None:
        self._runtime = runtime = current_runtime()
        self._up, self._down = runtime.borrow_queue(), runtime.borrow_queue()
        self._arrivals = [_Arrival(runtime, self._up, host) for host in hosts]
        self._leaving: list[tuple[Any, DeviceArray]] = []
        self._is_stopped = False

    @staticmethod
    def can_fill(target: NDArray[Any], dtype: np.dtype[Any]) -> object:
        """The array's pin, to hold until the relay has ended; None if `download` cannot fill it."""
        return transfer.pin_for(current_runtime(), target, dtype)

    def __enter__(self) -> Self:
        self._runtime.finish()  # earlier launches may still use the buffers that were lent
        self._sending = Errand(self._send_all)
        return self

    def __iter__(self) -> Iterator[DeviceArray]:
        for arrival in self._arrivals:
            arrival.is_queued.wait()
            if len(arrival.copies) < len(arrival.sends):
                raise self._sending.outcome() or RuntimeError("The uploads were stopped")
            self._runtime.call(opencl().wait_for_events, arrival.copies)
            yield arrival.take()

    def download(self, values: DeviceArray, target: NDArray[Any]) -> None:
        """Fill `target` once the launches so far are over."""
        runtime, cl = self._runtime, opencl()
        made = runtime.call(cl.enqueue_marker, runtime.queue)
        runtime.call(runtime.queue.flush)
        place = self._down, target, values.buffer_on(runtime)
        copy = runtime.call(cl.enqueue_copy, *place, is_blocking=False, wait_for=[made])
        self._leaving.append((copy, values))
        runtime.call(self._down.flush)

    def __exit__(self, error: object, *details: object) -> None:
        runtime, self._is_stopped = self._runtime, True
        try:
            self._sending.outcome()
            if error is None or runtime.failure is None:
                runtime.call(self._down.finish)
        finally:
            self._leaving.clear()  # a traceback would keep their memory
            for arrival in self._arrivals:
                arrival.room = None
        runtime.side_queues.extend([self._down, self._up])

    def _send_all(self) -> None:
        pieces = [(arrival, send) for arrival in self._arrivals for send in arrival.sends]
        lanes = max([arrival.lanes for arrival in self._arrivals])
        try:
            move_in_lanes(self._runtime, pieces, self._send, lanes or 1)
        finally:
            for arrival in self._arrivals:
                arrival.is_queued.set()

    def _send(self, piece: tuple[_Arrival, transfer.Send], stage: NDArray[np.uint8]) -> Any:
        if self._is_stopped:
            return None
        arrival, send = piece
        arrival.note(copy := send(stage))
        return copy
