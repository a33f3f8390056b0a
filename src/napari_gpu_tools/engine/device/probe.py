"""Tries PoCL in a child process, because it aborts its process where it cannot link a kernel."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys

from ..errors import DeviceError
from .devices import Device

_TRIAL = """
import sys
import pyopencl as cl
device = next(d for p in cl.get_platforms() if p.version == sys.argv[1] for d in p.get_devices())
context = cl.Context([device])
queue = cl.CommandQueue(context)
program = cl.Program(context, "kernel void trial(global int *x) { *x = 1; }").build()
target = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
program.trial(queue, (1,), (1,), target)
queue.finish()
"""


def check_can_launch(device: Device) -> None:
    """Raise `DeviceError` if a launch would abort this process. A success is remembered on disk."""
    # In a frozen application, sys.executable would start the application again.
    if not device.is_pocl or getattr(sys, "frozen", False):
        return
    from platformdirs import user_cache_path

    version = device.handle.platform.version
    setup = hashlib.sha256(f"{version} {sys.prefix} {shutil.which('ld')}".encode()).hexdigest()
    marker = user_cache_path("napari-gpu-tools") / f"pocl-works-{setup[:16]}"
    if os.access(marker, os.F_OK):  # unlike Path.exists, this allows an unreadable folder
        return
    trial = subprocess.run(
        [sys.executable, "-c", _TRIAL, version],
        env=os.environ | {"POCL_KERNEL_CACHE": "0", "PYOPENCL_NO_CACHE": "1"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if trial.returncode != 0:
        raise DeviceError(
            f"PoCL cannot run kernels on {device.name}. It needs a linker and the C library's "
            "development files: `sudo apt install binutils gcc libc6-dev`. "
            f"It said:\n{trial.stderr.strip()[-1000:]}"
        )
    with contextlib.suppress(OSError):  # a read-only home only costs another trial
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
