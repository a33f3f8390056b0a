"""A job on a dask array as a dask graph, for any of dask's schedulers.

Each block of the output is a task that depends on the input blocks of its region. Statistics and
merges are one more task for each frame. Dask would hold all of a frame's blocks while that task
runs, so a large frame is streamed instead: each task reads what it needs by itself.
"""

import bisect
import itertools
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from ...engine import DeviceArray
from ..job import Job
from ..tiling.boxes import Box
from ..tiling.planning import Need
from ..tiling.volumes import Frame, Volume
from .dask_tasks import Input, Patchwork, Streamed, Tasks

LARGEST_HELD_FRAME = 512 * 2**20
STREAMED_BLOCK_VOXELS = 2**25  # large, because neighbouring blocks each read their shared halo


def lazy_result(job: Job) -> Any:
    operation = job.operation
    output = operation.output
    arrays = [job.array] if job.companion is None else [job.array, _lazy(job.companion, job.array)]
    if any(np.isnan(job.array.shape)):
        raise ValueError("image must have known chunk sizes; call its compute_chunk_sizes()")
    if 0 in job.output_shape:
        return da.empty(job.output_shape, dtype=output.dtype, chunks=-1)

    needs_whole_frames = _needs_whole_frames(job)
    is_streamed = needs_whole_frames and _is_too_large_to_hold(job)
    chunks = _output_chunks(job, is_streamed)
    edges = [_edges(chunks[letter]) for letter in output.axes]
    is_gathered = needs_whole_frames and any(len(axis) > 2 for axis in edges)
    tasks = Tasks(operation, tuple(tuple(axis[:-1]) for axis in edges))
    name = f"{operation.name}-{tasks.token}"
    whole, sources = Box.whole(operation.source.shape), list(map(_Blocks, arrays))

    streams = list(map(Streamed, arrays))

    def inputs(frame: Frame, region: Box) -> list[Any]:
        return streams if is_streamed else [source.task(frame, region) for source in sources]

    graph: dict[Any, Any] = {}
    positions = itertools.product(*[range(len(axis) - 1) for axis in edges])
    boxes = {position: _block_at(edges, position) for position in positions}
    is_read_whole = needs_whole_frames and not is_gathered
    regions = {box: whole if is_read_whole else operation.region(box) for box in boxes.values()}
    places = job.frames(job.output_axes)
    for index, (frame, place) in enumerate(zip(job.frames(), places, strict=True)):
        gathered = (f"gather-{name}", index) if is_gathered else None
        if gathered:
            graph[gathered] = (partial(tasks.gather, frame), *inputs(frame, whole))
        for position, box in boxes.items():
            compute = partial(tasks.block, frame, box, _spread(box.shape, place, lambda _: 1))
            key = (name, *_spread(position, place, int))
            graph[key] = (compute, gathered, *inputs(frame, regions[box]))

    layers = HighLevelGraph.from_collections(name, graph, [] if is_streamed else arrays)
    meta = np.empty((0,) * len(job.output_shape), output.dtype)
    return da.Array(layers, name, tuple(chunks[a] for a in job.output_axes), meta=meta)


class _Blocks:
    """Finds the blocks of a dask array that a box touches."""

    def __init__(self, array: Any) -> None:
        self._name, self._like = array.name, Input(array.shape, array.dtype)
        self._edges = list(map(_edges, array.chunks))

    def task(self, frame: Frame, region: Box) -> tuple[Any, ...]:
        """The task that makes a `Patchwork` of them."""
        start = _spread(region.start, frame, int)
        stop = _spread(region.stop, frame, lambda at: at + 1)
        positions = list(itertools.product(*map(_touched, self._edges, start, stop)))
        boxes = [_block_at(self._edges, at) for at in positions]
        return partial(Patchwork, self._like, boxes), [(self._name, *at) for at in positions]


def _block_at(edges: list[list[int]], position: tuple[int, ...]) -> Box:
    ends = [axis[at : at + 2] for axis, at in zip(edges, position, strict=True)]
    return Box(*map(tuple, zip(*ends, strict=True)))


def _touched(edges: list[int], start: int, stop: int) -> list[int]:
    """The blocks along one axis; what sticks out wraps around."""
    length, found = edges[-1], set[int]()
    for shift in range(start // length * length, stop, length) if length else []:
        first = max(bisect.bisect_right(edges, start - shift) - 1, 0)
        found.update(range(first, min(bisect.bisect_left(edges, stop - shift), len(edges) - 1)))
    return sorted(found)


def _is_too_large_to_hold(job: Job) -> bool:
    if job.operation.source.size * job.array.dtype.itemsize <= LARGEST_HELD_FRAME:
        return False
    # Blocks that were persisted on a cluster can only arrive as a task's inputs.
    distributed = sys.modules.get("distributed")
    return not (distributed and distributed.futures_of([job.array, job.companion]))


class _PixelsWantedError(Exception):
    pass


class _Unreadable(Volume):
    def _read_inside(self, box: Box) -> DeviceArray:
        raise _PixelsWantedError

    def _need_inside(self, box: Box) -> Need:
        raise _PixelsWantedError

    def tiles(self, spare_bytes: int = 0) -> Iterator[DeviceArray]:
        raise _PixelsWantedError


def _needs_whole_frames(job: Job) -> bool:
    source = job.operation.source
    try:
        job.operation.statistics(_Unreadable(source.shape, source.dtype))
    except _PixelsWantedError:
        return True
    return job.operation.merges()


def _output_chunks(job: Job, is_streamed: bool) -> dict[str, tuple[int, ...]]:
    """The input's along the output's spatial axes, and single frames along the others."""
    chunks = {}
    for letter, length in zip(job.output_axes, job.output_shape, strict=True):
        given = tuple(n for n in job.array.chunks[job.axes.index(letter)] if n)
        if letter not in job.operation.output.axes:
            chunks[letter] = (1,) * length
        elif sum(given) == length:
            chunks[letter] = given
        else:
            edge = max(given) if len(given) > 1 else length
            chunks[letter] = da.core.normalize_chunks(edge, (length,))[0]
    output = job.operation.output
    if is_streamed:
        given = tuple(chunks[letter] for letter in output.axes)
        larger = da.core.normalize_chunks("auto", output.shape, STREAMED_BLOCK_VOXELS, "u1", given)
        chunks.update(zip(output.axes, larger, strict=True))
    return chunks


def _spread(values: Sequence[int], frame: Frame, of_looped: Any) -> tuple[int, ...]:
    """Values for the spatial axes, with ``of_looped(position)`` put in for the others."""
    spatial = iter(values)
    return tuple(next(spatial) if at is None else of_looped(at) for at in frame)


def _edges(chunks: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(chunks)]


def _lazy(array: Any, like: Any) -> Any:
    if isinstance(array, DeviceArray):
        array = np.asarray(array)
    return array if isinstance(array, da.Array) else da.from_array(array, like.chunks, name=False)
