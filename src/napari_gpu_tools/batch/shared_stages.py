"""The stages of a long run on a GPU, which hand small files to the file processes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import traits
from . import file_processes
from .file_processes import elsewhere
from .link import MOST_BYTES
from .outcome import Outcome
from .stages import Stages, Work

_FEWEST_IMAGES = 100  # fewer are done before a process has started
_MOST_BYTES = MOST_BYTES // 2  # a larger image spends its time outside Python


def stages_for(n_images: int, stages: Stages) -> Stages:
    """If a run of this length gains by the processes, they start meanwhile."""
    if not _is_worth_sharing(n_images):
        return stages
    file_processes.start()
    return _SharedStages(**vars(stages))


def _is_worth_sharing(n_images: int) -> bool:
    return n_images >= _FEWEST_IMAGES and not traits().is_cpu  # a CPU device needs all the cores


class _SharedStages(Stages):
    def load(self, pending: Outcome) -> Work:
        work = None
        if pending.stamp and pending.stamp[0] <= _MOST_BYTES:
            work = elsewhere(_load_if_small, self._without_process(), pending)
        return work or super().load(pending)

    def save(self, work: Work, await_turn: Callable[[], Any] = lambda: None) -> Outcome:
        outcome = None
        if _are_small([image.data for image in work.images.values()]):
            outcome = elsewhere(_save, self._without_process(), work, wait=await_turn)
        return outcome or super().save(work, await_turn)

    def _without_process(self) -> Stages:
        """The user's code stays in this process."""
        return Stages(_no_results, self.out, self.axes, self.zarr)


def _no_results(image: Any) -> dict[str, Any]:
    return {}


def _load_if_small(stages: Stages, pending: Outcome) -> Work | None:
    work = stages.load(pending)
    return work if work.stored is None or _are_small([work.stored.data]) else None


def _save(stages: Stages, work: Work, await_turn: Callable[[], Any]) -> Outcome:
    return stages.save(work, await_turn)


def _are_small(arrays: list[Any]) -> bool:
    are_plain = all(type(array) is np.ndarray for array in arrays)
    return are_plain and sum([array.nbytes for array in arrays]) <= _MOST_BYTES
