"""Layers one after another."""

from ..engine import DeviceArray
from .activations import ReLU
from .layer import Layer, Tape
from .weighted import Weighted


class Sequential(Layer):
    """A network in which each layer takes the output of the one before it.

    Attributes
    ----------
    layers
        A tuple of the layers. One may come several times, and then shares its weights.
    """

    def __init__(self, *layers: Layer) -> None:
        for layer in layers:
            if not isinstance(layer, Layer):
                raise TypeError(f"Sequential takes layers, such as nn.ReLU(), not {layer!r}")
        self.layers = layers

    def _parts(self) -> list[Layer]:
        return list(self.layers)

    def _forward(self, x: DeviceArray, tape: Tape | None) -> DeviceArray:
        for at, layer in enumerate(self.layers):
            if isinstance(layer, Weighted):
                x = layer._forward(x, tape, relu=self._is(at + 1, ReLU))
            elif not (isinstance(layer, ReLU) and self._is(at - 1, Weighted)):
                x = layer._forward(x, tape)
            elif tape is not None:
                tape.append(x)  # the layer before has applied this ReLU
        return x

    def _backward(self, gradient: DeviceArray, tape: Tape) -> DeviceArray:
        for at, layer in reversed(list(enumerate(self.layers))):
            if isinstance(layer, Weighted):
                gradient = layer._backward(gradient, tape, relu=self._is(at - 1, ReLU))
            elif not (isinstance(layer, ReLU) and self._is(at + 1, Weighted)):
                gradient = layer._backward(gradient, tape)
            else:
                tape.pop()  # the layer after has taken the gradient through this ReLU
        return gradient

    def _is(self, at: int, kind: type[Layer]) -> bool:
        return 0 <= at < len(self.layers) and isinstance(self.layers[at], kind)

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self.layers))})"
