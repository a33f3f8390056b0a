"""A run in this process: while one file is on the device, others are read and written."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from ..engine import listening
from .outcome import Outcome
from .stages import Stages, Work

# Files that are read at once, and files that are written. More would outnumber the file processes.
_LANES = min(10, os.cpu_count() or 1)
# Beyond these, files go one at a time. Inputs count as they lie on disk, where they may be packed.
_MOST_BYTES_READ, _MOST_BYTES_WRITTEN = 2**25, 2**28


def run_here(
    stages: Stages,
    pending: Sequence[Outcome],
    finish: Callable[[Outcome], None],
    check: Callable[[], None],
) -> None:
    """`finish` is called for one file at a time, in order. `check` raises to stop the run."""
    saving: deque[tuple[Future[None], float]] = deque()

    def save(work: Work, earlier: list[Future[None]]) -> None:
        try:
            with listening(check):  # a lazy result is computed as it is written
                outcome = stages.save(work, lambda: wait(earlier))
        finally:
            wait(earlier)
        finish(outcome)

    with (
        ThreadPoolExecutor(_LANES, "read") as readers,
        ThreadPoolExecutor(_LANES, "write") as writers,
    ):
        for work in _loaded(stages, pending, readers):
            check()
            with listening(check):
                stages.compute(work)
            size = _bytes_to_write(work)
            while saving and (
                saving[0][0].done()
                or len(saving) == _LANES
                or size + sum(held for _, held in saving) > _MOST_BYTES_WRITTEN
            ):
                saving.popleft()[0].result()
            earlier = [saving[-1][0]] if saving else []
            saving.append((writers.submit(save, work, earlier), size))
        for future, _ in saving:
            future.result()


def _loaded(
    stages: Stages, pending: Sequence[Outcome], readers: ThreadPoolExecutor
) -> Iterator[Work]:
    """Each file in turn, with at least the next one under way."""
    waiting = deque(pending)
    loading: deque[tuple[Future[Work], int]] = deque()

    def read_ahead() -> None:
        while waiting and len(loading) < _LANES:
            size = waiting[0].stamp[0] if waiting[0].stamp else 0
            if loading and size + sum(held for _, held in loading) > _MOST_BYTES_READ:
                return
            loading.append((readers.submit(stages.load, waiting.popleft()), size))

    read_ahead()
    while loading:
        work = loading.popleft()[0].result()
        read_ahead()
        yield work


def _bytes_to_write(work: Work) -> float:
    """A lazy result takes the device and all the memory that it can get."""
    arrays = [image.data for image in work.images.values()]
    pixels = sum(array.nbytes if isinstance(array, np.ndarray) else math.inf for array in arrays)
    cells = sum(len(table.rows) * len(table.columns) for table in work.tables.values())
    return pixels + 64 * cells  # as Python's objects, and as text
