"""A point spread function from the optics."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...execution import Kind, Layout, Volume, declare
from ...execution.declaration.parameters import (
    REQUIRED,
    Choice,
    Number,
    Shape,
    optional,
)
from ._optics import Optics
from ._psf import MOST_PSF_VOXELS, MakesPsf

_MOST_TURNS = 1000


class TheoreticalPsf(MakesPsf):
    """The point spread function of an ideal objective, by scalar diffraction theory.

    `spacing` is required, and has one entry for each axis: (z, y, x) for a stack, or (y, x) for
    the plane in focus. The sample is taken to have the immersion medium's refractive index. A
    confocal PSF is that of a closed pinhole. A PSF has at most 67 million voxels.

    Returns
    -------
    psf
        float32. It sums to 1, and its focus is at ``shape // 2``.

    Examples
    --------
    >>> psf = gt.theoretical_psf(
    ...     spacing=(0.2, 0.1, 0.1), wavelength=0.52, na=1.2, refractive_index=1.33, kind="confocal"
    ... )
    >>> psf.shape
    (23, 23, 23)
    """

    name = "theoretical_psf"
    title = "Theoretical PSF"
    takes = None
    outputs = {"psf": Kind.IMAGE}
    has_statistics = True

    wavelength = Number(
        REQUIRED,
        "Of the emitted light in vacuum, in the units of the voxel size: 0.52 for green in µm.",
        minimum=0,
        above_minimum=True,
        usual=(0.35, 0.8),
    )
    na = Number(
        REQUIRED, "The objective's numerical aperture.", minimum=0.01, maximum=4, usual=(0.1, 1.5)
    )
    refractive_index = Number(
        REQUIRED,
        "Of the immersion medium: 1 for air, 1.33 for water, 1.515 for oil.",
        minimum=1,
        maximum=4,
        usual=(1, 1.6),
    )
    kind = Choice("widefield", "The kind of microscope.", ("widefield", "confocal"))
    shape = optional(Shape(None, "By default, odd and large enough for the first few rings."))

    def prepare(self) -> None:
        if self.na > self.refractive_index:
            raise ValueError(
                f"na must be at most refractive_index, {self.refractive_index:g}, not {self.na:g}"
            )
        if self.shape is not None and 0 in self.shape:
            raise ValueError(f"shape must be at least 1 along each axis, not {self.shape}")
        is_confocal = self.kind == "confocal"
        self._optics = Optics(self.wavelength, self.na, self.refractive_index, is_confocal)

    def describe(self) -> Layout:
        usual = zip(self._optics.usual_reach(self.source.ndim), self.spacing, strict=True)
        shape = self.shape or tuple([2 * math.ceil(min(r / step, 1e9)) + 1 for r, step in usual])
        reach = [n / 2 * step for n, step in zip(shape, self.spacing, strict=True)]
        turns = self._optics.turns(sum(reach[:-2]), math.hypot(*reach[-2:]))
        if math.prod(shape) > MOST_PSF_VOXELS or turns > _MOST_TURNS:
            raise ValueError(
                f"shape {shape} at spacing {self.spacing} is too large for wavelength "
                f"{self.wavelength:g}: a PSF has at most {MOST_PSF_VOXELS:,} voxels and "
                f"{_MOST_TURNS} × wavelength / na of radius. Give wavelength in the units of "
                "spacing, or a smaller shape."
            )
        return replace(super().describe(), shape=shape, spacing=self.spacing)

    def statistics(self, volume: Volume) -> NDArray[np.float32]:
        return self._optics.sampled(self.output.shape, self.spacing)


theoretical_psf = declare(TheoreticalPsf)
