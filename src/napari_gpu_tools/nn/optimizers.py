"""Optimisers. A step moves the parameters against their gradients, and clears those."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from ..engine import DeviceArray, kernels, zeros
from ._arrays import check_size, number_below
from .layer import Parameter

_PER_LAUNCH = 4


class Optimizer:
    """Holds the parameters, as the arguments of the launches that adjust them."""

    def __init__(self, parameters: Iterable[Parameter], rate: float) -> None:
        given = list(parameters) if isinstance(parameters, Iterable) else [None]
        if not all(isinstance(each, Parameter) for each in given):
            raise TypeError(f"parameters must be as from net.parameters(), not {parameters!r}")
        if not given:
            raise ValueError("parameters is empty, so there is nothing to train")
        self.rate = rate
        distinct = [each for each in dict.fromkeys(given) if each is not None]
        starts = range(0, len(distinct), _PER_LAUNCH)
        self._launches = [_arguments(distinct[at : at + _PER_LAUNCH]) for at in starts]

    @property
    def rate(self) -> float:
        """The learning rate. It may be changed between steps."""
        return self._rate

    @rate.setter
    def rate(self, value: float) -> None:
        self._rate = number_below("rate", value)

    def _descend(self, moments: Sequence[DeviceArray | None], **numbers: Any) -> None:
        program = kernels("nn/optimizers")
        for arguments, own in zip(self._launches, moments, strict=True):
            program.launch("descend", arguments["ends"][-1], moments=own, **arguments, **numbers)


class SGD(Optimizer):
    """Plain gradient descent: each parameter loses `rate` times its gradient."""

    def step(self) -> None:
        """Adjust the parameters, and clear their gradients."""
        self._descend([None] * len(self._launches), rate=self.rate, weights=(), epsilon=0)


class Adam(Optimizer):
    """Kingma and Ba's Adam (2015), which scales each number's steps by its own gradients.

    Parameters
    ----------
    betas
        How much of the running means of the gradient, and of its square, a step keeps.
    epsilon
        Added to the root of the second, so that nothing is divided by zero.
    """

    def __init__(
        self,
        parameters: Iterable[Parameter],
        rate: float,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
    ) -> None:
        super().__init__(parameters, rate)
        if not isinstance(betas, Sequence) or len(betas) != 2:
            raise TypeError(f"betas must be two numbers, not {betas!r}")
        self._betas = [number_below("betas", beta, 1) for beta in betas]
        self._epsilon = number_below("epsilon", epsilon)
        self._moments = [zeros((launch["ends"][-1], 2)) for launch in self._launches]
        self._steps = 0

    def step(self) -> None:
        """Adjust the parameters, and clear their gradients."""
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in self._betas)
        self._descend(
            self._moments,
            rate=self.rate * math.sqrt(second) / first,
            weights=[1 - beta for beta in self._betas],
            epsilon=self._epsilon * math.sqrt(second),
        )


def _arguments(parameters: list[Parameter]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    sizes = [0] * _PER_LAUNCH
    for at in range(_PER_LAUNCH):
        arguments[f"value{at}"] = arguments[f"gradient{at}"] = None
    for at, parameter in enumerate(parameters):
        arguments[f"value{at}"], arguments[f"gradient{at}"] = parameter.value, parameter.gradient
        sizes[at] = parameter.value.size
    check_size((sum(sizes),))
    return arguments | {"ends": tuple(accumulate(sizes))}
