"""One open device: its context, queue, pool and programs."""

import contextlib
import os
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from ..errors import DeviceError, DeviceMemoryError, DeviceResetError
from ..memory.host_pool import unpin_all
from ..memory.pool import Pool
from .devices import Device
from .driver import opencl, refuse_after_fork
from .probe import check_can_launch

TUNING_VARIABLE = "NAPARI_GPU_TOOLS_TUNING"
_INTEL = 0x8086  # its vendor id; what it reports as compute units have 8 lanes
Result = TypeVar("Result")

_totals: Counter[str] = Counter()
_totals_lock = threading.Lock()


def add_to_total(name: str, amount: int = 1) -> None:
    with _totals_lock:
        _totals[name] += amount


def total(name: str) -> int:
    """A running total over all devices since the process started."""
    return _totals[name]


@dataclass(frozen=True)
class Traits:
    """What work sizes are chosen from."""

    is_cpu: bool
    group: int  # the default work-group size, a power of two
    compute_units: int
    local_memory: int
    vector_floats: int  # that one of a CPU's registers holds
    compares_pairs: bool  # whether one instruction takes the minima of two pairs of 16 bits
    pins_arrays: bool  # whether its driver is known to pin the host memory that a buffer is made on
    compiles_at_launch: bool  # whether a kernel that is never launched costs little to build
    operations_per_second: float  # a guess, which each kernel's first slices correct

    @classmethod
    def of(cls, device: Device) -> "Traits":
        handle = device.handle
        is_cpu = os.environ.get(TUNING_VARIABLE, device.kind) == "cpu"
        largest = min(handle.max_work_group_size, handle.max_work_item_sizes[0])
        lanes = 1 if device.kind == "cpu" else 8 if handle.vendor_id == _INTEL else 16
        is_nvidia = "cl_nv_device_attribute_query" in handle.extensions
        return cls(
            is_cpu=is_cpu,
            group=min(64 if is_cpu else 256, 1 << (largest.bit_length() - 1)),
            compute_units=handle.max_compute_units,
            local_memory=handle.local_mem_size,
            vector_floats=handle.native_vector_width_float,
            compares_pairs=is_nvidia and not is_cpu and handle.compute_capability_major_nv >= 9,
            pins_arrays=is_nvidia and not is_cpu and sys.platform == "linux",
            compiles_at_launch=device.is_pocl,
            operations_per_second=handle.max_compute_units * lanes * 1e9,
        )


class Runtime:
    """Everything that belongs to one OpenCL context. All launches go through one in-order queue."""

    def __init__(self, device: Device, limit: int | None) -> None:
        check_can_launch(device)
        cl = opencl()
        self.device = device
        self.traits = Traits.of(device)
        self.failure: str | None = None
        self.context = self.call(cl.Context, [device.handle])
        self.queue = self.call(cl.CommandQueue, self.context)
        self.pool = Pool(self._create_buffer, self._drain, 0, device.handle.max_mem_alloc_size)
        self.set_limit(limit)
        self.programs: dict[Hashable, Any] = {}
        self.build_locks: dict[Hashable, threading.Lock] = {}
        self.later_builds: deque[Callable[[], Any]] = deque()
        self.started_builds: dict[Callable[[], Any], Future[Any]] = {}  # by `build_meanwhile`
        self.traces: dict[Hashable, Any] = {}  # of repeated calls; they go with their kernels
        self.stages: deque[Any] = deque()  # pinned host buffers that no transfer is using
        self.side_queues: deque[Any] = deque()  # that no channel is using
        self.pending_writes: deque[Any] = deque()
        self.queued_seconds = 0.0
        self.waits = 0  # how often the queue was waited for, as a sign of life

    def set_limit(self, limit: int | None) -> None:
        # The rest is for the display and the driver, or for the host's own arrays.
        share = 0.5 if self.device.shares_host_memory else 0.85
        default = int(self.device.memory * share)
        self.pool.set_limit(default if limit is None else min(limit, self.device.memory))

    def call(self, function: Callable[..., Result], *args: Any, **options: Any) -> Result:
        """Call into OpenCL, turning its errors into ours."""
        self.check_usable()
        try:
            return function(*args, **options)
        except opencl().Error as error:
            raise self._translate(error) from error

    def borrow_queue(self) -> Any:
        """For transfers that go on beside the work. It is given back to `side_queues`."""
        with contextlib.suppress(IndexError):
            return self.side_queues.pop()
        return self.call(opencl().CommandQueue, self.context)

    def check_usable(self) -> None:
        refuse_after_fork()
        if self.failure is not None:
            raise DeviceError(
                f"This data was lost when {self.device.name} failed ({self.failure}). "
                "Send it to the device again."
            )

    def finish(self) -> None:
        """Wait for all queued work."""
        self.queued_seconds = 0.0
        self.waits += 1
        self.call(self.queue.finish)

    def release(self) -> int:
        """Free all that no live array holds, and return the device bytes freed."""
        self._drain()
        self.pending_writes.clear()
        self.stages.clear()
        unpin_all()
        return self.pool.release()

    def _drain(self) -> None:
        if self.failure is None:
            self.finish()

    def _create_buffer(self, size: int) -> Any:
        cl = opencl()
        buffer = self.call(cl.Buffer, self.context, cl.mem_flags.READ_WRITE, size)
        add_to_total("buffers_allocated")
        return buffer

    def _translate(self, error: Any) -> DeviceError:
        if isinstance(error, opencl().MemoryError) or "OUT_OF_HOST_MEMORY" in str(error):
            return DeviceMemoryError(
                f"{self.device.name} is out of memory; another program may hold it ({error})."
            )
        is_short = "OUT_OF_RESOURCES" in str(error)
        if is_short and self._only_refused(error):
            return DeviceMemoryError(f"{self.device.name} is short of resources ({error}).")
        # Drivers report faults under many codes, and a context is unsafe after any of them.
        self.failure = str(error)
        return (DeviceResetError if is_short else DeviceError)(
            f"{self.device.name} failed: {error}. Its arrays are lost; the next call reopens it."
        )

    def _only_refused(self, error: Any) -> bool:
        """Whether the driver turned a new request down, and all the work before it succeeded."""
        if str(error).startswith(("clFinish", "clWaitForEvents", "clEnqueueMapBuffer")):
            return False  # these wait, so the error may be that of any earlier launch
        try:
            self.queue.finish()
        except opencl().Error:
            return False
        return True
