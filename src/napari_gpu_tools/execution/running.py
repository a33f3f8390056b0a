"""Running a job: run by run of frames, into an array, a number for each frame, or a table."""

import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..engine import (
    DeviceArray,
    DeviceMemoryError,
    check_survives_rounding,
    current_runtime,
    empty,
    pinned_to,
    to_device,
)
from ..engine.memory.dtypes import pieces
from .declaration.operation import Findings, Rows
from .job import Job
from .outputs import check_out, new_host_array
from .progress import SILENT, Progress, reporting
from .rearrangement import Rearrangement
from .series import Series
from .streaming import try_streaming
from .table_operation import TableOperation
from .tiling import planning
from .tiling.boxes import Box
from .tiling.planning import frames_that_fit
from .tiling.read_ahead import with_read_ahead
from .tiling.retries import in_turn, with_retries
from .tiling.runs import ONE_FRAME, Run

_COPIED_AT_ONCE = 2**25  # elements
_HELD_SHARE = 1 / 8  # of the device's free memory, for an input that is read twice

ResultOf = Callable[[Run, Progress], Any]


def run_job(
    job: Job,
    output: str,
    out: Any = None,
    progress: Any = None,
    result_of: ResultOf | None = None,
) -> Any:
    """One of the job's outputs, as from `run_outputs`."""
    return run_outputs(job, [output], out, progress, result_of)[0]


def run_outputs(
    job: Job,
    outputs: Sequence[str],
    out: Any = None,
    progress: Any = None,
    result_of: ResultOf | None = None,
) -> list[Any]:
    """Compute the job's pixels, or any of its other outputs, for every frame.

    Pixels go into `out`, or else into a new array that is on the device if the first input is.

    Parameters
    ----------
    result_of
        Takes the place of `Job.result_of`, for a caller that has some frames on the device.
    """
    operation = job.operation
    if isinstance(operation, TableOperation):
        return [operation.derive()]
    if out is not None:
        check_out(out, job)
    try:
        with reporting(progress, operation.title) as stretch:
            return _outputs(job, outputs, out, stretch, result_of)
    except BaseException as error:
        # A notebook or a test keeps the traceback, which must not keep device memory.
        traceback.clear_frames(error.__traceback__)
        raise


def estimate(job: Job, progress: Progress = SILENT) -> None:
    """Let an operation that `has_estimates` look at all frames, unless it has done so."""
    if not job.operation.has_estimates or job.estimated:
        return
    series = Series(job, progress, partial(_surveys, _ready_to_read(job)))
    is_resident = isinstance(job.array, DeviceArray)
    try:
        with pinned_to(job.array.runtime if is_resident else current_runtime()):
            job.estimated.append(job.operation.estimate(series))
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)
        raise


def fill(
    job: Job, out: Any, frames: Run, progress: Progress, result_of: ResultOf | None = None
) -> None:
    """Compute some frames into `out`, which holds just those."""
    if result_of is not None or not try_streaming(job, out, frames, progress):
        _each_run(job, frames, partial(_write, job, out, frames, result_of), progress)


def _outputs(
    job: Job, outputs: Sequence[str], out: Any, stretch: Progress, result_of: ResultOf | None
) -> list[Any]:
    operation = job.operation
    has_pixels = operation.pixel_output() in outputs
    if operation.has_estimates:
        if has_pixels and result_of is None:
            job, out = _uploaded_once(job, out)
        estimate(job, stretch.part(0, 1 + has_pixels))
        stretch = stretch.part(1, 2)
        if not has_pixels:
            found = operation.report(Findings(job.estimated[0], [], []))
            return [_gathered(job, output, [(ONE_FRAME, found)]) for output in outputs]
    if isinstance(operation, Rearrangement):
        return [_rearranged(job, operation, out, stretch)]
    job, is_resident = _ready_to_read(job), isinstance(job.array, DeviceArray)
    with pinned_to(job.array.runtime if is_resident else current_runtime()):
        if has_pixels:
            work = partial(_pixels, job, out, stretch, result_of)
            return [in_turn(work) if is_resident else work()]
        reports = _each_run(job, job.frames, partial(_report, job, result_of), stretch)
        return [_gathered(job, output, reports) for output in outputs]


