"""The iterations of Richardson-Lucy on one tile."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...engine import DeviceArray, ceil_div, empty, keep, kernels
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
    def __init__(self, image: DeviceArray, psf: Psf, domain: Domain, settings: Settings) -> None:
        self._domain, self._settings = domain, settings
        self._grid = grid = domain.grid
        self._background = min(settings.background / settings.unit, 1e30)
        self._program = kernels("restoration/richardson_lucy")
        self._spectrum = grid.spectrum(psf.weights, psf.key)
        self._data = grid.place(image, domain.data.start, lowest=0, scale=1 / settings.unit)
        self._factors = keep(("window", grid.shape, psf.key, domain.seen), self._window_factors)
        if domain.is_closed and psf.weights[tuple(psf.before)] < _LEAST_REACH:
            self._drop_unreached()
        self._estimate = grid.box((), domain.unknown.shape, settings.start / settings.unit)

    @staticmethod
    def scratch(domain: Domain, accelerate: bool, reports_fit: bool) -> list[int]:
        # Always the spectrum, factors, data, estimate and work. Acceleration adds the extrapolated
        # guess, and the fit adds the blurred estimate.
        return [*domain.grid.scratch(5 + accelerate + reports_fit), 4 * _MOST_SUMS]

    def iterations(self) -> Iterator[None]:
        """Improve the estimate for ever, pausing after each iteration."""
        is_plain = not (self._settings.accelerate or self._settings.tv)
        return self._plain_iterations() if is_plain else self._general_iterations()

    def estimate(self, box: Box) -> DeviceArray:
        corner = box.within(self._domain.unknown).start
        return self._grid.cut_out(self._estimate, corner, box.shape, self._settings.unit)

    def fit(self) -> float:
        """The mean I-divergence between the data and the blurred estimate."""
        blurred, box = self._grid.empty(), self._domain.data
        self._grid.fft.convolve(self._estimate, self._spectrum, blurred)
        length, group = blurred.size, self._program.group
        groups = min(length // group, _MOST_SUMS)
        run, sums = ceil_div(length, groups * group), empty(groups)
        self._program.launch(
            "divergence",
            groups * group,
            data=self._data,
            blurred=blurred,
            background=self._background,
            lowest=_LEAST_MODEL,
            grid=self._grid.argument,
            start=as_3d(box.start, 0),
            stop=as_3d(box.stop, 1),
            run=run,
            sums=sums,
            work=100 * run,
        )
        total = float(np.asarray(sums, np.float64).sum())
        return max(total, 0) / box.size * self._settings.unit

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
        weights = [min(settings.spacing) / step for step in settings.spacing]
        softness = 4 * settings.tv * sum(weight**2 for weight in weights)
        for done in itertools.count():
            grid.fft.step(work, Step.LOAD, guess)
            self._back_project_ratio(work, done)
            grid.fft.step(work, Step.STORE, work)
            # A fixed schedule, close to the step that Biggs and Andrews measure from the data.
            # Theirs would differ from tile to tile.
            momentum = min(done / (done + 2), _MOST_MOMENTUM)
            self._program.launch(
                "update",
                work.size,
                signal=work,
                guess=guess,
                factors=self._factors,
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
        # The background is normally added to the model. Voxels dimmer than it then fade only as
        # 1 / iterations, so the first iteration subtracts it from the data instead.
        subtracted = 0 if done else self._background
        offset = self._background - subtracted
        fft = self._grid.fft
        fft.multiply(work, self._spectrum)
        fft.step(
            work, Step.RATIO, self._data, subtracted=subtracted, offset=offset, lowest=_LEAST_MODEL
        )
        fft.multiply(work, self._spectrum, adjoint=True)

    def _window_factors(self) -> DeviceArray:
        window = self._grid.box(*self._domain.seen, 1)
        self._grid.fft.convolve(window, self._spectrum, window, adjoint=True)
        self._program.launch("invert_window", window.size, window=window, lowest=_LEAST_WINDOW)
        return window

    def _drop_unreached(self) -> None:
        """Zero the data that no voxel of the estimate is blurred onto, as with an off-centre PSF.

        Its ratio to the model would be huge, and the FFT's rounding would spread that everywhere.
        """
        reached = self._grid.box((), self._domain.unknown.shape, 1)
        self._grid.fft.convolve(reached, self._spectrum, reached)
        self._program.launch(
            "drop_unreached", reached.size, data=self._data, reached=reached, lowest=_LEAST_REACH
        )
