"""Activation functions."""

import math
from typing import Any, ClassVar

from ..engine import DeviceArray, kernels
from ._arrays import new
from .layer import Layer, Tape


class Activation(Layer):
    """A function whose gradient follows from its output, which is all that it keeps."""

    _kernel: ClassVar[str]

    def _forward(self, x: DeviceArray, tape: Tape | None) -> DeviceArray:
        output = self._launch(self._kernel, x, source=x)
        if tape is not None:
            tape.append(output)
        return output

    def _backward(self, gradient: DeviceArray, tape: Tape) -> DeviceArray:
        name = f"{self._kernel}_backward"
        return self._launch(name, gradient, output=tape.pop(), gradient=gradient)

    def _launch(self, name: str, like: DeviceArray, **arrays: Any) -> DeviceArray:
        result = new(like.shape)
        kernels("nn/activations").launch(name, like.size, target=result, count=like.size, **arrays)
        return result


class ReLU(Activation):
    """``max(x, 0)``. In a `Sequential`, the `Conv` or `Linear` before it applies it at no cost."""

    _kernel = "relu"


class Tanh(Activation):
    """The hyperbolic tangent."""

    _kernel = "hyperbolic_tangent"


class LogSoftmax(Activation):
    """The logarithms of probabilities that sum to 1 over the channels, at each pixel."""

    _kernel = "log_softmax"

    def _launch(self, name: str, like: DeviceArray, **arrays: Any) -> DeviceArray:
        if like.ndim < 2:
            raise self._refusal(like, "(batch, channel, ...)")
        result, channels = new(like.shape), like.shape[1]
        kernels("nn/activations").launch(
            name,
            like.size // channels,
            work=32 * channels,
            target=result,
            channels=channels,
            pixels=math.prod(like.shape[2:]),
            count=like.size // channels,
            **arrays,
        )
        return result
