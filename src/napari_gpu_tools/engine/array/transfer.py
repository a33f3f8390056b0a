"""Moving data between host and device.

A card copies at full speed only from pinned memory, and one core can neither fill that nor fault
in a fresh array's pages fast enough. So several threads each move pieces through a small pinned
stage of their own, converting dtype and layout on the way. They take turns at Python's lock, so
the code that they run for each piece is kept short.
"""

import contextlib
import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..device.driver import opencl
from ..device.pacing import heartbeat, recorder
from ..device.runtime import Runtime, add_to_total
from ..errors import DeviceMemoryError
from ..memory.dtypes import convert_into, device_dtype, pieces
from ..memory.host_pool import pin_of

_MIB = 2**20
STAGE_BYTES = 4 * _MIB
_LANES = min(14, os.cpu_count() or 1)
# Up to so many bytes: a piece's bytes, and the lanes. Each piece and each lane has a fixed cost.
_WAYS = [(48 * _MIB, 2 * _MIB, 8), (math.inf, STAGE_BYTES, _LANES)]
_MOST_QUICK_BYTES = 2**19  # small downloads, such as histograms, are quicker via a stage
_MOST_UNSTAGED_BYTES = STAGE_BYTES
_MOST_PENDING_WRITES = 64
_threads = ThreadPoolExecutor(2 * _LANES, "gpu-tools-transfer")
_side_queue: ContextVar[Any] = ContextVar("side queue", default=None)

# Moves a piece of the host array through scratch space of its shape, at a byte offset.
Move = Callable[[NDArray[Any], NDArray[Any], int], None]


def upload(runtime: Runtime, buffer: Any, source: NDArray[Any], start: int = 0) -> None:
    """Fill `buffer`, from byte `start` on, from an array of any real dtype and layout."""
    dtype, copy = device_dtype(source.dtype), _copier(runtime)
    fill = np.copyto if source.dtype == dtype and dtype.kind != "b" else convert_into

    def move(piece: NDArray[Any], stage: NDArray[Any], offset: int) -> None:
        fill(stage, piece)
        copy(buffer, stage, dst_offset=start + offset)

    if dtype.kind != "b" and (_permit := _direct_permit(runtime, source, dtype)):
        copy(buffer, source, dst_offset=start)
    else:
        _move_in_pieces(runtime, source, dtype, move)
    add_to_total("bytes_uploaded", source.size * dtype.itemsize)


def download(
    runtime: Runtime, buffer: Any, dtype: np.dtype[Any], target: NDArray[Any], start: int = 0
) -> None:
    """Fill an array of any layout with the `dtype` values in `buffer` from byte `start` on."""
    copy = _copier(runtime)

    def move(piece: NDArray[Any], stage: NDArray[Any], offset: int) -> None:
        copy(stage, buffer, src_offset=start + offset)
        np.copyto(piece, stage)

    n_bytes = target.size * dtype.itemsize
    if n_bytes <= _MOST_QUICK_BYTES and not runtime.traits.is_cpu:
        stage = _borrow_stage(runtime)
        move(target, stage[:n_bytes].view(dtype).reshape(target.shape), 0)
        runtime.stages.append(stage)
    elif _permit := _direct_permit(runtime, target, dtype):
        copy(target, buffer, src_offset=start)
    else:
        _move_in_pieces(runtime, target, dtype, move)


