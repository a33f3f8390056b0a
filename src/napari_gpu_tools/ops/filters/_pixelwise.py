"""The host's side of pixelwise.h."""

from typing import Any, cast

from ...engine import DeviceArray, Program, ceil_div, kernels, traits

_CPU_PIXELS_EACH = 2**15


def pixelwise_program(family: str, macros: dict[str, Any], gpu_pixels_each: int = 16) -> Program:
    device = traits()
    group, each = (1, _CPU_PIXELS_EACH) if device.is_cpu else (device.group, gpu_pixels_each)
    return kernels(family, GROUP=group, SPAN=group * each, **macros)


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
    program, count = pixelwise_program(family, macros, gpu_pixels_each), len(frames)
    frame_size = frames.size // count
    items = count * ceil_div(frame_size, cast("int", program.defines["SPAN"])) * program.group
    program.launch(
        kernel, items, frame_size=frame_size, work=work * frames.size / items, **arguments
    )
