"""Moving data between host and device, converting dtype and layout on the way."""

import contextlib
import math
import operator
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..device.driver import opencl
from ..device.pacing import recorder
from ..device.runtime import Runtime, add_to_total
from ..errors import DeviceMemoryError
from ..integers import ceil_div
from ..memory.dtypes import convert_into, device_dtype, pieces
from ..memory.host_pool import pin_of
from .lanes import LANES, STAGE_BYTES, borrow_stage, move_in_lanes

# Up to so many bytes: a piece's bytes, and the lanes. Each piece and each lane has a fixed cost.
# An upload's lanes never wait for the bus, so fewer of them fill it.
_WAYS_UP = [(12 * 2**20, STAGE_BYTES // 2, 6), (math.inf, STAGE_BYTES, 10)]
_WAYS_DOWN = [(48 * 2**20, STAGE_BYTES // 2, 8), (math.inf, STAGE_BYTES, LANES)]
_MOST_QUICK_BYTES = 2**19  # small downloads, such as histograms, are quicker via a stage
_MOST_UNSTAGED_BYTES = STAGE_BYTES
_LEAST_PACKED, _LEAST_PACKED_PIECE = 2**19, 2**22  # a mask's pixels
_LEAST_MAPPED_BYTES, _MAPPED_LANES = 2**23, 4  # on a CPU; more lanes would wait for memory
_MOST_PENDING_WRITES = 64
_side_queue: ContextVar[Any] = ContextVar("side queue", default=None)

# A part of a host array, and the byte of the buffer at which it belongs.
_Piece = tuple[NDArray[Any], int]
# Starts one piece on its way through a stage, and returns the copy's event.
Send = Callable[[NDArray[np.uint8]], Any]


def upload(runtime: Runtime, buffer: Any, source: NDArray[Any], start: int = 0) -> None:
    """Fill `buffer`, from byte `start` on, from an array of any real dtype and layout."""
    dtype = device_dtype(source.dtype)
    if _is_worth_mapping(runtime, source, dtype):
        with _mapped(runtime, buffer, start, source.shape, dtype, "WRITE") as values:
            _fill_in_lanes(runtime, _filler(source), values, source)
    else:
        sends, lanes = sends_of(runtime, _queue(runtime), buffer, source, start)
        if lanes:
            move_in_lanes(runtime, sends, operator.call, lanes)
        else:
            runtime.call(lambda: sends[0](np.empty(0, np.uint8)).wait())
    add_to_total("bytes_uploaded", source.size * dtype.itemsize)


def can_upload_soon(runtime: Runtime, source: NDArray[Any]) -> bool:
    return (
        0 < source.nbytes <= _MOST_UNSTAGED_BYTES
        and source.dtype == device_dtype(source.dtype)
        and source.flags.c_contiguous
        and not runtime.traits.is_cpu
    )


def upload_soon(runtime: Runtime, buffer: Any, source: NDArray[Any]) -> Callable[[], None]:
    """Queue a copy of the array as it is, and return a function that waits for it."""
    copy = runtime.call(opencl().enqueue_copy, runtime.queue, buffer, source, is_blocking=False)
    add_to_total("bytes_uploaded", source.nbytes)
    return partial(runtime.call, copy.wait)


def sends_of(
    runtime: Runtime, queue: Any, buffer: Any, source: NDArray[Any], start: int = 0
) -> tuple[list[Send], int]:
    """The pieces of an upload, and the lanes for them: 0 if its one piece needs no stage."""
    dtype, copy, fill = device_dtype(source.dtype), opencl().enqueue_copy, _filler(source)

    def send(piece: _Piece, stage: NDArray[np.uint8]) -> Any:
        values = np.ndarray(piece[0].shape, dtype, stage)
        fill(values, piece[0])
        return copy(queue, buffer, values, dst_offset=piece[1], is_blocking=False)

    def send_directly(permit: object, stage: NDArray[np.uint8]) -> Any:
        """`permit` is an argument only so that the memory stays pinned while this is held."""
        return copy(queue, buffer, source, dst_offset=start, is_blocking=False)

    if dtype.kind != "b" and (permit := _direct_permit(runtime, source, dtype)):
        return [partial(send_directly, permit)], 0
    parts, lanes = _in_pieces(runtime, source, dtype, start, _WAYS_UP)
    return [partial(send, piece) for piece in parts], lanes


def is_worth_packing(runtime: Runtime, source: NDArray[Any]) -> bool:
    """Whether this is a mask to send as bits."""
    return (
        source.dtype == bool
        and source.size >= _LEAST_PACKED
        and source.flags.c_contiguous
        and not runtime.traits.is_cpu
    )


def upload_bits(runtime: Runtime, buffer: Any, mask: NDArray[np.bool_]) -> None:
    """Fill `buffer` with a bit for each pixel, the first one lowest."""
    copy, queue, flat = opencl().enqueue_copy, _queue(runtime), mask.reshape(-1)
    step = 8 * min(ceil_div(max(flat.size // LANES, _LEAST_PACKED_PIECE), 8), STAGE_BYTES)

    def send(first: int, stage: NDArray[np.uint8]) -> Any:
        bits = np.packbits(flat[first : first + step], bitorder="little")
        stage[: bits.size] = bits
        return copy(queue, buffer, stage[: bits.size], dst_offset=first // 8, is_blocking=False)

    move_in_lanes(runtime, range(0, flat.size, step), send)
    add_to_total("bytes_uploaded", mask.size)


def download(
    runtime: Runtime, buffer: Any, dtype: np.dtype[Any], target: NDArray[Any], start: int = 0
) -> None:
    """Fill an array of any layout with the `dtype` values in `buffer` from byte `start` on."""
    # Waiting on a copy's event, unlike a blocking copy, leaves the queue open to other lanes.
    copy, queue = opencl().enqueue_copy, _queue(runtime)

    def move(piece: _Piece, stage: NDArray[np.uint8]) -> None:
        values = np.ndarray(piece[0].shape, dtype, stage)
        copy(queue, values, buffer, src_offset=piece[1], is_blocking=False).wait()
        np.copyto(piece[0], values)

    if target.size * dtype.itemsize <= _MOST_QUICK_BYTES and not runtime.traits.is_cpu:
        stage = borrow_stage(runtime)
        runtime.call(move, (target, start), stage)
        runtime.stages.append(stage)
    elif _is_worth_mapping(runtime, target, dtype):
        with _mapped(runtime, buffer, start, target.shape, dtype, "READ") as values:
            _fill_in_lanes(runtime, np.copyto, target, values)
    elif _permit := _direct_permit(runtime, target, dtype):
        runtime.call(
            lambda: copy(queue, target, buffer, src_offset=start, is_blocking=False).wait()
        )
    else:
        parts, lanes = _in_pieces(runtime, target, dtype, start, _WAYS_DOWN)
        move_in_lanes(runtime, parts, move, lanes)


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
    stage = borrow_stage(runtime) if target.nbytes <= STAGE_BYTES else None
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


def pin_for(runtime: Runtime, array: NDArray[Any], dtype: np.dtype[Any]) -> object:
    """What keeps an array pinned that holds `dtype` values in C order; else None."""
    if runtime.traits.pins_arrays and array.dtype == dtype and array.flags.c_contiguous:
        with contextlib.suppress(DeviceMemoryError):  # the system may refuse to pin more
            return pin_of(array, runtime.context, partial(_pin_array, runtime))
    return None


def _queue(runtime: Runtime) -> Any:
    """This thread's queue for a transfer. A call that is being traced then leaves no trace."""
    if (trace := recorder.get()) is not None:
        trace.transferred()
    return _side_queue.get() or runtime.queue


def _direct_permit(runtime: Runtime, array: NDArray[Any], dtype: np.dtype[Any]) -> object:
    """False if the array needs stages. Else hold it while copying, as it may be the array's pin."""
    if array.dtype != dtype or not array.flags.c_contiguous:
        return False
    is_unstaged = runtime.traits.is_cpu or array.nbytes <= _MOST_UNSTAGED_BYTES
    return pin_for(runtime, array, dtype) or is_unstaged


def _is_worth_mapping(runtime: Runtime, host: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """A CPU's buffers lie in the host's memory, and its driver copies with one core alone."""
    return runtime.traits.is_cpu and host.size * dtype.itemsize >= _LEAST_MAPPED_BYTES


@contextlib.contextmanager
def _mapped(
    runtime: Runtime, buffer: Any, start: int, shape: Any, dtype: np.dtype[Any], access: str
) -> Iterator[NDArray[Any]]:
    cl, queue = opencl(), _queue(runtime)
    place = buffer, getattr(cl.map_flags, access), start, shape, dtype
    values, mapping = runtime.call(cl.enqueue_map_buffer, queue, *place, is_blocking=False)
    try:
        runtime.call(mapping.wait)
        yield values
    finally:
        unmapping = runtime.call(values.base.release, queue)
    runtime.call(unmapping.wait)


def _fill_in_lanes(
    runtime: Runtime, fill: Callable[..., Any], target: NDArray[Any], source: NDArray[Any]
) -> None:
    parts = [at for at, _ in pieces(target.shape, STAGE_BYTES // target.itemsize)]
    move_in_lanes(runtime, parts, lambda at, stage: fill(target[at], source[at]), _MAPPED_LANES)


def _filler(source: NDArray[Any]) -> Callable[[NDArray[Any], NDArray[Any]], None]:
    is_ready = source.dtype == device_dtype(source.dtype) and source.dtype.kind != "b"
    return np.copyto if is_ready else convert_into


def _in_pieces(
    runtime: Runtime,
    host: NDArray[Any],
    dtype: np.dtype[Any],
    start: int,
    ways: list[tuple[float, int, int]],
) -> tuple[list[_Piece], int]:
    """The pieces that fit a stage, and the lanes to move them in."""
    if host.flags.c_contiguous:
        host = host.reshape(-1)
    size = dtype.itemsize
    piece_bytes, lanes = next(way[1:] for way in ways if host.size * size <= way[0])
    if runtime.traits.is_cpu:  # where only small arrays come here
        lanes = 1
    elif _side_queue.get() is not None:  # the other direction has a channel too
        lanes = min(lanes, ceil_div(LANES, 2))
    places = pieces(host.shape, piece_bytes // size)
    return [(host[at], start + first * size) for at, first in places], lanes


def _pin_array(runtime: Runtime, memory: NDArray[Any]) -> object:
    """A buffer that is never used: while it lives, the driver keeps its host memory pinned."""
    cl = opencl()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
    return runtime.call(cl.Buffer, runtime.context, flags, hostbuf=memory)
