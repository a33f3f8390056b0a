"""The host's side of rows.h."""

import math
from typing import Any

from ...engine import DeviceArray, Program, ceil_div
from ...execution import as_3d
from ._sort_keys import lane_count


def kernel_shape(frames: DeviceArray) -> tuple[int, ...]:
    """(z, y, x, frames) of an array with a leading axis of frames."""
    return (*as_3d(frames.shape[1:], 1), len(frames))


def launch_by_stretches(
    program: Program, kernel: str, filled: DeviceArray, work: float, /, **arguments: Any
) -> None:
    """Launch a kernel that uses `stretch_of` to fill an array. `work` is for one pixel."""
    stretch = 64 * lanes if (lanes := lane_count()) > 1 else 1
    items = math.prod(filled.shape[:-1]) * ceil_div(filled.shape[-1], stretch)
    program.launch(kernel, items, work=work * filled.size / max(items, 1), **arguments)


def row_items(frames: DeviceArray) -> int:
    """The work-items that it takes to fill an array."""
    return math.prod(frames.shape[:-1]) * ceil_div(frames.shape[-1], lane_count())
