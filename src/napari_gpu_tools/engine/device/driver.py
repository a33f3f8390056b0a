"""Loads pyopencl on first use, and keeps forked processes away from it."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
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
        # pyopencl's caches of binaries and launchers fail every build once they are damaged or
        # unwritable. Its environment variable would come too late if it was imported before.
        pyopencl._PYOPENCL_NO_CACHE = True
        _give_pocl_a_cache()
        _module = pyopencl
    return _module


def _give_pocl_a_cache() -> None:
    """PoCL offers no device where it cannot write its cache, as under a read-only home."""
    if os.name != "posix":
        return
    home = os.environ.get("XDG_CACHE_HOME") or Path(os.environ.get("HOME", "/tmp"), ".cache")
    folder = Path(os.environ.get("POCL_CACHE_DIR") or Path(home, "pocl", "kcache")).absolute()
    existing = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        os.environ["POCL_CACHE_DIR"] = scratch = tempfile.mkdtemp(prefix="pocl-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)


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
