"""The host's side of marching.cl: short filters along all axes in one launch, on a GPU."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...engine import DeviceArray, Program, ceil_div, empty, traits, variants
from ...execution import Box
from ..statistics._notes import RANGES
from ._borders import BORDER_MODES
from ._sort_keys import is_paired, key_macros

_RADII = tuple(range(1, 9))  # with more, too few work-items would fit the registers
_WIDTH, _ACROSS = 64, 4  # of a patch, and of a work-item's part
_LEAST_GROUP = 128  # one work-item for each column of a patch and its border
_GROUPS_PER_UNIT = 2  # that run at once
_STARTING_STEPS = 4  # what a work-group's start costs, in planes
_LONGEST_STRETCH = 256
_CONSTANT, _NEAREST = map(BORDER_MODES.index, ("constant", "nearest"))
_FLOAT32 = np.dtype(np.float32)
_WEIGHTS = ("z_first", "y_first", "x_first", "lasts")


class _Launch(NamedTuple):
    frames: int
    groups: int  # for each frame
    work: int
    arguments: dict[str, Any]


def sum_program(dtype: np.dtype[Any], radii: Sequence[int], mode: int) -> Program | None:
    """For the radii along the last three axes. None where those or the device do not suit."""
    program = _program(radii, T=dtype, IS_MINIMUM=False, PAIRED=False)
    return None if mode == _CONSTANT else program


def minimum_program(dtype: np.dtype[Any], radii: Sequence[int]) -> Program | None:
    if dtype.itemsize == 8:
        return None
    return _program(radii, **key_macros(dtype), IS_MINIMUM=True, PAIRED=is_paired(dtype))


def halved_radii(dtype: np.dtype[Any], radii: Sequence[int]) -> list[list[int]]:
    """Two boxes that add up to one too large to march. Only paired keys are quicker that way."""
    if not (is_paired(dtype) and _RADII[-1] < max(radii) <= 2 * _RADII[-1]):
        return []
    return [[radius - radius // 2 for radius in radii], [radius // 2 for radius in radii]]


def fills_patches(shape: Sequence[int]) -> bool:
    """Whether planes are many and large enough to march through, where passes would do too."""
    return min(shape[-2:]) >= 24 and math.prod(shape[:-2]) >= 4


def march_sums(
    program: Program,
    data: DeviceArray,
    weights: Sequence[list[float]],
    part: Box,
    mode: int,
    divisor: float = 1,
) -> DeviceArray:
    """The `part` of each 3D frame, filtered along y, x and z in turn, and divided."""
    z, y, x = weights
    launch = _plan(data.shape, len(z) // 2, part, program)
    z = [0.0] * (len(y) - len(z)) + z
    values = dict(zip(_WEIGHTS, [z[:16], y[:16], x[:16], z[16:] + y[16:] + x[16:]], strict=True))
    result = empty((len(data), *part.shape), _FLOAT32)
    ranges = empty((launch.frames, launch.groups, 2), np.uint64)
    _march(
        program,
        launch,
        source=data,
        target=result,
        mode=mode,
        divisor=divisor,
        flip=0,
        ranges=ranges,
        **values,
    )
    result.note(RANGES, ranges)
    return result


def march_minima(
    program: Program, data: DeviceArray, z_radius: int, part: Box, flip: int
) -> DeviceArray:
    """The `part` of each 3D frame's pixel with the least key in each box."""
    launch, result = (
        _plan(data.shape, z_radius, part, program),
        empty((len(data), *part.shape), data.dtype),
    )
    unused = dict.fromkeys(_WEIGHTS, ()) | {"divisor": 1, "ranges": None}
    _march(program, launch, source=data, target=result, mode=_NEAREST, flip=flip, **unused)
    return result


def _march(program: Program, launch: _Launch, **arguments: Any) -> None:
    items = launch.frames * launch.groups * program.group
    program.launch("march", items, **launch.arguments, **arguments, work=launch.work)


def _plan(run_shape: tuple[int, ...], z_radius: int, part: Box, program: Program) -> _Launch:
    height = program.group * _ACROSS // _WIDTH << bool(program.defines["PAIRED"])
    return _cached_plan(run_shape, z_radius, part, height, program.runtime.traits.compute_units)


@lru_cache(maxsize=64)
def _cached_plan(
    run_shape: tuple[int, ...], z_radius: int, part: Box, height: int, units: int
) -> _Launch:
    (frames, *held), shape = run_shape, part.shape
    if not z_radius and shape[0] == held[0]:  # then frames may share a work-group
        frames, held[0], shape = 1, frames * held[0], (frames * shape[0], *shape[1:])
    patches = ceil_div(shape[1], height) * ceil_div(shape[2], _WIDTH)

    def steps(stretch: int) -> int:
        """Shorter stretches fill the device, but each reads its own halo."""
        waves = ceil_div(frames * patches * ceil_div(shape[0], stretch), _GROUPS_PER_UNIT * units)
        return waves * (stretch + 2 * z_radius + _STARTING_STEPS)

    stretch = min([min(ceil_div(shape[0], n), _LONGEST_STRETCH) for n in range(1, 65)], key=steps)
    box = {
        "held": held,
        "start": part.start,
        "shape": shape,
        "stretch": stretch,
        "z_radius": z_radius,
    }
    return _Launch(
        frames, patches * ceil_div(shape[0], stretch), 100 * (stretch + 2 * z_radius), box
    )


def _program(radii: Sequence[int], **types: Any) -> Program | None:
    device = traits()
    if device.is_cpu or device.group < _LEAST_GROUP:
        return None
    programs = variants(
        "filters/marching",
        "RADIUS",
        _RADII,
        **types,
        WIDTH=_WIDTH,
        LONGEST_STRETCH=_LONGEST_STRETCH,
    )
    if len(radii) < 3 or not radii[-3] <= radii[-2] == radii[-1] in _RADII:
        return None
    return programs[radii[-1] - 1]
