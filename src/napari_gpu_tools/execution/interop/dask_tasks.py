"""What the tasks of a lazy result do: compute a run of frames, or a block of one frame."""

import copy
import uuid
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, current_runtime, host_array, pinned_to
from ..job import Job
from ..progress import SILENT
from ..running import fill
from ..tiling.boxes import Box
from ..tiling.planning import Allowance, planning_within, refined
from ..tiling.retries import with_retries
from ..tiling.runs import Run
from ..tiling.turns import task_lock
from .cluster import claim_device

_MOST_REMEMBERED = 64

_remembered: OrderedDict[tuple[str, Run], Any] = OrderedDict()


class Patchwork:
    """An array of which only some blocks are at hand."""

    def __init__(self, like: "Extent", boxes: list[Box], blocks: list[NDArray[Any]]) -> None:
        self.shape, self.dtype = like.shape, like.dtype
        self._blocks = dict(zip(boxes, blocks, strict=True))

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        box = Box(tuple([at.start for at in index]), tuple([at.stop for at in index]))
        part, filled = np.empty(box.shape, self.dtype), 0
        for place, block in self._blocks.items():
            shared = place.overlap(box)
            part[shared.within(box).slices] = np.asarray(block)[shared.within(place).slices]
            filled += shared.size
        if filled != box.size:
            raise RuntimeError(f"{box} lies outside the region that the operation declared")
        return part


class Streamed:
    """A dask array that a task reads piece by piece. Dask would compute a bare one up front."""

    def __init__(self, array: Any) -> None:
        self._array, self.shape, self.dtype = array, array.shape, array.dtype

    def __getitem__(self, index: Any) -> Any:
        return self._array[index].compute(scheduler="synchronous")


@dataclass(frozen=True)
class Extent:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class Gathered:
    """No tuple or dict, which a cluster would take apart on the way, boxes included."""

    statistics: Any
    merged: dict[Box, Any] | None


@dataclass(frozen=True)
class Tasks:
    """The work of one lazy call. `arrays` stand for the job's, which it does not hold."""

    job: Job
    cuts: tuple[tuple[int, ...], ...] = ()  # where the output's blocks begin along each axis
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def whole_frames(self, run: Run, *arrays: Any) -> NDArray[Any]:
        """The output for some frames."""
        claim_device()
        job = self._reading(arrays)
        lengths = job.operation.output.lengths | dict(zip(run.axes, run.box.shape, strict=True))
        block = host_array(tuple([lengths[a] for a in job.output_axes]), job.operation.output.dtype)
        with task_lock(), pinned_to(current_runtime()):
            fill(job, block, run, SILENT)
        return block

    def gather(self, frame: Run, *arrays: Any) -> Gathered:
        """The statistics and merged shares of one frame."""
        claim_device()
        with task_lock(), pinned_to(current_runtime()):
            # Streaming a later step asks for this one's blocks, and so for this, over and over.
            key, is_streamed = (self.token, frame), isinstance(arrays[0], Streamed)
            found = _remembered.get(key) or with_retries(lambda: self._gather(frame, arrays))
            if is_streamed:
                _remembered[key] = found
                if len(_remembered) > _MOST_REMEMBERED:
                    _remembered.popitem(last=False)
            return found

    def block(
        self, frame: Run, box: Box, shape: tuple[int, ...], gathered: Any, *arrays: Any
    ) -> NDArray[Any]:
        """One box of one frame's output, in the given shape."""
        claim_device()
        block = host_array(box.shape, self.job.operation.output.dtype)

        def write(target: Box, values: DeviceArray) -> None:
            values.reshape(target.shape).download_into(block[target.within(box).slices])

        def compute() -> None:
            result = self._reading(arrays).result_of(frame)
            if gathered is not None:
                result.statistics, result.merged = gathered.statistics, gathered.merged
            result.write_to(write, targets=result.plan(box))

        with task_lock(), pinned_to(current_runtime()):
            with_retries(compute)
        return block.reshape(shape)

    def _gather(self, frame: Run, arrays: tuple[Any, ...]) -> Gathered:
        result = self._reading(arrays).result_of(frame)
        # Half is left for the steps that make this one's input, and for those that read its tiles.
        with planning_within(Allowance(current_runtime().pool.available() // 2)):
            if self.job.operation.merges:
                result.merge(refined(result.plan(), self.cuts))
            # A copy holds host data alone, and so can wait for blocks on any device.
            return Gathered(copy.copy(result.statistics), result.merged)

    def _reading(self, arrays: tuple[Any, ...]) -> Job:
        return self.job.reading(dict(zip(self.job.operands, arrays, strict=True)))
