"""Sampling an image on an affine grid, tile by tile."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, empty, full, kernels, table, traits
from ...execution import Box, Layout, Tile, as_3d
from ..filters._borders import BORDER_MODES
from ..filters._separable import correlate_axes, scratch_bytes
from ._grids import FARTHEST, FixedPointGrid, farthest_coordinate, folded_span, nearest_indices

# SciPy's interpolation modes, and how each continues the pixels for the taps at an edge.
BORDER_OF_MODE = {
    "grid-constant": "constant",
    "constant": "mirror",
    "nearest": "nearest",
    "reflect": "reflect",
    "mirror": "mirror",
    "grid-wrap": "wrap",
}

# The cubic B-spline's inverse filter, cut off where the rest adds up to 2e-6. Unlike the usual
# recursion, it gives the same bits wherever a tile starts.
_SPLINE_WEIGHTS = (math.sqrt(3) - 2) ** np.abs(np.arange(-10, 11))
_SPLINE_WEIGHTS /= _SPLINE_WEIGHTS.sum()

_RUN, _WIDTH_BITS, _PATCH_BITS = 8, 5, 4  # see resample.cl
_NO_BOUND = 2**63 - 1
_LINE_ROWS = 4  # a line is seen as this many equal rows, and sampled on the second


class Sampler:
    """All that follows from a grid before a pixel is read. It holds no device memory.

    Parameters
    ----------
    matrix
        The rows of a homogeneous matrix that takes output to input indices.
    smoothing
        Weights for each input axis, to filter with first.
    """

    def __init__(
        self,
        source: Layout,
        matrix: NDArray[np.float64],
        shape: Sequence[int],
        order: int,
        mode: str = "grid-constant",
        cval: float = 0,
        smoothing: Sequence[NDArray[np.float64]] = (),
    ) -> None:
        self.source = source
        self.shape, self.order, self._mode = tuple(shape), order, mode
        self._border = BORDER_OF_MODE[mode]
        self.dtype = self.source.dtype if order == 0 else np.dtype(np.float32)
        self._cval = _as_pixel(cval if "constant" in mode else 0, self.dtype)
        self._rows: list[list[float]] = matrix[: self.source.ndim].tolist()
        reach = max(farthest_coordinate(self._rows, shape), *self.source.shape)
        if not reach < FARTHEST:
            raise ValueError(
                f"Coordinates must lie within {FARTHEST:.3g} pixels of the first one, but this "
                f"matrix and image reach {reach:.3g}"
            )
        self._grid = FixedPointGrid(self._rows, shape, reach + 64)
        self._is_aligned = all(row[:-1].count(0) >= len(row) - 2 for row in self._rows)
        self._is_level = order == 1 and self.source.ndim == 3 and _keeps_planes_level(self._rows)
        self._weights = list(smoothing)
        if order == 3:
            self._weights = [np.convolve(weights, _SPLINE_WEIGHTS) for weights in smoothing]
            self._weights = self._weights or [_SPLINE_WEIGHTS] * self.source.ndim
        self._halo = [len(weights) // 2 for weights in self._weights] or [0] * self.source.ndim
        # In the periodic modes, filtered values repeat past an edge as the pixels do. In the other
        # two they become constant only a halo away, so that margin is filtered too.
        settles = self._border in ("constant", "nearest")
        self._margin = self._halo if settles else [0] * self.source.ndim
        # Cached, since planning, reading and computing ask about the same tile in every frame.
        self._boxes = lru_cache(maxsize=4)(self._find_boxes)
        self._placement = lru_cache(maxsize=4)(self._find_placement)

    def aligned_coordinates(self, axis: int, indices: NDArray[np.int64]) -> NDArray[np.float64]:
        """Along an input axis that follows one output axis: its coordinates, rounded as SciPy's."""
        *steps, offset = self._rows[axis]
        return indices * float(sum(steps)) + offset

    def region(self, target: Box) -> Box:
        return self._boxes(target)[0]

    def scratch(self, source: Box, target: Box) -> list[int]:
        if not self._weights:
            return [4 * sum(target.shape)] if self.order == 0 else []
        sampled = self._boxes(target)[1]
        return [4 * sampled.size, *scratch_bytes(source, sampled, list(map(len, self._weights)))]

    def compute(self, tile: Tile) -> DeviceArray:
        if not self.source.size:
            return full(tile.target.shape, self._cval, self.dtype)
        if self.order == 0 and self._is_aligned:
            return self._pick(tile)
        data, sampled = tile.data, tile.source
        if self._weights:
            sampled = self._boxes(tile.target)[1]
            part, border = sampled.within(tile.source), BORDER_MODES.index(self._border)
            data = correlate_axes(data, self._weights, part, border, self._cval)
        result = self._interpolate(data, sampled, tile.target)
        if self._mode == "constant" and self._is_aligned:
            self._drop_edges_as_scipy(result, tile.target)
        return result

    def _find_boxes(self, target: Box) -> tuple[Box, Box]:
        """The pixels to read, and the box of filtered values that is sampled."""
        whole, bits = Box.whole(self.source.shape), self._grid.bits
        if not whole.size:
            return whole, whole
        slack = 1 << (bits - 10)  # covers every rounding between here and the kernel
        before, after = {0: (-1, 1), 1: (0, 2), 3: (2, 4)}[self.order]  # in half pixels
        sampled, read = [], []
        axes = zip(self._grid.span(target), whole.stop, self._margin, self._halo, strict=True)
        for (low, high), length, margin, halo in axes:
            first = (low - slack - (before << (bits - 1))) >> bits
            last = (high + slack + (after << (bits - 1))) >> bits
            # Constant mode reads nothing for what lies outside, so its taps fold only at the edge.
            if self._mode == "constant":
                first, last = min(max(first, -1), length - 2), min(max(last, 1), length + 1)
            span = folded_span(first + margin, last + margin, length + 2 * margin, self._border)
            start, stop = span[0] - margin, span[1] - margin
            sampled.append((start, stop))
            if self._border != "wrap":
                read.append(folded_span(start - halo, stop + halo - 1, length, "nearest"))
            else:
                spans_axis = stop - start + 2 * halo >= length
                read.append((0, length) if spans_axis else (start - halo, stop + halo))
        source = Box(*zip(*read, strict=True))
        # Cutting most of an image out of it would cost more than it saves.
        if target.shape == self.shape and 2 * source.size > whole.size:
            source = whole
        return source, Box(*zip(*sampled, strict=True)) if self._weights else source

    def _interpolate(self, data: DeviceArray, held: Box, target: Box) -> DeviceArray:
        result, program = empty(target.shape, self.dtype), self._program(data.dtype)
        items, shape, along_z = _blocks(program.group, target)
        work = _RUN * (24 + 3 * (self.order + 1) ** self.source.ndim)
        kernel = "resample_level" if self._is_level and along_z else "resample"
        placement = self._placement(held, target)
        program.launch(
            kernel,
            items,
            source=data,
            target=result,
            shape=shape,
            along_z=along_z,
            **placement,
            work=work,
        )
        return result

    def _find_placement(self, held: Box, target: Box) -> dict[str, Any]:
        """The arguments of the resample kernel that say where in `held` the target lies."""
        grid, order, ndim = self._grid, self.order, self.source.ndim
        one, spare_bits = 1 << grid.bits, grid.bits - 32
        # The kernel only truncates, so the halves that make it round are added here.
        tick = 1 << spare_bits
        bias = tick // 2 + (one // 2 if order == 0 else 0)
        corner, low, high = [], [], []
        axes = zip(grid.position(target.start), held.start, self.source.shape, strict=True)
        for axis, (position, start, length) in enumerate(axes):
            zero = bias - start * one
            corner.append(position + zero)
            reach = 0 if self._mode == "constant" else (self._margin[axis] + order // 2 + 1) * one
            is_bounded = "constant" in self._mode
            low.append(zero - reach - tick // 2 if is_bounded else -_NO_BOUND)
            high.append(
                zero + (length - 1) * one + reach + (tick - 1) // 2 if is_bounded else _NO_BOUND
            )
        steps = [as_3d(column, 0) for column in zip(*grid.steps, strict=True)]
        starts = [start + margin for start, margin in zip(held.start, self._margin, strict=True)]
        lengths = [n + 2 * m for n, m in zip(self.source.shape, self._margin, strict=True)]
        z_step, y_step, x_step = as_3d(steps, (0, 0, 0))
        return {
            "corner": (0, *as_3d(corner, one)[1:]) if ndim < 3 else corner,
            "z_step": z_step,
            "y_step": y_step,
            "x_step": x_step,
            "spare_bits": spare_bits,
            "low": as_3d(low, -_NO_BOUND),
            "high": as_3d(high, _NO_BOUND),
            "held": as_3d(held.shape, _LINE_ROWS),
            "strides": as_3d([math.prod(held.shape[axis + 1 :]) for axis in range(ndim)], 0),
            "start": as_3d(starts, 0),
            "lengths": as_3d(lengths, _LINE_ROWS),
            "mode": BORDER_MODES.index(self._border),
            "cval": self._cval_argument(),
        }

    def _pick(self, tile: Tile) -> DeviceArray:
        target, held = tile.target, tile.source
        offsets = [np.zeros(n, np.int64) for n in as_3d(target.shape, 1)]
        for axis, length in enumerate(self.source.shape):
            along, coordinates = self._followed_axis(axis, target)
            indices = nearest_indices(coordinates, length, self._border)
            is_outside = indices < 0
            if self._mode == "constant":
                is_outside = (coordinates < 0) | (coordinates > length - 1)
            places = (indices - held.start[axis]) % length * math.prod(held.shape[axis + 1 :])
            offsets[along - self.source.ndim] += np.where(is_outside, -(2**40), places)
        result, program = empty(target.shape, self.dtype), self._program(self.dtype)
        items, shape, along_z = _blocks(program.group, target)
        joined = table(np.maximum(np.concatenate(offsets), -1), np.int32)
        program.launch(
            "pick",
            items,
            source=tile.data,
            target=result,
            shape=shape,
            along_z=along_z,
            offsets=joined,
            cval=self._cval_argument(),
            work=_RUN * 16,
        )
        return result

    def _drop_edges_as_scipy(self, result: DeviceArray, target: Box) -> None:
        """In constant mode, SciPy gives `cval` for a coordinate that is outside by a rounding."""
        for axis, length in enumerate(self.source.shape):
            along, coordinates = self._followed_axis(axis, target)
            excess = np.maximum(-coordinates, coordinates - (length - 1))
            for is_side in (coordinates < 0, coordinates > 0):
                if (lost := np.flatnonzero(is_side & (excess > 0) & (excess < 1e-6))).size:
                    result[(*[slice(None)] * along, slice(lost[0], lost[-1] + 1))] = self._cval

    def _followed_axis(self, axis: int, target: Box) -> tuple[int, NDArray[np.float64]]:
        """The output axis that an input axis follows, and the coordinates along it."""
        along = int(np.abs(self._rows[axis][:-1]).argmax())
        indices = np.arange(target.start[along], target.stop[along], dtype=np.int64)
        return along, self.aligned_coordinates(axis, indices)

    def _cval_argument(self) -> Any:
        if self.order > 0:
            return self._cval
        return np.array(self._cval, self.dtype).view(bits_of(self.dtype))

    def _program(self, dtype: np.dtype[Any]) -> Program:
        if self.order == 0:
            dtype = bits_of(dtype)
        return kernels(
            "transform/resample",
            T=dtype,
            VALUE=dtype if self.order == 0 else np.dtype(np.float32),
            ORDER=self.order,
            IS_3D=self.source.ndim == 3,
            RUN=_RUN,
            GROUP_BITS=traits().group.bit_length() - 1,
            PATCH_BITS=_PATCH_BITS,
        )


def _keeps_planes_level(rows: list[list[float]]) -> bool:
    """Whether a 3D grid suits resample_level."""
    z, y, x = rows
    return 0 <= z[0] <= 1 and z[1] == z[2] == y[0] == x[0] == 0


@lru_cache(maxsize=16)
def _blocks(group: int, target: Box) -> tuple[int, tuple[int, ...], bool]:
    """The work-items for a target, and the arguments `shape` and `along_z` of find_run."""
    depth, height, width = as_3d(target.shape, 1)
    # A work-group's block is no wider than the target. With one row, it is all in that row.
    widest = min(_WIDTH_BITS if height > 1 else 30, group.bit_length() - 1)
    width_bits = min((width - 1).bit_length(), widest)
    rows, along_z = group >> width_bits, depth >= _RUN
    layers = ceil_div(depth, _RUN) if along_z else depth
    bands = ceil_div(height, rows if along_z else rows * _RUN)
    groups = layers * bands * ceil_div(width, 1 << width_bits)
    return groups * group, (depth, height, width, width_bits), along_z


def _as_pixel(cval: float, dtype: np.dtype[Any]) -> float:
    """`cval` in the result's dtype: rounded and clipped for integers, as in SciPy."""
    if dtype.kind == "f":
        is_too_large = abs(cval) > float(np.finfo(dtype).max)
        return (math.inf if cval > 0 else -math.inf) if is_too_large else float(cval)
    if cval != cval:
        raise ValueError(f"cval must be a number that {dtype} can hold at order 0, not {cval}")
    if dtype.kind == "b":
        return cval != 0
    cval = min(max(cval, np.iinfo(dtype).min), np.iinfo(dtype).max)
    return int(cval) if cval == int(cval) else int(cval + math.copysign(0.5, cval))
