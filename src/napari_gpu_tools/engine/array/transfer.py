"""Moving data between host and device.

A card copies at full speed only from pinned memory, and one core can neither fill that nor fault
in a fresh array's pages fast enough. So several threads each move pieces through a small pinned
stage of their own, converting dtype and layout on the way.
"""

import contextlib
import os
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..device.driver import opencl
from ..device.pacing import heartbeat
from ..device.runtime import Runtime, add_to_total
from ..memory.dtypes import convert_into, device_dtype, pieces

STAGE_BYTES = 4 * 2**20  # for smaller pieces, waking a thread costs more than it saves
_UPLOAD_LANES = min(8, os.cpu_count() or 1)
_DOWNLOAD_LANES = min(12, os.cpu_count() or 1)  # they spend most of their time in page faults
_MOST_QUICK_BYTES = 2**19  # small downloads, such as histograms, are quicker via a stage
_MOST_PENDING_WRITES = 64
_threads = ThreadPoolExecutor(_DOWNLOAD_LANES, "gpu-tools-transfer")
_pinned: "weakref.WeakValueDictionary[int, NDArray[np.uint8]]" = weakref.WeakValueDictionary()

# Moves a piece of the host array through scratch space of its shape, at a byte offset.
Move = Callable[[NDArray[Any], NDArray[Any], int], None]


def upload(runtime: Runtime, buffer: Any, source: NDArray[Any], start: int = 0) -> None:
    """Fill `buffer`, from byte `start` on, from an array of any real dtype and layout."""
    dtype = device_dtype(source.dtype)

    def move(piece: NDArray[Any], stage: NDArray[Any], offset: int) -> None:
        convert_into(stage, piece)
        _copy(runtime, buffer, stage, dst_offset=start + offset)

    if dtype.kind != "b" and _can_go_directly(runtime, source, dtype):
        _copy(runtime, buffer, source, dst_offset=start)
    else:
        _move_in_pieces(runtime, source, dtype, move, _UPLOAD_LANES)
    add_to_total("bytes_uploaded", source.size * dtype.itemsize)


def download(
    runtime: Runtime, buffer: Any, dtype: np.dtype[Any], target: NDArray[Any], start: int = 0
) -> None:
    """Fill an array of any layout with the `dtype` values in `buffer` from byte `start` on."""

    def move(piece: NDArray[Any], stage: NDArray[Any], offset: int) -> None:
        _copy(runtime, stage, buffer, src_offset=start + offset)
        np.copyto(piece, stage)

    n_bytes = target.size * dtype.itemsize
    if n_bytes <= _MOST_QUICK_BYTES and not runtime.traits.is_cpu:
        stage = _borrow_stage(runtime)
        move(target, stage[:n_bytes].view(dtype).reshape(target.shape), 0)
        runtime.stages.append(stage)
    elif _can_go_directly(runtime, target, dtype):
        _copy(runtime, target, buffer, src_offset=start)
    else:
        _move_in_pieces(runtime, target, dtype, move, _DOWNLOAD_LANES)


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


def _copy(runtime: Runtime, target: Any, source: Any, **offset: int) -> None:
    # Waiting on the event, unlike a blocking copy, leaves the queue open to the other lanes.
    copy = opencl().enqueue_copy
    event = runtime.call(copy, runtime.queue, target, source, is_blocking=False, **offset)
    runtime.call(event.wait)


def _gains_from_staging(runtime: Runtime, n_bytes: int) -> bool:
    return n_bytes > STAGE_BYTES and not runtime.traits.is_cpu


def _can_go_directly(runtime: Runtime, array: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    is_plain = array.dtype == dtype and array.flags.c_contiguous
    return is_plain and (not _gains_from_staging(runtime, array.nbytes) or _is_pinned(array))


def _move_in_pieces(
    runtime: Runtime, host: NDArray[Any], dtype: np.dtype[Any], move: Move, lanes: int
) -> None:
    if host.flags.c_contiguous:
        host = host.reshape(-1)
    n_bytes = host.size * dtype.itemsize
    remaining = deque(pieces(host.shape, STAGE_BYTES // dtype.itemsize))

    def move_remaining(stage: NDArray[np.uint8]) -> None:
        while True:
            try:
                index, first = remaining.popleft()
            except IndexError:
                return
            piece = host[index]
            space = stage[: piece.size * dtype.itemsize].view(dtype).reshape(piece.shape)
            move(piece, space, first * dtype.itemsize)
            heartbeat()

    def lane() -> None:
        stage = _borrow_stage(runtime)
        try:
            move_remaining(stage)
        finally:
            remaining.clear()  # a failure or a cancel in one lane stops the others
            runtime.stages.append(stage)

    if not _gains_from_staging(runtime, n_bytes):
        move_remaining(np.empty(min(STAGE_BYTES, n_bytes), np.uint8))
        return
    others = [_threads.submit(lane) for _ in range(min(lanes, len(remaining)) - 1)]
    try:
        lane()
    finally:
        started = [other for other in others if not other.cancel()]
        wait(started)
    for other in started:
        other.result()


def _borrow_stage(runtime: Runtime) -> Any:
    with contextlib.suppress(IndexError):
        return runtime.stages.pop()
    return _pin(runtime, STAGE_BYTES)


def host_bytes(runtime: Runtime, n_bytes: int) -> NDArray[np.uint8]:
    """Host memory for repeated downloads: slow to allocate, but a card fills it at full speed."""
    if runtime.device.shares_host_memory:
        return np.empty(n_bytes, np.uint8)
    memory: NDArray[np.uint8] = _pin(runtime, n_bytes)
    _pinned[memory.ctypes.data] = memory
    return memory


def _is_pinned(array: NDArray[Any]) -> bool:
    return array.ctypes.data in _pinned


def _pin(runtime: Runtime, n_bytes: int) -> Any:
    cl = opencl()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
    pinned = runtime.call(cl.Buffer, runtime.context, flags, n_bytes)
    access = cl.map_flags.READ | cl.map_flags.WRITE
    # The mapped array keeps its buffer alive, and unmaps it when it dies.
    return runtime.call(
        cl.enqueue_map_buffer, runtime.queue, pinned, access, 0, (n_bytes,), np.uint8
    )[0]
