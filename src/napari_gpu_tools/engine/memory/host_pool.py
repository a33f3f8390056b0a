"""Host memory for results, which is used again once the last view of a result has died.

Most of a download into a fresh array is spent on page faults, and memory that was written before
has none. It is ordinary memory unless the caller says otherwise, since a forked process may not
inherit pinned memory.
"""

import math
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .pool import rounded_size

Block = NDArray[np.uint8]
Allocate = Callable[[int], Block]

_SMALLEST = 2**20  # bytes; the C library reuses smaller blocks by itself
_MOST_IDLE, _SHARE_OF_HOST = 2 * 2**30, 1 / 16

# Oldest first. There is no lock, since a block comes back from the garbage collector, at any point
# in any thread. Whoever pops a block has it.
_idle: dict[int, tuple[Block, Allocate]] = {}


def _ordinary(n_bytes: int) -> Block:
    return np.empty(n_bytes, np.uint8)


def host_array(
    shape: tuple[int, ...], dtype: DTypeLike, allocate: Allocate = _ordinary
) -> NDArray[Any]:
    """An array with undefined values. Its memory came from `allocate`, now or earlier."""
    count, dtype = math.prod(shape), np.dtype(dtype)
    n_bytes = count * dtype.itemsize
    if n_bytes < _SMALLEST or rounded_size(n_bytes) > idle_limit():
        return np.empty(shape, dtype)
    block = _take(rounded_size(n_bytes), allocate)
    # Built on a memoryview, `flat` is the base of all its views, and so dies with the last one.
    flat = np.frombuffer(block.data, dtype, count)
    weakref.finalize(flat, _give_back, block, allocate).atexit = False
    return flat.reshape(shape)


def idle_bytes() -> int:
    return sum([block.size for block, _ in _idle.copy().values()])


@cache
def idle_limit() -> int:
    import psutil

    return min(_MOST_IDLE, int(psutil.virtual_memory().total * _SHARE_OF_HOST))


def release_host_memory() -> None:
    _idle.clear()


def _take(n_bytes: int, allocate: Allocate) -> Block:
    for key, (block, origin) in reversed(_idle.copy().items()):
        if block.size == n_bytes and origin is allocate and _idle.pop(key, None) is not None:
            return block
    return allocate(n_bytes)


def _give_back(block: Block, allocate: Allocate) -> None:
    _idle[id(block)] = block, allocate
    for oldest in _idle.copy():
        if idle_bytes() <= idle_limit():
            break
        _idle.pop(oldest, None)