class Channel:
    """Runs transfers one after another, beside the device's work and the caller's.

    Each follows what was launched before it was submitted. The caller must hold its device array,
    and launch nothing that changes or needs it, until its future is done.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._thread = runtime, ThreadPoolExecutor(1, "gpu-tools-channel")
        self._queue = runtime.borrow_queue()

    def submit(self, transfer: Callable[[], None]) -> Future[None]:
        runtime = self._runtime
        launched = runtime.call(opencl().enqueue_marker, runtime.queue)
        runtime.call(runtime.queue.flush)

        def follow() -> None:
            _side_queue.set(self._queue)
            runtime.call(launched.wait)
            transfer()

        return self._thread.submit(follow)

    def close(self) -> None:
        """Drop the transfers that have not begun, and wait for the one that has."""
        self._thread.shutdown(cancel_futures=True)
        self._runtime.side_queues.append(self._queue)


@contextlib.contextmanager
def downloading(runtime: Runtime, buffer: Any, target: NDArray[Any]) -> Iterator[None]:
    """Fill a small C-ordered array by the end of the block, without waiting for its launches."""
    stage = _borrow_stage(runtime) if target.nbytes <= STAGE_BYTES else None
    landing = target if stage is None else stage[: target.nbytes].view(target.dtype)
    event = runtime.call(opencl().enqueue_copy, runtime.queue, landing, buffer, is_blocking=False)
    try:
        yield
    finally:
        runtime.call(event.wait)
    if stage is not None:
        target.reshape(-1)[:] = landing
        runtime.stages.append(stage)


def upload_table(runtime: Runtime, buffer: Any, table: bytes) -> None:
    """Queue a small write without waiting for the launches ahead of it."""
    event = runtime.call(opencl().enqueue_copy, runtime.queue, buffer, table, is_blocking=False)
    # The event keeps the table alive, and dropping it waits for the write.
    runtime.pending_writes.append(event)
    if len(runtime.pending_writes) > _MOST_PENDING_WRITES:
        with contextlib.suppress(IndexError):
            runtime.pending_writes.popleft()


def _copier(runtime: Runtime) -> Callable[..., None]:
    if (trace := recorder.get()) is not None:
        trace.transferred()
    enqueue = partial(opencl().enqueue_copy, _side_queue.get() or runtime.queue, is_blocking=False)

    def copy(target: Any, source: Any, **offset: int) -> None:
        # Waiting on the event, unlike a blocking copy, leaves the queue open to the other lanes.
        runtime.call(runtime.call(enqueue, target, source, **offset).wait)

    return copy


def _direct_permit(runtime: Runtime, array: NDArray[Any], dtype: np.dtype[Any]) -> object:
    """False if the array needs stages. Else hold it while copying, as it may be the array's pin."""
    if array.dtype != dtype or not array.flags.c_contiguous:
        return False
    if runtime.traits.pins_arrays:
        with contextlib.suppress(DeviceMemoryError):  # the system may refuse to pin more
            if pin := pin_of(array, runtime.context, partial(_pin_array, runtime)):
                return pin
    return runtime.traits.is_cpu or array.nbytes <= _MOST_UNSTAGED_BYTES


def _move_in_pieces(runtime: Runtime, host: NDArray[Any], dtype: np.dtype[Any], move: Move) -> None:
    if host.flags.c_contiguous:
        host = host.reshape(-1)
    n_bytes = host.size * dtype.itemsize
    piece_bytes, lanes = next(way[1:] for way in _WAYS if n_bytes <= way[0])
    remaining = deque(pieces(host.shape, piece_bytes // dtype.itemsize))

    def lane() -> None:
        stage = _borrow_stage(runtime)
        values = stage.view(dtype)
        try:
            while True:
                try:
                    index, first = remaining.popleft()
                except IndexError:
                    return
                piece = host[index]
                move(piece, values[: piece.size].reshape(piece.shape), first * dtype.itemsize)
                heartbeat()
        finally:
            remaining.clear()  # a failure or a cancel in one lane stops the others
            runtime.stages.append(stage)

    helpers = 0 if runtime.traits.is_cpu else min(lanes, _LANES, len(remaining)) - 1
    others = [_threads.submit(lane) for _ in range(helpers)]
    try:
        lane()
    finally:
        started = [other for other in others if not other.cancel()]
        if started:
            wait(started)
    for other in started:
        other.result()


def _borrow_stage(runtime: Runtime) -> Any:
    with contextlib.suppress(IndexError):
        return runtime.stages.pop()
    cl = opencl()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
    pinned = runtime.call(cl.Buffer, runtime.context, flags, STAGE_BYTES)
    access, queue = cl.map_flags.READ | cl.map_flags.WRITE, runtime.queue
    # The mapped array keeps its buffer alive, and unmaps it when it dies.
    return runtime.call(cl.enqueue_map_buffer, queue, pinned, access, 0, (STAGE_BYTES,), np.uint8)[
        0
    ]


def _pin_array(runtime: Runtime, memory: NDArray[Any]) -> object:
    """A buffer that is never used: while it lives, the driver keeps its host memory pinned."""
    cl = opencl()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
    return runtime.call(cl.Buffer, runtime.context, flags, hostbuf=memory)
