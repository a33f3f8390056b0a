"""Moving a large host array piece by piece, in several threads at once.

A card copies at full speed only from pinned memory, and one core can neither fill that nor fault
in a fresh array's pages fast enough. So each lane moves pieces through small pinned stages of its
own. Lanes take turns at Python's lock, and with caches that the last piece has emptied, so every
line that they run for each piece shows in the rate.
"""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..device.driver import opencl
from ..device.pacing import heartbeat
from ..device.runtime import Runtime
from ..device.selection import current_runtime
from ..memory.dtypes import Index, pieces

STAGE_BYTES = 4 * 2**20
_PASS_BYTES = 8 * 2**20  # with smaller pieces, the cores would queue for Python's lock
LANES = min(14, os.cpu_count() or 1)

Piece = TypeVar("Piece")
_Task = tuple[Callable[[], None], SimpleQueue[BaseException | None]]

# A queue for each thread that waits. An executor's threads share one, and so wake one by one.
_idle_helpers: deque[SimpleQueue[_Task]] = deque()


class Errand:
    """A call that a waiting thread makes at once."""

    def __init__(self, call: Callable[[], None]) -> None:
        self._helper: SimpleQueue[_Task] | None = _borrow_helper()
        self._outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
        self._helper.put((call, self._outcomes))

    def outcome(self) -> BaseException | None:
        """Wait for its end. Any error is returned the first time."""
        if self._helper is None:
            return None
        error = self._outcomes.get()
        _idle_helpers.append(self._helper)
        self._helper = None
        return error


def move_in_lanes(
    runtime: Runtime,
    parts: Sequence[Piece],
    move: Callable[[Piece, NDArray[np.uint8]], Any],
    lanes: int = LANES,
) -> None:
    """Call ``move(piece, stage)`` for each piece. It may call OpenCL without `Runtime.call`.

    If it returns the event of a copy from the stage, its lane fills a second one meanwhile.
    """
    remaining, event_type = iter(parts), opencl().Event

    def through(stages: deque[Any], copies: deque[Any], is_caller: bool) -> None:
        for piece in remaining:
            if len(copies) == 2:
                copies.popleft().wait()
            elif len(copies) == len(stages):
                stages.appendleft(borrow_stage(runtime))
            if isinstance(copy := move(piece, stages[0]), event_type):
                copies.append(copy)
                stages.rotate()
            if is_caller:
                heartbeat()

    def lane(is_caller: bool = False) -> None:
        stages: deque[Any] = deque()
        copies: deque[Any] = deque()
        try:
            runtime.call(through, stages, copies, is_caller)
        finally:
            deque(remaining, 0)  # a failure or a cancel in one lane stops the others
            if copies and runtime.failure is None:
                runtime.call(copies[-1].wait)  # they end in order
            runtime.stages.extend(stages)

    others = [Errand(lane) for _ in range(min(lanes, LANES, len(parts)) - 1)]
    try:
        lane(is_caller=True)
    finally:
        errors = [other.outcome() for other in reversed(others)]
    for error in filter(None, errors):
        raise error


def on_all_cores(array: NDArray[Any], work: Callable[[Index], Any]) -> None:
    """Call `work` with the index of each piece of a host array, in any order.

    For a pass that only compares pixels, which the host has done before they would be on a card.
    """
    parts = [index for index, _ in pieces(array.shape, _PASS_BYTES // array.itemsize)]
    move_in_lanes(current_runtime(), parts, lambda index, stage: work(index))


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


def _borrow_helper() -> SimpleQueue[_Task]:
    with contextlib.suppress(IndexError):
        return _idle_helpers.pop()
    tasks: SimpleQueue[_Task] = SimpleQueue()
    threading.Thread(target=_help, args=[tasks], name="gpu-tools-transfer", daemon=True).start()
    return tasks


def _help(tasks: SimpleQueue[_Task]) -> None:
    while True:
        lane, outcomes = tasks.get()
        try:
            lane()
            del lane  # it holds the arrays, which must be free to die once the caller goes on
            outcomes.put(None)
        except BaseException as error:
            del lane
            outcomes.put(error)
        del outcomes
