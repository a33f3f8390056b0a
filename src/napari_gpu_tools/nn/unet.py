"""The U-Net of Ronneberger, Fischer and Brox (2015), with padding and plain upsampling."""

from collections.abc import Sequence

from ..engine import DeviceArray
from . import _windows as windows
from ._arrays import is_list, per_axis, whole_number
from .layer import Layer, Tape
from .weighted import Conv


class UNet(Layer):
    """A network from an image to an image of the same size, which may be any.

    Each level has two convolutions of size 3 with ReLUs on the way down, and all but the lowest
    have two more on the way up. Going down is a max pooling of 2 that keeps an odd remainder.
    Going up repeats each pixel, and puts those channels after the level's own. A last convolution
    of size 1 gives the outputs.

    Parameters
    ----------
    inputs, outputs
        The numbers of channels.
    widths
        The number of channels on each level, from the finest to the coarsest.
    ndim
        The number of spatial axes: 1, 2 or 3.

    Attributes
    ----------
    halo, alignment
        An output depends on the inputs up to `halo` pixels away. A tile that has this margin, and
        starts at a multiple of `alignment`, gives the same bits as the whole image.
    """

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], *, ndim: int = 2) -> None:
        if not is_list(widths):
            raise TypeError(f"widths must be a list of channels for each level, not {widths!r}")
        if len(widths) == 0:
            raise ValueError("widths must have the channels of at least one level")
        self.inputs, self.outputs = whole_number("inputs", inputs), whole_number("outputs", outputs)
        self.widths, self.ndim = per_axis("widths", widths, len(widths)), ndim
        self.halo, self.alignment = reach(len(widths))

        def pair(read: int, made: int) -> tuple[Conv, Conv]:
            first, second = (Conv(n, made, 3, padding=1, ndim=ndim) for n in (read, made))
            return first, second

        own, below = self.widths[:-1], self.widths[1:]
        self._down = list(map(pair, (self.inputs, *own), self.widths))
        self._up = [pair(a + b, a) for a, b in zip(own, below, strict=True)][::-1]
        self._last = Conv(self.widths[0], self.outputs, 1, ndim=ndim)
        self._window = (2,) * ndim

    def _parts(self) -> list[Layer]:
        return [*(conv for pair in self._down + self._up for conv in pair), self._last]

    def _forward(self, x: DeviceArray, tape: Tape | None) -> DeviceArray:
        if x.ndim != 2 + self.ndim or x.shape[1] != self.inputs:
            raise self._refusal(x, f"(batch, {self.inputs}, {', '.join('ZYX'[-self.ndim :])})")
        skipped = []
        for level, pair in enumerate(self._down):
            if level:
                skipped.append(x)
                if tape is not None:
                    tape.append(x)
                x = windows.max_pool(x, self._window, windows.covering(x.shape, self._window))
            for conv in pair:
                x = conv._forward(x, tape, relu=True)
        for pair in self._up:
            x = windows.upsample(x, self._window, skipped.pop())
            for conv in pair:
                x = conv._forward(x, tape, relu=True)
        return self._last._forward(x, tape)

    def _backward(self, gradient: DeviceArray, tape: Tape) -> DeviceArray:
        # Pooling and upsampling only pick values, so the input of every convolution but the first
        # is zero just where a ReLU was shut. Each applies that ReLU's gradient as it writes.
        gradient = self._last._backward(gradient, tape, relu=True)
        joined = []
        for (first, second), below in zip(self._up[::-1], self.widths[1:], strict=True):
            gradient = second._backward(gradient, tape, relu=True)
            joined.append(first._backward(gradient, tape, relu=True))
            gradient = windows.upsample_backward(joined[-1], self._window, below)
        for first, second in self._down[::-1]:
            gradient = second._backward(gradient, tape, relu=True)
            gradient = first._backward(gradient, tape, relu=bool(joined))
            if joined:
                source = tape.pop()
                gradient = windows.max_pool_backward(source, gradient, self._window, joined.pop())
        return gradient

    def __repr__(self) -> str:
        return f"UNet({self.inputs}, {self.outputs}, {self.widths}, ndim={self.ndim})"


def reach(levels: int) -> tuple[int, int]:
    """The halo and the alignment of a U-Net."""
    coarsest = 1 << (levels - 1)
    down, up, within_a_pixel = 2 * (2 * coarsest - 1), 2 * (coarsest - 1), coarsest - 1
    return down + up + within_a_pixel, coarsest
