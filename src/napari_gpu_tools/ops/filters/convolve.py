"""Convolution with any kernel, directly or by FFT."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, cache_key, ceil_div, empty, kernels, table, traits
from ...engine.fft.grid import PLACEABLE, Grid, placeable, unit_for
from ...execution import (
    Box,
    Kind,
    Layout,
    Tile,
    Volume,
    as_3d,
    declare,
)
from ...execution.declaration.inputs import SmallImage
from ...execution.declaration.parameters import (
    REQUIRED,
    Choice,
)
from ...execution.limits import check_work
from ..statistics._extent import finite_extent
from ._borders import BorderedFilter

_RUN = 8
_TAPS = 5
_CPU_LANES = 16
_SIGNAL_SHARE = 0.9  # of the result's size; the FFT then rounds its length up
_FEWEST_SAMPLES = 2**21
# Measured costs of the FFT, in taps of the direct method: for each sample, and for each call.
_FFT_COSTS = {"cpu": (300, 5e6), "gpu": (250, 1.5e9)}


class _Scaling(NamedTuple):
    """The FFT sees (image - offset) / unit, and so loses no precision to a bright background."""

    offset: float
    unit: float


class Convolve(BorderedFilter):
    """Convolve an image with a kernel of any size, as `scipy.ndimage.convolve` does.

    Small kernels are applied directly and large ones by FFT, whichever is faster. An image that
    holds NaN or infinity is always convolved directly, so that only the pixels that depend on
    such a value are spoilt.

    Returns
    -------
    convolved
        float32. The kernel is not normalised.

    Examples
    --------
    >>> gt.convolve([1, 4, 9, 16], [1, -1], shape="valid")
    array([3., 5., 7.], dtype=float32)
    """

    name = "convolve"
    title = "Convolve"
    menu = "filter"
    synonyms = ("kernel", "sharpen", "correlate")
    positional = ("kernel",)
    outputs = {"convolved": Kind.IMAGE}
    has_statistics = True

    kernel = SmallImage(REQUIRED, "The weights, with their centre at ``kernel.shape // 2``.")
    shape = Choice(
        "same",
        "'same' keeps the image's shape. 'valid' keeps only what does not depend on the edges, "
        "as in `scipy.signal`.",
        ("same", "valid"),
    ).shown("result", advanced=True, words={"same": "whole image", "valid": "without the edges"})

    def prepare(self) -> None:
        if (largest := np.abs(self.kernel).max()) > np.finfo(np.float32).max:
            raise ValueError(f"kernel must lie within ±3.4e38, but it reaches {largest:g}")
        lengths = list(zip(self.source.shape, self.kernel.shape, strict=True))
        self.halo = [k // 2 for _, k in lengths]
        # Output i is the sum over k of kernel[k] * image[i + shift - k].
        self._shift = self.halo
        if self.shape == "valid":
            if not (all(n >= k for n, k in lengths) or all(n <= k for n, k in lengths)):
                raise ValueError(
                    f"kernel must fit inside the image for shape='valid', or the image inside "
                    f"it, but their shapes are {self.kernel.shape} and {self.source.shape}"
                )
            self._shift = [min(n, k) - 1 for n, k in lengths]
            self.mode, self.cval = "constant", 0

    def describe(self) -> Layout:
        output = super().describe()
        if self.shape == "same":
            return output
        lengths = zip(output.shape, self.kernel.shape, strict=True)
        output = replace(output, shape=tuple([abs(n - k) + 1 if n else 0 for n, k in lengths]))
        steps, origin = output.spacing or (1.0,) * output.ndim, output.origin or (0,) * output.ndim
        moves = zip(origin, steps, self._shift, self.halo, strict=True)
        return replace(output, origin=tuple([at + step * (a - b) for at, step, a, b in moves]))

    def statistics(self, volume: Volume) -> _Scaling | None:
        """How to scale the image for the FFT; None to convolve it directly."""
        if not self._prefers_fft:
            return None
        extent = finite_extent(volume)
        outside = self.cval if self.mode == "constant" else 0
        if extent.count < volume.whole.size or not math.isfinite(outside + extent.mean):
            return None
        unit = unit_for(max(-extent.low, extent.high, abs(outside)))
        is_scalable = 1e-30 < unit * self._kernel_unit < 1e38
        return _Scaling(float(np.float32(extent.mean)), unit) if is_scalable else None

    def region(self, target: Box) -> Box:
        if self.shape == "same":
            return super().region(target)
        return self._reach(target).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        weights = 4 * self._pieces * _TAPS
        if not self._prefers_fft:
            return [weights]
        as_floats = 0 if self.source.dtype in PLACEABLE else 4 * source.size
        return [weights, as_floats, *Grid(self._reach(self._slabs(target)[0]).shape).scratch(2)]

    def compute(self, tile: Tile) -> DeviceArray:
        return self._directly(tile) if tile.statistics is None else self._by_fft(tile)

    def _reach(self, target: Box) -> Box:
        """The voxels that `target` depends on, inside the image or not."""
        before = [k - 1 - shift for k, shift in zip(self.kernel.shape, self._shift, strict=True)]
        return target.grown(before, self._shift)

    @cached_property
    def _pieces(self) -> int:
        depth, height, width = as_3d(self.kernel.shape, 1)
        return depth * ceil_div(height, _TAPS) * width

    @cached_property
    def _weights(self) -> NDArray[np.float32]:
        """The flipped kernel, in the order that convolve.cl reads it."""
        depth, height, width = as_3d(self.kernel.shape, 1)
        padded = np.zeros((depth, ceil_div(height, _TAPS) * _TAPS, width), np.float32)
        padded[:, :height] = np.flip(self.kernel)
        return padded.reshape(depth, -1, _TAPS, width).transpose(1, 0, 3, 2).copy()

    @cached_property
    def _kernel_unit(self) -> float:
        return unit_for(float(np.abs(self.kernel).sum()))

    @property
    def _prefers_fft(self) -> bool:
        """Decided for the whole image, so that tiles and previews use the same method."""
        depth, height, width = as_3d(self.output.shape, 1)
        direct = depth * ceil_div(height, _RUN) * _RUN * width * self._pieces * _TAPS
        each_sample, each_call = _FFT_COSTS["cpu" if traits().is_cpu else "gpu"]
        return each_sample * self._reach(Box.whole(self.output.shape)).size + each_call < direct

    def _directly(self, tile: Tile) -> DeviceArray:
        reason = "This kernel, applied directly because of NaN, infinity or extreme values,"
        check_work(2 * self.kernel.size, self.output.size, reason)
        device = traits()
        lanes = _CPU_LANES if device.is_cpu else 1
        group = 1 if device.is_cpu else min(device.group, 128)
        program = kernels(
            "filters/convolve", T=tile.data.dtype, GROUP=group, LANES=lanes, RUN=_RUN, TAPS=_TAPS
        )
        taps, part = as_3d(self.kernel.shape, 1), as_3d(tile.target.shape, 1)
        first = as_3d(self._reach(tile.target).within(tile.source).start, 0)
        result = empty(tile.target.shape)
        program.launch(
            "correlate",
            part[0] * ceil_div(part[1], _RUN) * ceil_div(part[2], lanes),
            source=tile.data,
            shape=as_3d(tile.data.shape, 1),
            target=result,
            part=part,
            weights=table(self._weights, np.float32),
            taps=taps,
            first=first,
            mode=self.mode_number,
            cval=self.cval,
            work=2 * _RUN * self._weights.size,
        )
        return result

    def _slabs(self, target: Box) -> list[Box]:
        """Equal parts, so thin that the FFT's two signals take less than two copies of `target`.

        The last overlaps the one before, so that all share the kernel's spectrum.
        """
        reach = self._reach(target)
        axis = int(np.argmax(np.divide(target.shape, reach.shape)))
        length, border = target.shape[axis], self.kernel.shape[axis] - 1
        samples = max(int(_SIGNAL_SHARE * target.size), _FEWEST_SAMPLES)
        fitting = samples * reach.shape[axis] // reach.size - border
        thickness = ceil_div(length, ceil_div(length, max(fitting, border, 1)))

        def slab(start: int) -> Box:
            low, high = list(target.start), list(target.stop)
            low[axis] += start
            high[axis] = low[axis] + thickness
            return Box(tuple(low), tuple(high))

        return [slab(min(start, length - thickness)) for start in range(0, length, thickness)]

    def _by_fft(self, tile: Tile) -> DeviceArray:
        offset, unit = tile.statistics
        slabs, kernel = self._slabs(tile.target), self.kernel / self._kernel_unit
        grid, data = Grid(self._reach(slabs[0]).shape), placeable(tile.data)
        spectrum, result = grid.spectrum(kernel, cache_key(kernel)), empty(tile.target.shape)
        unwrapped, level = [k - 1 for k in kernel.shape], offset * float(self.kernel.sum())
        for slab in slabs:
            corner = tile.source.within(self._reach(slab)).start
            signal = grid.place(
                data, corner, mode=self.mode_number, cval=self.cval, offset=offset, scale=1 / unit
            )
            grid.fft.convolve(signal, spectrum, signal)
            into = (result, slab.within(tile.target).start)
            grid.cut_out(signal, unwrapped, slab.shape, unit * self._kernel_unit, level, into)
            del signal
        return result


convolve = declare(Convolve)
