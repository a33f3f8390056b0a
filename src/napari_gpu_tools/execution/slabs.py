"""Cutting a job that would fit one tile into slabs, so that results leave while inputs arrive.

Each voxel is uploaded once. A slab's halo is copied on the device from the slab before it. This
pays only where the card fills the result by itself: the host's cores are busy with the input.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..engine import DeviceArray, Relay, ceil_div, empty
from .declaration.operation import Operation
from .progress import SILENT, Progress
from .results import ResultVolume
from .tiling.boxes import Box
from .tiling.planning import Need, fits
from .tiling.runs import ONE_FRAME, Run
from .tiling.volumes import HeldVolume

_MOST_SLABS = 4  # the Python for more would hold up the threads that upload
_LEAST_BYTES = 112 * 2**20  # each way; less would not repay the slabs' fixed costs
_MOST_READ_TWICE = 0.5  # of a frame; on a slow card, more work on halos would cost all the gain


class Slab(NamedTuple):
    """Some whole frames, or some planes of a lone one."""

    run: Run
    target: Box
    region: Box
    fresh: Box  # the part of `region` that no earlier slab has read


def plan_slabs(operation: Operation, frames: Run = ONE_FRAME) -> list[Slab]:
    """For an operation with one input; none if cutting it would not pay."""
    is_suited = (
        operation.takes_runs
        and not operation.has_estimates
        and operation.source.dtype != bool  # a mask goes up as bits, and leaves the bus idle anyway
        and min(_bytes_each_way(operation, frames)) >= _LEAST_BYTES
    )
    if not is_suited:
        return []
    if frames.frames == 1:
        return _slabs_of_frame(operation, frames)
    target, whole = Box.whole(operation.output.shape), Box.whole(operation.source.shape)
    runs = frames.parts(ceil_div(frames.frames, _MOST_SLABS))
    return [Slab(run, target, whole, whole) for run in runs]


def try_slabs(
    operation: Operation,
    slabs: list[Slab],
    source: NDArray[Any],
    out: NDArray[Any],
    frames: Run = ONE_FRAME,
    progress: Progress = SILENT,
) -> bool:
    """Compute `out`, and say whether that was done. Both arrays have the axes of `frames` first."""
    _pin = slabs and Relay.can_fill(out, operation.output.dtype)
    if not (_pin and _fit(operation, slabs, frames)):
        return False

    def part(array: NDArray[Any], run: Run, box: Box) -> NDArray[Any]:
        return array[box.after(run.within(frames).box).slices]

    with Relay([part(source, slab.run, slab.fresh) for slab in slabs]) as relay:
        for index, data in enumerate(_regions(slabs, relay)):
            run, target, region, _ = slabs[index]
            result = ResultVolume(operation, HeldVolume(data, region, operation.source.shape, run))
            write = partial(_write, relay, part(out, run, target))
            result.write_to(write, progress.part(index, len(slabs)), [target])
    return True


def _slabs_of_frame(operation: Operation, frame: Run) -> list[Slab]:
    """Cuts along the first axis, for an operation that looks only at a voxel's neighbours."""
    whole, depth = Box.whole(operation.source.shape), operation.source.shape[0]
    if operation.has_statistics or operation.merges or operation.output.shape != whole.shape:
        return []
    halo = operation.region(_between(whole, depth // 2, depth // 2 + 1)).shape[0] - 1
    count = min(_MOST_SLABS, 1 + int(_MOST_READ_TWICE * depth / max(halo, 1)))
    slabs, reached = list[Slab](), 0
    for ends in itertools.pairwise([depth * at // count for at in range(count + 1)]):
        target = _between(whole, *ends)
        region = operation.region(target)
        start, stop = region.start[0], region.stop[0]
        earlier = slabs[-1].region.start[0] if slabs else 0
        is_next = earlier <= start <= reached < stop <= depth
        if not is_next or region != _between(whole, start, stop):
            return []  # as where the image wraps around
        slabs.append(Slab(frame, target, region, _between(whole, reached, stop)))
        reached = stop
    return slabs if count > 1 else []


def _between(box: Box, start: int, stop: int) -> Box:
    return Box((start, *box.start[1:]), (stop, *box.stop[1:]))


def _bytes_each_way(operation: Operation, frames: Run) -> list[int]:
    layouts = operation.source, operation.output
    return [frames.frames * layout.size * layout.dtype.itemsize for layout in layouts]


def _fit(operation: Operation, slabs: list[Slab], frames: Run) -> bool:
    """Whether there is room for the whole input and result, beside a slab's work."""
    run, target, region, _ = max(slabs, key=lambda slab: slab.run.frames * slab.region.size)
    work = [region.size * operation.source.dtype.itemsize] * 2 + operation.scratch(region, target)
    buffers = [*_bytes_each_way(operation, frames), *[run.frames * n_bytes for n_bytes in work]]
    return fits(Need.of(buffers, region.size))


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


def _write(relay: Relay, part: NDArray[Any], box: Box, values: DeviceArray) -> None:
    relay.download(values, part)
