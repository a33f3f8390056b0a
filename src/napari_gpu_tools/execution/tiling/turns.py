"""Letting a thread that ran out of device memory wait for the other threads' work to end.

Calls normally run side by side, and take no lock. One that is short of memory asks to be alone:
it waits for those at work, and new ones wait for it.
"""

import threading
import time
import weakref
from contextvars import ContextVar
from typing import Any

from ...engine import current_runtime, heartbeat

_POLL_SECONDS = 0.002
# A thread may be waiting for the very one that waits for it, as in a progress callback that hands
# work to a pool. So it is passed over once the device has stood still for this long.
STALL_SECONDS = 20.0

_current: ContextVar["Turn | None"] = ContextVar("turn", default=None)
_at_work: set["Turn"] = set()
_wanting_alone: list["Turn"] = []  # in the order of asking
_outermost_task_lock = threading.RLock()
_task_locks: "weakref.WeakKeyDictionary[Turn, Any]" = weakref.WeakKeyDictionary()


class Turn:
    """One attempt at some device work, as a context manager.

    Work may start more work, as when reading a dask array runs its tasks on other threads. Those
    inner turns wait only for each other, since the outer one cannot end before they do.
    """

    _is_stalled = False

    def __init__(self, alone: bool = False) -> None:
        self._is_alone, self._outer, self._thread = alone, _current.get(), threading.get_ident()

    def __enter__(self) -> None:
        # Each side lists itself before it looks at the other's list, so one sees the other.
        if self._is_alone:
            _wanting_alone.append(self)
        else:
            _at_work.add(self)
        if _wanting_alone:
            try:
                self._wait()
            except BaseException:
                self._leave()
                raise
        self._token = _current.set(self)

    def __exit__(self, *error: object) -> None:
        _current.reset(self._token)
        self._leave()

    def _leave(self) -> None:
        _at_work.discard(self)
        if self._is_alone:
            _wanting_alone.remove(self)

    def _wait(self) -> None:
        if any(turn._thread == self._thread and turn is not self for turn in _at_work.copy()):
            _at_work.add(self)  # this thread is in mid-work, and others may be waiting for it
            return
        runtime, activity, since = current_runtime(), None, 0.0
        while True:
            if blocking := self._blocking():
                _at_work.discard(self)
                heartbeat()
                now = (blocking, runtime.waits, runtime.queued_seconds, runtime.pool.counts())
                if now != activity:
                    activity, since = now, time.monotonic()
                elif time.monotonic() - since > STALL_SECONDS:
                    for turn in blocking & _at_work.copy():
                        turn._is_stalled = True
                time.sleep(_POLL_SECONDS)
            elif self in _at_work:
                return
            else:
                _at_work.add(self)  # and look once more

    def _blocking(self) -> set["Turn"]:
        turns = _wanting_alone.copy()
        if self._is_alone:
            turns = [*turns[: turns.index(self)], *_at_work.copy() - {self}]
        return {turn for turn in turns if turn._outer is self._outer and not turn._is_stalled}


def task_lock() -> Any:
    """The lock that lets one dask task at a time plan with the device's memory.

    Tasks that run inside a turn have their own, since an outside task may be waiting for that turn.
    """
    turn = _current.get()
    return _outermost_task_lock if turn is None else _task_locks.setdefault(turn, threading.RLock())
