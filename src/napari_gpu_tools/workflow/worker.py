"""The thread that does a workflow's device work. The newest request wins."""

import contextlib
import contextvars
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..engine import DeviceError, build_ahead, listening, release_memory
from .evaluation import Evaluator

# Older previews are finished if they are this young, so that a steady drag still shows some.
PATIENCE_SECONDS = 0.2

_workers: "weakref.WeakSet[Worker]" = weakref.WeakSet()


class CancelledError(Exception):
    """Ends device work that nobody waits for."""


@dataclass(eq=False)
class Task:
    """Work for the thread, and what came of it.

    Attributes
    ----------
    slot
        Of several finished tasks with one slot, only the newest is handed back.
    key
        Equal for tasks that compute the same.
    """

    slot: Hashable
    key: Hashable
    title: str
    work: Callable[[Evaluator], Any]
    finish: Callable[["Task"], None]
    value: Any = None
    problem: str | None = None
    seconds: float = 0.0
    is_cancelled: bool = False


class Worker:
    """Does the newest round of previews, and else the one run. `wake` says that there is news."""

    last_timing: tuple[str, float] | None = None  # of any worker: what it was, and its seconds

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._evaluator = Evaluator(self._interrupt_run)
        self._thread = ThreadPoolExecutor(1, "gpu-tools-live")
        self._changed = threading.Condition()
        self._keys: frozenset[Hashable] = frozenset()
        self._round: list[Task] | None = None
        self._run: Task | None = None
        self._active: list[Task] = []
        self._finished: dict[Hashable, Task] = {}
        self._is_busy = self._must_forget = False
        _workers.add(self)

    def preview(self, tasks: list[Task], keys: frozenset[Hashable]) -> None:
        """Replace the previews that have not started. `keys` are the plans that still matter."""
        with self._changed:
            self._round, self._keys = tasks, keys
            self._start()

    def run(self, task: Task, keys: frozenset[Hashable]) -> None:
        with self._changed:
            self._run, self._keys = task, keys
            self._start()

    def retain(self, keys: frozenset[Hashable]) -> None:
        """Drop the device copies of all other plans."""
        with self._changed:
            if keys != self._keys:
                self._keys = keys
                self._start()

    def call_first(self, function: Callable[[], object]) -> None:
        """Call a function on the thread, ahead of all later requests."""
        self._thread.submit(function)

    def drop_copies(self, cancel: bool) -> None:
        """Drop the device copies once the work is done, or with `cancel` as soon as it stops."""
        with self._changed:
            self._must_forget = True
            if cancel:
                for task in [*self._active, *(self._round or []), *filter(None, [self._run])]:
                    task.is_cancelled = True
            self._start()

    def take_finished(self) -> list[Task]:
        with self._changed:
            finished, self._finished = self._finished, {}
        return list(finished.values())

    def wait(self, timeout: float | None = None) -> bool:
        """Whether all work has ended within the time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._is_busy, timeout)

    def _start(self) -> None:
        if not self._is_busy:
            with contextlib.suppress(RuntimeError):  # Python is shutting down
                self._thread.submit(self._serve)
                self._is_busy = True

    def _serve(self) -> None:
        while self._serve_next():
            pass
        build_ahead()  # so that a slider does not wait for the compiler

    def _serve_next(self) -> bool:
        if self._serve_round():
            return True
        with self._changed:
            if self._round is not None:
                return True
            self._evaluator.retain(self._keys)
            run, self._run = self._run, None
            self._active = [run] if run else []
            must_forget = self._must_forget and run is None
            if not (run or must_forget):
                self._is_busy = False
                self._changed.notify_all()
                return False
            self._must_forget &= not must_forget
        if run is not None:
            self._do(run, partial(self._check, run, None))
        elif must_forget:
            with contextlib.suppress(DeviceError):  # a failed device holds nothing
                self._evaluator.forget()
        return True

    def _serve_round(self) -> bool:
        with self._changed:
            tasks, self._round = self._round, None
            if tasks is None:
                return False
            self._evaluator.retain(self._keys)
            self._active += tasks
        deadline = time.monotonic() + PATIENCE_SECONDS
        for task in tasks:
            self._do(task, partial(self._check, task, deadline))
        with self._changed:
            self._active = [task for task in self._active if task not in tasks]
        return True

    def _interrupt_run(self) -> None:
        """Let previews follow the sliders during a long run, without its listener and device."""
        contextvars.Context().run(self._serve_round)

    def _check(self, task: Task, deadline: float | None) -> None:
        if deadline is not None and self._round is not None and time.monotonic() > deadline:
            task.is_cancelled = True
        if task.is_cancelled:
            raise CancelledError

    def _do(self, task: Task, check: Callable[[], None]) -> None:
        started = time.perf_counter()
        try:
            check()
            with listening(check):
                task.value = self._evaluator.attempt(partial(task.work, self._evaluator))
            task.seconds = time.perf_counter() - started
            if task.title:
                Worker.last_timing = (task.title, task.seconds)
        except Exception as error:  # shown beside the step, while the thread goes on
            if not isinstance(error, CancelledError):
                task.problem = explain(error)
            traceback.clear_frames(error.__traceback__)
        with self._changed:
            if not (task.is_cancelled and task.slot in self._finished):
                self._finished.pop(task.slot, None)
                self._finished[task.slot] = task
        self._wake()


def explain(error: Exception) -> str:
    """An error in plain words."""
    if isinstance(error, DeviceError | TypeError | ValueError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The result does not fit in the computer's memory. Crop the layer, or close others."
    return f"{type(error).__name__}: {error}"


def drop_all_copies(cancel: bool) -> list[Worker]:
    """`Worker.drop_copies`, for the workers of all workflows."""
    workers = list(_workers)
    for worker in workers:
        worker.drop_copies(cancel)
    return workers


# Python waits for an executor's threads before it runs `atexit`, so that would come too late. This
# is the hook in which it does the waiting, and hooks that are added later run earlier.
threading._register_atexit(drop_all_copies, cancel=True)  # type: ignore[attr-defined]


def release_everything() -> int:
    """Stop all live work, wait for that, release the device's memory and return the bytes freed."""
    for worker in drop_all_copies(cancel=True):
        worker.wait()
    return release_memory()
