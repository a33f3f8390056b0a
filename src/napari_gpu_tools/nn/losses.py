"""Losses. Each is a mean, and stays on the device until it is asked for with `float`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine import DeviceArray, Program, ceil_div, kernels, lending_exactly, to_device
from ._arrays import as_floats, new

_TERMS = 16  # for each work-item


class Loss:
    """Keeps what `backward` needs from one `forward`."""

    _recorded: tuple[Any, ...] | None = None
    _is_new = True

    def _mean(
        self, program: Program, name: str, count: int, **more: Any
    ) -> tuple[DeviceArray, DeviceArray]:
        """The mean of a kernel's terms, and their number."""
        group, groups = program.group, ceil_div(count, program.group * _TERMS)
        partials, mean, terms = new((groups, 2)), new(()), new(())
        # These go back to the pool. They serve the second step, while the caller still holds this
        # mean and an output that is as small.
        _spares, self._is_new = [new(()) for _ in range(2 * self._is_new)], False
        items = groups * group
        program.launch(name, items, work=16 * _TERMS, partials=partials, count=count, **more)
        program.launch(
            "mean_of_partials", group, partials=partials, mean=mean, terms=terms, count=groups
        )
        return mean, terms

    def _taken(self) -> tuple[Any, ...]:
        if self._recorded is None:
            raise RuntimeError(f"Each {type(self).__name__}.backward needs a forward before it")
        recorded, self._recorded = self._recorded, None
        return recorded

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class MSELoss(Loss):
    """The mean of the squared differences."""

    @lending_exactly()
    def forward(
        self, output: DeviceArray | ArrayLike, target: DeviceArray | ArrayLike
    ) -> DeviceArray:
        """The loss of two arrays of one shape, as a device array with no axes."""
        self._recorded = None
        made, wanted = as_floats("output", output), as_floats("target", target)
        if wanted.shape != made.shape:
            raise ValueError(
                f"target must have the output's shape {made.shape}, not {wanted.shape}"
            )
        mean, _ = self._mean(_program(), "squared_errors", made.size, output=made, wanted=wanted)
        self._recorded = made, wanted
        return mean

    @lending_exactly()
    def backward(self) -> DeviceArray:
        """The gradient of the last loss with respect to its `output`."""
        output, wanted = self._taken()
        result = new(output.shape)
        _program().launch(
            "squared_errors_backward",
            result.size,
            output=output,
            wanted=wanted,
            target=result,
            factor=2 / result.size,
            count=result.size,
        )
        return result


class NLLLoss(Loss):
    """The mean of minus the log-probability of each right class. It follows a `LogSoftmax`."""

    @lending_exactly()
    def forward(
        self, output: DeviceArray | ArrayLike, target: DeviceArray | ArrayLike
    ) -> DeviceArray:
        """The loss, as a device array with no axes.

        Parameters
        ----------
        output
            Log-probabilities, shaped (batch, class, ...).
        target
            Integers, shaped (batch, ...). Negative ones are left out, and if all are, the loss is
            0. A class that `output` lacks raises an error, unless `target` is on the device:
            looking there would mean waiting, so the loss is NaN instead.
        """
        self._recorded = None
        made, wanted = as_floats("output", output), to_device(target)
        if wanted.dtype.kind == "f":
            raise TypeError("target must hold classes as integers, not floats")
        if made.ndim < 2 or wanted.shape != (len(made), *made.shape[2:]):
            raise ValueError(
                "output must be shaped (batch, class, ...) and target (batch, ...), "
                f"not {made.shape} and {wanted.shape}"
            )
        sizes = {"channels": made.shape[1], "pixels": math.prod(made.shape[2:])}
        if not isinstance(target, DeviceArray) and (last := int(wanted.max())) >= made.shape[1]:
            raise ValueError(
                f"target has the class {last}, but output has only 0 to {made.shape[1] - 1}"
            )
        program, arrays = _program(wanted.dtype), {"output": made, "wanted": wanted}
        mean, terms = self._mean(program, "negative_logarithms", wanted.size, **arrays, **sizes)
        self._recorded = made.shape, wanted, terms, sizes
        return mean

    @lending_exactly()
    def backward(self) -> DeviceArray:
        """The gradient of the last loss with respect to its `output`."""
        shape, wanted, terms, sizes = self._taken()
        result = new(shape)
        _program(wanted.dtype).launch(
            "negative_logarithms_backward",
            result.size,
            wanted=wanted,
            terms=terms,
            target=result,
            count=result.size,
            **sizes,
        )
        return result


def _program(classes: DTypeLike = np.int64) -> Program:
    return kernels("nn/losses", T=np.dtype(classes), TERMS=_TERMS)
