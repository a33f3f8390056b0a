"""The host's side of marching.cl: short filters along all axes in one launch, on a GPU."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...engine import DeviceArray, Program, ceil_div, empty, traits, variants
from ...execution import Box
from ._borders import BORDER_MODES
from ._sort_keys import key_macros

_MOST_RADII = (2, 4, 8, 12)  # of the variants; the smaller ones need fewer registers
_WIDTH, _Y_RUN, _ACROSS = 32, 8, 4
_LEAST_GROUP = 64
_GROUPS_PER_UNIT = 2  # that run at once
_STARTING_STEPS = 4  # what a work-group's start costs, in planes
_LONGEST_STRETCH = 256
_FLOAT32 = np.dtype(np.float32)
_UNWEIGHTED = dict.fromkeys([f"{axis}_{half}" for axis in "zyx" for half in ("first", "rest")], ())


class _Launch(NamedTuple):
    groups: int
    work: int
    arguments: dict[str, Any]


def sum_program(dtype: np.dtype[Any], radii: Sequence[int]) -> Program | None:
    """None where the radii are too long, or the device does not suit."""
    return _program(radii, T=dtype, IS_MINIMUM=False)


def minimum_program(dtype: np.dtype[Any], radii: Sequence[int]) -> Program | None:
    return _program(radii, **key_macros(dtype), IS_MINIMUM=True) if dtype.itemsize < 8 else None


def fills_patches(shape: Sequence[int]) -> bool:
    """Whether planes are many and large enough to march through, where passes would do too."""
    return len(shape) > 2 and min(shape[-2:]) >= 24 and math.prod(shape[:-2]) >= 4


def march_sums(
    program: Program,
    data: DeviceArray,
    weights: Sequence[Sequence[float]],
    part: Box,
    mode: int,
    outside: Sequence[float],
    divisor: float = 1,
) -> DeviceArray:
    """The `part` of each 3D frame, filtered along y, x and z in turn, and divided.

    `weights` and the constant `outside` of the edges are given for z, y and x.
    """
    radii = tuple([len(axis) // 2 for axis in weights])
    halves = [half for axis in weights for half in (axis[:16], axis[16:])]
    arguments = dict(zip(_UNWEIGHTED, halves, strict=True), mode=mode, outside=outside)
    return _march(program, data, _FLOAT32, radii, part, divisor=divisor, flip=0, **arguments)


def march_minima(
    program: Program, data: DeviceArray, radii: tuple[int, ...], part: Box, flip: int
) -> DeviceArray:
    """The `part` of each 3D frame's pixel with the least key in each box."""
    arguments = _UNWEIGHTED | {"mode": BORDER_MODES.index("nearest"), "outside": (), "divisor": 1}
    return _march(program, data, data.dtype, radii, part, flip=flip, **arguments)


def _march(
    program: Program,
    data: DeviceArray,
    dtype: np.dtype[Any],
    reach: tuple[int, ...],
    part: Box,
    **arguments: Any,
) -> DeviceArray:
    launch = _plan(data.shape, reach, part, program.group, program.runtime.traits.compute_units)
    result = empty((len(data), *part.shape), dtype)
    program.launch(
        "march",
        launch.groups * program.group,
        source=data,
        target=result,
        ranges=None,
        **launch.arguments,
        **arguments,
        work=launch.work,
    )
    return result


@lru_cache(maxsize=64)
def _plan(
    run_shape: tuple[int, ...], radii: tuple[int, ...], part: Box, group: int, units: int
) -> _Launch:
    (frames, *held), shape = run_shape, part.shape
    if not radii[0] and shape[0] == held[0]:  # then frames may share a work-group
        frames, held[0], shape = 1, frames * held[0], (frames * shape[0], *shape[1:])
    patches = frames * ceil_div(shape[1], group * _ACROSS // _WIDTH) * ceil_div(shape[2], _WIDTH)

    def steps(stretch: int) -> int:
        """Shorter stretches fill the device, but each reads its own halo."""
        waves = ceil_div(patches * ceil_div(shape[0], stretch), _GROUPS_PER_UNIT * units)
        return waves * (stretch + 2 * radii[0] + _STARTING_STEPS)

    stretch = min([min(ceil_div(shape[0], n), _LONGEST_STRETCH) for n in range(1, 65)], key=steps)
    box = {"held": held, "start": part.start, "shape": shape, "stretch": stretch, "radii": radii}
    work = (stretch + 2 * radii[0]) * _ACROSS * (8 + sum(radii))
    return _Launch(patches * ceil_div(shape[0], stretch), work, box)


def _program(radii: Sequence[int], **types: Any) -> Program | None:
    device = traits()
    if device.is_cpu or device.group < _LEAST_GROUP:
        return None
    programs = variants(
        "filters/marching", "MOST", _MOST_RADII, **types, WIDTH=_WIDTH, Y_RUN=_Y_RUN
    )
    at = bisect_left(_MOST_RADII, max(radii))
    return programs[at] if at < len(programs) else None
