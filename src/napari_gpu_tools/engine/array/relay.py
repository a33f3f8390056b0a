"""Uploading several arrays as one transfer, so that the first is used while the rest travel.

A transfer takes about a millisecond to reach its pace, and as long to end. One for each array would
leave the bus idle for much of the time.
"""

import itertools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..device.driver import opencl
from ..device.runtime import add_to_total
from ..device.selection import current_runtime
from . import transfer
from .device_array import DeviceArray
from .lanes import LANES, move_in_lanes


class _Arrival:
    """One array, and the copies that fill it."""

    def __init__(self, host: NDArray[Any]) -> None:
        self.host, self.is_packed = host, transfer.is_worth_packing(current_runtime(), host)
        self.room: DeviceArray | None = (
            DeviceArray.room_for_bits(host)
            if self.is_packed
            else DeviceArray.empty(host.shape, host.dtype)
        )
        self.copies: list[Any] = []
        self.is_queued = threading.Event()
        self.pieces, self._counter = -1, itertools.count(1)

    def sends(self) -> tuple[list[transfer.Send], int]:
        assert self.room is not None
        place = self.room.runtime, self.room.buffer_on(self.room.runtime), self.host
        sends, lanes = (
            (transfer.sends_of_bits(*place), LANES) if self.is_packed else transfer.sends_of(*place)
        )
        self.pieces = len(sends)
        return sends, lanes

    def note(self, copy: Any) -> None:
        self.copies.append(copy)
        if next(self._counter) == self.pieces:
            self.is_queued.set()

    def take(self) -> DeviceArray:
        assert self.room is not None
        self.room.runtime.call(opencl().wait_for_events, self.copies)
        values, self.room = self.room, None
        add_to_total("bytes_uploaded", self.host.size if self.is_packed else values.nbytes)
        return values.unpacked(self.host.shape) if self.is_packed else values


class Relay:
    """Gives each of some host arrays on the device, in order, as soon as it is there.

    It has the memory for all from the start, until `close`.
    """

    def __init__(self, hosts: Sequence[NDArray[Any]], channel: transfer.Channel) -> None:
        self._runtime, self._is_stopped = current_runtime(), False
        self._arrivals = [_Arrival(host) for host in hosts]
        self._sent: Future[None] = channel.submit(self._send_all)

    def __iter__(self) -> Iterator[DeviceArray]:
        for arrival in self._arrivals:
            arrival.is_queued.wait()
            if len(arrival.copies) != arrival.pieces:
                self._sent.result()  # it has failed
            yield arrival.take()

    def close(self) -> None:
        """Send no further pieces, and free the arrays that were not taken."""
        self._is_stopped = True
        wait([self._sent])
        for arrival in self._arrivals:
            arrival.room = None

    def _send_all(self) -> None:
        try:
            plans = [arrival.sends() for arrival in self._arrivals]
            pairs = zip(self._arrivals, plans, strict=True)
            pieces = [(arrival, send) for arrival, (sends, _) in pairs for send in sends]
            move_in_lanes(self._runtime, pieces, self._send, max([n for _, n in plans]) or 1)
        finally:
            for arrival in self._arrivals:
                arrival.is_queued.set()

    def _send(self, piece: tuple[_Arrival, transfer.Send], stage: NDArray[np.uint8]) -> Any:
        if self._is_stopped:
            return None
        arrival, send = piece
        arrival.note(copy := send(stage))
        return copy