def _uploaded_once(job: Job, out: Any) -> tuple[Job, Any]:
    """For estimates and then pixels: the job with a modest input on the device, and its `out`."""
    (name, array), *_ = job.arrays.items()
    is_modest = (
        type(array) is np.ndarray
        and _HELD_SHARE * current_runtime().pool.available() > array.nbytes
    )
    if job.estimated or not (is_modest and 0 < array.size <= planning.MOST_VOXELS):
        return job, out
    out = new_host_array(job) if out is None else out
    with suppress(DeviceMemoryError):
        job = job.reading(job.arrays | {name: to_device(array)})
    return job, out


def _ready_to_read(job: Job) -> Job:
    job = _reading_ahead(job)
    for array in job.arrays.values():
        check_survives_rounding(array)
    return job


def _reading_ahead(job: Job) -> Job:
    if not any(hasattr(array, "chunks") for array in job.arrays.values()):
        return job
    inputs = zip(job.arrays.items(), job.operands.values(), strict=True)
    looped = job.frames.axes
    return job.reading({name: with_read_ahead(v, of.axes, looped) for (name, v), of in inputs})


# These take their state as arguments: a traceback would keep a closure's device arrays alive.


def _write(
    job: Job, out: Any, frames: Run, result_of: ResultOf | None, run: Run, progress: Progress
) -> None:
    result = result_of(run, progress) if result_of else job.result_of(run)
    result.write_to(job.destination(out, run.within(frames)).write, progress)


def _report(job: Job, result_of: ResultOf | None, run: Run, progress: Progress) -> Any:
    result = result_of(run, progress) if result_of else job.result_of(run)
    return result.report(progress)


def _surveys(job: Job, progress: Progress) -> list[Findings]:
    return [found for _, found in _each_run(job, job.frames, partial(_findings, job), progress)]


def _findings(job: Job, run: Run, progress: Progress) -> Findings:
    return job.result_of(run).findings(progress)


def _each_run(
    job: Job, frames: Run, work: Callable[..., Any], progress: Progress
) -> list[tuple[Run, Any]]:
    """Do the work in runs that are as long as fit, and shorter ones if memory runs out."""
    done, outcomes = 0, []
    while done < frames.frames:
        outcomes.append(with_retries(partial(_next_run, job, frames, done, work, progress)))
        done += outcomes[-1][0].frames
        progress(done / frames.frames)
    return outcomes


def _next_run(
    job: Job, frames: Run, done: int, work: Callable[..., Any], progress: Progress
) -> tuple[Run, Any]:
    run = frames.part(done, 1)
    if job.takes_runs and done + 1 < frames.frames:
        run = frames.part(done, _run_length(job, run))
    return run, work(run, progress.part(done, frames.frames, run.frames))


def _run_length(job: Job, frame: Run) -> int:
    result = job.result_of(frame)
    if not result.whole.size:
        return 1
    return frames_that_fit(result.tile_need(result.whole), job.frames.frames)


def _pixels(job: Job, out: Any, progress: Progress, result_of: ResultOf | None) -> Any:
    shape, dtype = job.output_shape, job.operation.output.dtype
    is_trimmed = job.operation.trims and out is None and not job.frames.axes
    if out is None and isinstance(job.array, DeviceArray):
        if (
            math.prod(shape)
            and not is_trimmed
            and (whole := _in_one_tile(job, progress)) is not None
        ):
            return whole
        out = empty(shape, dtype, exact=True)
    elif out is None:
        out = new_host_array(job)
    if math.prod(shape):
        fill(job, out, job.frames, progress, result_of)
    return out[job.operation.trim(np.asarray(out)).slices].copy() if is_trimmed else out


