"""The device, its memory limit and how files open, kept in napari's settings for plugins."""

import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from napari.settings import get_plugin_settings

from ..engine import list_devices, select_device, set_memory_limit
from ..engine.device.selection import DEVICE_VARIABLE, LIMIT_VARIABLE

PLUGIN = "napari-gpu-tools"


def saved_choices() -> Any:
    """An object with `id` and `memory_limit_mib`, which are saved when they are set."""
    settings = get_plugin_settings().get(PLUGIN)  # missing while the plugin is disabled
    return settings.device if settings else SimpleNamespace(id="", memory_limit_mib=0)


def opening_choices() -> Any:
    """Likewise, with `split_channels`."""
    settings = get_plugin_settings().get(PLUGIN)
    return settings.opening if settings else SimpleNamespace(split_channels=False)


def restore_device() -> Callable[[], None]:
    """A function for a worker thread that applies the saved choices, once for each process."""
    choices = saved_choices()
    device_id, limit = choices.id, choices.memory_limit_mib
    return lambda: _restore(device_id, limit)


_has_restored = False


def _restore(device_id: str, limit_mib: int) -> None:
    global _has_restored
    if _has_restored:
        return
    _has_restored = True
    if limit_mib and not os.environ.get(LIMIT_VARIABLE):
        set_memory_limit(limit_mib * 2**20)
    is_present = device_id and any(device.id == device_id for device in list_devices())
    if is_present and not os.environ.get(DEVICE_VARIABLE):
        select_device(device_id)
