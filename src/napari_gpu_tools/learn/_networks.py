"""A U-Net's weights as one row of numbers, and the memory that its prediction takes."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine import ceil_div, rounded_size, traits
from ..execution import Box
from ..nn import UNet
from ..nn.unet import reach


class Design(NamedTuple):
    """That of ``UNet(1, outputs, widths, ndim=ndim)``. Only `network` uses the device."""

    outputs: int
    widths: Sequence[int]
    ndim: int

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the parameters, in their order."""
        down, size = list(zip([1, *self.widths], self.widths, strict=False)), [3] * self.ndim
        up = [(own + below, own) for own, below in down[:0:-1]]
        shapes: list[tuple[int, ...]] = []
        for read, made in down + up:
            shapes += [(made, read, *size), (made,), (made, made, *size), (made,)]
        return [*shapes, (self.outputs, self.widths[0], *[1] * self.ndim), (self.outputs,)]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def device_bytes(self) -> int:
        """A parameter has a gradient too."""
        return 2 * sum(rounded_size(4 * math.prod(shape)) for shape in self.shapes)

    def fresh(self, seed: int) -> UNet:
        net = UNet(1, self.outputs, self.widths, ndim=self.ndim).initialize(seed)
        # Starting near zero, it need not first unlearn a random picture.
        last = net.parameters()[-2]
        last.value = last.value * 0.1
        return net

    def network(self, weights: NDArray[Any], turns: int = 0) -> UNet:
        """Turning its filters does what turning the image would, without moving it."""
        net, first = UNet(1, self.outputs, self.widths, ndim=self.ndim), 0
        for parameter, shape in zip(net.parameters(), self.shapes, strict=True):
            values = weights[first : first + math.prod(shape)].reshape(shape)
            parameter.value = np.rot90(values, turns, (-2, -1)) if len(shape) > 3 else values
            first += values.size
        return net

    def region(self, target: Box, grid: Sequence[int]) -> Box:
        """What must be predicted for `target` to have the bits that it has in the whole image."""
        halo, step = reach(len(self.widths))
        start, stop = target.grown([halo] * self.ndim)
        return Box(tuple([at // step * step for at in start]), stop).clipped(tuple(grid))

    def scratch(self, shape: Sequence[int]) -> list[int]:
        """The buffers at a prediction's peak: some level's first convolution on the way up."""
        held, peak = list[int](), list[int]()
        for own, below in pairwise([*self.widths, 0]):
            plain = 4 * math.prod(shape)
            padded = 4 * math.prod([n + 5 for n in shape[:-1]]) * (shape[-1] + 17)
            copy = (own + below) * padded if traits().is_cpu else below * plain // 2
            peak = max(peak, [*held, (own + below) * plain, own * plain, copy], key=sum)
            held, shape = [*held, own * plain], [ceil_div(n, 2) for n in shape]
        return peak


def weights_of(net: UNet) -> NDArray[np.float32]:
    return np.concatenate([np.asarray(each.value).ravel() for each in net.parameters()])
