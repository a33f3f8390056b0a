"""What all geometric operations share."""

from dataclasses import replace
from typing import ClassVar

from ...engine import DeviceArray
from ...execution import Box, Kind, Layout, Operation, Tile
from ...execution.limits import check_size
from ._sampler import Sampler


class Resampling(Operation):
    """An operation that is a grid to sample on. A subclass only has to `plan` it."""

    menu = "transform"
    moves_pixels = True
    sized_by: ClassVar[str]  # the arguments that decide the result's size, for error messages

    def plan(self) -> tuple[Sampler, Layout]:
        """The grid, and a layout with the result's spacing and origin."""
        raise NotImplementedError

    def prepare(self) -> None:
        sampler, calibrated = self.plan()
        check_size(self.source, sampler.shape, self.sized_by)
        self._sampler = sampler
        kind = self.source.picked().kind if sampler.order == 0 else Kind.IMAGE
        self._layout = replace(calibrated, shape=sampler.shape, dtype=sampler.dtype, kind=kind)

    def describe(self) -> Layout:
        return self._layout

    def region(self, target: Box) -> Box:
        return self._sampler.region(target)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return self._sampler.scratch(source, target)

    def compute(self, tile: Tile) -> DeviceArray:
        return self._sampler.compute(tile)
