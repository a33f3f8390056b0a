"""Footprints as chords: runs of offsets along the last axis."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import ceil_div
from ...engine.array.foreign import to_host
from ...execution import Box, as_3d
from ...execution.declaration.parameters import Choice, Context

_BALL_SLACK = 1e-6  # keeps offsets that rounding in `spacing` would push just outside


class FootprintChoice(Choice[Any]):
    """The name of a shape, or an array whose nonzero entries are the footprint."""

    def __init__(self, default: str, doc: str, options: Sequence[str]) -> None:
        super().__init__(default, doc, options)
        self.annotation = f"{self.annotation} | ArrayLike"

    @property
    def allowed(self) -> str:
        return f"{super().allowed}, or an array with one axis for each spatial axis"

    def check(self, value: Any, call: Context) -> Any:
        if isinstance(value, str):
            return super().check(value, call)
        try:
            array = to_host(value)
        except ValueError:
            raise self.refusal(value) from None
        if array.dtype.kind not in "biuf":
            raise self.refusal(value, TypeError)
        if array.ndim != call.source.ndim:
            raise ValueError(f"{self.refusal(value)}; those axes are {call.source.axes}")
        if not (np.isfinite(array).all() and array.any()):
            raise ValueError(
                f"{self.name} must be finite and have a nonzero entry, which this array of shape "
                f"{array.shape} does not"
            )
        return array != 0


class Footprint:
    """A set of offsets in a volume. It never changes, so tables made from it can be cached.

    Attributes
    ----------
    chords
        One row of (dz, dy, first dx, length) for each run.
    before, after
        How far it reaches along each axis.
    is_box
        Whether it is a full box around the origin, which can be taken one axis at a time.
    """

    def __init__(self, chords: NDArray[np.int32], is_box: bool = False) -> None:
        self.chords, self.is_box = chords, is_box
        last = chords[:, :3].copy()
        last[:, 2] += chords[:, 3] - 1
        self.before: tuple[int, ...] = tuple((-chords[:, :3].min(axis=0, initial=0)).tolist())
        self.after: tuple[int, ...] = tuple(last.max(axis=0, initial=0).tolist())

    def reach(self, target: Box, shape: Sequence[int]) -> Box:
        """The box of a volume that it covers as its centre moves over `target`."""
        return target.grown(self.before, self.after).clipped(shape)


@lru_cache(maxsize=32)
def box(radii: tuple[int, ...]) -> Footprint:
    """A full box. Only its first and last chord are listed, since kernels use just its radii."""
    z, y, x = radii
    return Footprint(np.array([[-z, -y, -x, 2 * x + 1], [z, y, -x, 2 * x + 1]], np.int32), True)


@lru_cache(maxsize=8)
def ball(radii: tuple[float, ...], shape: tuple[int, ...]) -> Footprint:
    """An ellipsoid, without the offsets that are longer than an image of `shape`."""
    scale = np.sqrt(1 + _BALL_SLACK)
    z, y, x = [min(int(r * scale), n - 1) for r, n in zip(radii, shape, strict=True)]
    dz, dy = np.mgrid[-z : z + 1, -y : y + 1]
    left = 1 + _BALL_SLACK - (dz / (radii[0] or 1)) ** 2 - (dy / (radii[1] or 1)) ** 2
    inside = left >= 0
    half = np.minimum(radii[2] * np.sqrt(left[inside]), x).astype(int)
    return Footprint(np.stack([dz[inside], dy[inside], -half, 2 * half + 1], 1).astype(np.int32))


def from_array(array: NDArray[np.bool_]) -> Footprint:
    """An even axis reaches further forward than back, as in scikit-image."""
    array = array.reshape(as_3d(array.shape, 1))
    centre = [(n - 1) // 2 for n in array.shape]
    if array.all() and all(n % 2 for n in array.shape):
        return box(tuple(centre))
    steps = np.diff(array.astype(np.int8), prepend=0, append=0)
    starts, stops = np.argwhere(steps > 0), np.argwhere(steps < 0)
    chords = np.column_stack([starts - centre, stops[:, 2] - starts[:, 2]])
    return Footprint(chords.astype(np.int32))


@lru_cache(maxsize=8)
def mirrored(footprint: Footprint) -> Footprint:
    if footprint.is_box:
        return footprint
    dz, dy, dx, length = footprint.chords[::-1].T
    return Footprint(np.stack([-dz, -dy, 1 - dx - length, length], 1))


def cut_chords(chords: NDArray[np.int32], length: int) -> NDArray[np.int32]:
    """The same offsets in chords of at most `length`. Pieces overlap rather than fall short."""
    counts = ceil_div(chords[:, 3], length)
    pieces = np.repeat(chords, counts, axis=0)
    numbers = np.arange(len(pieces)) - np.repeat(np.cumsum(counts) - counts, counts)
    pieces[:, 2] += np.minimum(numbers * length, np.maximum(pieces[:, 3] - length, 0))
    pieces[:, 3] = np.minimum(pieces[:, 3], length)
    return pieces
