"""The nearest site of every voxel of a box, on the device."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from ...engine import DeviceArray, Program, bits_of, ceil_div, empty, kernels
from ...execution import Box
from ._region_sums import significant_bits

_FAN, _BLOCK, _ROWS_PER_ITEM = 8, 16, 8  # as in distance.cl
_OVERSHOOT = 2  # voxels that a search may look past its last


class Metric(NamedTuple):
    """Squared distances as whole numbers, called costs, so that no tiling can change a tie."""

    weights: tuple[int, ...]  # the cost of one step along each axis
    unit: float  # the distance that costs 1
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, spacing: Sequence[float], extents: Sequence[int]) -> "Metric":
        """The metric for distances of up to `extents` voxels along each axis."""
        finest = min(spacing)
        ratios = [Fraction(step) / Fraction(finest) for step in spacing]
        squares = [(n + _OVERSHOOT) ** 2 for n in extents]
        span = sum(n * ratio**2 for n, ratio in zip(squares, ratios, strict=True))
        simple = [ratio.limit_denominator(1000) for ratio in ratios]
        steps = math.lcm(*[ratio.denominator for ratio in simple])
        is_simple = all(abs(a / b - 1) < 1e-14 for a, b in zip(simple, ratios, strict=True))
        if is_simple and span * steps**2 < 2**62:
            ratios = simple
        elif (steps := math.isqrt(2**62 // math.ceil(span))) < 2**9:
            raise ValueError(
                f"spacing {tuple(spacing)} is too uneven for exact distances over "
                f"{tuple(extents)} pixels: they may span up to 4 million of its finest step"
            )
        weights = tuple([round((ratio * steps) ** 2) for ratio in ratios])
        is_narrow = span * steps**2 < 2**31 - 2
        return cls(weights, finest / steps, np.dtype(np.uint32 if is_narrow else np.uint64))

    @property
    def far(self) -> int:
        """The cost of a voxel that has no site."""
        return (1 << (8 * self.dtype.itemsize - 1)) - 1

    def reach(self, cost: int) -> list[int]:
        """The most steps along each axis that cost no more than this."""
        return [math.isqrt(cost // weight) for weight in self.weights]

    def program(self, pixels: np.dtype[Any]) -> Program:
        return kernels("measure/distance", T=bits_of(pixels), COST=self.dtype)


def find_nearest(
    data: DeviceArray,
    target: Box,
    metric: Metric,
    wanted: Literal["costs", "distances", "values"],
    most: int | None = None,
) -> DeviceArray:
    """The cost, distance or value of the nearest site, for each voxel of `target` in each frame.

    `target` is in the coordinates of `data`, and may lie outside it.

    Costs and distances are to the nearest zero. Values are those of the nearest nonzero voxel, or
    0 if that costs more than `most`. Ties fall as in SciPy: to the lowest x, then y, then z.
    """
    program, carries = metric.program(data.dtype), wanted == "values"
    limit = metric.far if most is None else min(most + 1, metric.far)
    shape, last, reach = data.shape, data.ndim - 1, (0, *metric.reach(limit))
    pixels, costs = data, None
    for axis, (offset, count) in enumerate(zip(target.start, target.shape, strict=True), 1):
        if axis < last and (shape[axis], offset, count) == (1, 0, 1):
            continue
        lines = (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
        weight = metric.weights[axis - 1]
        steps = {"offset": offset, "count": count, "weight": weight, "limit": limit}
        shape = (*shape[:axis], count, *shape[axis + 1 :])
        new_costs = empty(shape, metric.dtype) if axis < last or wanted == "costs" else None
        distances = empty(shape) if axis == last and wanted == "distances" else None
        nearest = empty(shape, data.dtype) if carries else None
        results = {
            "new_costs": new_costs,
            "distances": distances,
            "unit": metric.unit,
            "pixels": pixels,
            "nearest": nearest,
        }
        if costs is None:
            _along_first_axis(program, data, not carries, lines, steps, results)
        else:
            _along_later_axis(program, costs, min(lines[1], reach[axis]), lines, steps, results)
        pixels, costs = data if nearest is None else nearest, new_costs
        del results
    return next(result for result in (distances, costs, pixels) if result is not None)


def nearest_scratch(source: Box, target: Box, metric: Metric, carried_bytes: int = 0) -> list[int]:
    """The buffers of `find_nearest` at its peak, besides its input and its result."""
    length, *others = source.shape
    words = 4 * ceil_div(length, 32) * math.prod(others)
    between, width = target.shape[0] * math.prod(others), metric.dtype.itemsize
    stages = [[words, 2 * words]]
    for n in filter(None, others):
        stages.append(
            [between // n * ceil_div(n, _FAN) * 4, between // n * ceil_div(n, _BLOCK) * width]
        )
    return [*max(stages, key=sum), *[between * width, between * carried_bytes] * len(others)]


def _along_first_axis(
    program: Program,
    data: DeviceArray,
    sites_are_zero: bool,
    lines: tuple[int, int, int],
    steps: dict[str, Any],
    results: dict[str, Any],
) -> None:
    frames, length, inner = lines
    words, beyond = empty((frames, ceil_div(length, 32), inner), np.uint32), None
    program.launch(
        "pack_sites",
        words.size,
        pixels=data,
        significant=significant_bits(data.dtype),
        sites_are_zero=sites_are_zero,
        shape=lines,
        words=words,
        work=200,
    )
    if length > 32:
        beyond = empty(2 * words.size, np.int32)
        items = 2 * frames * inner
        program.launch(
            "find_sites_beyond", items, words=words, shape=words.shape, beyond=beyond, work=length
        )
    items = frames * ceil_div(steps["count"], _ROWS_PER_ITEM) * inner
    program.launch(
        "find_first_nearest",
        items,
        words=words,
        beyond=beyond,
        shape=lines,
        **steps,
        **results,
        work=300,
    )


def _along_later_axis(
    program: Program,
    costs: DeviceArray,
    reach: int,
    lines: tuple[int, int, int],
    steps: dict[str, Any],
    results: dict[str, Any],
) -> None:
    (outer, length, inner), count = lines, steps["count"]
    minima, anchors, span = None, None, 0
    if reach > 2 * _BLOCK:
        minima = empty((outer, ceil_div(length, _BLOCK), inner), costs.dtype)
        program.launch(
            "find_block_minima", minima.size, costs=costs, shape=lines, minima=minima, work=100
        )
    search = partial(program.launch, costs=costs, minima=minima, shape=lines, **steps)
    if reach > _FAN:
        anchors = empty((outer, ceil_div(count, _FAN), inner), np.int32)
        for stride in _strides(count):
            items, work = outer * ceil_div(count, stride) * inner, 4 * min(4 * stride, reach) + 120
            search("find_anchors", items, anchors=anchors, span=span, stride=stride, work=work)
            span = stride
    search("find_nearest", outer * count * inner, anchors=anchors, span=span, **results, work=120)


def _strides(count: int) -> list[int]:
    """The distances between anchors, from the widest."""
    return [_FAN**power for power in range(10, 0, -1) if _FAN**power < count]
