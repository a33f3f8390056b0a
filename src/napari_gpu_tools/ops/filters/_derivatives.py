"""Gaussian derivatives, and the filters that join one from each axis."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray
from ...execution import Box, Operation, Tile
from ...execution.declaration.parameters import Size
from ._borders import BORDER_MODES
from ._pixelwise import launch_pixelwise
from ._separable import correlate_axes, scratch_bytes
from .gaussian_blur import gaussian_weights

Weights = NDArray[np.float64]

_TRUNCATE = 4  # in sigmas, as in SciPy
_LEAST_SIGMA = 1e-15  # SciPy leaves an axis alone up to here


def derivative_weights(sigma: float, radius: int, order: int) -> Weights:
    """For correlating with a Gaussian, or with its first or second derivative."""
    offsets = np.arange(-radius, radius + 1) / sigma
    factors = (1.0, offsets / sigma, (offsets**2 - 1) / sigma**2)
    return np.asarray(gaussian_weights(sigma, radius) * factors[order])


def derivative(
    data: DeviceArray,
    smoothing: Sequence[Weights],
    axis: int,
    along_axis: Weights,
    source: Box,
    target: Box,
) -> DeviceArray:
    """`target` of frames that hold `source`, with reflected edges: smoothed, but for one axis."""
    weights = [np.ones(1), *smoothing[:axis], along_axis, *smoothing[axis + 1 :]]
    part = target.within(source).after(Box.whole(data.shape[:1]))
    return correlate_axes(data, weights, part, BORDER_MODES.index("reflect"))


def join_derivatives(kernel: str, frames: DeviceArray, **arguments: Any) -> None:
    launch_pixelwise("filters/derivatives", kernel, frames, {}, **arguments)


class DerivativeFilter(Operation):
    """Takes the derivative of one `order` along each axis, and joins them with `kernel`."""

    menu = "filter"
    positional = ("sigma",)
    takes_runs = True

    order: ClassVar[int]
    kernel: ClassVar[str]

    sigma = Size(1, "The Gaussian's standard deviation.", maximum=1000, usual=(0.5, 20))

    def prepare(self) -> None:
        axes = range(self.source.ndim)
        self._smoothing = [self._weights(axis, 0) for axis in axes]
        self._derivatives = [self._weights(axis, self.order) for axis in axes]
        self._taps = list(map(len, self._smoothing))

    def region(self, target: Box) -> Box:
        return target.grown([taps // 2 for taps in self._taps]).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        terms = [4 * target.size] * (self.source.ndim - 1)
        return [*terms, *scratch_bytes(source, target, self._taps)]

    def compute(self, tile: Tile) -> DeviceArray:
        # A comprehension's closure would let a kept traceback hold the tile's memory.
        terms: list[Any] = [None] * 3
        for axis, weights in enumerate(self._derivatives):
            terms[axis] = derivative(
                tile.data, self._smoothing, axis, weights, tile.source, tile.target
            )
        total: DeviceArray = terms[0]
        join_derivatives(self.kernel, total, total=total, second=terms[1], third=terms[2])
        return total

    def _weights(self, axis: int, order: int) -> Weights:
        sigma = self.sigma[axis]
        if sigma <= _LEAST_SIGMA:
            return np.ones(1)
        weights = derivative_weights(sigma, int(_TRUNCATE * sigma + 0.5), order)
        if self.source.shape[axis] == 1:  # every tap falls on the same pixel
            weights = weights.sum(keepdims=True) if order else np.ones(1)
        return np.asarray(weights / self.spacing[axis] ** order)
