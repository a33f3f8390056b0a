"""Deconvolution."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...engine import DeviceArray
from ...execution import Box, Kind, Tile, Volume, declare
from ...execution.declaration.parameters import Callback, Choice, Context, Integer, optional
from ._deconvolution import Deconvolution
from ._richardson_lucy_solver import Domain, Settings, Solver
from ._stopping import best_iterations


class Iterations(Integer):
    """A number, or 0 for "auto", which a widget's field gives as None."""

    annotation = 'int | Literal["auto"]'

    @property
    def allowed(self) -> str:
        return f"{super().allowed} or 'auto'"

    def check(self, value: Any, call: Context) -> int:
        is_auto = value is None or (isinstance(value, str) and value == "auto")
        return 0 if is_auto else super().check(value, call)


@dataclass
class _Shared:
    """What all the tiles of one volume agree on."""

    settings: Settings
    planned: int
    iterations: int  # as many as the first tile did, since a callback may stop it early


class RichardsonLucy(Deconvolution):
    """Undo the blur of a known point spread function (PSF) by Richardson-Lucy iterations.

    The estimate starts flat. The PSF is normalised, and its centre is at ``shape // 2``. Negative
    values in the image and the PSF count as zero; NaN and infinity are refused. An image that is
    too large for the device is cut into overlapping tiles, which changes the result slightly. The
    manual's page on deconvolution says how much, and what memory it needs.

    With ``iterations="auto"``, each volume gets the number that `choose_iterations` returns. A
    `callback` sees it too, as the last iteration.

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
    synonyms = ("deconvolve", "deblur", "sharpen", "restore", "PSF")
    outputs = {"deconvolved": Kind.IMAGE}

    iterations = Iterations(
        20,
        "More iterations give a sharper and noisier result. 'auto' stops where more would fit "
        "noise.",
        minimum=1,
        maximum=100_000,
        usual=(1, 200),
    ).shown(start="auto")
    edges = Choice(
        "extend",
        "What lies outside the image: 'extend' estimates it too, so that edges do not ring; "
        "'zero' takes it to be dark, as scikit-image does.",
        ("extend", "zero"),
    ).shown("outside", advanced=True, words={"extend": "estimated", "zero": "dark"})
    callback = optional(
        Callback(
            None,
            "Called as ``callback(iteration, estimate, fit)`` after each iteration of each "
            "volume, counting from 1. `estimate` is a `DeviceArray`; `fit` is the mean "
            "I-divergence from the image, where lower is better. Return True to stop and keep the "
            "estimate. In a tiled volume it sees the first tile, and the others stop where it did.",
        )
    )

    @cached_property
    def _overlap(self) -> list[int]:
        plain = self._as_plain(self.iterations or self._most_chosen)
        # Smoothing also couples neighbours along an axis that the PSF does not blur.
        smoothing = math.ceil(8 * math.sqrt(min(self.tv * plain, 16)))
        return [max(reach, smoothing) for reach in self._psf.influence(plain)]

    def statistics(self, volume: Volume) -> _Shared:
        settings = self._settings(volume)
        planned = self.iterations or best_iterations(volume, self._psf, settings, self._most_chosen)
        return _Shared(settings, planned, planned)

    def region(self, target: Box) -> Box:
        if target.shape == self.source.shape:
            return target
        return target.grown(self._overlap).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return Solver.scratch(
            self._domain(source), self._psf, self.accelerate, self.callback is not None
        )

    def compute(self, tile: Tile) -> DeviceArray:
        shared: _Shared = tile.statistics
        solver = Solver(tile.data, self._psf, self._domain(tile.source), shared.settings)
        is_first = not any(tile.target.start)
        callback = self.callback if is_first else None
        iterations = shared.planned if is_first else shared.iterations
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
