"""Running a large job from NumPy to NumPy, with uploads, work and downloads overlapped."""

import itertools
import traceback
from typing import Any

import numpy as np

from ..engine import DeviceMemoryError, traits
from ..engine.device.selection import reopen
from ..engine.errors import DeviceResetError
from .job import Job
from .progress import Progress
from .results import ResultVolume
from .slabs import plan_slabs, try_slabs
from .tiling.overlap import Overlap, one_ahead
from .tiling.planning import fits, frames_that_fit
from .tiling.runs import Run
from .tiling.turns import Turn
from .tiling.volumes import Volume

_LEAST_BYTES = 2**26  # of inputs and result; below it, the threads cost more than they save


def try_streaming(job: Job, out: Any, frames: Run, progress: Progress) -> bool:
    """Compute some frames into `out`, which holds just those, and say whether that was done.

    It holds more tiles at a time than the plain way, to which it leaves a device that falls short.
    """
    arrays = [*job.arrays.values(), out]
    if traits().is_cpu or not all(isinstance(array, np.ndarray) for array in arrays):
        return False
    if sum([array.nbytes for array in arrays]) < _LEAST_BYTES:
        return False
    try:
        with Turn():
            if _is_one_tile(job, frames):
                return _in_slabs(job, out, frames, progress)
            with Overlap() as overlap:
                _stream(job.overlapping(overlap), out, frames, progress)
    except (DeviceMemoryError, DeviceResetError) as error:
        traceback.clear_frames(error.__traceback__)
        reopen()
        return False
    return True


def _is_one_tile(job: Job, frames: Run) -> bool:
    first = job.result_of(frames.part(0, 1))
    return fits(first.tile_need(first.whole)) and _run_length(job, first, frames) == frames.frames


def _run_length(job: Job, first: ResultVolume, frames: Run) -> int:
    return frames_that_fit(first.tile_need(first.whole), frames.frames) if job.takes_runs else 1


def _in_slabs(job: Job, out: Any, frames: Run, progress: Progress) -> bool:
    (name, *others), operation = job.arrays, job.operation
    if others or not job.takes_runs or not (slabs := plan_slabs(operation, frames)):
        return False
    volumes = job.volume_of(name, frames), job.destination(out, frames.within(frames))
    source, target = [volume.host_box(volume.whole) for volume in volumes]
    return try_slabs(operation, slabs, source, target, frames, progress)


def _compared_on_host(result: ResultVolume, target: Volume) -> bool:
    pixels, out = result.source.on_host(), target.on_host()
    if not result.operation.compares_on_host or pixels is None or out is None:
        return False
    result.operation.compute_on_host(pixels, result.statistics, out)
    return True


def _stream(job: Job, out: Any, frames: Run, progress: Progress) -> None:
    first = job.result_of(frames.part(0, 1))
    length, is_whole = _run_length(job, first, frames), fits(first.tile_need(first.whole))
    starts = [0, *itertools.accumulate([run.frames for run in frames.parts(length)[:-1]])]
    coming: dict[int, ResultVolume] = {}

    def prepare(start: int) -> None:
        if is_whole:  # else its tiles read ahead by themselves
            coming[start] = job.result_of(frames.part(start, length))
            coming[start].read_ahead(first.whole)

    try:
        for start in one_ahead(starts, prepare):
            result = coming.pop(start, None) or job.result_of(frames.part(start, length))
            target = job.destination(out, result.run.within(frames))
            stretch = progress.part(start, frames.frames, result.frames)
            if not is_whole and _compared_on_host(result, target):
                stretch(1)
            else:
                result.write_to(target.write, stretch, [first.whole] if is_whole else None)
    finally:
        coming.clear()  # a traceback would keep their memory, through `prepare`
