"""Loads pyopencl on first use, and keeps forked processes away from it."""

import os
from typing import Any

from ..errors import DeviceError

_module: Any = None
_inherited = False


def opencl() -> Any:
    """The pyopencl module. Importing it takes longer than the rest of this package."""
    global _module
    refuse_after_fork()
    if _module is None:
        try:
            import pyopencl
        except ImportError as error:
            raise DeviceError(
                f"pyopencl could not be loaded ({error}). Install your graphics driver, which "
                "brings the OpenCL library, then reinstall pyopencl."
            ) from error
        _module = pyopencl
    return _module


def refuse_after_fork() -> None:
    """A driver's threads do not survive a fork, so any call into it would hang."""
    if _inherited:
        raise DeviceError(
            "This process was forked after OpenCL was opened, and OpenCL does not survive a fork. "
            'Start workers with the "spawn" method: multiprocessing.get_context("spawn").'
        )


def _note_fork() -> None:
    global _inherited
    _inherited = _module is not None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
