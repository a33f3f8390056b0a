"""Sending values between two of our own processes, through memory that they share.

The ends take turns. A socket tells the other end that a value is there, or that this one has gone.
"""

import io
import itertools
import json
import mmap
import os
import pickle
import socket
from collections.abc import Callable
from typing import Any

import numpy as np

MOST_BYTES = 2**26  # of a value; only the pages that are written take memory
_SMALLEST_APART = 2**16  # bytes; larger arrays go outside the pickle, and Python is free meanwhile
_KNOWN = {"builtins", "numpy", "pathlib", __name__.partition(".")[0]}


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A user's own class would have the other process import the user's code."""
        module = (value if callable(value) else type(value)).__module__
        if str(module).partition(".")[0] not in _KNOWN:
            raise pickle.PicklingError(f"{module} is not one of our modules")
        return NotImplemented


class Link:
    """One end, from two file descriptors. Its large arrays arrive in bytes from `allocate`."""

    def __init__(self, signals: int, memory: int, allocate: Callable[..., Any] = np.empty) -> None:
        self.socket, self._allocate = socket.socket(fileno=signals), allocate
        self._memory = np.frombuffer(mmap.mmap(memory, MOST_BYTES), np.uint8)
        os.close(memory)

    def send(self, value: Any) -> None:
        """Raises `pickle.PicklingError` if it is too large, or holds others' objects."""
        parts: list[Any] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _SMALLEST_APART:
                return True
            parts.append(buffer.raw())
            return False

        _Pickler(file := io.BytesIO(), 5, buffer_callback=stays_inside).dump(value)
        parts.append(file.getbuffer())
        if sum(sizes := list(map(len, parts))) > MOST_BYTES:
            raise pickle.PicklingError("too large")
        *places, last = self._places(sizes)
        for place, part in zip(places, parts, strict=False):
            np.copyto(place, part)
        last.data[:] = parts[-1]
        self.socket.send(json.dumps(sizes).encode())

    def receive(self) -> Any:
        """Raises `EOFError` if the other end has gone."""
        if not (sizes := self.socket.recv(_SMALLEST_APART)):
            raise EOFError
        *places, pickled = self._places(json.loads(sizes))
        buffers = [self._allocate(place.shape, np.uint8) for place in places]
        for buffer, place in zip(buffers, places, strict=True):
            np.copyto(buffer, place)
        return pickle.loads(pickled.data, buffers=buffers)

    def _places(self, sizes: list[int]) -> list[Any]:
        starts = itertools.accumulate(sizes, initial=0)
        return [self._memory[start:stop] for start, stop in itertools.pairwise(starts)]


def link_ends() -> list[tuple[int, int]]:
    """The descriptors for each of the two ends of a new link."""
    memory = os.memfd_create("gpu-tools")
    os.ftruncate(memory, MOST_BYTES)
    one, other = socket.socketpair(type=socket.SOCK_SEQPACKET)
    return [(one.detach(), memory), (other.detach(), os.dup(memory))]
