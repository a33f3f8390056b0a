"""Host memory for results, which is used again once the last view of a result has died.

Most of a download into a fresh array is spent on page faults, and memory that was written before
has none. A block that is used again may be pinned too, so that a card fills it at full speed. It
stays ordinary memory, which outlives the device and which a forked process gets a copy of.
"""

import math
import mmap
import os
import threading
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .pool import rounded_size

_SMALLEST = 2**20  # bytes; the C library reuses smaller blocks by itself
_MOST_IDLE, _SHARE_OF_HOST = 2 * 2**30, 1 / 16


class _Block(np.ndarray[Any, Any]):
    is_reused = False
    pin: tuple[object, object] | None = None  # a device's context, and its hold on the memory


# Oldest first. There is no lock, since a block comes back from the garbage collector, at any point
# in any thread. Whoever pops a block has it.
_idle: dict[int, _Block] = {}
_pinned: dict[int, _Block] = {}
_pinning = threading.Lock()
_inherited: list[object] = []


def host_array(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array with undefined values."""
    count, dtype = math.prod(shape), np.dtype(dtype)
    n_bytes = count * dtype.itemsize
    if n_bytes < _SMALLEST or rounded_size(n_bytes) > idle_limit():
        return np.empty(shape, dtype)
    block = _take(rounded_size(n_bytes))
    # Built on a memoryview, `flat` is the base of all its views, and so dies with the last one.
    flat = np.frombuffer(block.data, dtype, count)
    weakref.finalize(flat, _give_back, block).atexit = False
    return flat.reshape(shape)


def pin_of(array: NDArray[Any], context: object, pin: Callable[[NDArray[Any]], object]) -> object:
    """What keeps the array's memory pinned for this context, from `pin` now or earlier; or None.

    Pinning takes as long as a transfer, so it is only for blocks that have come round again.
    """
    block: Any = array
    while not isinstance(block, _Block):
        block = block.obj if isinstance(block, memoryview) else getattr(block, "base", None)
        if block is None:
            return None
    with _pinning:
        if not block.pin and block.is_reused and _bytes_of(_pinned) + block.size <= idle_limit():
            block.pin = context, pin(block.view(np.ndarray))
            _pinned[id(block)] = block
    owner, held = block.pin or (None, None)
    return held if owner is context else None


def idle_bytes() -> int:
    return _bytes_of(_idle)


@cache
def idle_limit() -> int:
    import psutil

    return min(_MOST_IDLE, int(psutil.virtual_memory().total * _SHARE_OF_HOST))


def release_host_memory() -> None:
    _idle.clear()
    unpin_all()


def unpin_all() -> None:
    for key in _pinned.copy():
        _unpin(key)


def _bytes_of(blocks: dict[int, _Block]) -> int:
    return sum([block.size for block in blocks.copy().values()])


def _unpin(key: int) -> None:
    if (block := _pinned.pop(key, None)) is not None:
        block.pin = None


def _take(n_bytes: int) -> _Block:
    for key, block in reversed(_idle.copy().items()):
        if block.size == n_bytes and _idle.pop(key, None) is not None:
            block.is_reused = True
            return block
    memory = np.empty(n_bytes + mmap.PAGESIZE, np.uint8)
    start = -memory.ctypes.data % mmap.PAGESIZE  # pages are pinned whole, so blocks share none
    return memory[start : start + n_bytes].view(_Block)


def _give_back(block: _Block) -> None:
    _idle[id(block)] = block
    for oldest in _idle.copy():
        if idle_bytes() <= idle_limit():
            break
        if _idle.pop(oldest, None) is not None:
            _unpin(oldest)


def _keep_pins() -> None:
    """Dropping one would call the driver, which a forked process must not do."""
    _inherited.extend([block.pin for block in _pinned.values()])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_pins)
