"""Moving a large host array piece by piece, in several threads at once.

A card copies at full speed only from pinned memory, and one core can neither fill that nor fault
in a fresh array's pages fast enough. So each lane has a small pinned stage, and works on one half
of it while the card copies the other. Lanes take turns at Python's lock, so the code that they run
for each piece is kept short.
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..device.driver import opencl
from ..device.pacing import heartbeat
from ..device.runtime import Runtime

PIECE_BYTES = 2**21
STAGE_BYTES = 2 * PIECE_BYTES
# With more, they would mostly wait for Python's lock.
LANES = min(11, os.cpu_count() or 1)

# One thread each. Those of a shared executor would wake one after another, and not together.
_idle_helpers: deque[ThreadPoolExecutor] = deque()

Piece = TypeVar("Piece")
Finish = Callable[[], object]


def move_in_lanes(
    runtime: Runtime, pieces: Iterable[Piece], begin: Callable[[Piece, NDArray[np.uint8]], Finish]
) -> None:
    """``begin(piece, scratch)`` starts a copy, and returns what ends it and frees the scratch."""
    remaining = deque(pieces)

    def lane() -> None:
        stage = borrow_stage(runtime)
        free, busy = stage[:PIECE_BYTES], stage[PIECE_BYTES:]
        begun: deque[Finish] = deque()
        try:
            while True:
                try:
                    piece = remaining.popleft()
                except IndexError:
                    break
                begun.append(begin(piece, free))
                free, busy = busy, free
                if len(begun) == 2:
                    begun.popleft()()
                heartbeat()
            while begun:
                begun.popleft()()
        finally:
            remaining.clear()  # a failure or a cancel in one lane stops the others
            begun.clear()  # dropping a copy's event waits for it
            runtime.stages.append(stage)

    count = 0 if runtime.traits.is_cpu else min(LANES, len(remaining)) - 1
    helpers = [_borrow_helper() for _ in range(count)]
    others = [helper.submit(lane) for helper in helpers]
    try:
        lane()
    finally:
        if started := [other for other in others if not other.cancel()]:
            wait(started)
        _idle_helpers.extend(reversed(helpers))
    for other in started:
        other.result()


def borrow_stage(runtime: Runtime) -> Any:
    """Pinned bytes, which are given back to the runtime's `stages`."""
    with contextlib.suppress(IndexError):
        return runtime.stages.pop()
    cl = opencl()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
    pinned = runtime.call(cl.Buffer, runtime.context, flags, STAGE_BYTES)
    access, shape = cl.map_flags.READ | cl.map_flags.WRITE, (STAGE_BYTES,)
    # The mapped array keeps its buffer alive, and unmaps it when it dies.
    return runtime.call(cl.enqueue_map_buffer, runtime.queue, pinned, access, 0, shape, np.uint8)[0]


def _borrow_helper() -> ThreadPoolExecutor:
    with contextlib.suppress(IndexError):
        return _idle_helpers.pop()
    return ThreadPoolExecutor(1, "gpu-tools-transfer")
