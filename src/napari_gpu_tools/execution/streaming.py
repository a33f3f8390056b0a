"""Running a large job from NumPy to NumPy with its uploads, work and downloads overlapped."""

import traceback
from functools import partial
from typing import Any

import numpy as np

from ..engine import DeviceMemoryError, ceil_div, traits
from ..engine.device.selection import reopen
from ..engine.errors import DeviceResetError
from .job import Job
from .progress import Progress
from .results import ResultVolume
from .tiling.boxes import Box
from .tiling.overlap import Overlap, one_ahead, part_count, slabs
from .tiling.planning import frames_that_fit
from .tiling.runs import Run
from .tiling.turns import Turn


def try_streaming(job: Job, out: Any, frames: Run, progress: Progress) -> bool:
    """Compute some frames into `out`, which holds just those, and say whether that was done.

    It holds more tiles at a time than the plain way, to which it leaves a device that falls short.
    """
    arrays = [*job.arrays.values(), out]
    if traits().is_cpu or not all(isinstance(array, np.ndarray) for array in arrays):
        return False
    if (parts := part_count(sum([array.nbytes for array in arrays]))) == 1:
        return False
    try:
        with Turn(), Overlap() as overlap:
            _stream(job.overlapping(overlap), out, frames, parts, progress)
    except (DeviceMemoryError, DeviceResetError) as error:
        traceback.clear_frames(error.__traceback__)
        reopen()
        return False
    return True


def _stream(job: Job, out: Any, frames: Run, parts: int, progress: Progress) -> None:
    first, length = job.result_of(frames.part(0, 1)), 1
    if job.takes_runs and frames.frames > 1:
        length = frames_that_fit(first.tile_need(first.whole), ceil_div(frames.frames, parts))
    targets = [first.whole] if length > 1 else first.plan()
    is_whole, operation = len(targets) == 1, first.operation
    if is_whole and frames.frames == 1 and not (operation.has_statistics or operation.merges):
        targets = slabs(first.whole, partial(_upload_bytes, first), first.held_bytes(first.whole))

    starts = [0]
    while (done := starts[-1] + frames.part(starts[-1], length).frames) < frames.frames:
        starts.append(done)
    coming: dict[int, ResultVolume] = {}

    def prepare(start: int) -> None:
        if is_whole:
            coming[start] = job.result_of(frames.part(start, length))
            coming[start].read_ahead(first.whole)

    for start in one_ahead(starts, prepare):
        result = coming.pop(start, None) or job.result_of(frames.part(start, length))
        write = job.destination(out, result.run.within(frames)).write
        stretch = progress.part(start, frames.frames, result.frames)
        result.write_to(write, stretch, targets if is_whole or not start else None)


def _upload_bytes(result: ResultVolume, target: Box) -> int:
    voxels = result.operation.region(target).size
    return voxels * sum(
        [volume.dtype.itemsize for volume in (result.source, *result.inputs.values())]
    )
