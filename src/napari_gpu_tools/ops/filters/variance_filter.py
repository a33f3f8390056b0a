"""The variance over a box."""

import math
from typing import Any

from ...engine import DeviceArray, ceil_div, empty, kernels
from ...execution import Box, Kind, Operation, Tile, as_3d, declare
from ...execution.declaration.parameters import Size
from ._box import box_halo
from ._rows import kernel_shape, launch_by_stretches
from ._sliding import box_size
from ._sort_keys import lane_count, lane_macros

# Up to this many pixels, a window is quicker in one pass than axis by axis, and one round of sums
# keeps enough digits.
_SMALL_WINDOW = 27
_RUN = 4  # the pixels of a work-item on a GPU


class VarianceFilter(Operation):
    """Find texture: the variance of the box around each pixel.

    The box is ``2 * radius + 1`` wide, and edges are reflected. Only differences between nearby
    pixels are summed, so a large offset costs no precision. A NaN spoils only the boxes that hold
    it. The time grows in proportion to the radius.

    Returns
    -------
    variances
        float32, in the input's units squared, as `numpy.var` gives them.

    Examples
    --------
    >>> gt.variance_filter(10**9 + np.array([0, 0, 3, 0, 0])).round(3).tolist()
    [0.0, 2.0, 2.0, 2.0, 0.0]
    """

    name = "variance_filter"
    title = "Variance filter"
    menu = "filter"
    synonyms = ("deviation", "texture")
    positional = ("radius",)
    outputs = {"variances": Kind.IMAGE}
    takes_runs = True

    radius = Size(1, "How far the box reaches to each side.", maximum=1000, usual=(0, 20))

    def prepare(self) -> None:
        self.halo = box_halo(self.radius, self.source.shape, "reflect")
        z, y, x = radii = as_3d(self.halo, 0)
        # The first pass reads one array and the others three, so it gets the longest stride.
        along_axes = [one for one in [(z, 0, 0), (0, y, 0), (0, 0, x)] if any(one)]
        self._passes = [radii] if box_size(radii) <= _SMALL_WINDOW else along_axes

    def region(self, target: Box) -> Box:
        return target.grown(self.halo).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [4 * source.size] * 2 * (len(self._passes) - 1)

    def compute(self, tile: Tile) -> DeviceArray:
        data, means, variances = tile.data, None, None
        for radii in self._passes[:-1]:
            pooled_means = empty(data.shape)
            variances = _pool(
                data, means, variances, radii, Box.whole(data.shape[1:]), pooled_means
            )
            means = pooled_means
        return _pool(data, means, variances, self._passes[-1], tile.target.within(tile.source))


def _pool(
    data: DeviceArray,
    means: DeviceArray | None,
    variances: DeviceArray | None,
    radii: tuple[int, ...],
    part: Box,
    pooled_means: DeviceArray | None = None,
) -> DeviceArray:
    """The variances of `part`, after one more pass."""
    result, rounds = empty((len(data), *part.shape)), 1 + (box_size(radii) > _SMALL_WINDOW)
    program = kernels("filters/variance", T=data.dtype, RUN=_RUN, **lane_macros())
    shape, work = kernel_shape(data), 32 + 8 * rounds * box_size(radii)
    arguments: dict[str, Any] = {
        "source": data,
        "means": means,
        "variances": variances,
        "pooled_means": pooled_means,
        "pooled_variances": result,
        "shape": shape,
        "corner": as_3d(part.start, 0),
        "part": kernel_shape(result),
        "radii": radii,
    }
    is_line = radii.count(0) == 2
    axis = radii.index(max(radii)) if is_line else 1
    suits_runs = rounds == 1 and (is_line or radii in ((0, 1, 1), (1, 1, 1)))
    if lane_count() == 1 and suits_runs and shape[axis] >= radii[axis] + _RUN:
        runs = [ceil_div(n, _RUN) if at == axis else n for at, n in enumerate(arguments["part"])]
        items = math.prod(runs)
        program.launch("pool_runs", items, **arguments, runs=runs, axis=axis, work=_RUN * work)
    else:
        launch_by_stretches(program, "pool_variance", result, work, **arguments, rounds=rounds)
    return result


variance_filter = declare(VarianceFilter)