def _in_one_tile(job: Job, progress: Progress) -> DeviceArray | None:
    """Most resident calls fit in one tile, which is then the result itself and needs no copy."""
    frames = job.frames
    if frames.frames > 1:
        is_in_order = job.output_axes == frames.axes + job.operation.output.axes
        if not (
            job.takes_runs and is_in_order and _run_length(job, frames.part(0, 1)) >= frames.frames
        ):
            return None
    result = job.result_of(frames)
    # Try without planning, unless what it reads could be too large for a kernel to index.
    is_modest = max(job.array.size, result.whole.size) <= planning.MOST_VOXELS // 2
    targets = [result.whole] if is_modest else result.plan()
    computed: dict[Box, DeviceArray] = {}
    try:
        if len(targets) == 1:
            result.write_to(computed.__setitem__, progress, targets)
    except DeviceMemoryError as error:
        traceback.clear_frames(error.__traceback__)
    if not computed:
        return None
    whole = computed[result.whole].reshape(job.output_shape)
    return whole.copy() if any(map(whole.shares_memory, job.arrays.values())) else whole


def _gathered(job: Job, output: str, reports: list[tuple[Run, Any]]) -> Any:
    parts = [(run, report[output]) for run, report in reports]
    if job.operation.outputs[output].form == "numbers":
        return _numbers(job, parts)
    return table_of(job, parts) if parts else empty_table(job, output)


def _numbers(job: Job, reports: list[tuple[Run, Any]]) -> Any:
    numbers = [number for _, some in reports for number in some]
    return np.array(numbers).reshape(job.frames.box.shape) if job.frames.axes else numbers[0]


def empty_table(job: Job, output: str) -> Any:
    """The table's columns with no rows, without device work."""
    if isinstance(job.operation, TableOperation):
        return job.operation.derive().iloc[:0]
    run = ONE_FRAME if job.operation.has_estimates else Run.at(job.frames.first)
    return table_of(job, [(run, job.operation.report(Findings(None, [], [], run))[output])])


def table_of(job: Job, reports: list[tuple[Run, Rows]]) -> Any:
    """With a column for each looped axis in front."""
    import pandas as pd

    parts: list[Mapping[str, Any]] = []
    for run, rows in reports:
        frames = np.broadcast_to(rows.frames, len(next(iter(rows.columns.values()))))
        looped = {letter.lower(): at[frames] for letter, at in run.positions().items()}
        parts.append(looped | dict(rows.columns))
    columns = (
        parts[0]
        if len(parts) == 1
        else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )
    table = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
    table.columns = _header(tuple(columns)).copy()
    rows, operation = reports[0][1], job.operation
    table.attrs["units"] = {name: rows.units.get(name, "") for name in columns}
    # A frame with no objects has no row, so the rows do not show how many frames there were.
    lengths = {letter.lower(): job.loop[letter] for letter in reports[0][0].axes}
    table.attrs["lengths"] = lengths | dict(rows.lengths)
    steps = zip(operation.source.axes.lower(), operation.spacing, strict=True)
    own = {letter: step for letter, step in steps if f"centroid_{letter}" in columns}
    table.attrs["spacing"] = own if rows.spacing is None else dict(rows.spacing)
    return table


@lru_cache(maxsize=16)
def _header(names: tuple[str, ...]) -> Any:
    """pandas takes nearly as long over the names as over the rest of a table."""
    import pandas as pd

    return pd.Index(names)


def _rearranged(job: Job, operation: Rearrangement, out: Any, progress: Progress) -> Any:
    view = operation.view(list(job.arrays.values()))
    if out is not None:
        for index, first in pieces(job.output_shape, _COPIED_AT_ONCE):
            is_direct = isinstance(out, DeviceArray) and isinstance(view, DeviceArray)
            out[index] = view[index] if is_direct else np.asarray(view[index])
            progress(first / max(math.prod(job.output_shape), 1))
        return out
    if isinstance(view, np.memmap) and view.filename is not None:
        view.flags.writeable = False  # it stays on disk, where writing would change the input
    elif isinstance(view, np.ndarray):
        # A copy, since whoever changes or paints on a result must not change the input.
        view = view.astype(view.dtype.newbyteorder("="), order="C", copy=not view.flags.owndata)
    return view
