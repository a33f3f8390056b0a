"""What a classifier sees of each pixel: its surroundings at several scales, in every channel.

For each channel and scale, those are the blurred value, the length of its gradient and the
eigenvalues of its Hessian. Derivatives are taken over the scale's length, so they are in the
image's units whatever the voxel size.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..engine import DeviceArray, empty, kernels, traits
from ..execution import Box, as_3d
from ..ops.filters._borders import BORDER_MODES
from ..ops.filters._separable import correlate_axes, scratch_bytes
from ..ops.filters.gaussian_blur import gaussian_weights

_TRUNCATE = 3  # in sigmas
_MOST_SIGMA = 1000


def feature_count(channels: int, scales: int, ndim: int) -> int:
    return channels * scales * (2 + ndim)


class Features:
    """The features of frames on one grid.

    Parameters
    ----------
    scales, voxel
        The Gaussians' sigmas and the voxel size, in one unit.
    """

    def __init__(
        self, grid: Sequence[int], channels: int, scales: Sequence[float], voxel: Sequence[float]
    ) -> None:
        self._grid, self._channels = tuple(grid), channels
        self._sigmas = [[scale / step for step in voxel] for scale in scales]
        if (largest := max(map(max, self._sigmas))) > _MOST_SIGMA:
            raise ValueError(
                f"At this voxel size the model's features would span {largest:.0f} pixels, and "
                f"{_MOST_SIGMA} is the most. Check the image's calibration."
            )
        self._radii = [[int(_TRUNCATE * sigma + 0.5) for sigma in each] for each in self._sigmas]
        self._reach = [max(radii) for radii in zip(*self._radii, strict=True)]
        self.count = feature_count(channels, len(scales), len(grid))

    def region(self, target: Box) -> Box:
        return target.grown([radius + 1 for radius in self._reach]).clipped(self._grid)

    def scratch(self, source: Box, target: Box) -> list[int]:
        """The bytes of each buffer, the features included."""
        blurred = self._blurred(target)
        passes = scratch_bytes(source, blurred, [2 * radius + 1 for radius in self._reach])
        own = [self._channels * n_bytes for n_bytes in (4 * blurred.size, *passes)]
        return [4 * self.count * _pitch(target), *own]

    def of(self, data: DeviceArray, source: Box, target: Box) -> DeviceArray:
        """A row for each feature, which starts with its values at the target's pixels."""
        data, blurred = data.reshape(self._channels, *source.shape), self._blurred(target)
        features = empty((self.count, _pitch(target)))
        part = blurred.within(source).after(Box.whole([self._channels]))
        program = kernels("learn/features", NDIM=len(self._grid))
        count = self._channels * math.prod(target.shape[:-1] if traits().is_cpu else target.shape)
        for number, (sigmas, radii) in enumerate(zip(self._sigmas, self._radii, strict=True)):
            weights = [np.ones(1), *map(gaussian_weights, sigmas, radii)]
            program.launch(
                "describe_pixels",
                count,
                work=64 * len(self._grid) * self._channels * target.size / count,
                blurred=correlate_axes(data, weights, part, BORDER_MODES.index("reflect")),
                features=features,
                outer=as_3d(blurred.shape, 1)[::-1],
                inner=as_3d(target.shape, 1)[::-1],
                corner=as_3d(target.within(blurred).start, 0)[::-1],
                sigmas=as_3d(sigmas, 0)[::-1],
                first_row=feature_count(self._channels, number, len(self._grid)),
                pitch=features.shape[1],
                count=count,
            )
        return features

    def _blurred(self, target: Box) -> Box:
        return target.grown([1] * len(self._grid)).clipped(self._grid)


def _pitch(target: Box) -> int:
    """An odd number of cache lines, so that a pixel's features do not crowd into one cache set."""
    return 32 * ((target.size + 31) // 32 | 1)
