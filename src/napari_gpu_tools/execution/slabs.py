"""Running a job that would fit one tile in slabs, so that its transfers and its work overlap.

The input goes up in one transfer. Each slab is computed once the rows that it needs have come, and
goes down while the later ones are on their way. Halos are copied on the device, not sent again.
"""

import itertools
from typing import Any, NamedTuple

from ..engine import DeviceArray, ceil_div, empty, traits
from .declaration.operation import Operation
from .job import Job
from .progress import Progress
from .tiling.boxes import Box
from .tiling.overlap import Arrivals, Overlap
from .tiling.runs import ONE_FRAME, Run
from .tiling.volumes import ArrayVolume, HeldVolume

_COUNTS = (8, 4)  # more would leave less before and after the overlap, but each has a fixed cost
_LEAST_BYTES = 2**24  # of a slab, in each direction
_MOST_READ = 2  # times the input, with the halos


class Slab(NamedTuple):
    """Some whole frames, or some rows of a lone one."""

    run: Run
    target: Box
    region: Box  # whole rows of the input
    new: Box  # those that no earlier slab has needed


def plan_slabs(operation: Operation, frames: Run = ONE_FRAME) -> list[Slab]:
    """For an operation with one input. Empty where it would gain nothing."""
    if operation.has_estimates or traits().is_cpu:
        return []
    sizes = [layout.size * layout.dtype.itemsize for layout in (operation.source, operation.output)]
    for count in _COUNTS:
        if frames.frames * min(sizes) >= count * _LEAST_BYTES:
            cut = _of_frames if frames.frames > 1 else _of_rows
            if slabs := cut(operation, frames, count):
                return slabs
    return []


def run_slabs(
    job: Job, out: Any, frames: Run, slabs: list[Slab], overlap: Overlap, progress: Progress
) -> None:
    """Compute some frames into `out`, which holds just those."""
    ((name, operand),) = job.operands.items()
    axes = operand.axes, operand.layout.axes
    parts = [ArrayVolume(job.array, *axes, slab.run).host_view(slab.new) for slab in slabs]
    arrivals, held = Arrivals(overlap, parts), None
    try:
        for index, slab in enumerate(slabs):
            held = _joined(held, arrivals.take(index), slab)
            source = HeldVolume(held, slab.region, operand.layout.shape, slab.run)
            write = job.destination(out, slab.run.within(frames)).write
            result = job.result_of(slab.run, {name: source})
            result.write_to(write, progress.part(index, len(slabs)), [slab.target])
    finally:
        arrivals.clear()


def _joined(last: DeviceArray | None, new: DeviceArray, slab: Slab) -> DeviceArray:
    """A slab's region, from the last one's and its own new rows."""
    new = new.reshape((slab.run.frames, *slab.new.shape))
    if last is None or not (shared := slab.region.shape[0] - slab.new.shape[0]):
        return new
    joined = empty((1, *slab.region.shape), new.dtype)
    joined[:, :shared], joined[:, shared:] = last[:, -shared:], new
    return joined


def _of_frames(operation: Operation, frames: Run, count: int) -> list[Slab]:
    source, target = Box.whole(operation.source.shape), Box.whole(operation.output.shape)
    slabs: list[Slab] = []
    while (done := sum([slab.run.frames for slab in slabs])) < frames.frames:
        slabs.append(
            Slab(frames.part(done, ceil_div(frames.frames, count)), target, source, source)
        )
    return slabs


def _of_rows(operation: Operation, frame: Run, count: int) -> list[Slab]:
    source, output = operation.source.shape, operation.output.shape
    if operation.has_statistics or operation.merges or output[0] < count:
        return []
    slabs, start, stop = [], 0, 0
    for ends in itertools.pairwise([output[0] * at // count for at in range(count + 1)]):
        region = operation.region(target := _rows(output, *ends))
        goes_on = start <= region.start[0] <= stop < region.stop[0]
        if not goes_on or region.clipped(source) != region:
            return []
        new = _rows(source, stop, region.stop[0])
        start, stop = region.start[0], region.stop[0]
        slabs.append(Slab(frame, target, _rows(source, start, stop), new))
    is_modest = sum([slab.region.shape[0] for slab in slabs]) <= _MOST_READ * source[0]
    return slabs if is_modest else []


def _rows(shape: tuple[int, ...], start: int, stop: int) -> Box:
    return Box((start, *[0] * (len(shape) - 1)), (stop, *shape[1:]))
