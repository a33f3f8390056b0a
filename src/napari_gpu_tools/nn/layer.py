"""What all layers share: parameters, and the record that leads from forward to backward."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..engine import DeviceArray, lending_exactly, zeros
from ._arrays import Shape, as_floats, check_size, whole_number

# What the layers of a forward pass keep for the backward pass, which takes it off in reverse.
# Layers hold none of it themselves, so that one layer can serve at several places in a network.
Tape = list[Any]


class Parameter:
    """Numbers that training adjusts.

    Attributes
    ----------
    value, gradient
        float32 on the device, of one shape. `Layer.backward` adds to the gradient, and an
        optimiser's step clears it. ``parameter.value = array`` copies an array of that shape in.
    """

    def __init__(self, shape: Shape) -> None:
        check_size(shape)
        self._value, self._gradient = zeros(shape), zeros(shape)

    @property
    def value(self) -> DeviceArray:
        return self._value

    @value.setter
    def value(self, array: DeviceArray | ArrayLike) -> None:
        if (shape := tuple(np.shape(array))) != self._value.shape:
            raise ValueError(f"value must have the shape {self._value.shape}, not {shape}")
        self._value[...] = array

    @property
    def gradient(self) -> DeviceArray:
        return self._gradient

    def __repr__(self) -> str:
        return f"Parameter(shape={self._value.shape})"


class Layer:
    """The base of all layers and networks. Arrays are shaped (batch, channel, ...)."""

    _recorded: tuple[Tape, Shape] | None = None

    @lending_exactly()
    def forward(self, x: DeviceArray | ArrayLike) -> DeviceArray:
        """The output, as float32 on the device. What `backward` needs is kept until then."""
        self._recorded = None
        tape: Tape = []
        output = self._forward(as_floats("x", x), tape)
        self._recorded = tape, output.shape
        return output

    def predict(self, x: DeviceArray | ArrayLike) -> DeviceArray:
        """The same output as `forward`, in less memory, since nothing is kept."""
        return self._forward(as_floats("x", x), None)

    @lending_exactly()
    def backward(self, gradient: DeviceArray | ArrayLike) -> DeviceArray:
        """Take the gradient of the last `forward`'s output, and return that of its input.

        On the way, each parameter's share is added to its `gradient`.
        """
        if self._recorded is None:
            raise RuntimeError(f"Each {type(self).__name__}.backward needs a forward before it")
        (tape, shape), slopes = self._recorded, as_floats("gradient", gradient)
        if slopes.shape != shape:
            raise ValueError(f"gradient must have the output's shape {shape}, not {slopes.shape}")
        self._recorded = None
        return self._backward(slopes, tape)

    def parameters(self) -> list[Parameter]:
        """Each layer's weight and then its bias, from the input to the output."""
        return list(dict.fromkeys(each for part in self._parts() for each in part.parameters()))

    def initialize(self, seed: int) -> Self:
        """Draw all weights anew from a seed, and return this layer."""
        self._draw(np.random.default_rng(whole_number("seed", seed, 0, 2**64 - 1)))
        return self

    def _parts(self) -> list["Layer"]:
        return []

    def _draw(self, random: np.random.Generator) -> None:
        for part in self._parts():
            part._draw(random)

    def _forward(self, x: DeviceArray, tape: Tape | None) -> DeviceArray:
        raise NotImplementedError

    def _backward(self, gradient: DeviceArray, tape: Tape) -> DeviceArray:
        raise NotImplementedError

    def _refusal(self, x: DeviceArray, wanted: str) -> ValueError:
        return ValueError(f"{self!r} takes arrays shaped {wanted}, not {x.shape}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
