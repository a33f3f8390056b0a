"""What all geometric operations share."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from ..engine import DeviceArray
from ..execution import Box, Layout, Operation, Tile
from ..execution.parameters import Choice
from .sampler import Sampler


def order_parameter() -> Choice[int]:
    return Choice(
        1,
        "The interpolation: 0 takes the nearest pixel and keeps the dtype, as labels need; 1 is "
        "linear; 3 is a cubic spline.",
        (0, 1, 3),
    )


class Resampling(Operation):
    """An operation that is a grid to sample on. A subclass only has to `plan` it."""

    menu = "transform"

    def plan(self) -> tuple[Sampler, Layout]:
        """The grid, and a layout with the result's spacing and origin."""
        raise NotImplementedError

    def prepare(self) -> None:
        values = [getattr(self, name) for name in self.parameters]
        exact = tuple([v.tobytes() if isinstance(v, np.ndarray) else repr(v) for v in values])
        call = _Call((type(self), self.source, self.given_spacing, exact), self)
        self._sampler, self._layout = _plan(call)

    def describe(self) -> Layout:
        return self._layout

    def region(self, target: Box) -> Box:
        return self._sampler.region(target)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return self._sampler.scratch(source, target)

    def compute(self, tile: Tile) -> DeviceArray:
        return self._sampler.compute(tile)


@dataclass(frozen=True)
class _Call:
    key: object
    operation: Resampling = field(compare=False)


@lru_cache(maxsize=16)
def _plan(call: _Call) -> tuple[Sampler, Layout]:
    """Kept for the next frame or file, since planning can take as long as the kernel."""
    sampler, calibrated = call.operation.plan()
    return sampler, replace(calibrated, shape=sampler.shape, dtype=sampler.dtype)
