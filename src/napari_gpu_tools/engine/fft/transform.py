"""Our FFT: convolution of one long real signal, in place, with no build for each length.

A real signal of length 2M is folded: its second half becomes the imaginary part of its first,
and sample n is twisted by exp(iπn/2M). A cyclic convolution of those M complex numbers is then a
real convolution in which whatever wraps around changes sign. Callers pad, so that nothing they
use has wrapped. Volumes are laid out as one such line by `grid.Grid`.
"""

import itertools
import math
from bisect import bisect_left
from collections.abc import Callable
from enum import IntEnum
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array.device_array import DeviceArray, table
from ..device.selection import keep, traits
from ..programs.program import Program, build_meanwhile, kernels

MOST_SAMPLES = 2**31 - 2**16  # kernels index a signal with an int

_WIDE = 16  # the columns of a work-group, and the radix of each pass's first stage
_RADICES = range(1, 11)  # of each pass's second stage
_OVERREAD = _WIDE * max(_RADICES)  # how far a narrow stage may read past the last table
_MOST_PASSES = 5
_WORK_PER_NUMBER = 100
# On a GPU, a program for one radix is a tenth quicker. Signals this long switch to it once built.
_LEAST_SPECIALISED = 2**23
_STORE, _CONVOLVE, _CORRELATE, _FORWARD, _INVERSE = range(5)  # what an inner pass does


class Step(IntEnum):
    """What the outermost pass does between one convolution's result and the next one's input."""

    LOAD = 0  # input = values
    STORE = 1  # values = result
    RATIO = 2  # input = max(values - subtracted, 0) / max(result + offset, lowest)
    # values *= result * factors, but kept where factors is 0, and 0 under lowest; input = values
    UPDATE = 3


def fft_program() -> Program:
    """The passes, and the kernels that carry volumes in and out. It serves every length."""
    device = traits()
    if device.is_cpu:
        return kernels("fft/fft", GROUP=1, LANES=8, RUN=256, ONLY_RADIX=0)
    return _builder_for(0, device.group)()


@cache
def _builder_for(radix: int, most_group: int) -> Callable[[], Program]:
    return partial(kernels, "fft/fft", GROUP=min(most_group, 128), LANES=1, RUN=1, ONLY_RADIX=radix)


