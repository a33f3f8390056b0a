"""Where the voxels of a resampled image lie in its source, worked out on the host."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...engine import ceil_div
from ...execution import Box

FARTHEST = 2**29  # pixels; with a box's corner taken off, a coordinate still fits an int


class FixedPointGrid:
    """An affine map from output to input indices, in integers with `bits` bits of fraction.

    `rows` are those of a homogeneous matrix. As many bits are used as the farthest coordinate
    leaves, so the error stays below 1e-6 pixels on axes a million long.
    """

    def __init__(self, rows: Sequence[Sequence[float]], shape: Sequence[int], reach: float):
        self.bits = 62 - max(math.ceil(reach), 2**8).bit_length()
        one = 2**self.bits
        # An axis with one voxel takes no step, however long the step would be.
        self.steps = [
            [round(step * one) if n > 1 else 0 for step, n in zip(row, shape, strict=False)]
            for row in rows
        ]
        self.offsets = [round(row[-1] * one) for row in rows]

    def position(self, voxel: Sequence[int]) -> list[int]:
        return [
            offset + sum(map(int.__mul__, steps, voxel))
            for steps, offset in zip(self.steps, self.offsets, strict=True)
        ]

    def span(self, box: Box) -> list[tuple[int, int]]:
        """The lowest and highest position of the box's voxels, along each input axis."""
        spans, shape = [], box.shape
        for steps, first in zip(self.steps, self.position(box.start), strict=True):
            moves = [step * (n - 1) for step, n in zip(steps, shape, strict=True)]
            down = sum([move for move in moves if move < 0])
            spans.append((first + down, first + sum(moves) - down))
        return spans


def farthest_coordinate(rows: Sequence[Sequence[float]], shape: Sequence[int]) -> float:
    """A bound on the size of every coordinate, and of every partial sum on the way to it."""
    counts = [*[max(n - 1, 0) for n in shape], 1]
    return max(sum([abs(a) * n for a, n in zip(row, counts, strict=True)]) for row in rows)


def folded_span(first: int, last: int, length: int, mode: str) -> tuple[int, int]:
    """The start and stop of the pixels that first..last stand for. Only "wrap" sticks out."""
    if mode == "wrap":
        turns = first // length * length
        return (0, length) if last - first >= length - 1 else (first - turns, last + 1 - turns)
    if first >= 0 and last < length:
        return first, last + 1
    if mode in ("constant", "nearest") or length == 1:
        return min(max(first, 0), length - 1), min(max(last, 0), length - 1) + 1
    half = length - (mode == "mirror")
    folds = range(ceil_div(first, half) * half, last + 1, half)[:2]
    ends = folded_indices(np.array([first, last, *folds]), length, mode)
    return int(ends.min()), int(ends.max()) + 1


def folded_indices(indices: NDArray[np.int64], length: int, mode: str) -> NDArray[np.int64]:
    """The pixels that indices stand for under a border mode, with -1 for the constant."""
    if mode == "constant":
        return np.where((indices >= 0) & (indices < length), indices, -1)
    if mode == "nearest" or length == 1:
        return np.clip(indices, 0, length - 1)
    if mode == "wrap":
        return indices % length
    period = 2 * length - 2 * (mode == "mirror")
    phase = indices % period
    return np.where(phase < length, phase, period - phase - (mode == "reflect"))


def nearest_indices(coordinates: NDArray[np.float64], length: int, mode: str) -> NDArray[np.int64]:
    """SciPy's nearest pixels. It folds before it rounds, which decides the ties."""
    if mode == "wrap":
        coordinates = coordinates % length
    elif mode in ("reflect", "mirror") and length > 1:
        gap = int(mode == "reflect")
        period = 2 * (length - 1 + gap)
        phase = np.fmod(coordinates, period)
        coordinates = np.select(
            [phase < -period / 2, phase < 0, phase >= length],
            [phase + period, -phase - gap, period - phase - gap],
            phase,
        )
    return folded_indices(np.floor(coordinates + 0.5).astype(np.int64), length, mode)
