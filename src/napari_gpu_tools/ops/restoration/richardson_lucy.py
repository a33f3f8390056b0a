"""Deconvolution."""

import math
from dataclasses import dataclass
from functools import cached_property

from ...engine import DeviceArray
from ...engine.fft.grid import unit_for
from ...execution import (
    Box,
    Kind,
    Operation,
    Tile,
    Volume,
    declare,
)
from ...execution.declaration.parameters import (
    REQUIRED,
    Callback,
    Choice,
    Flag,
    Integer,
    Number,
    optional,
)
from ..statistics._extent import finite_extent
from ._blur import Psf, PsfInput
from ._richardson_lucy_solver import Domain, Settings, Solver

_LEAST_START = 1e-4  # of the peak, so that the first model is well above rounding noise


@dataclass
class _Shared:
    """What all the tiles of one volume agree on."""

    settings: Settings
    iterations: int  # as many as the first tile did, since a callback may stop it early


class RichardsonLucy(Operation):
    """Undo the blur of a known point spread function (PSF) by Richardson-Lucy iterations.

    The estimate starts flat. The PSF is normalised, and its centre is at ``shape // 2``. Negative
    values in the image and the PSF count as zero; NaN and infinity are refused. The device holds
    five float32 copies of the image padded by the PSF, or six with `accelerate`. A larger image
    is cut into overlapping tiles, which changes the result by under 1 % of its peak, or 3 % with
    `accelerate`.

    Returns
    -------
    deconvolved
        float32, in the input's units, and never negative.

    Examples
    --------
    >>> psf = np.outer([1, 2, 1], [1, 2, 1])
    >>> blurred = np.pad(psf * 10, 8)
    >>> int(blurred.max()), round(float(gt.richardson_lucy(blurred, psf, 200).max()), -1)
    (40, 160.0)
    """

    name = "richardson_lucy"
    title = "Richardson-Lucy deconvolution"
    menu = "filter"
    positional = ("psf", "iterations")
    is_slow = True
    uses_spacing = True
    outputs = {"deconvolved": Kind.IMAGE}
    has_statistics = True

    psf = PsfInput(
        REQUIRED,
        "The image of one point, at the image's voxel size. It may have a C axis, with one for "
        "each channel.",
    )
    iterations = Integer(
        20,
        "More iterations give a sharper and noisier result.",
        minimum=1,
        maximum=100_000,
        usual=(1, 200),
    )
    edges = Choice(
        "extend",
        "What lies outside the image: 'extend' estimates it too, so that edges do not ring; "
        "'zero' takes it to be dark, as scikit-image does.",
        ("extend", "zero"),
    )
    accelerate = Flag(
        False, "Extrapolate each step, so that about 25 iterations do the work of 100."
    )
    background = Number(
        0,
        "A constant level in the image, such as the camera's offset. The result is without it.",
        minimum=0,
        usual=(0, 1000),
    )
    tv = Number(
        0,
        "The weight of total-variation smoothing, which damps noise and keeps edges. Try 0.002.",
        minimum=0,
        maximum=0.1,
        usual=(0, 0.02),
    )
    callback = optional(
        Callback(
            None,
            "Called as ``callback(iteration, estimate, fit)`` after each iteration of each "
            "volume, counting from 1. `estimate` is a `DeviceArray`; `fit` is the mean "
            "I-divergence from the image, where lower is better. Return True to stop and keep the "
            "estimate. In a tiled volume it sees the first tile, and the others stop where it did.",
        )
    )

    def prepare(self) -> None:
        self._psf = Psf(self.psf)

    @cached_property
    def _overlap(self) -> list[int]:
        plain = max(self.iterations, self.iterations**2 / 6 if self.accelerate else 0)
        # Smoothing also couples neighbours along an axis that the PSF does not blur.
        smoothing = math.ceil(8 * math.sqrt(min(self.tv * plain, 16)))
        return [max(reach, smoothing) for reach in self._psf.influence(plain)]

    def statistics(self, volume: Volume) -> _Shared:
        extent = finite_extent(volume)
        if extent.count < volume.whole.size:
            raise ValueError(
                "image must be finite to be deconvolved, but it holds NaN or infinity. Replace "
                "those pixels first, for example with numpy.nan_to_num."
            )
        peak = max(extent.high, 0)
        mean = extent.mean if math.isfinite(extent.mean) else peak  # its sum can overflow
        start = max(mean - self.background, _LEAST_START * peak)
        options = (self.background, self.accelerate, self.tv, self.spacing)
        return _Shared(Settings(unit_for(peak), start, *options), self.iterations)

    def region(self, target: Box) -> Box:
        if target.shape == self.source.shape:
            return target
        return target.grown(self._overlap).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return Solver.scratch(self._domain(source), self.accelerate, self.callback is not None)

    def compute(self, tile: Tile) -> DeviceArray:
        shared: _Shared = tile.statistics
        solver = Solver(tile.data, self._psf, self._domain(tile.source), shared.settings)
        is_first = not any(tile.target.start)
        callback = self.callback if is_first else None
        iterations = self.iterations if is_first else shared.iterations
        for done, _ in enumerate(solver.iterations(), 1):
            tile.progress(done / iterations)
            wants_stop = callback and callback(done, solver.estimate(tile.target), solver.fit())
            if wants_stop or done == iterations:
                shared.iterations = done
                break
        return solver.estimate(tile.target)

    def _domain(self, source: Box) -> Domain:
        return Domain(source, self._psf, self.source.shape if self.edges == "zero" else None)


richardson_lucy = declare(RichardsonLucy)
