"""Point spread functions (PSFs), from the optics or from the image of a bead.

A PSF is a table of weights for other operations, and is worked out on the host in float64.
"""

import functools
import math
from dataclasses import replace
from types import MappingProxyType
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..engine import DeviceArray, upload
from ..execution import Box, Image, Layout, Operation, Tile, Volume, declare
from ..execution.axes import SPATIAL_LETTERS
from ..execution.functions import ArrayFunction
from ..execution.parameters import REQUIRED, Choice, Flag, Number, Shape, optional
from ..execution.tiling import plan_tiles
from .geometry import PositivePerAxis
from .psf_measured import centred, isolated
from .psf_optics import Optics

__all__ = ["prepare_psf", "theoretical_psf"]

_MOST_VOXELS = 2**26
_MOST_TURNS = 1000


class _MakesPsf(Operation):
    """`statistics` makes the whole PSF, and a tile is a part of it."""

    menu = "filter"
    uses_spacing = True

    def region(self, target: Box) -> Box:
        return Box.whole([min(n, 1) for n in self.source.shape])

    def compute(self, tile: Tile) -> DeviceArray:
        return upload(tile.statistics[tile.target.slices])


class TheoreticalPsf(_MakesPsf):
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

    title = "Theoretical PSF"
    takes = None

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
        if math.prod(shape) > _MOST_VOXELS or turns > _MOST_TURNS:
            raise ValueError(
                f"shape {shape} at spacing {self.spacing} is too large for wavelength "
                f"{self.wavelength:g}: a PSF has at most {_MOST_VOXELS:,} voxels and "
                f"{_MOST_TURNS} × wavelength / na of radius. Give wavelength in the units of "
                "spacing, or a smaller shape."
            )
        return replace(super().describe(), shape=shape, spacing=self.spacing)

    def statistics(self, volume: Volume) -> NDArray[np.float32]:
        return self._optics.sampled(self.output.shape, self.spacing)


class PreparePsf(_MakesPsf):
    """Turn the image of a bead into a point spread function.

    The background is removed, and the brightest bead is trimmed to where it stands out of the
    noise, resampled, and centred on its peak. The trimmed margin is cut off, except where the
    shape must be known beforehand: in a widget, with `out` or looped axes, and for lazy arrays.
    There it holds zeros, which cost `richardson_lucy` nothing. A PSF has at most 67 million voxels.

    Returns
    -------
    psf
        float32, of odd lengths. It sums to 1, and its peak is at ``shape // 2``.

    Examples
    --------
    >>> gt.prepare_psf([10, 10, 20, 40, 10, 10, 10, 10])
    array([0.25, 0.75, 0.  ], dtype=float32)
    """

    title = "Prepare measured PSF"
    takes = "measured"
    fixed_in_workflows = MappingProxyType({"keep_margin": True})

    background = optional(
        Number(None, "The level to remove. By default, the median of the rim.", usual=(0, 1000))
    )
    to_spacing = optional(
        PositivePerAxis(
            None, "The voxel size of the image to deconvolve, if not the bead's.", usual=(0.01, 2)
        )
    )
    keep_margin = Flag(False, "Keep the trimmed margin, as zeros.")

    def prepare(self) -> None:
        if not 0 < self.source.size <= _MOST_VOXELS:
            raise ValueError(
                f"measured must have from 1 to {_MOST_VOXELS:,} voxels, not shape "
                f"{self.source.shape}. Crop it around one bead."
            )
        self._own_spacing = self.given_spacing or self.source.spacing
        self._steps = [1.0] * self.source.ndim
        if self.to_spacing is not None:
            if self._own_spacing is None:
                raise ValueError("to_spacing needs spacing, the voxel size of the measured image")
            pairs = zip(self.to_spacing, self._own_spacing, strict=True)
            self._steps = [new / old for new, old in pairs]

    def describe(self) -> Layout:
        lengths = zip(self.source.shape, self._steps, strict=True)
        shape = tuple([int(min(n / step, 1e9)) | 1 for n, step in lengths])
        if math.prod(shape) > _MOST_VOXELS:
            raise ValueError(
                f"to_spacing must give at most {_MOST_VOXELS:,} voxels, but {self.to_spacing} "
                f"gives shape {shape}"
            )
        spacing = self.source.spacing
        if spacing is not None:
            spacing = tuple([old * step for old, step in zip(spacing, self._steps, strict=True)])
        return replace(super().describe(), shape=shape, spacing=spacing, origin=None)

    def statistics(self, volume: Volume) -> NDArray[np.float32]:
        measured = np.empty(volume.shape)
        for box in plan_tiles(volume.whole, volume.need):
            measured[box.slices] = np.asarray(volume.read(box))
        if not np.isfinite(measured).all():
            raise ValueError("measured must be finite, but it holds NaN or infinity")
        return centred(isolated(measured, self.background), self._steps, self.output.shape)


def _cutting_off_zeros(function: ArrayFunction) -> ArrayFunction:
    """A declaration gives its shape without seeing pixels, so the margin is cut off afterwards."""

    @functools.wraps(function)
    def cutting(*args: Any, **options: Any) -> Any:
        psf = function(*args, **options)
        data, axes = (psf.data, psf.axes) if isinstance(psf, Image) else (psf, options.get("axes"))
        is_looped = not set((axes or "").upper()) <= set(SPATIAL_LETTERS)
        is_plain = isinstance(data, np.ndarray | DeviceArray) and options.get("out") is None
        if is_looped or not is_plain or options.get("keep_margin"):
            return psf
        used = zip(np.nonzero(np.asarray(data)), data.shape, strict=True)
        margins = [(min(int(at.min()), n - 1 - int(at.max())), n) for at, n in used]
        data = data[tuple([slice(margin, n - margin) for margin, n in margins])].copy()
        return replace(psf, data=data) if isinstance(psf, Image) else data

    return cast("ArrayFunction", cutting)


theoretical_psf = declare(TheoreticalPsf)
prepare_psf = _cutting_off_zeros(declare(PreparePsf))
