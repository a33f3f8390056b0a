"""The shift between small frames and a reference, however large, to about a pixel."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, kernels, traits
from ...engine.fft.grid import Grid

_CPU_RUN = 256  # it divides half of every signal's length


def correlation_scratch(shape: Sequence[int], frames: int, references: int) -> list[int]:
    grid = Grid(shape)
    signal = 4 * grid.fft.length
    return [grid.fft.table_bytes, signal, references * signal, frames * signal, frames * signal]


def correlate_phases(frames: DeviceArray, reference: DeviceArray) -> NDArray[np.float64]:
    """What moves each frame onto the reference. Both are float32 of shape (frames, z, y, x)."""
    grid = Grid(frames.shape[1:])
    run, group = (_CPU_RUN, 1) if traits().is_cpu else (1, traits().group)
    program = kernels("time/phase", GROUP=group, RUN=run)

    def signals_of(images: DeviceArray) -> DeviceArray:
        count, means = len(images), empty(len(images))
        program.launch(
            "sample_means",
            count,
            frames=images,
            count=count,
            size=images.size // count,
            means=means,
            work=4096,
        )
        signals = empty(count * grid.fft.length)
        program.launch(
            "place_tapered",
            signals.size // run,
            frames=images,
            means=means,
            count=count,
            grid=grid.argument,
            signals=signals,
            work=64 * run,
        )
        return signals

    blur = grid.spectrum(_blur(grid.shape), "binomial")
    theirs = signals_of(reference)
    grid.fft.to_spectrum(theirs)
    signals = signals_of(frames)
    spectra = signals.copy()
    grid.fft.to_spectrum(spectra)
    program.launch(
        "whiten",
        spectra.size // 2 // run,
        spectra=spectra,
        reference=theirs,
        blur=blur,
        count=len(frames),
        references=len(reference),
        numbers=grid.fft.length // 2,
        work=64 * run,
    )
    grid.fft.convolve(signals, spectra, signals, adjoint=True)
    del spectra, theirs
    peaks = empty((len(frames), 4))
    program.launch(
        "find_peaks",
        len(frames) * group,
        signals=signals,
        grid=grid.argument,
        peaks=peaks,
        work=8 * grid.fft.length / group,
    )
    found = np.asarray(peaks, np.float64)
    return -(_unravelled(found[:, 3], grid.shape) + found[:, :3]) * (np.array(grid.shape) > 1)


def _blur(shape: Sequence[int]) -> NDArray[np.float64]:
    weights = [np.array([0.25, 0.5, 0.25] if length > 2 else [1.0]) for length in shape]
    return np.asarray(functools.reduce(np.multiply.outer, weights))


def _unravelled(lags: NDArray[np.float64], shape: Sequence[int]) -> NDArray[np.float64]:
    """The shortest steps along each axis that make up these lags along the line."""
    steps = []
    for axis in range(len(shape)):
        stride = math.prod(shape[axis + 1 :])
        steps.append(np.rint(lags / stride))
        lags = lags - steps[-1] * stride
    return np.stack(steps, axis=1)
