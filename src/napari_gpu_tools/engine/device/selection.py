"""Which device is in use, and how much of its memory."""

import os
import re
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Real

from ..errors import CpuDeviceWarning, DeviceError
from ..memory.host_pool import idle_bytes, release_host_memory
from ..memory.pool import Kept
from .devices import Device, best_device, find_device, list_devices
from .diagnosis import diagnose
from .driver import refuse_after_fork
from .runtime import Runtime, Traits, total

DEVICE_VARIABLE = "NAPARI_GPU_TOOLS_DEVICE"
LIMIT_VARIABLE = "NAPARI_GPU_TOOLS_MEMORY_LIMIT"

_lock = threading.RLock()
_runtimes: dict[str, Runtime] = {}
_selected: Device | None = None
_limit: int | None = None
_pinned: ContextVar[Runtime | None] = ContextVar("pinned runtime", default=None)
_group_limit: ContextVar[int | None] = ContextVar("work-group limit", default=None)


@dataclass(frozen=True)
class Usage:
    """Device memory in bytes, and running totals since the process started.

    `peak` is the most that was in use since the last `release_memory`. `bytes_uploaded` counts
    arrays, not the small tables that carry parameters. `host_cached` is the computer's memory
    that dead results have left for the next ones: at most 2 GiB, or a sixteenth of all there is.
    """

    in_use: int
    cached: int
    peak: int
    limit: int
    programs_built: int
    buffers_allocated: int
    bytes_uploaded: int
    host_cached: int = 0


def get_device() -> Device:
    """The device in use.

    Until `select_device` is called, that is the one named by ``NAPARI_GPU_TOOLS_DEVICE``, else
    the best GPU, else a CPU device, with a warning.
    """
    global _selected
    refuse_after_fork()
    with _lock:
        if _selected is None:
            devices = _devices_or_advice()
            if requested := os.environ.get(DEVICE_VARIABLE, "").strip():
                _selected = find_device(requested, devices, DEVICE_VARIABLE)
            else:
                _selected = best_device(devices)
                if advice := diagnose(devices):
                    message = f"Running on {_selected.name}, which is slow. {advice}"
                    warnings.warn(message, CpuDeviceWarning, stacklevel=2)
        return _selected


def has_device() -> bool:
    """Whether this process has settled on a device."""
    return _selected is not None


def select_device(which: Device | int | str) -> Device:
    """Use this device from now on, in every thread, and return it.

    Parameters
    ----------
    which
        A device, its index in `list_devices`, its id, or part of its name. Arrays on the
        previous device stay there, and operations on them run there.
    """
    global _selected
    device = find_device(which, _devices_or_advice(), "which")
    with _lock:
        _open(device)
        previous, _selected = _selected, device
    if previous is not None and previous != device and previous.id in _runtimes:
        _runtimes[previous.id].release()
    return device


def current_runtime() -> Runtime:
    """The runtime that this thread's work goes to."""
    return _pinned.get() or _open(get_device())


class pinned_to:  # noqa: N801 (named like a function; @contextmanager would be slower)
    """Keep this thread on one runtime, whatever other threads select meanwhile."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def __enter__(self) -> None:
        self._token = _pinned.set(self._runtime)

    def __exit__(self, *error: object) -> None:
        _pinned.reset(self._token)


def traits() -> Traits:
    """What to choose work sizes from on the current device."""
    found, limit = current_runtime().traits, _group_limit.get()
    return found if limit is None else replace(found, group=min(found.group, limit))


@contextmanager
def groups_of_at_most(limit: int) -> Iterator[None]:
    """Make this thread's `traits` ask for smaller work-groups. `limit` is a power of two."""
    token = _group_limit.set(limit)
    try:
        yield
    finally:
        _group_limit.reset(token)


group_limit = _group_limit.get


def reopen() -> None:
    """After a failure, move this thread's pin to a new context on the same device."""
    if (pinned := _pinned.get()) is not None:
        _pinned.set(_open(pinned.device))  # the enclosing `pinned_to` undoes it


def keep(key: Hashable, make: Callable[[], Kept]) -> Kept:
    """Reuse device data between calls. It counts as cached, and goes when memory is needed."""
    return current_runtime().pool.keep(key, make)


def synchronize() -> None:
    """Wait until all queued device work is done."""
    for runtime in open_runtimes():
        runtime.finish()


def usage() -> Usage:
    """The current device's memory, and the running totals."""
    pool = current_runtime().pool
    in_use, cached, peak = pool.counts()
    built, buffers, uploaded = map(total, ("programs_built", "buffers_allocated", "bytes_uploaded"))
    return Usage(in_use, cached, peak, pool.limit, built, buffers, uploaded, idle_bytes())


def release_memory() -> int:
    """Free all that no live array holds, reset the peak, and return the device's bytes freed."""
    release_host_memory()
    return sum(runtime.release() for runtime in open_runtimes())


def set_memory_limit(n_bytes: float | None) -> None:
    """Cap the device memory in use plus cached. Host arrays that need more are tiled.

    Parameters
    ----------
    n_bytes
        None restores the default: ``NAPARI_GPU_TOOLS_MEMORY_LIMIT``, else 85 % of a card's
        memory, or half of the memory that a device shares with the host.
    """
    global _limit
    allowed = f"n_bytes must be a positive number of bytes or None, not {n_bytes!r}"
    if n_bytes is not None:
        if isinstance(n_bytes, bool) or not isinstance(n_bytes, Real):
            raise TypeError(allowed)
        if not 1 <= n_bytes < float("inf"):
            raise ValueError(allowed)
    _limit = None if n_bytes is None else int(n_bytes)
    for runtime in open_runtimes():
        runtime.set_limit(_limit or _limit_from_environment())


def _open(device: Device) -> Runtime:
    with _lock:
        runtime = _runtimes.get(device.id)
        if runtime is None or runtime.failure is not None:
            if runtime is not None:
                runtime.release()
            runtime = _runtimes[device.id] = Runtime(device, _limit or _limit_from_environment())
        return runtime


def open_runtimes() -> list[Runtime]:
    refuse_after_fork()
    with _lock:
        return [runtime for runtime in _runtimes.values() if runtime.failure is None]


def _devices_or_advice() -> list[Device]:
    devices = list_devices()
    if not devices:
        raise DeviceError(diagnose(devices))
    return devices


def _limit_from_environment() -> int | None:
    text = os.environ.get(LIMIT_VARIABLE, "").strip()
    if not text:
        return None
    if match := re.fullmatch(r"(\d+\.?\d*(?:e\d+)?)\s*(?:([kmgt])(i?))?b?", text.lower()):
        number, prefix, binary = match.groups()
        unit = (1024 if binary else 1000) ** ("kmgt".index(prefix) + 1) if prefix else 1
        if 1 <= float(number) * unit < float("inf"):
            return int(float(number) * unit)
    raise ValueError(
        f"{LIMIT_VARIABLE} must be a positive size such as 2000000000, 2GB or 512MiB, not {text!r}"
    )
