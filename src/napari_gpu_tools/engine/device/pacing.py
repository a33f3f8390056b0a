"""Keeps launches short, so that a cancel is heard and a display's watchdog stays quiet."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .runtime import Runtime

SLICE_SECONDS = 0.1
# A kernel's first slices are these shares of a full one, so that a device may be 100 times slower
# than guessed and still answer in time.
_FIRST_SHARES = (0.01, 0.1)
_GROUPS_PER_UNIT = 4  # fewer would leave compute units idle

_listener: ContextVar[Callable[[], None] | None] = ContextVar("heartbeat", default=None)
# The `Trace` that is told of this thread's launches and transfers, if any.
recorder: ContextVar[Any] = ContextVar("recorder", default=None)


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
        self._rate = self._guess = runtime.traits.operations_per_second
        self._shares = iter(_FIRST_SHARES)
        self._share = next(self._shares)

    def run(self, enqueue: Callable[[int, int], None], groups: int, work: float) -> None:
        """Call ``enqueue(first_group, n_groups)`` until all groups are queued."""
        runtime = self._runtime
        heartbeat()
        seconds = work / self._rate
        if seconds <= SLICE_SECONDS * self._share:
            if runtime.queued_seconds + seconds > SLICE_SECONDS:
                runtime.finish()
            enqueue(0, groups)
            runtime.queued_seconds += seconds
            return
        runtime.finish()  # so that only this kernel is timed
        first, work_per_group = 0, work / groups
        while first < groups:
            fitting = int(SLICE_SECONDS * self._share * self._rate / work_per_group)
            fewest = runtime.traits.compute_units * _GROUPS_PER_UNIT
            count = min(max(fitting, fewest), groups - first)
            started = time.perf_counter()
            enqueue(first, count)
            runtime.finish()
            self._learn(count * work_per_group, max(time.perf_counter() - started, 1e-6))
            if count >= fitting:
                self._share = next(self._shares, 1.0)
            first += count
            heartbeat()

    def _learn(self, work: float, seconds: float) -> None:
        measured = work / seconds
        if self._share == 1:
            # One slice may have included a compile, or only the cheap part of an image.
            self._rate = min(max(measured, self._rate / 4), self._rate * 2)
        elif measured > self._rate or seconds > SLICE_SECONDS / 10:
            # Shorter times are mostly a launch's latency, and are no reason to slow down.
            self._rate = min(measured, self._guess)
