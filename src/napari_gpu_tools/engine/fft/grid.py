"""Volumes as the signals of an FFT.

A padded volume in C order is one line, and convolving two such lines convolves the volumes. So
no axis needs a length with small factors, and thin or long volumes cost the same for each voxel.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array.device_array import DeviceArray, empty, table
from ..device.selection import keep
from ..integers import ceil_div
from .transform import MOST_SAMPLES, Fft, fft_program

_CONSTANT_MODE = 3  # as numbered in common.h
PLACEABLE = (np.uint8, np.uint16, np.float32)  # the dtypes that `place` reads as they are


class Grid:
    """A padded volume of one to three axes, and its FFT. Making one does no device work."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = tuple(shape)
        self.fft = Fft(math.prod(shape))
        self.argument = (*_padded(shape, 1), self.fft.length // 2)

    def scratch(self, signals: int) -> list[int]:
        """The buffers of the transform and of this many signals."""
        # A grid that kernels cannot index reports a size that no device has, and so gets tiled.
        penalty = 1 if self.fft.length <= MOST_SAMPLES else 2**20
        n_bytes = 4 * max(self.fft.length, math.prod(self.shape)) * penalty
        return [self.fft.table_bytes] + [n_bytes] * signals

    def empty(self) -> DeviceArray:
        return empty(self.fft.length)

    def box(self, start: Sequence[int], stop: Sequence[int], value: float) -> DeviceArray:
        """A signal that is `value` in a box, and zero elsewhere."""
        return self.place(None, start, (start, stop), cval=value)

    def place(
        self,
        volume: DeviceArray | None,
        corner: Sequence[int],
        box: tuple[Sequence[int], Sequence[int]] | None = None,
        *,
        mode: int = _CONSTANT_MODE,
        cval: float = 0,
        lowest: float = -math.inf,
        offset: float = 0,
        scale: float = 1,
    ) -> DeviceArray:
        """A signal of ``(max(volume, lowest) - offset) * scale``, with the volume at `corner`.

        The volume continues by `mode` to fill `box`, by default the grid. The rest is zero.
        """
        start, stop = box or ((), self.shape)
        source = None if volume is None else placeable(volume)
        shape = () if volume is None else volume.shape
        signal = self.empty()
        _launch(
            "place",
            signal.size,
            source=source,
            pixel_bytes=0 if source is None else source.dtype.itemsize,
            shape=_padded(shape, 1),
            corner=_padded(corner, 0),
            mode=mode,
            cval=cval,
            signal=signal,
            grid=self.argument,
            start=_padded(start, 0),
            stop=_padded(stop, 1),
            lowest=lowest,
            offset=offset,
            scale=scale,
        )
        return signal

    def cut_out(
        self,
        signal: DeviceArray,
        corner: Sequence[int],
        shape: tuple[int, ...],
        scale: float = 1,
        offset: float = 0,
        into: tuple[DeviceArray, Sequence[int]] | None = None,
    ) -> DeviceArray:
        """A box of ``signal * scale + offset``: a new volume, or `into` one from a corner on."""
        volume, start = into or (empty(shape), ())
        _launch(
            "cut_out",
            math.prod(shape),
            signal=signal,
            grid=self.argument,
            corner=_padded(corner, 0),
            target=volume,
            held=_padded(volume.shape, 1),
            start=_padded(start, 0),
            shape=_padded(shape, 1),
            scale=scale,
            offset=offset,
        )
        return volume

    def invert(self, signal: DeviceArray, lowest: float) -> None:
        """Replace each value by its reciprocal, or by 0 where it is under `lowest`."""
        _launch("reciprocal", signal.size, signal=signal, count=signal.size, lowest=lowest)

    def spectrum(self, kernel: NDArray[np.float64], key: Hashable) -> DeviceArray:
        """The spectrum of a kernel in the grid's corner, cached under `key`."""

        def transform() -> DeviceArray:
            signal = self.place(table(kernel, np.float32), (), scale=self.fft.spectrum_scale)
            self.fft.to_spectrum(signal)
            return signal

        return keep(("spectrum", self.shape, key), transform)


def placeable(volume: DeviceArray) -> DeviceArray:
    return volume if volume.dtype in PLACEABLE else volume.astype(np.float32)


def unit_for(magnitude: float) -> float:
    """A power of two near `magnitude`. Signals are divided by it, so that no sum overflows."""
    return math.ldexp(1, min(max(math.frexp(magnitude)[1], -126), 126))


def _launch(name: str, samples: int, **arguments: Any) -> None:
    program = fft_program()
    run = int(str(program.defines["RUN"]))
    program.launch(name, ceil_div(samples, run), **arguments, work=32 * run)


def _padded(values: Sequence[int], fill: int) -> tuple[int, ...]:
    return (fill,) * (3 - len(values)) + tuple(values)
