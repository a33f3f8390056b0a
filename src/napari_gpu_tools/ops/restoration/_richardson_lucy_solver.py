"""The iterations of Richardson-Lucy on one tile."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine import DeviceArray, Program, ceil_div, empty, keep, kernels
from ...engine.fft.grid import Grid
from ...engine.fft.transform import Step
from ...execution import Box, as_3d
from ._blur import Psf

# Signals are scaled to a peak near 1, where the FFT's rounding noise is about 1e-7.
_LEAST_MODEL = 2**-24
_LEAST_ESTIMATE = 1e-18  # under this a voxel is zero, as subnormal numbers stall a CPU
_LEAST_WINDOW = 1e-4
_LEAST_REACH = 1e-5
_MOST_MOMENTUM = 0.98
_MOST_SUMS = 4096
# How much of the boost the first iterations take, and then the others. From a flat start it would
# overshoot a noisy image's best estimate at once, and ring where bright meets dark. Later, more of
# a mild filter amplifies less noise than less of a sharp one.
_BOOSTS = (0, 0.8, 1.3)
KNOWN_SHARE = 7 / 8  # of the voxels, where some are hidden


class Domain:
    """Where a tile's estimate and data lie in a grid that is padded so that nothing wraps.

    Past an open face, the estimate goes on as far as it has any effect on the data. Past a
    closed one, it is zero, and so is the data as far as the estimate reaches.
    """

    def __init__(self, source: Box, psf: Psf, closed_at: Sequence[int] | None) -> None:
        """`closed_at` is the image's shape if its own faces are closed. Cuts are always open."""
        unknown, seen = source.grown(psf.after, psf.before), source
        if closed_at is not None:
            low = [start == 0 for start in source.start]
            high = [stop == n for stop, n in zip(source.stop, closed_at, strict=True)]
            unknown = unknown.grown(_where(low, psf.after, -1), _where(high, psf.before, -1))
            seen = seen.grown(_where(low, psf.before, 1), _where(high, psf.after, 1))
        self.unknown = unknown
        # The PSF lies in the grid's corner, which shifts the blurred estimate by its centre.
        blurred = unknown.grown(psf.before, psf.after)
        self.data, self.seen = source.within(blurred), seen.within(blurred)
        unwrapped = [n - start for n, start in zip(blurred.shape, self.seen.start, strict=True)]
        self.grid = Grid(list(map(max, self.seen.stop, unwrapped)))
        self.is_closed = closed_at is not None


def _where(chosen: Sequence[bool], lengths: Sequence[int], sign: int) -> list[int]:
    return [sign * n * is_chosen for is_chosen, n in zip(chosen, lengths, strict=True)]


@dataclass(frozen=True)
class Settings:
    """In the image's units. Signals are held in multiples of `unit`."""

    unit: float
    start: float
    background: float
    accelerate: bool
    tv: float
    spacing: tuple[float, ...]


