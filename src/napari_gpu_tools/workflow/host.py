"""Host arrays for results."""

import math
import tempfile
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import current_runtime
from ..engine.array.transfer import host_bytes

_LARGEST_PINNED = 16 * 2**20
_LARGEST_REUSED = 64 * 2**20
_MOST_SPARES = 4
_LARGEST_IN_MEMORY = 4 * 2**30  # larger results are mapped from a temporary file


class HostArrays:
    """Reuses the memory of planes that nothing refers to any more.

    Most of a download into fresh memory is spent on page faults. Small planes are also pinned,
    which spares them the copy through a stage.
    """

    def __init__(self) -> None:
        self._spares: deque[NDArray[np.uint8]] = deque(maxlen=_MOST_SPARES)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        n_bytes = math.prod(shape) * dtype.itemsize
        if n_bytes > _LARGEST_IN_MEMORY:
            with tempfile.TemporaryFile() as file:  # the mapping outlives the handle
                return np.memmap(file, dtype, "w+", shape=shape)
        if not 0 < n_bytes <= _LARGEST_REUSED:
            return np.empty(shape, dtype)
        memory = self._take(n_bytes)
        # Built on a memoryview, `flat` is the base of all its views, and so dies with the last one.
        flat = np.frombuffer(memory.data, dtype)
        weakref.finalize(flat, self._spares.append, memory).atexit = False
        return flat.reshape(shape)

    def clear(self) -> None:
        self._spares.clear()

    def _take(self, n_bytes: int) -> NDArray[np.uint8]:
        for _ in range(len(self._spares)):  # safe without a lock: other threads only append
            spare = self._spares.popleft()
            if spare.size == n_bytes:
                return spare
            self._spares.append(spare)
        if n_bytes <= _LARGEST_PINNED:
            return host_bytes(current_runtime(), n_bytes)
        return np.empty(n_bytes, np.uint8)
