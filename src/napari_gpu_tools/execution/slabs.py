"""Cutting a job that would fit one tile into slabs, so that results leave while inputs arrive.

Each voxel is uploaded once. A slab's halo is copied on the device from the slab before it.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..engine import DeviceArray, Relay, ceil_div, empty
from .declaration.operation import Operation
from .job import Job
from .progress import Progress
from .tiling.boxes import Box
from .tiling.planning import fits
from .tiling.runs import ONE_FRAME, Run
from .tiling.volumes import HeldVolume

_MOST_SLABS = 8
_LEAST_SLAB_BYTES = 2**25  # of input and result, since each slab has a fixed cost
_MOST_READ_TWICE = 0.5  # of a frame; on a slow card, more work on halos would cost all the gain


class Slab(NamedTuple):
    """Some whole frames, or some planes of a lone one."""

    run: Run
    target: Box
    region: Box
    fresh: Box  # the part of `region` that no earlier slab has read


def plan_slabs(job: Job, frames: Run) -> list[Slab]:
    """The slabs for frames that fit one tile; none if cutting them would not pay."""
    operation = job.operation
    if len(job.arrays) > 1 or not job.takes_runs:
        return []
    if frames.frames == 1:
        slabs = slabs_of_frame(operation, frames)
    else:
        target, whole = Box.whole(operation.output.shape), Box.whole(operation.source.shape)
        runs = frames.parts(ceil_div(frames.frames, _most_slabs(operation, frames)))
        slabs = [Slab(run, target, whole, whole) for run in runs]
    return slabs if len(slabs) > 1 and _fit(job, frames, slabs) else []


def slabs_of_frame(operation: Operation, frame: Run = ONE_FRAME) -> list[Slab]:
    """Cuts along the first axis, for an operation that looks only at a voxel's neighbours."""
    is_local = not (operation.has_statistics or operation.merges or operation.has_estimates)
    whole, most = Box.whole(operation.source.shape), _most_slabs(operation, frame)
    if not (
        operation.takes_runs and is_local and most > 1 and operation.output.shape == whole.stop
    ):
        return []
    depth = whole.stop[0]
    halo = operation.region(_between(whole, depth // 2, depth // 2 + 1)).shape[0] - 1
    count = min(most, depth, 1 + int(_MOST_READ_TWICE * depth / halo) if halo else most)
    slabs, reached = list[Slab](), 0
    for ends in itertools.pairwise([depth * at // count for at in range(count + 1)]):
        target = _between(whole, *ends)
        region = operation.region(target)
        start, stop = region.start[0], region.stop[0]
        earlier = slabs[-1].region.start[0] if slabs else 0
        # Not so where the image wraps around.
        if not (
            earlier <= start <= reached < stop <= depth and region == _between(whole, start, stop)
        ):
            return []
        slabs.append(Slab(frame, target, region, _between(whole, reached, stop)))
        reached = stop
    return slabs if count > 1 else []


def compute_slabs(job: Job, slabs: list[Slab], out: Any, frames: Run, progress: Progress) -> bool:
    """Compute some frames into `out`, which holds just those, and say whether that was done."""
    (name,), operation = job.arrays, job.operation
    parts = [job.destination(out, slab.run.within(frames)).host_box(slab.target) for slab in slabs]
    if not all(_pins := [Relay.can_fill(part, operation.output.dtype) for part in parts]):
        return False
    with Relay([job.volume_of(name, slab.run).host_box(slab.fresh) for slab in slabs]) as relay:
        for index, data in enumerate(_regions(slabs, relay)):
            run, target, region, _ = slabs[index]
            result = job.result_of(
                run, {name: HeldVolume(data, region, operation.source.shape, run)}
            )
            write = partial(_write, relay, parts[index])
            result.write_to(write, progress.part(index, len(slabs)), [target])
    return True


def _write(relay: Relay, part: NDArray[Any], box: Box, values: DeviceArray) -> None:
    relay.download(values, part)


def _most_slabs(operation: Operation, frames: Run) -> int:
    return max(min(_bytes_moved(operation, frames) // _LEAST_SLAB_BYTES, _MOST_SLABS), 1)


def _bytes_moved(operation: Operation, frames: Run) -> int:
    layouts = operation.source, operation.output
    return frames.frames * sum([layout.size * layout.dtype.itemsize for layout in layouts])


def _between(box: Box, start: int, stop: int) -> Box:
    return Box((start, *box.start[1:]), (stop, *box.stop[1:]))


def _fit(job: Job, frames: Run, slabs: list[Slab]) -> bool:
    """Whether there is room for the whole input and result, beside a slab's work."""
    slab = max(slabs, key=lambda slab: slab.run.frames * slab.region.size)
    work = job.result_of(slab.run).tile_need(slab.target)
    return fits(work._replace(total=work.total + _bytes_moved(job.operation, frames)))


def _regions(slabs: list[Slab], arrivals: Iterable[DeviceArray]) -> Iterator[DeviceArray]:
    """Each slab's input, with a leading axis of frames."""
    last = None
    for slab, arrived in zip(slabs, arrivals, strict=True):
        data = arrived.reshape((slab.run.frames, *slab.fresh.shape))
        if last is not None and (halo := slab.region.size - slab.fresh.size):
            joined = empty((1, *slab.region.shape), data.dtype)
            joined.copy_run(0, last, last.size - halo, halo)
            joined.copy_run(halo, data, 0, data.size)
            data = joined
        yield (last := data)
