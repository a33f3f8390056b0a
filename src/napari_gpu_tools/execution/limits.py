"""Limits on what arguments may ask for. They lie far above real use, and catch slips of the pen."""

import math

from .declaration.layout import Layout

MOST_MADE_VOXELS = 2**37  # in a frame of a result, unless the input is nearly as large
MOST_GROWTH = 64
MOST_WORK_PER_PIXEL = 10**7  # arithmetic operations, unless the image is small
MOST_WORK = 10**15
MOST_LAZY_BLOCKS = 10**7  # each is a task, which takes a few kilobytes


def check_size(source: Layout, shape: tuple[int, ...], arguments: str) -> None:
    """Refuse a frame of this shape as the result for `source`, naming the `arguments` at fault."""
    if math.prod(shape) > max(MOST_MADE_VOXELS, MOST_GROWTH * source.size):
        raise ValueError(
            f"{arguments} asks for a result of shape {shape} from an image of shape "
            f"{source.shape}. A result has at most {MOST_MADE_VOXELS:.3g} pixels in a frame, or "
            f"{MOST_GROWTH} times as many as its input if that is more."
        )


def check_work(per_pixel: int, pixels: int, arguments: str) -> None:
    """Refuse a frame that would take hours on the fastest card because of its `arguments`."""
    if per_pixel > MOST_WORK_PER_PIXEL and per_pixel * pixels > MOST_WORK:
        raise ValueError(
            f"{arguments} would take about {per_pixel:.2g} operations for each of {pixels:,} "
            f"pixels. The limit is {MOST_WORK_PER_PIXEL:.0e} for a pixel, or {MOST_WORK:.0e} for "
            "a frame if that is more."
        )
