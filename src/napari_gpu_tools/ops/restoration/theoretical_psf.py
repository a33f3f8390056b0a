"""A point spread function from the optics."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import Kind, Layout, Volume, as_3d, declare
from ...execution.declaration.parameters import (
    REQUIRED,
    Choice,
    Number,
    Shape,
    Wavelength,
    optional,
)
from ._optics import Optics
from ._psf import MOST_PSF_VOXELS, MakesPsf
from ._psf_sampler import PsfSampler, farthest

_MOST_TURNS = 1000
# The kinds of microscope that each of these parameters is for.
KINDS_OF = {
    "pinhole": ("confocal",),
    "excitation": ("confocal", "light-sheet"),
    "sheet_na": ("light-sheet",),
    "skew_angle": ("light-sheet",),
}


def _index(default: Any, doc: str) -> Number:
    return Number(default, doc, minimum=1, maximum=4, usual=(1, 1.6))


class TheoreticalPsf(MakesPsf):
    """The point spread function of an ideal objective, by scalar diffraction theory.

    `spacing` is required, and has one entry for each axis: (z, y, x) for a stack, or (y, x) for
    the plane in focus. All lengths are in its units. A PSF has at most 67 million voxels.

    With `sample_index` and `depth`, it has the spherical aberration of Gibson and Lanni's model.
    Z is then the objective's movement into the sample, and the brightest plane is the middle one.
    A light sheet is a Gaussian beam at its waist, which is ``excitation / (π·sheet_na)``.

    Returns
    -------
    psf
        float32. It sums to 1, and its focus is at ``shape // 2``.

    See Also
    --------
    read_optics : The arguments that a file states.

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
    synonyms = ("point spread function", "optics", "objective", "deconvolution", "Gibson-Lanni")
    takes = None
    outputs = {"psf": Kind.IMAGE}
    has_statistics = True

    wavelength = Wavelength(REQUIRED, "Of the emitted light in vacuum.")
    na = Number(
        REQUIRED, "The objective's numerical aperture.", minimum=0.01, maximum=4, usual=(0.1, 1.5)
    ).shown("NA")
    refractive_index = _index(
        REQUIRED, "Of the immersion medium: 1 for air, 1.33 for water, 1.515 for oil."
    ).shown("immersion index")
    kind = Choice(
        "widefield", "The kind of microscope.", ("widefield", "confocal", "light-sheet")
    ).shown("microscope")
    shape = optional(
        Shape(None, "By default, odd and large enough for the first few rings.")
    ).shown(advanced=True)
    image_shape = optional(
        Shape(
            None,
            "Of the image to deconvolve. The default shape is then no larger, as far as that "
            "leaves the central lobe whole.",
        )
    ).shown(advanced=True)
    sample_index = optional(
        _index(None, "The sample's refractive index. By default, the immersion medium's.")
    ).shown(advanced=True)
    depth = Number(
        0,
        "How far the point lies behind the coverslip, in the units of the voxel size. It matters "
        "only with another `sample_index`.",
        minimum=0,
    ).shown(advanced=True)
    excitation = optional(
        Wavelength(None, "Of a confocal's or a light sheet's laser. By default, as emitted.")
    )
    pinhole = optional(
        Number(
            None,
            "A confocal pinhole's diameter in Airy units. By default it is closed.",
            minimum=0,
            maximum=20,
            usual=(0, 3),
        )
    ).shown("pinhole (AU)")
    sheet_na = optional(
        Number(
            None,
            "The numerical aperture that forms a light sheet.",
            minimum=0.001,
            maximum=1.5,
            usual=(0.02, 0.6),
        )
    ).shown("sheet NA")
    skew_angle = optional(
        Number(
            None,
            "For a stage-scanned light-sheet stack that is yet to be deskewed: the angle that "
            "`deskew` takes. The PSF is then as skewed as the stack.",
            minimum=-179,
            maximum=179,
            usual=(10, 80),
        )
    )
    along = Choice("Y", "The axis along which a skewed stack drifts.", ("Y", "X")).shown(
        "drifts along", advanced=True
    )
    pinhole.hint, sheet_na.hint, skew_angle.hint = "closed", "", "none"

    def prepare(self) -> None:
        if self.na > self.refractive_index:
            raise ValueError(
                f"na must be at most refractive_index, {self.refractive_index:g}, not {self.na:g}"
            )
        for name in ("shape", "image_shape"):
            if 0 in (shape := getattr(self, name) or ()):
                raise ValueError(f"{name} must be at least 1 along each axis, not {shape}")
        for name, kinds in KINDS_OF.items():
            if getattr(self, name) is not None and self.kind not in kinds:
                raise ValueError(f"{name} is for kind {' or '.join(kinds)}, not {self.kind}")
        if self.kind == "light-sheet" and self.sheet_na is None:
            raise ValueError("A light sheet needs sheet_na, the numerical aperture that forms it.")
        self._optics = Optics(
            self.kind,
            self.wavelength,
            self.excitation or self.wavelength,
            self.na,
            self.refractive_index,
            self.sample_index or self.refractive_index,
            self.depth,
            self.pinhole or 0,
            self.sheet_na,
        )
        self._steps, self._drift = list(as_3d(self.spacing, 0.0)), [0.0, 0.0]
        if self.skew_angle is not None:
            if self.source.ndim != 3 or abs(self.skew_angle) < 1:
                raise ValueError("skew_angle needs three axes, and 1 to 179 degrees either way")
            turn = math.radians(abs(self.skew_angle))
            drift = math.copysign(self._steps[0], self.skew_angle) * math.cos(turn)
            self._drift["YX".index(self.along)] = drift
            self._steps[0] *= math.sin(turn)

    def describe(self) -> Layout:
        shape = self.shape or self._automatic_shape()
        full = as_3d(shape, 1)
        radius = farthest(full, self._steps, self._drift)
        turns = self._optics.turns(full[0] // 2 * self._steps[0], radius)
        if self._optics.focal_spread / self._optics.axial_zero > _MOST_TURNS / 2:
            raise ValueError(
                f"depth {self.depth:g} is too deep for a focus to form at this sample_index. Give "
                "it in the units of spacing."
            )
        if math.prod(shape) > MOST_PSF_VOXELS or turns > _MOST_TURNS:
            raise ValueError(
                f"shape {shape} at spacing {self.spacing} is too large for wavelength "
                f"{min(self._optics.colours):g}: a PSF has at most {MOST_PSF_VOXELS:,} voxels and "
                f"{_MOST_TURNS} × wavelength / na of radius. Give wavelength in the units of "
                "spacing, or a smaller shape."
            )
        return replace(super().describe(), shape=shape, spacing=self.spacing)

    def chosen(self, statistics: Any) -> Mapping[str, Any]:
        return {"shape": self.output.shape}

    def statistics(self, volume: Volume) -> NDArray[np.float32]:
        shape = self.output.shape
        sampler = PsfSampler(self._optics, as_3d(shape, 1), self._steps, self._drift)
        return sampler.sampled().reshape(shape)

    def _automatic_shape(self) -> tuple[int, ...]:
        optics = self._optics
        usual = self._shape_for(*optics.usual_reach(self.source.ndim == 3))
        if self.image_shape is None:
            return usual
        cores = self._shape_for(optics.axial_zero, optics.airy_radius)
        # Light never has further to go than from one face to the other.
        limits = [
            min(max(n - 1 + n % 2, core), 2 * n - 1)
            for n, core in zip(self.image_shape, cores, strict=True)
        ]
        return tuple(map(min, usual, limits))

    def _shape_for(self, defocus: float, radius: float) -> tuple[int, ...]:
        planes = defocus / self._steps[0] if self._steps[0] else 0
        reaches = [defocus, *[radius + planes * abs(by) for by in self._drift]]
        pairs = zip(reaches[-self.source.ndim :], self._steps[-self.source.ndim :], strict=True)
        return tuple([2 * math.ceil(min(reach / step, 1e9)) + 1 for reach, step in pairs])


theoretical_psf = declare(TheoreticalPsf)
