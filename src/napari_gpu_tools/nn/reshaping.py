"""The layers that change an array's grid, and have no weights."""

from collections.abc import Sequence

from ..engine import DeviceArray
from . import _windows as windows
from ._arrays import Shape, is_list, per_axis, whole_number
from .layer import Layer, Tape


class Windowed(Layer):
    """A layer with a window, whose length is one for all spatial axes or one for each."""

    def __init__(self, name: str, size: int | Sequence[int]) -> None:
        self._size: int | Shape
        if is_list(size):
            if not 1 <= len(size) <= 3:
                raise ValueError(f"{name} must have one length for each of 1 to 3 axes, not {size}")
            self._size = per_axis(name, size, len(size))
        else:
            self._size = whole_number(name, size)

    def _window(self, x: DeviceArray) -> Shape:
        if isinstance(self._size, int):
            if not 3 <= x.ndim <= 5:
                raise self._refusal(x, "(batch, channel, ...) with 1 to 3 spatial axes")
            return (self._size,) * (x.ndim - 2)
        if x.ndim != 2 + len(self._size):
            raise self._refusal(x, f"(batch, channel, {', '.join('ZYX'[-len(self._size) :])})")
        return self._size

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._size})"


class MaxPool(Windowed):
    """The largest value in each window. Windows do not overlap, and a remainder is dropped.

    Parameters
    ----------
    size
        The window's length: one for all spatial axes, or one for each.
    """

    def __init__(self, size: int | Sequence[int]) -> None:
        super().__init__("size", size)

    def _forward(self, x: DeviceArray, tape: Tape | None) -> DeviceArray:
        size = self._window(x)
        lengths = [n // k for n, k in zip(x.shape[2:], size, strict=True)]
        if 0 in lengths:
            raise ValueError(f"{self!r} takes images of at least {size}, not {x.shape[2:]}")
        if tape is not None:
            tape.append(x)
        return windows.max_pool(x, size, (*x.shape[:2], *lengths))

    def _backward(self, gradient: DeviceArray, tape: Tape) -> DeviceArray:
        return windows.max_pool_backward(tape.pop(), gradient, self._window(gradient))


class Upsample(Windowed):
    """Repeats each pixel.

    Parameters
    ----------
    factor
        How often: one number for all spatial axes, or one for each.
    """

    def __init__(self, factor: int | Sequence[int]) -> None:
        super().__init__("factor", factor)

    def _forward(self, x: DeviceArray, tape: Tape | None) -> DeviceArray:
        return windows.upsample(x, self._window(x))

    def _backward(self, gradient: DeviceArray, tape: Tape) -> DeviceArray:
        return windows.upsample_backward(gradient, self._window(gradient), gradient.shape[1])


class Flatten(Layer):
    """Each sample as one row. The result shares its input's memory."""

    def _forward(self, x: DeviceArray, tape: Tape | None) -> DeviceArray:
        if tape is not None:
            tape.append(x.shape)
        return x.reshape(len(x), -1)

    def _backward(self, gradient: DeviceArray, tape: Tape) -> DeviceArray:
        return gradient.reshape(tape.pop())
