"""The host's side of combs.h."""

import math
from typing import Any

from ...engine import DeviceArray, Program, ceil_div
from ..filters._rows import launch_by_stretches
from ..filters._sort_keys import lane_count

_TEETH = 8


def launch_by_combs(
    program: Program, kernel: str, filled: DeviceArray, work: float, /, **arguments: Any
) -> None:
    """Launch a kernel that uses `comb_of` to fill an array. `work` is for one pixel."""
    if lane_count() > 1:
        launch_by_stretches(program, kernel, filled, work, **arguments)
    else:
        items = math.prod(filled.shape[:-1]) * ceil_div(filled.shape[-1], _TEETH)
        program.launch(kernel, items, work=work * _TEETH, **arguments)