class Solver:
    def __init__(
        self,
        image: DeviceArray,
        psf: Psf,
        domain: Domain,
        settings: Settings,
        known: DeviceArray | None = None,
    ) -> None:
        """`known` is 1 for the voxels that count, if not all do. The image is 0 at the others."""
        self._domain, self._settings = domain, settings
        self._grid = grid = domain.grid
        self._background = min(settings.background / settings.unit, 1e30)
        self._spectrum = grid.spectrum(psf.weights, psf.key)
        self._data = grid.place(image, domain.data.start, lowest=0, scale=1 / settings.unit)
        key = ("window", grid.shape, psf.key, domain.seen)
        # No lambda: a traceback would keep its closure, and so this solver's memory.
        self._factors = (
            keep(key, self._window_factors) if known is None else self._window_factors(known)
        )
        self._boost = None if psf.boost is None else grid.spectrum(psf.boost, (psf.key, "boost"))
        self._taper = None if psf.boost is None else self._edge_taper(psf, known)
        if domain.is_closed and psf.weights[tuple(psf.before)] < _LEAST_REACH:
            self._drop_unreached()
        self._estimate = grid.box((), domain.unknown.shape, settings.start / settings.unit)

    @property
    def _program(self) -> Program:
        """Plain iterations never ask for it, and so do not wait for it to be built."""
        return kernels("restoration/richardson_lucy")

    @staticmethod
    def scratch(domain: Domain, psf: Psf, accelerate: bool, more: int) -> list[int]:
        # Always the spectrum, factors, data, estimate and work. Acceleration adds the extrapolated
        # guess, and a boost its spectrum, taper and work. The fit needs one `more`.
        signals = 5 + accelerate + 3 * (psf.boost is not None) + more
        return [*domain.grid.scratch(signals), 4 * _MOST_SUMS]

    def iterations(self) -> Iterator[None]:
        """Improve the estimate for ever, pausing after each iteration."""
        is_plain = self._boost is None and not (self._settings.accelerate or self._settings.tv)
        return self._plain_iterations() if is_plain else self._general_iterations()

    def estimate(self, box: Box) -> DeviceArray:
        corner = box.within(self._domain.unknown).start
        return self._grid.cut_out(self._estimate, corner, box.shape, self._settings.unit)

    def fit(self) -> float:
        """The mean I-divergence between the data and the blurred estimate."""
        box = self._domain.data
        total = self.sum_of(
            "divergence",
            data=self._data,
            blurred=self.blurred(),
            lowest=_LEAST_MODEL,
            start=as_3d(box.start, 0),
            stop=as_3d(box.stop, 1),
        )
        return max(total, 0) / box.size * self._settings.unit

    def blurred(self, spectrum: DeviceArray | None = None) -> DeviceArray:
        """The estimate as a signal, convolved with the PSF or with another kernel of its shape."""
        blurred = self._grid.empty()
        self._grid.fft.convolve(
            self._estimate, self._spectrum if spectrum is None else spectrum, blurred
        )
        return blurred

    def sum_of(self, kernel: str, **arguments: Any) -> float:
        """The total from one of the kernels that compare a model with data."""
        length, group = self._estimate.size, self._program.group
        groups = min(length // group, _MOST_SUMS)
        run, sums = ceil_div(length, groups * group), empty(groups)
        self._program.launch(
            kernel,
            groups * group,
            background=self._background,
            grid=self._grid.argument,
            run=run,
            sums=sums,
            **arguments,
            work=100 * run,
        )
        return float(np.asarray(sums, np.float64).sum())

    def _plain_iterations(self) -> Iterator[None]:
        fft, work = self._grid.fft, self._grid.empty()
        fft.step(work, Step.LOAD, self._estimate)
        for done in itertools.count():
            self._back_project_ratio(work, done)
            fft.step(work, Step.UPDATE, self._estimate, self._factors, lowest=_LEAST_ESTIMATE)
            yield

    def _general_iterations(self) -> Iterator[None]:
        grid, settings, work = self._grid, self._settings, self._grid.empty()
        behind = self._estimate if settings.accelerate else None
        guess = self._estimate.copy() if settings.accelerate else self._estimate
        boosted = None if self._boost is None else grid.empty()
        weights = [min(settings.spacing) / step for step in settings.spacing]
        softness = 4 * settings.tv * sum(weight**2 for weight in weights)
        for done in itertools.count():
            grid.fft.step(work, Step.LOAD, guess)
            if boosted is None:
                self._back_project_ratio(work, done)
                grid.fft.step(work, Step.STORE, work)
            else:
                self._back_project_twice(work, boosted, done)
            # A fixed schedule, close to the step that Biggs and Andrews measure from the data.
            # Theirs would differ from tile to tile.
            momentum = min(done / (done + 2), _MOST_MOMENTUM)
            self._program.launch(
                "update",
                work.size,
                signal=work,
                guess=guess,
                factors=self._factors,
                boosted=boosted,
                boost=_BOOSTS[min(done, len(_BOOSTS) - 1)],
                lowest=_LEAST_ESTIMATE,
                grid=grid.argument,
                stop=as_3d(self._domain.unknown.shape, 1),
                tv=settings.tv,
                weights=as_3d(weights, 0.0),
                softness=softness,
                estimate=behind,
                momentum=momentum,
                work=400 if settings.tv else None,
            )
            guess, work = work, guess
            if not settings.accelerate:
                self._estimate = guess
            yield

    def _back_project_ratio(self, work: DeviceArray, done: int) -> None:
        fft = self._grid.fft
        fft.multiply(work, self._spectrum)
        fft.step(work, Step.RATIO, self._data, **self._ratio_terms(done))
        fft.multiply(work, self._spectrum, adjoint=True)

    def _back_project_twice(self, work: DeviceArray, boosted: DeviceArray, done: int) -> None:
        """The plain step, and apart from it what the unmatched back projector adds."""
        assert self._boost is not None
        fft = self._grid.fft
        fft.multiply(work, self._spectrum)
        fft.step(work, Step.STORE, work)
        self._program.launch(
            "ratio_and_misfit",
            work.size,
            signal=work,
            data=self._data,
            taper=self._taper,
            misfit=boosted,
            **self._ratio_terms(done),
        )
        fft.convolve(work, self._spectrum, work, adjoint=True)
        fft.convolve(boosted, self._boost, boosted, adjoint=True)

    def _ratio_terms(self, done: int) -> dict[str, Any]:
        # The background is normally added to the model. Voxels dimmer than it then fade only as
        # 1 / iterations, so the first iteration subtracts it from the data instead.
        subtracted = 0 if done else self._background
        offset = self._background - subtracted
        return {"subtracted": subtracted, "offset": offset, "lowest": _LEAST_MODEL}

    def _window_factors(self, known: DeviceArray | None = None) -> DeviceArray:
        grid, domain = self._grid, self._domain
        window = (
            grid.box(*domain.seen, 1) if known is None else grid.place(known, domain.data.start)
        )
        grid.fft.convolve(window, self._spectrum, window, adjoint=True)
        grid.invert(window, _LEAST_WINDOW)  # 0 marks a voxel that is left alone
        return window

    def _edge_taper(self, psf: Psf, known: DeviceArray | None) -> DeviceArray:
        grid, data = self._grid, self._domain.data
        taper = grid.box(*data, 1) if known is None else grid.place(known, data.start)
        self._program.launch(
            "taper_edges",
            taper.size,
            taper=taper,
            factors=self._factors,
            grid=grid.argument,
            centre=as_3d(psf.before, 0),
            share=1 if known is None else KNOWN_SHARE,
        )
        return taper

    def _drop_unreached(self) -> None:
        """Zero the data that no voxel of the estimate is blurred onto, as with an off-centre PSF.

        Its ratio to the model would be huge, and the FFT's rounding would spread that everywhere.
        """
        reached = self._grid.box((), self._domain.unknown.shape, 1)
        self._grid.fft.convolve(reached, self._spectrum, reached)
        self._program.launch(
            "drop_unreached", reached.size, data=self._data, reached=reached, lowest=_LEAST_REACH
        )
