"""The host's side of rows.h."""

import math

from ...engine import DeviceArray, ceil_div
from ...execution import as_3d
from ._sort_keys import lane_count


def kernel_shape(frames: DeviceArray) -> tuple[int, ...]:
    """(z, y, x, frames) of an array with a leading axis of frames."""
    return (*as_3d(frames.shape[1:], 1), len(frames))


def row_items(frames: DeviceArray) -> int:
    """The work-items that it takes to fill an array."""
    return math.prod(frames.shape[:-1]) * ceil_div(frames.shape[-1], lane_count())
