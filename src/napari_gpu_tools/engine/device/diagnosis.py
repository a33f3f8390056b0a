"""Why no GPU was found on this system, and how to mend it."""

import ctypes.util
import os
import sys
from pathlib import Path

from .devices import Device

_PCI_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_LINUX_DRIVERS = {
    "NVIDIA": "install NVIDIA's driver with its OpenCL part (Debian: nvidia-opencl-icd; "
    "Ubuntu: `sudo ubuntu-drivers install`)",
    "AMD": "install ROCm's OpenCL runtime, or mesa-opencl-icd with RUSTICL_ENABLE=radeonsi",
    "Intel": "install intel-opencl-icd",
}
_LOADER_VARIABLES = ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "CUDA_VISIBLE_DEVICES")


def diagnose(devices: list[Device], root: Path = Path("/")) -> str:
    """Advice for a machine with these devices; empty where a GPU has its own driver."""
    gpus = [device for device in devices if device.kind == "gpu"]
    if not all(gpu.is_emulated for gpu in gpus):
        return ""
    lines = ["OpenCL finds no GPU." if devices else "OpenCL finds no device."]
    if gpus:
        lines = ["OpenCL finds a GPU only through Microsoft's emulation."]
    if sys.platform == "win32":
        lines.append(
            "Install the current graphics driver from NVIDIA, AMD or Intel: the one from Windows "
            "Update may lack OpenCL. Without a GPU, install Intel's CPU Runtime for OpenCL."
        )
    elif sys.platform == "darwin":
        lines.append(
            "macOS brings its own OpenCL driver, but not inside a virtual machine. In a conda "
            "environment, install ocl_icd_wrapper_apple, or pocl to run on the CPU."
        )
    else:
        lines += _linux_advice(root)
        if not devices:
            lines.append("To run on the CPU, install PoCL: `sudo apt install pocl-opencl-icd`.")
    lines += [
        f"{name}={os.environ[name]!r} is set, and may hide a device."
        for name in _LOADER_VARIABLES
        if name in os.environ
    ]
    return "\n".join(lines)


def _linux_advice(root: Path) -> list[str]:
    if _has_nvidia_driver(root):
        icd_files = (root / "etc/OpenCL/vendors").glob("*.icd")
        if any("nvidia" in _read(path) for path in icd_files):
            return [
                "NVIDIA's driver is registered but offers no device. Check that `nvidia-smi` "
                "works; start a container with `--gpus all` and the `compute` capability."
            ]
        return [
            "NVIDIA's driver is installed but not registered with OpenCL, as is usual in a "
            "container. As root, run: mkdir -p /etc/OpenCL/vendors && "
            "echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd"
        ]
    if (root / "dev/dxg").exists():
        return ["This is WSL, where NVIDIA offers no OpenCL. Run napari in Windows itself."]
    vendors = {
        _PCI_VENDORS.get(_read(card / "vendor"))
        for card in (root / "sys/bus/pci/devices").glob("*")
        if _read(card / "class").startswith("0x03")  # display controllers
    }
    advice = [
        f"There is an {vendor} GPU without a working OpenCL driver: {fix}, and check that you "
        "are in the groups `video` and `render`."
        for vendor, fix in _LINUX_DRIVERS.items()
        if vendor in vendors
    ]
    return advice or [
        "No NVIDIA, AMD or Intel GPU is visible to this system. A virtual machine or container "
        "needs one passed through (Docker: `--gpus all`, or `--device /dev/dri`)."
    ]


def _has_nvidia_driver(root: Path) -> bool:
    traces = (root / "proc/driver/nvidia", root / "dev/nvidiactl")
    return any(path.exists() for path in traces) or bool(ctypes.util.find_library("nvidia-opencl"))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
