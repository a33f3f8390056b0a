"""The layers that have weights."""

import math
from collections.abc import Sequence

import numpy as np

from ..engine import DeviceArray, ceil_div
from . import _convolution as convolution
from ._arrays import Shape, per_axis, whole_number
from .layer import Layer, Parameter, Tape


class Weighted(Layer):
    """A convolution with a bias, which can apply a ReLU in the same launch."""

    def __init__(self, inputs: int, outputs: int, size: Shape) -> None:
        self.inputs, self.outputs = whole_number("inputs", inputs), whole_number("outputs", outputs)
        self._weight = Parameter((self.outputs, self.inputs, *size))
        self._bias = Parameter((self.outputs,))
        self._size = size or (1, 1)
        self._padding: Shape = (0,) * len(self._size)
        self._draw(np.random.default_rng())

    @property
    def weight(self) -> Parameter:
        return self._weight

    @property
    def bias(self) -> Parameter:
        return self._bias

    def parameters(self) -> list[Parameter]:
        return [self._weight, self._bias]

    def _draw(self, random: np.random.Generator) -> None:
        # He et al. (2015): with this spread, a signal keeps its size through layers with ReLUs.
        shape = self._weight.value.shape
        bound = math.sqrt(6 / math.prod(shape[1:]))
        self._weight.value = random.uniform(-bound, bound, shape).astype(np.float32)
        self._bias.value = np.zeros(self.outputs, np.float32)

    def _forward(self, x: DeviceArray, tape: Tape | None, relu: bool = False) -> DeviceArray:
        weights = self._weight.value.reshape(self.outputs, self.inputs, *self._size)
        filters, mirrored = convolution.pack(weights, mirror=tape is not None)
        if tape is not None:
            tape.append((x, mirrored))
        return convolution.convolve(x, filters, self._padding, bias=self._bias.value, relu=relu)

    def _backward(self, gradient: DeviceArray, tape: Tape, relu: bool = False) -> DeviceArray:
        """With `relu`, the gradient goes on through the ReLU that made this layer's input."""
        x, mirrored = tape.pop()
        convolution.add_gradients(x, gradient, self._size, self._padding, *self.parameters())
        padding = tuple([k - 1 - pad for k, pad in zip(self._size, self._padding, strict=True)])
        return convolution.convolve(gradient, mirrored, padding, gate=x if relu else None)


class Conv(Weighted):
    """A convolution with a bias. As in other network libraries, its filters are not mirrored.

    Parameters
    ----------
    inputs, outputs
        The numbers of channels.
    size
        The filter's length, from 1 to 11: one for all axes, or one for each.
    padding
        How many zeros are put at both ends of each axis. ``size // 2`` keeps the shape, if `size`
        is odd.
    ndim
        The number of spatial axes: 1, 2 or 3.

    Attributes
    ----------
    weight, bias
        Of the shapes ``(outputs, inputs, *size)`` and ``(outputs,)``.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int | Sequence[int],
        *,
        padding: int | Sequence[int] = 0,
        ndim: int = 2,
    ) -> None:
        ndim = whole_number("ndim", ndim, 1, 3)
        paddings = per_axis("padding", padding, ndim, 0)
        super().__init__(inputs, outputs, per_axis("size", size, ndim, 1, convolution.LARGEST_SIZE))
        self._padding = paddings

    def _forward(self, x: DeviceArray, tape: Tape | None, relu: bool = False) -> DeviceArray:
        if x.ndim != 2 + len(self._size) or x.shape[1] != self.inputs:
            raise self._refusal(
                x, f"(batch, {self.inputs}, {', '.join('ZYX'[-len(self._size) :])})"
            )
        smallest = tuple([k - 2 * pad for k, pad in zip(self._size, self._padding, strict=True)])
        if any(n < least for n, least in zip(x.shape[2:], smallest, strict=True)):
            raise ValueError(f"{self!r} takes images of at least {smallest}, not {x.shape[2:]}")
        return super()._forward(x, tape, relu)

    def __repr__(self) -> str:
        options = f"padding={self._padding}, ndim={len(self._size)}"
        return f"Conv({self.inputs}, {self.outputs}, {self._size}, {options})"


class Linear(Weighted):
    """``x @ weight.T + bias``, for arrays shaped (batch, inputs).

    Attributes
    ----------
    weight, bias
        Of the shapes ``(outputs, inputs)`` and ``(outputs,)``.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, ())

    def _forward(self, x: DeviceArray, tape: Tape | None, relu: bool = False) -> DeviceArray:
        if x.shape[1:] != (self.inputs,):
            raise self._refusal(x, f"(batch, {self.inputs})")
        return _as_samples(super()._forward(_as_image(x), tape, relu), len(x))

    def _backward(self, gradient: DeviceArray, tape: Tape, relu: bool = False) -> DeviceArray:
        return _as_samples(super()._backward(_as_image(gradient), tape, relu), len(gradient))

    def __repr__(self) -> str:
        return f"Linear({self.inputs}, {self.outputs})"


def _as_image(samples: DeviceArray) -> DeviceArray:
    """One image, as wide as a tile, with a pixel for each sample: a 1×1 convolution's input."""
    features, height = samples.shape[1], ceil_div(len(samples), 16)
    return convolution.transposed(samples, (features, height * 16)).reshape(1, features, height, 16)


def _as_samples(image: DeviceArray, count: int) -> DeviceArray:
    features = image.shape[1]
    return convolution.transposed(image.reshape(features, -1), (count, features))
