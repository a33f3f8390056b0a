"""Sato's measure of lines and tubes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import DeviceArray, zeros
from ...execution import Box, Kind, Operation, Tile, declare
from ...execution.axes import is_number
from ...execution.declaration.parameters import Context, Parameter
from ._derivatives import Weights, derivative, derivative_weights, join_derivatives
from ._separable import scratch_bytes

_TRUNCATE = 5.5  # in sigmas; the derivative's tail beyond it is about a millionth
_MOST_SCALES, _MOST_SIGMA = 100, 250
# Below this, in pixels, a Gaussian's samples are those of no blur and of a central difference.
_NARROWEST = 0.15


class Scales(Parameter[tuple[tuple[float, ...], ...]]):
    """Lengths in the units of `spacing`. Each is held in pixels along every axis."""

    annotation = "PerAxis"
    is_length = True
    is_per_axis = False

    @property
    def allowed(self) -> str:
        return f"1 to {_MOST_SCALES} sizes, each above 0 and at most {_MOST_SIGMA} pixels"

    def check(self, value: Any, call: Context) -> tuple[tuple[float, ...], ...]:
        is_listed = isinstance(value, Sequence) or np.ndim(value) == 1
        lengths = value if is_listed else [value]
        if not 0 < len(lengths) <= _MOST_SCALES:
            raise self.refusal(value)
        if not all(map(is_number, lengths)):
            raise self.refusal(value, TypeError)
        if not all(0 < length / step <= _MOST_SIGMA for length in lengths for step in call.spacing):
            note = f", at a spacing of {call.spacing}" if call.given_spacing else ""
            raise ValueError(f"{self.refusal(value)}{note}")
        return tuple([tuple([float(n) / step for step in call.spacing]) for n in lengths])


class RidgeFilter(Operation):
    """Bring out bright lines and tubes, such as neurites, vessels and membranes in a plane.

    At each scale this measures how sharply the image curves down across a line, from the
    eigenvalues of its Hessian, and the strongest response is kept (Sato et al., 1998). For scales
    of a pixel or more it equals `skimage.filters.sato` with ``black_ridges=False``. Along an axis
    on which a scale is under a pixel, derivatives tend to central differences instead of fading, so
    that tubes still show in a stack with distant planes. `invert` an image whose ridges are dark.

    Returns
    -------
    ridges
        float32, in the input's units, and never negative.

    Examples
    --------
    >>> line = np.pad(np.full((1, 9), 100), [(12, 12), (0, 0)])
    >>> int(gt.ridge_filter(line).argmax(axis=0)[4])
    12
    """

    name = "ridge_filter"
    title = "Ridge filter"
    menu = "filter"
    synonyms = ("sato", "frangi", "tubeness", "vesselness", "filaments")
    positional = ("sigmas",)
    outputs = {"ridges": Kind.IMAGE}
    takes_runs = True
    uses_spacing = True

    sigmas = Scales(
        (1, 2, 4), "The scales to try, each about a ridge's radius, in the units of `spacing`."
    ).shown("ridge radii")

    def prepare(self) -> None:
        if self.source.ndim < 2:
            raise ValueError(
                f"ridge_filter needs 2 or 3 spatial axes, but the image has only {self.source.axes}"
            )
        self._reach = list(map(_radius, max(self.sigmas)))
        self._weights = [list(map(_weights, scale)) for scale in self.sigmas]

    def region(self, target: Box) -> Box:
        return self._grown(self._grown(target, self._reach), self._reach)

    def scratch(self, source: Box, target: Box) -> list[int]:
        middle, entries = self._grown(target, self._reach), math.comb(self.source.ndim + 1, 2)
        passes = scratch_bytes(source, middle, [2 * radius + 1 for radius in self._reach])
        return [4 * middle.size, *[4 * target.size] * entries, *passes, 4 * middle.size]

    def compute(self, tile: Tile) -> DeviceArray:
        best = zeros((len(tile.data), *tile.target.shape), np.float32)
        kernel, work = "keep_strongest_ridges", 64 if self.source.ndim == 2 else 512
        for weights in self._weights:
            join_derivatives(kernel, best, **self._hessian(tile, weights), best=best, work=work)
        return best

    def _hessian(self, tile: Tile, weights: list[tuple[Weights, Weights]]) -> dict[str, Any]:
        """Its entries, such as "yx": slopes of slopes, which alias less than second derivatives."""
        smoothing, slopes = zip(*weights, strict=True)
        middle = self._grown(tile.target, [len(axis) // 2 for axis in smoothing])
        letters = "zyx"[-len(weights) :]
        entries: dict[str, Any] = dict.fromkeys(["zz", "zy", "zx"])
        for first in range(len(weights)):
            slope = derivative(tile.data, smoothing, first, slopes[first], tile.source, middle)
            for second in range(first, len(weights)):
                entries[letters[first] + letters[second]] = derivative(
                    slope, smoothing, second, slopes[second], middle, tile.target
                )
            del slope
        return entries

    def _grown(self, box: Box, radii: Sequence[int]) -> Box:
        return box.grown(radii).clipped(self.source.shape)


def _half_blur(scale: float) -> float:
    """The sigma that gives `scale` when it is applied twice."""
    return max(scale / math.sqrt(2), _NARROWEST)


def _radius(scale: float) -> int:
    return math.ceil(_TRUNCATE * _half_blur(scale))


def _weights(scale: float) -> tuple[Weights, Weights]:
    """For smoothing, and for the slope over a length of `scale`, which makes scales comparable."""
    sigma, radius = _half_blur(scale), _radius(scale)
    slope = derivative_weights(sigma, radius, 1)
    if scale < 1:  # so few samples would miss most of a ramp's slope
        slope = slope / (slope @ np.arange(-radius, radius + 1))
    return derivative_weights(sigma, radius, 0), slope * scale


ridge_filter = declare(RidgeFilter)
