"""A point spread function from the image of a bead."""

import math
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import Box, Kind, Layout, Volume, declare
from ...execution.declaration.parameters import (
    Choice,
    Flag,
    PositivePerAxis,
    optional,
)
from ._bead_field import find_beads
from ._beads import centred, isolated
from ._psf import MOST_PSF_VOXELS, MakesPsf, bead_background, bead_image, check_bead_image


class PreparePsf(MakesPsf):
    """Turn the image of one bead or several into a point spread function.

    The background is removed, and the brightest bead is trimmed to where it stands out of the
    noise, resampled, and centred on its peak. The trimmed margin is cut off, except where the
    shape must be known beforehand: in a widget, with `out` or looped axes, and for lazy arrays.
    There it holds zeros, which cost `richardson_lucy` nothing. A PSF has at most 67 million voxels.

    With ``beads="average"``, the beads that `measure_beads` marks as usable are first aligned to
    a fraction of a voxel and averaged. That function also gives their widths.

    Returns
    -------
    psf
        float32, of odd lengths. It sums to 1, and its peak is at ``shape // 2``.

    Examples
    --------
    >>> gt.prepare_psf([10, 10, 20, 40, 10, 10, 10, 10])
    array([0.25, 0.75, 0.  ], dtype=float32)
    """

    name = "prepare_psf"
    title = "Prepare measured PSF"
    synonyms = ("point spread function", "beads", "distil", "deconvolution")
    takes = "measured"
    fixed_in_workflows = MappingProxyType({"keep_margin": True})
    outputs = {"psf": Kind.IMAGE}
    has_statistics = trims = True

    background = bead_background()
    to_spacing = optional(
        PositivePerAxis(
            None, "The voxel size of the image to deconvolve, if not the bead's.", usual=(0.01, 2)
        ).shown("new voxel size")
    )
    keep_margin = Flag(False, "Keep the trimmed margin, as zeros.")
    beads = Choice(
        "brightest",
        "Take the brightest bead, or average all that are whole and stand alone.",
        ("brightest", "average"),
    ).shown(start="average")

    def prepare(self) -> None:
        check_bead_image(self.source)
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
        if math.prod(shape) > MOST_PSF_VOXELS:
            raise ValueError(
                f"to_spacing must give at most {MOST_PSF_VOXELS:,} voxels, but {self.to_spacing} "
                f"gives shape {shape}"
            )
        spacing = self.source.spacing
        if spacing is not None:
            spacing = tuple([old * step for old, step in zip(spacing, self._steps, strict=True)])
        return replace(super().describe(), shape=shape, spacing=spacing, origin=None)

    def statistics(self, volume: Volume) -> NDArray[np.float32]:
        if self.beads == "average":
            bead = find_beads(bead_image(volume), self.background).average()
        else:
            bead = isolated(bead_image(volume), self.background)
        return centred(bead, self._steps, self.output.shape)

    def trim(self, pixels: NDArray[Any]) -> Box:
        """Without the margin of zeros, but still centred."""
        used = zip(np.nonzero(pixels), pixels.shape, strict=True)
        margins = [min(int(at.min()), n - 1 - int(at.max())) for at, n in used]
        return Box.whole(pixels.shape).grown([0 if self.keep_margin else -n for n in margins])


prepare_psf = declare(PreparePsf)
