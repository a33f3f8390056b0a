"""GPU image processing with the numbers of SciPy and scikit-image.

Importing this package opens no device, and loads neither Qt nor napari.
"""

from .engine import (
    CpuDeviceWarning,
    Device,
    DeviceArray,
    DeviceError,
    DeviceMemoryError,
    Usage,
    empty,
    get_device,
    list_devices,
    release_memory,
    select_device,
    set_memory_limit,
    synchronize,
    to_device,
    usage,
    zeros,
)
from .execution import Image, as_image
from .ops.blur import gaussian_blur

__version__ = "0.1.0"

__all__ = [
    "CpuDeviceWarning",
    "Device",
    "DeviceArray",
    "DeviceError",
    "DeviceMemoryError",
    "Image",
    "Usage",
    "as_image",
    "empty",
    "gaussian_blur",
    "get_device",
    "list_devices",
    "release_memory",
    "select_device",
    "set_memory_limit",
    "synchronize",
    "to_device",
    "usage",
    "zeros",
]


def _export_all_modules() -> None:
    # Stands in for explicit imports until every family has landed.
    import importlib
    import pkgutil

    from . import ops

    modules = [f"ops.{found.name}" for found in pkgutil.iter_modules(ops.__path__)]
    present = {found.name for found in pkgutil.iter_modules(__path__)}
    for name in modules + sorted(present & {"io", "batch"}):
        module = importlib.import_module(f"{__name__}.{name}")
        exported = getattr(module, "__all__", [])
        globals().update({key: getattr(module, key) for key in exported})
        __all__.extend(key for key in exported if key not in __all__)


_export_all_modules()
