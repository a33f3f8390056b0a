"""Keeps launches short, so that a cancel is heard and a display's watchdog stays quiet."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .runtime import Runtime

SLICE_SECONDS = 0.1
_GROUPS_PER_UNIT = 4  # fewer would leave compute units idle

_listener: ContextVar[Callable[[], None] | None] = ContextVar("heartbeat", default=None)


@contextmanager
def listening(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` often during this thread's device work. An exception from it cancels."""
    outer = _listener.get()

    def both() -> None:
        if outer is not None:
            outer()
        listener()

    token = _listener.set(both)
    try:
        yield
    finally:
        _listener.reset(token)


def heartbeat() -> None:
    if (listener := _listener.get()) is not None:
        listener()


class Pacer:
    """Cuts one kernel's long launches into slices, and learns its speed from them."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._rate = runtime.traits.operations_per_second

    def run(self, enqueue: Callable[[int, int], None], groups: int, work: float) -> None:
        """Call ``enqueue(first_group, n_groups)`` until all groups are queued."""
        runtime = self._runtime
        heartbeat()
        seconds = work / self._rate
        if runtime.queued_seconds + seconds > SLICE_SECONDS:
            runtime.finish()
        if seconds <= SLICE_SECONDS:
            enqueue(0, groups)
            runtime.queued_seconds += seconds
            return
        first, work_per_group = 0, work / groups
        while first < groups:
            fitting = int(SLICE_SECONDS * self._rate / work_per_group)
            fewest = runtime.traits.compute_units * _GROUPS_PER_UNIT
            count = min(max(fitting, fewest), groups - first)
            started = time.perf_counter()
            enqueue(first, count)
            runtime.finish()
            measured = count * work_per_group / max(time.perf_counter() - started, 1e-6)
            # One slice may have included a compile, or only the cheap part of an image.
            self._rate = min(max(measured, self._rate / 4), self._rate * 2)
            first += count
            heartbeat()
