"""A job on a dask array as a dask graph, for any of dask's schedulers.

Small frames are computed whole, many to a task. A large frame is cut into blocks, each a task that
depends on the input blocks of its region; its statistics and merges are one more task. Dask would
hold all of a frame's blocks while that task runs, so a very large frame is streamed instead: each
task reads what it needs by itself.
"""

import bisect
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer

from ...engine import DeviceArray, ceil_div
from ..job import Job
from ..limits import MOST_LAZY_BLOCKS
from ..matching import Operand
from ..tiling.boxes import Box
from ..tiling.runs import Run
from .dask_tasks import Extent, Patchwork, Streamed, Tasks

LARGEST_HELD_FRAME = 512 * 2**20
STREAMED_BLOCK_VOXELS = 2**25  # large, because neighbouring blocks each read their shared halo
GROWN_BLOCK_VOXELS = 2**26  # far larger blocks of an enlarged image are cut to this
RUN_VOXELS = 2**24  # of the frames that one task takes together

Chunks = dict[str, tuple[int, ...]]  # along each letter
Graph = dict[Any, Any]


def lazy_result(job: Job) -> Any:
    operation = job.operation
    if any(np.isnan(job.array.shape)):
        raise ValueError("image must have known chunk sizes; call its compute_chunk_sizes()")
    if 0 in job.output_shape:
        return da.empty(job.output_shape, dtype=operation.output.dtype, chunks=-1)
    job = job.reading({name: _lazy(job, name) for name in job.arrays})
    needs_whole_frames = operation.has_statistics or operation.merges
    is_streamed = needs_whole_frames and _is_too_large_to_hold(job)
    frames_per_task = RUN_VOXELS // max(operation.source.size, operation.output.size)
    if job.takes_runs and min(frames_per_task, job.frames.frames) > 1 and not is_streamed:
        name, chunks, layer = _by_runs(job, frames_per_task)
    else:
        name, chunks, layer = _by_blocks(job, needs_whole_frames, is_streamed)
    arrays = [] if is_streamed else list(job.arrays.values())
    graph = HighLevelGraph.from_collections(name, layer, arrays)
    meta = np.empty((0,) * len(job.output_shape), operation.output.dtype)
    return da.Array(graph, name, tuple(chunks[a] for a in job.output_axes), meta=meta)


class _RunLayer(MaterializedLayer):  # type: ignore[misc]
    """Blocks that share tasks, which are planned again when only some of them are asked for.

    So one frame of a result reads one frame of its input, while all of them make long runs.
    """

    def __init__(self, graph_of: Callable[[Iterable[Any]], Graph], blocks: Iterable[Any]) -> None:
        self._graph_of, self._blocks = graph_of, set(blocks)
        super().__init__(graph_of(self._blocks))

    def cull(self, keys: set[Any], all_hlg_keys: Any) -> Any:
        graph = self._graph_of(self._blocks.intersection(keys))
        layer = MaterializedLayer(graph, self.annotations, self.collection_annotations)
        return layer.cull(keys, {*all_hlg_keys, *graph})

    def __reduce__(self) -> tuple[Any, ...]:
        return MaterializedLayer, (self.mapping, self.annotations, self.collection_annotations)


def _by_runs(job: Job, frames_per_task: int) -> tuple[str, Chunks, Any]:
    tasks, looped, output = Tasks(job.reading({})), job.frames.axes, job.operation.output
    name, sources = f"{job.operation.name}-{tasks.token}", _Blocks.of(job)
    chunks = _run_chunks(job, frames_per_task) | {a: (n,) for a, n in output.lengths.items()}
    _check_block_count(job, chunks)
    edges = [_edges(chunks[letter]) for letter in looped]
    along = int(np.argmax(list(map(len, edges))))  # the axis along which blocks are joined
    region = job.operation.region(Box.whole(output.shape))

    def graph_of(keys: Iterable[Any]) -> Graph:
        places = {tuple([key[1 + job.output_axes.index(a)] for a in looped]): key for key in keys}
        graph: Graph = {}
        order = sorted(places, key=lambda place: (place[:along], place[along + 1 :], place))
        boxes = {_block_at(edges, place): places[place] for place in order}
        for box, members in _joined(boxes, frames_per_task):
            run, shared = Run(looped, box), (f"run-{name}", *box.start, *box.stop)
            inputs = [source.task(run, region) for source in sources]
            graph[shared] = (partial(tasks.whole_frames, run), *inputs)
            for member in members:
                slices = dict(zip(looped, member.within(box).slices, strict=True))
                index = tuple([slices.get(letter, slice(None)) for letter in job.output_axes])
                graph[boxes[member]] = (operator.itemgetter(index), shared)
        return graph

    counts = [range(len(chunks[letter])) for letter in job.output_axes]
    return name, chunks, _RunLayer(graph_of, itertools.product([name], *counts))


def _joined(boxes: Iterable[Box], most: int) -> list[tuple[Box, list[Box]]]:
    """Neighbouring boxes as larger ones of up to `most` frames, each with its members."""
    groups: list[tuple[Box, list[Box]]] = []
    for box in boxes:
        if (
            groups
            and (hull := groups[-1][0].hull(box)).size == groups[-1][0].size + box.size <= most
        ):
            groups[-1] = (hull, [*groups[-1][1], box])
        else:
            groups.append((box, [box]))
    return groups


