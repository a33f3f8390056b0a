"""The host's side of pixelwise.h."""

from typing import Any

from ...engine import DeviceArray, ceil_div, kernels, traits

_CPU_PIXELS_EACH = 2**15


def launch_pixelwise(
    family: str,
    kernel: str,
    frames: DeviceArray,
    macros: dict[str, Any],
    /,
    *,
    gpu_pixels_each: int = 16,
    work: float = 32,
    **arguments: Any,
) -> None:
    """Launch a kernel over the pixels of an array shaped like `frames`. `work` is for one pixel."""
    device, frame_size = traits(), frames.size // len(frames)
    group, each = (1, _CPU_PIXELS_EACH) if device.is_cpu else (device.group, gpu_pixels_each)
    items = len(frames) * ceil_div(frame_size, group * each) * group
    kernels(family, GROUP=group, SPAN=group * each, **macros).launch(
        kernel, items, frame_size=frame_size, work=work * frames.size / items, **arguments
    )
