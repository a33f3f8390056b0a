"""What the engine raises and warns."""


class DeviceError(RuntimeError):
    """The OpenCL device is missing, or it failed."""


class DeviceMemoryError(DeviceError, MemoryError):
    """The work does not fit in device memory."""


class GroupTooLargeError(DeviceMemoryError):
    """A kernel needs so many registers that the device runs it only in smaller work-groups."""

    limit: int


class DeviceResetError(DeviceError):
    """Queued work ran out of resources. The context is lost, but smaller work may succeed."""


class CpuDeviceWarning(UserWarning):
    """No GPU was found, so the work runs on a CPU device."""


def format_bytes(n_bytes: float) -> str:
    """A size for people to read, such as ``1.5 GiB``."""
    if n_bytes < 1024:
        return f"{n_bytes:.0f} B"
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        n_bytes /= 1024
        if n_bytes < 1024 or unit == "TiB":
            break
    return f"{n_bytes:.1f} {unit}"