class Fft:
    """The transform for a signal of at least `samples` values. Making one does no device work.

    A signal is `length` float32 values, with its two halves interleaved. An array may hold
    several signals in a row, each of which is then multiplied by a spectrum of its own.
    """

    def __init__(self, samples: int) -> None:
        self._radices = _radices_for(samples)
        self.length = _length_of(self._radices)
        self._passes: list[tuple[int, int, int]] = []  # radix, stride, offset of its tables
        stride, offset = self.length // 2, 0
        for radix in self._radices:
            stride //= _WIDE * radix
            self._passes.append((radix, stride, offset))
            offset += radix * (_WIDE * (1 + _WIDE) + stride)
        self.table_bytes = 8 * (offset + _OVERREAD)

    @property
    def spectrum_scale(self) -> float:
        """What a kernel is multiplied by before `to_spectrum`, as no pass normalises."""
        return 2 / self.length

    def to_spectrum(self, signal: DeviceArray) -> None:
        """Turn a kernel's signal into the spectrum that `multiply` takes."""
        self.step(signal, Step.LOAD, signal)
        for index in range(1, len(self._passes) - 1):
            self._launch("fft_inner", index, signal, action=_FORWARD, spectrum=None)
        self._launch("fft_inner", -1, signal, action=_STORE, spectrum=None)

    def convolve(
        self, source: DeviceArray, spectrum: DeviceArray, target: DeviceArray, adjoint: bool = False
    ) -> None:
        """Convolve one signal into another, which may be the same one."""
        self.step(target, Step.LOAD, source)
        self.multiply(target, spectrum, adjoint)
        self.step(target, Step.STORE, target)

    def step(
        self,
        work: DeviceArray,
        step: Step,
        values: DeviceArray,
        factors: DeviceArray | None = None,
        *,
        subtracted: float = 0,
        offset: float = 0,
        lowest: float = 0,
    ) -> None:
        """End the convolution that is under way in `work`, or start one, or both."""
        self._launch(
            "fft_outer",
            0,
            work,
            step=step,
            values=values,
            factors=factors,
            subtracted=subtracted,
            offset=offset,
            lowest=lowest,
        )

    def multiply(self, work: DeviceArray, spectrum: DeviceArray, adjoint: bool = False) -> None:
        """The passes of a convolution, or of its adjoint, that lie between two steps."""
        middle = range(1, len(self._passes) - 1)
        for index in middle:
            self._launch("fft_inner", index, work, action=_FORWARD, spectrum=None)
        action = _CORRELATE if adjoint else _CONVOLVE
        self._launch("fft_inner", -1, work, action=action, spectrum=spectrum)
        for index in reversed(middle):
            self._launch("fft_inner", index, work, action=_INVERSE, spectrum=None)

    def _launch(self, name: str, index: int, signal: DeviceArray, **arguments: Any) -> None:
        program = fft_program()
        if signal.size >= _LEAST_SPECIALISED:
            program = build_meanwhile(_builder_for(self._radices[index], program.group)) or program
        group, lanes = program.group, int(str(program.defines["LANES"]))
        tables = keep(("FFT tables", self._radices), self._tables)
        numbers = _WIDE * _WIDE * self._radices[index]
        groups = signal.size // 2 // numbers
        program.launch(
            name,
            groups * group,
            signal=signal,
            tables=tables,
            layout=(*self._passes[index], 1 - groups if index == -1 else 0),
            **arguments,
            work=_WORK_PER_NUMBER * numbers / group / lanes,
        )

    def _tables(self) -> DeviceArray:
        """For each pass, the twiddles between its stages, by lane, and by work-group."""
        parts = []
        for index, (radix, stride, _) in enumerate(self._passes):
            rows = _WIDE * radix
            wide, narrow = np.divmod(np.arange(rows), radix)
            twist = 0.25 if index == 0 else 0  # the fold shifts each frequency by a quarter
            turns = (wide + _WIDE * narrow + twist) / (rows * stride)  # of a row, for each column
            # Two small tables and a product are far cheaper than one large table of sines.
            fine = _phases(np.outer(np.arange(0, min(stride, _WIDE**2), _WIDE), turns))
            coarse = _phases(np.outer(np.arange(0, stride, _WIDE**2), turns))
            parts += [
                _phases((wide + twist) * narrow / rows),
                _phases(np.outer(turns, np.arange(_WIDE))),
                coarse[:, None] * fine,
            ]
        parts.append(np.zeros(_OVERREAD, complex))
        joined = np.concatenate([part.ravel() for part in parts], dtype=np.complex64)
        return table(joined.view(np.float32), np.float32)


def _phases(turns: NDArray[Any]) -> NDArray[np.complex128]:
    phases: NDArray[np.complex128] = np.exp(2j * np.pi * turns)
    return phases


def _length_of(radices: tuple[int, ...]) -> int:
    return 2 * _WIDE * math.prod(_WIDE * radix for radix in radices)


def _radices_for(samples: int) -> tuple[int, ...]:
    """The shortest transform among those of the fewest passes; the longest if none will do."""
    for passes in range(2, _MOST_PASSES + 1):
        lengths, plans = _plans(passes)
        if samples <= lengths[-1]:
            return plans[bisect_left(lengths, samples)]
    return plans[-1]


@cache
def _plans(passes: int) -> tuple[list[int], list[tuple[int, ...]]]:
    """Every length that this many passes reach, in order, and the most even radices for each."""
    choices = itertools.combinations_with_replacement(_RADICES, passes)
    best = {_length_of(radices): radices for radices in sorted(choices, key=sum, reverse=True)}
    lengths = sorted(best)
    return lengths, [best[length] for length in lengths]
