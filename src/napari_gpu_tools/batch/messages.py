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
    parts = [memoryview(_LENGTH.pack(len(start)) + start), *apart]
    sent = link.sendmsg(parts[:2])
    for part in parts:
        if sent < len(part):
            link.sendall(part[sent:])
        sent = max(sent - len(part), 0)


def receive(link: socket.socket, allocate: Callable[[int], Any] = bytearray) -> Any:
    """Large arrays lie in the bytes from `allocate`. Raises `EOFError` if the sender has ended.

    The sender must await an answer before it sends more.
    """
    # All that has come, since each call to the system costs a turn at Python's lock.
    arrived = io.BytesIO(link.recv(_SMALLEST_APART))

    def filled(buffer: Any) -> Any:
        rest = memoryview(buffer)[arrived.readinto(buffer) :]
        while rest:
            if not (count := link.recv_into(rest, 0, socket.MSG_WAITALL)):
                raise EOFError
            rest = rest[count:]
        return buffer

    (length,) = _LENGTH.unpack(filled(bytearray(_LENGTH.size)))
    pickled, sizes = pickle.loads(filled(bytearray(length)))
    return pickle.loads(pickled, buffers=[filled(allocate(size)) for size in sizes])