def _run_chunks(job: Job, frames_per_task: int) -> Chunks:
    """The input's chunks along the looped axes, cut where they hold too many frames."""
    chunks: Chunks = {}
    for letter in reversed(job.frames.axes):
        name = next(name for name, operand in job.operands.items() if letter in operand.axes)
        given = job.arrays[name].chunks[job.operands[name].axes.index(letter)]
        cut = [min(frames_per_task, n - at) for n in given for at in range(0, n, frames_per_task)]
        chunks[letter], frames_per_task = tuple(cut), frames_per_task // max(cut)
    return chunks


def _by_blocks(job: Job, needs_whole_frames: bool, is_streamed: bool) -> tuple[str, Chunks, Any]:
    operation, chunks = job.operation, _block_chunks(job, is_streamed)
    _check_block_count(job, chunks)
    edges = [_edges(chunks[letter]) for letter in operation.output.axes]
    is_gathered = needs_whole_frames and any(len(axis) > 2 for axis in edges)
    tasks = Tasks(job.reading({}), tuple(tuple(axis[:-1]) for axis in edges))
    name = f"{operation.name}-{tasks.token}"
    whole, sources = Box.whole(operation.source.shape), _Blocks.of(job)
    streams = list(map(Streamed, job.arrays.values()))

    def inputs(frame: Run, region: Box) -> list[Any]:
        return streams if is_streamed else [source.task(frame, region) for source in sources]

    def in_output_order(own: Sequence[int], looped: Mapping[str, int]) -> tuple[int, ...]:
        values = {**dict(zip(operation.output.axes, own, strict=True)), **looped}
        return tuple(map(values.__getitem__, job.output_axes))

    graph: Graph = {}
    positions = itertools.product(*[range(len(axis) - 1) for axis in edges])
    boxes = {position: _block_at(edges, position) for position in positions}
    is_read_whole = needs_whole_frames and not is_gathered
    for index, frame in enumerate(job.frames.each_frame()):
        gathered = (f"gather-{name}", index) if is_gathered else None
        if gathered:
            graph[gathered] = (partial(tasks.gather, frame), *inputs(frame, whole))
        region_of = job.operation_at(frame).region
        for position, box in boxes.items():
            shape = in_output_order(box.shape, dict.fromkeys(frame.axes, 1))
            reads = inputs(frame, whole if is_read_whole else region_of(box))
            key = (name, *in_output_order(position, frame.first))
            graph[key] = (partial(tasks.block, frame, box, shape), gathered, *reads)
    return name, chunks, graph


class _Blocks:
    """Finds the blocks of a dask array that a box touches."""

    def __init__(self, array: Any, operand: Operand) -> None:
        self._name, self._like = array.name, Extent(array.shape, array.dtype)
        self._edges, self._operand = list(map(_edges, array.chunks)), operand

    @classmethod
    def of(cls, job: Job) -> list["_Blocks"]:
        return list(map(cls, job.arrays.values(), job.operands.values()))

    def task(self, run: Run, region: Box) -> tuple[Any, ...]:
        """The task that makes a `Patchwork` of them."""
        layout = self._operand.layout
        own = Box.whole(layout.shape[: layout.ndim - len(region.start)])
        box, order = region.after(own).after(run.box), run.axes + layout.axes
        start, stop = ([ends[order.index(a)] for a in self._operand.axes] for ends in box)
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
    return not (distributed and distributed.futures_of(list(job.arrays.values())))


def _block_chunks(job: Job, is_streamed: bool) -> Chunks:
    """The input's along the output's spatial axes, and single frames along the others."""
    chunks, own = {}, _first_chunks(job)
    for letter, length in zip(job.output_axes, job.output_shape, strict=True):
        given = tuple(n for n in own.get(letter, (length,)) if n)
        if letter not in job.operation.output.axes:
            chunks[letter] = (1,) * length
        elif sum(given) == length:
            chunks[letter] = given
        else:
            # Blocks grow with the axis, so that enlarging an image does not multiply its tasks.
            edge = max(max(given, default=1), ceil_div(length, max(len(given), 1)))
            chunks[letter] = da.core.normalize_chunks(edge, (length,))[0]
    output = job.operation.output
    own_chunks = tuple(chunks[letter] for letter in output.axes)
    most = max(GROWN_BLOCK_VOXELS, math.prod(job.array.chunksize))
    if is_streamed:
        sizes = da.core.normalize_chunks(
            "auto", output.shape, STREAMED_BLOCK_VOXELS, "u1", own_chunks
        )
        chunks.update(zip(output.axes, sizes, strict=True))
    elif math.prod(map(max, own_chunks)) > 2 * most:
        sizes = da.core.normalize_chunks("auto", output.shape, most, "u1")
        chunks.update(zip(output.axes, sizes, strict=True))
    return chunks


def _check_block_count(job: Job, chunks: Chunks) -> None:
    if (count := math.prod(map(len, chunks.values()))) > MOST_LAZY_BLOCKS:
        raise ValueError(
            f"A lazy result has at most {MOST_LAZY_BLOCKS:,} chunks, but one of shape "
            f"{job.output_shape} would have {count:,}. Rechunk {next(iter(job.arrays))} to larger "
            "chunks, or process it in parts."
        )


def _first_chunks(job: Job) -> Chunks:
    return dict(zip(next(iter(job.operands.values())).axes, job.array.chunks, strict=True))


def _edges(chunks: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(chunks)]


def _lazy(job: Job, name: str) -> Any:
    """An input as a dask array; if it is none yet, chunked like the first."""
    array, first = job.arrays[name], _first_chunks(job)
    if isinstance(array, da.Array):
        return array
    chunks = tuple([first.get(letter, 1) for letter in job.operands[name].axes])
    return da.from_array(
        np.asarray(array) if isinstance(array, DeviceArray) else array, chunks, name=False
    )
