"""Sharing a machine's GPUs among the dask.distributed workers that run on it."""

import contextlib
import itertools
import os
import platform
import sys
import threading
from typing import Any

from ...engine import list_devices, select_device
from ...engine.device.selection import DEVICE_VARIABLE, has_device

_lock = threading.Lock()
_slot: Any = None  # a file lock, held until the process ends, however it ends


def is_worker() -> bool:
    if (distributed := sys.modules.get("distributed")) is None:
        return False
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True


def claim_device() -> None:
    """On a worker that has no device yet, take the next of this machine's cards in turn."""
    global _slot
    with _lock:
        if not is_worker() or has_device() or os.environ.get(DEVICE_VARIABLE):
            return
        gpus = [d for d in list_devices() if d.kind == "gpu" and not d.is_emulated]
        cards = [gpu for gpu in gpus if not gpu.shares_host_memory]
        if len(cards) > 1:
            try:
                number, _slot = _free_slot()
            except OSError:  # with no folder for the locks, the cards are shared less evenly
                number = hash(str(os.getpid()))
            select_device(cards[number % len(cards)])


def _free_slot() -> tuple[int, Any]:
    """The lowest number that no living worker on this machine holds."""
    from filelock import FileLock, Timeout
    from platformdirs import user_cache_path

    # A cluster's machines often share one home folder.
    folder = user_cache_path("napari-gpu-tools") / f"workers-{platform.node()}"
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        slot = FileLock(folder / f"{number}.lock", thread_local=False)
        with contextlib.suppress(Timeout):
            slot.acquire(blocking=False)
            break
    return number, slot
