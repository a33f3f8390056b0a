"""A model of the optics, sampled at a stack's voxels on the device."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, ceil_div, empty, heartbeat, kernels, upload
from ...execution import Box
from ...execution.tiling.planning import Need, plan_tiles
from ._optics import Optics

_RADII_PER_NYQUIST = 16
_MOST_SUBSAMPLES = 25
_PLANES_TOGETHER = 16


def farthest(shape: Sequence[int], steps: Sequence[float], drift: Sequence[float]) -> float:
    """The greatest distance from the axis, in a stack whose planes each `drift` along Y and X."""
    sides = zip(shape[1:], steps[1:], drift, strict=True)
    return math.hypot(*[(n // 2 + 0.5) * step + shape[0] // 2 * abs(by) for n, step, by in sides])


class PsfSampler:
    """The PSF is round, so each plane is worked out along one radius, and its pixels from that."""

    def __init__(
        self, optics: Optics, shape: Sequence[int], steps: Sequence[float], drift: Sequence[float]
    ) -> None:
        self._optics, self._shape = optics, shape
        self._defocus = (np.arange(shape[0]) - shape[0] // 2) * steps[0]
        self._focus, radius = optics.focus(), farthest(shape, steps, drift)
        self._pupil = optics.pupil(optics.turns(-self._defocus[0], radius))
        nyquist, reach = min(optics.colours) / (4 * optics.na), radius + optics.pinhole_radius
        self._radii = math.ceil(_RADII_PER_NYQUIST * reach / nyquist) + 2
        self._unit = reach / (self._radii - 1)
        self._steps = np.divide([*steps[1:], *drift], self._unit).tolist()
        # A pixel too large for the rings collects the light over its area.
        within = itertools.product(*[_subsamples(step, nyquist) for step in steps[1:]], [1])
        self._pixel, self._pinhole = [
            np.divide(points, [self._unit, self._unit, 1]).astype(np.float32)
            for points in (list(within), optics.pinhole_points())
        ]

    def sampled(self) -> NDArray[np.float32]:
        """The PSF with its focus at ``shape // 2``, summing to 1."""
        psf = np.empty(self._shape, np.float32)
        for box in plan_tiles(Box.whole(self._shape), self._need):
            heartbeat()
            psf[box.slices] = np.asarray(self._voxels(box))
        psf /= psf.sum(dtype=np.float64)
        return psf

    def _need(self, box: Box) -> Need:
        planes, rings = box.shape[0], len(self._pupil.sines)
        tables = [8 * planes * rings, 4 * rings, self._pixel.nbytes, self._pinhole.nbytes]
        most = max(box.size, planes * self._radii, planes * rings)
        return Need.of([4 * box.size, *[4 * planes * self._radii] * 2, *tables], most)

    def _voxels(self, box: Box) -> DeviceArray:
        defocus, planes = self._defocus[box.slices[0]], box.shape[0]
        profiles = self._profiles(self._optics.colours[-1], defocus)
        if self._optics.kind == "confocal":
            _program().launch(
                "through_pinhole",
                profiles.size,
                excitation=profiles,
                emission=self._profiles(self._optics.wavelength, defocus),
                planes=planes,
                radii=self._radii,
                points=upload(self._pinhole),
                count=len(self._pinhole),
                work=30 * len(self._pinhole),
            )
        voxels = empty(box.shape)
        _program().launch(
            "fill_voxels",
            voxels.size,
            profiles=profiles,
            radii=self._radii,
            corner=[start - n // 2 for start, n in zip(box.start, self._shape, strict=True)],
            steps=self._steps,
            points=upload(self._pixel),
            count=len(self._pixel),
            target=voxels,
            shape=box.shape,
            work=30 * len(self._pixel) + 30,
        )
        return voxels

    def _profiles(self, wavelength: float, defocus: NDArray[Any]) -> DeviceArray:
        # Phases grow with the depth, so they are taken in float64, on the host.
        waves = self._pupil.waves(wavelength, self._focus + defocus)
        waves *= np.exp(-((defocus / self._optics.sheet_waist) ** 2))
        pitches = 2 * math.pi / wavelength * self._unit * self._pupil.sines
        profiles = empty((len(defocus), self._radii))
        _program().launch(
            "sum_rings",
            ceil_div(len(defocus), _PLANES_TOGETHER) * self._radii,
            waves=upload(waves.astype(np.complex64).view(np.float32)),
            pitches=upload(pitches.astype(np.float32)),
            rings=len(pitches),
            profiles=profiles,
            planes=len(defocus),
            radii=self._radii,
            work=200 * len(pitches),
        )
        return profiles


def _program() -> Program:
    return kernels("restoration/optics", PLANES=_PLANES_TOGETHER)


def _subsamples(step: float, nyquist: float) -> NDArray[Any]:
    count = 1 if step <= nyquist else min(2 * math.ceil(step / nyquist) + 1, _MOST_SUBSAMPLES)
    return (np.arange(count) - count // 2) * (step / count)
