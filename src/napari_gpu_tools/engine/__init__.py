"""The OpenCL engine: devices, programs, memory and transfers. The only importer of pyopencl."""

from .array.device_array import DeviceArray, empty, full, table, to_device, upload, zeros
from .array.lanes import on_all_cores
from .array.relay import Relay
from .array.trace import Trace
from .array.transfer import Channel
from .device.devices import Device, list_devices
from .device.diagnosis import diagnose
from .device.pacing import heartbeat, listening
from .device.runtime import Traits
from .device.selection import (
    Usage,
    current_runtime,
    get_device,
    keep,
    pinned_to,
    release_memory,
    select_device,
    set_memory_limit,
    synchronize,
    traits,
    usage,
)
from .errors import CpuDeviceWarning, DeviceError, DeviceMemoryError, format_bytes
from .integers import ceil_div
from .keys import cache_key
from .memory.dtypes import bits_of, check_survives_rounding, device_dtype
from .memory.host_pool import host_array, release_host_memory
from .memory.pool import lending_exactly, rounded_size
from .programs.program import Program, build_ahead, build_meanwhile, kernels, variants

__all__ = [
    "Channel",
    "CpuDeviceWarning",
    "Device",
    "DeviceArray",
    "DeviceError",
    "DeviceMemoryError",
    "Program",
    "Relay",
    "Trace",
    "Traits",
    "Usage",
    "bits_of",
    "build_ahead",
    "build_meanwhile",
    "cache_key",
    "ceil_div",
    "check_survives_rounding",
    "current_runtime",
    "device_dtype",
    "diagnose",
    "empty",
    "format_bytes",
    "full",
    "get_device",
    "heartbeat",
    "host_array",
    "keep",
    "kernels",
    "lending_exactly",
    "list_devices",
    "listening",
    "on_all_cores",
    "pinned_to",
    "release_host_memory",
    "release_memory",
    "rounded_size",
    "select_device",
    "set_memory_limit",
    "synchronize",
    "table",
    "to_device",
    "traits",
    "upload",
    "usage",
    "variants",
    "zeros",
]
