"""Sending values between two of our own processes, with pixels outside the pickle.

Pixels then go from one array to another in a single system call, while Python is free.
"""

import io
import pickle
import socket
import struct
from collections.abc import Callable
from typing import Any

_LENGTH = struct.Struct("Q")
_SMALLEST_APART = 2**16  # bytes
_KNOWN = {"builtins", "numpy", "pathlib", __name__.partition(".")[0]}


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A user's own class would have the other process import the user's code."""
        module = (value if callable(value) else type(value)).__module__
        if str(module).partition(".")[0] not in _KNOWN:
            raise pickle.PicklingError(f"{module} is not one of our modules")
        return NotImplemented


def send(link: socket.socket, value: Any) -> None:
    """Raises `pickle.PicklingError`, with nothing sent, unless it is plain data or ours."""
    apart: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _SMALLEST_APART:
            return True
        apart.append(buffer.raw())
        return False

    _Pickler(file := io.BytesIO(), 5, buffer_callback=stays_inside).dump(value)
    start = pickle.dumps((file.getvalue(), [part.nbytes for part in apart]))
    for part in (_LENGTH.pack(len(start)) + start, *apart):
        link.sendall(part)


def receive(link: socket.socket, allocate: Callable[[int], Any] = bytearray) -> Any:
    """Large arrays lie in the bytes from `allocate`. Raises `EOFError` if the sender has ended."""
    (length,) = _LENGTH.unpack(_filled(link, bytearray(_LENGTH.size)))
    pickled, sizes = pickle.loads(_filled(link, bytearray(length)))
    return pickle.loads(pickled, buffers=[_filled(link, allocate(size)) for size in sizes])


def _filled(link: socket.socket, buffer: Any) -> Any:
    rest = memoryview(buffer)
    while rest:
        if not (count := link.recv_into(rest, 0, socket.MSG_WAITALL)):
            raise EOFError
        rest = rest[count:]
    return buffer
