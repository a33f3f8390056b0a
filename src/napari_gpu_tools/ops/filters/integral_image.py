"""The integral image."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, ceil_div, empty, kernels, traits, upload
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)

_SUMS = np.dtype(np.uint64)  # the bits of an integer, or of a pair of floats as in pairs.h
_CPU_WIDTH = 256
_SHORTEST_CHUNK = 16
_LONGEST_CHUNK = 1024  # so that rounding errors add up over few steps

Faces = list[NDArray[Any] | None]  # one for each axis


class _Walk(NamedTuple):
    """How a pass along one axis is shared among work-items, by the names in integral.cl."""

    items: int
    length: int
    inner: int
    chunk_length: int

    @property
    def work(self) -> int:
        return 16 * min(self.length, self.chunk_length) * min(self.inner, _width())


class IntegralImage(Operation):
    """Sum all pixels up to and including each one, as `skimage.transform.integral_image` does.

    Integers are summed exactly in 64 bits. Floats keep about 13 digits, and their sums must stay
    within float32's range of ±3.4e38; beyond it they are infinite.

    Returns
    -------
    sums
        uint64 for unsigned integers, int64 for signed ones and bool, and float64 for floats.

    Examples
    --------
    >>> gt.integral_image(np.ones((2, 3), np.uint8)).tolist()
    [[1, 2, 3], [2, 4, 6]]
    """

    name = "integral_image"
    title = "Integral image"
    menu = "filter"
    synonyms = ("cumulative",)
    outputs = {"sums": Kind.IMAGE}
    merges = True

    def prepare(self) -> None:
        self._in_pairs = self.source.dtype.kind == "f"

    def describe(self) -> Layout:
        dtype = {"f": np.float64, "u": np.uint64}.get(self.source.dtype.kind, np.int64)
        return self.source.holding(Kind.IMAGE, dtype)

    def scratch(self, source: Box, target: Box) -> list[int]:
        shape = target.shape
        needs = []
        for axis, length in enumerate(shape):
            face = _SUMS.itemsize * target.size // length
            buffers = [] if length == self.source.shape[axis] else [face]
            while (length := ceil_div(length, _chunk_length(shape, axis, length))) > 1:
                buffers.append(face * length)
            needs.append(buffers)
        return max(needs, key=sum)

    def compute(self, tile: Tile) -> DeviceArray:
        result = empty(tile.target.shape, self.output.dtype, exact=True)
        # Summing along an axis of length 1 changes nothing.
        axes = [axis for axis, n in enumerate(self.source.shape) if n > 1][::-1] or [0]
        for axis in axes:
            face = tile.merged[axis] if tile.merged else None
            carried = None if face is None else upload(self._as_sums(face))
            source = tile.data if axis == axes[0] else None
            self._sum_along(axis, source, result, carried, is_last=axis == axes[-1])
            del carried
        return result

    def survey(self, tile: Tile) -> Faces:
        """The tile's totals along each axis that it does not span."""
        faces: Faces = []
        for axis, length in enumerate(tile.target.shape):
            if length == self.source.shape[axis]:
                faces.append(None)
                continue
            totals = self._chunk_totals(axis, tile.data, is_sums=False)
            while totals.shape[axis] > 1:
                totals = self._chunk_totals(axis, totals, is_sums=True)
            faces.append(self._from_sums(np.asarray(totals)))
            del totals
        return faces

    def merge(self, targets: Sequence[Box], surveys: Sequence[Faces]) -> list[Faces]:
        """For each tile and axis, the running sum that enters it. Later axes are summed first."""
        shape = self.source.shape
        shares: list[Faces] = [[None] * len(shape) for _ in targets]
        for axis in range(len(shape)):
            starts = sorted({target.start[axis] for target in targets})
            if len(starts) == 1:
                continue
            layers = {start: slice(layer, layer + 1) for layer, start in enumerate(starts)}
            places = [
                (*target.slices[:axis], layers[target.start[axis]], *target.slices[axis + 1 :])
                for target in targets
            ]
            dtype = np.float64 if self._in_pairs else _SUMS
            sums = np.empty((*shape[:axis], len(starts), *shape[axis + 1 :]), dtype)
            for place, faces in zip(places, surveys, strict=True):
                sums[place] = faces[axis]
            with np.errstate(invalid="ignore"):
                for summed in range(axis, len(shape)):
                    np.cumsum(sums, summed, out=sums)
            entering = np.roll(sums, 1, axis)
            for share, place, target in zip(shares, places, targets, strict=True):
                share[axis] = entering[place] if target.start[axis] else None
        return shares

    def _sum_along(
        self,
        axis: int,
        source: DeviceArray | None,
        sums: DeviceArray,
        carried: DeviceArray | None,
        is_last: bool = False,
    ) -> None:
        """Fill `sums` with the running sums of `source`; without one, sum `sums` in place."""
        walk, earlier = _walk(sums.shape, axis), None
        if walk.chunk_length < walk.length:
            earlier = self._chunk_totals(axis, sums if source is None else source, source is None)
            self._sum_along(axis, None, earlier, carried)
        self._program(source is None).launch(
            "sum_chunks",
            walk.items,
            source=source,
            target=sums,
            earlier=earlier,
            carried=carried,
            **walk._asdict(),
            is_last=is_last,
            work=walk.work,
        )

    def _chunk_totals(self, axis: int, source: DeviceArray, is_sums: bool) -> DeviceArray:
        shape, walk = source.shape, _walk(source.shape, axis)
        chunks = ceil_div(walk.length, walk.chunk_length)
        totals = empty((*shape[:axis], chunks, *shape[axis + 1 :]), _SUMS)
        self._program(is_sums).launch(
            "total_chunks",
            walk.items,
            source=source,
            totals=totals,
            **walk._asdict(),
            work=walk.work,
        )
        return totals

    def _program(self, reads_sums: bool) -> Program:
        return kernels(
            "filters/integral",
            T=_SUMS if reads_sums else self.source.dtype,
            IN_PLACE=reads_sums,
            IN_PAIRS=self._in_pairs,
            WIDTH=_width(),
            GROUP=1 if traits().is_cpu else traits().group,
        )

    def _from_sums(self, sums: NDArray[Any]) -> NDArray[Any]:
        if not self._in_pairs:
            return sums
        values: NDArray[Any] = sums[..., None].view(np.float32).sum(-1, np.float64)
        return values

    def _as_sums(self, values: NDArray[Any]) -> NDArray[Any]:
        if not self._in_pairs:
            return values
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            major = values.astype(np.float32)
            minor = np.where(np.isfinite(major), values - major, 0).astype(np.float32)
        return np.stack([major, minor], -1).view(_SUMS)[..., 0]


def _width() -> int:
    return _CPU_WIDTH if traits().is_cpu else 1


def _chunk_length(shape: Sequence[int], axis: int, length: int) -> int:
    """Short enough to keep the device busy, and for a GPU to read rows in cached pieces."""
    inner, device = math.prod(shape[axis + 1 :]), traits()
    if not device.is_cpu and inner < 8:
        return _SHORTEST_CHUNK
    lines = math.prod(shape[:axis]) * ceil_div(inner, _width())
    wanted = device.compute_units * (4 if device.is_cpu else 512)
    return min(max(ceil_div(length, ceil_div(wanted, lines)), _SHORTEST_CHUNK), _LONGEST_CHUNK)


def _walk(shape: Sequence[int], axis: int) -> _Walk:
    length, inner = shape[axis], math.prod(shape[axis + 1 :])
    chunk = _chunk_length(shape, axis, length)
    items = math.prod(shape[:axis]) * ceil_div(length, chunk) * ceil_div(inner, _width())
    return _Walk(items, length, inner, chunk)


integral_image = declare(IntegralImage)
