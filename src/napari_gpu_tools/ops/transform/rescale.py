"""Resampling to more or fewer pixels."""

import numpy as np
from numpy.typing import NDArray

from ...execution import Kind, Layout, declare
from ...execution.declaration.parameters import (
    Flag,
    Interpolation,
    PositivePerAxis,
    optional,
)
from ..filters.gaussian_blur import gaussian_weights
from ._recalibrated import Floats, Recalibrated
from ._sampler import Sampler

_MOST_SMOOTHED_SHRINK = 2000


class _Zoom(Sampler):
    def aligned_coordinates(self, axis: int, indices: NDArray[np.int64]) -> Floats:
        """Rounded as in `scipy.ndimage.zoom`, which decides the ties at order 0."""
        return (indices + 0.5) * (self.source.shape[axis] / self.shape[axis]) - 0.5


class Rescale(Recalibrated):
    """Resample an image to more or fewer pixels over the same field of view.

    Give `factor` or `to_spacing`; with neither, a calibrated image is made isotropic at its
    finest spacing. Each length is rounded to whole pixels, and the result's spacing follows from
    that, so it can differ slightly from the one asked for. The values are those of
    `skimage.transform.resize` with ``clip=False``. An uncalibrated `Image` comes back with its
    spacing in the input's pixels.

    Returns
    -------
    rescaled
        The input's dtype at order 0, and otherwise float32 in the input's units.

    Examples
    --------
    >>> stack = gt.as_image(np.zeros((10, 64, 64)), spacing=(2, 0.5, 0.5))
    >>> isotropic = gt.rescale(stack)
    >>> isotropic.shape, isotropic.spacing
    ((40, 64, 64), (0.5, 0.5, 0.5))
    """

    name = "rescale"
    title = "Rescale"
    synonyms = ("resize", "zoom", "bin", "downsample", "isotropic")
    positional = ("factor",)
    sized_by = "factor or to_spacing"
    outputs = {"rescaled": Kind.IMAGE}

    factor = optional(
        PositivePerAxis(None, "How many times as many pixels to make.", usual=(0.1, 4))
    )
    to_spacing = optional(
        PositivePerAxis(
            None,
            "The voxel size to make, in place of a factor. One number makes the image isotropic.",
            usual=(0.05, 5),
        )
    ).shown("voxel size")
    order = Interpolation()
    anti_alias = Flag(
        True, "Smooth along axes that shrink. Order 0 never does, so that labels stay labels."
    ).shown("smooth first", advanced=True)

    def plan(self) -> tuple[Sampler, Layout]:
        lengths = np.array(self.source.shape)
        with np.errstate(over="ignore", invalid="ignore"):
            wanted = np.round(lengths * self._factors())
        shape = self.whole_shape(np.maximum(wanted, lengths > 0))
        steps = np.maximum(lengths, 1) / np.maximum(shape, 1)
        matrix = np.column_stack([np.diag(steps), (steps - 1) / 2])
        smoothing = _smoothing(steps) if self.anti_alias and self.order else []
        sampler = _Zoom(self.source, matrix, shape, self.order, "mirror", smoothing=smoothing)
        return sampler, self.centred(shape, self.shown_spacing * steps)

    def chosen(self, statistics: None) -> dict[str, Floats]:
        factors = self._factors()
        return {"factor": factors, "to_spacing": self.shown_spacing / factors}

    def _factors(self) -> Floats:
        if self.factor is not None:
            if self.to_spacing is not None:
                raise ValueError(
                    f"Give factor or to_spacing, not both: factor is {self.factor} and "
                    f"to_spacing is {self.to_spacing}"
                )
            return np.array(self.factor)
        if self.voxel_size is None:
            raise ValueError(
                "rescale needs a factor, or else the voxel size that to_spacing starts from: "
                "pass spacing, or a calibrated Image"
            )
        return np.array(np.divide(self.voxel_size, self.to_spacing or min(self.voxel_size)))


def _smoothing(steps: Floats) -> list[Floats]:
    if steps.max() > _MOST_SMOOTHED_SHRINK:
        raise ValueError(
            f"With anti_alias, factor or to_spacing may shrink an axis at most "
            f"{_MOST_SMOOTHED_SHRINK} times, not {steps.max():g}"
        )
    sigmas = np.maximum((steps - 1) / 2, 0).tolist()
    weights = [gaussian_weights(sigma, int(4 * sigma + 0.5)) for sigma in sigmas]
    return weights if max(map(len, weights)) > 1 else []


rescale = declare(Rescale)
