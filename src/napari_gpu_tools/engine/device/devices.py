"""Finding OpenCL devices and choosing among them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral
from typing import Any

from .driver import opencl, refuse_after_fork


@dataclass(frozen=True)
class Device:
    """An OpenCL device.

    Attributes
    ----------
    id
        Tells identical cards apart, and stays the same from one run to the next.
    kind
        ``"gpu"``, ``"cpu"``, ``"accelerator"`` or ``"other"``.
    memory
        In bytes.
    shares_host_memory
        True for CPUs and integrated GPUs.
    """

    id: str
    name: str
    kind: str
    memory: int = field(compare=False)
    platform: str
    shares_host_memory: bool = field(repr=False)
    handle: Any = field(repr=False, compare=False)

    @property
    def is_emulated(self) -> bool:
        """Whether it is Microsoft's OpenCL on Direct3D 12, which overstates its memory."""
        return self.platform == "OpenCLOn12"

    @property
    def is_pocl(self) -> bool:
        return self.platform == "Portable Computing Language"


def list_devices() -> list[Device]:
    """Every OpenCL device on this machine; an empty list where there is no driver."""
    refuse_after_fork()
    return list(_discover())


def best_device(devices: list[Device]) -> Device:
    """A GPU first, a card before an integrated one, then the most memory. An emulation is last."""
    return max(
        devices,
        key=lambda d: (not d.is_emulated, d.kind == "gpu", not d.shares_host_memory, d.memory),
    )


def find_device(which: Device | int | str, devices: list[Device], argument: str) -> Device:
    """The device that an index, an id or part of a name stands for."""
    if isinstance(which, bool) or not isinstance(which, Device | Integral | str):
        raise TypeError(f"{argument} must be a device, an index or part of a name, not {which!r}")
    text = which.id if isinstance(which, Device) else str(which).strip()
    by_index_or_id = {str(index): device for index, device in enumerate(devices)}
    by_index_or_id |= {device.id: device for device in devices}
    if text in by_index_or_id:
        return by_index_or_id[text]
    if isinstance(which, str) and text:
        named = [device for device in devices if text.casefold() in device.name.casefold()]
        if named:
            return best_device(named)
    choices = ", ".join(f"{index} ({device.name})" for index, device in enumerate(devices))
    raise ValueError(f"{argument}={which!r} matches no device. The devices are: {choices}")


@cache
def _discover() -> tuple[Device, ...]:
    cl = opencl()
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # the loader's way of saying that no driver is registered
        return ()
    devices = []
    seen: Counter[str] = Counter()
    for platform in platforms:
        try:
            handles = platform.get_devices()
        except cl.Error:  # a driver whose hardware is absent
            continue
        for handle in handles:
            name, kind = handle.name.strip(), _kind(handle)
            stem = f"{platform.name.strip()}/{name}"
            devices.append(
                Device(
                    id=f"{stem}/{seen[stem]}",
                    name=name,
                    kind=kind,
                    memory=handle.global_mem_size,
                    platform=platform.name.strip(),
                    shares_host_memory=kind == "cpu" or bool(handle.host_unified_memory),
                    handle=handle,
                )
            )
            seen[stem] += 1
    # Windows lists a GPU again through its emulation, under a name that may differ.
    driven = {d.handle.vendor_id for d in devices if d.kind == "gpu" and not d.is_emulated}
    return tuple([d for d in devices if not (d.is_emulated and d.handle.vendor_id in driven)])


def _kind(handle: Any) -> str:
    types = opencl().device_type
    kinds = {"gpu": types.GPU, "cpu": types.CPU, "accelerator": types.ACCELERATOR}
    return next((kind for kind, bit in kinds.items() if handle.type & bit), "other")
