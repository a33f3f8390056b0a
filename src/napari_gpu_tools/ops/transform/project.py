"""Projections along one axis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...engine import DeviceArray, ceil_div
from ...engine.array.reductions import STEPS_PER_LEVEL, reduce_axis, sum_dtype
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)
from ...execution.axes import spatial_axes
from ...execution.declaration.parameters import Choice


class Project(Operation):
    """Collapse one axis to its maximum, minimum, mean or sum.

    Returns
    -------
    projection
        Without that axis. A maximum or minimum keeps the dtype, a mean is float32, and a sum of
        integers is 64-bit and exact.

    Examples
    --------
    >>> gt.project(np.array([[1, 5], [4, 2]]), "Y")
    array([4, 5])
    """

    name = "project"
    title = "Project"
    menu = "transform"
    synonyms = ("mip", "maximum", "projection", "flatten")
    positional = ("axis",)
    outputs = {"projection": Kind.IMAGE}

    axis = Choice("Z", "The axis to collapse.", tuple("ZYXTC"))
    method = Choice("max", "What is kept of each line along it.", ("max", "min", "mean", "sum"))

    @classmethod
    def axes_together(cls, axes: str, values: Mapping[str, Any]) -> str:
        return "".join([a for a in axes if spatial_axes(a) or a == str(values.get("axis"))])

    def prepare(self) -> None:
        axes = self.source.axes
        if self.axis not in axes or not spatial_axes(axes.replace(self.axis, "")):
            raise ValueError(
                f"axis must be one of the image's axes and leave a spatial one, not {self.axis!r}; "
                f"its spatial axes are {spatial_axes(axes)}"
            )
        self.position = axes.index(self.axis)
        if self.source.shape[self.position] == 0:
            raise ValueError(f"axis must have a length of at least 1, but {self.axis!r} is empty")

    def describe(self) -> Layout:
        def rest(values: Any) -> Any:
            return values and values[: self.position] + values[self.position + 1 :]

        source = self.source
        dtype = {"sum": sum_dtype(source.dtype), "mean": np.dtype("f4")}.get(
            self.method, source.dtype
        )
        is_picked = self.method in ("max", "min")
        return replace(
            source.picked() if is_picked else source.holding(Kind.IMAGE, dtype),
            shape=rest(source.shape),
            axes=rest(source.axes),
            spacing=rest(source.spacing),
            origin=rest(source.origin),
        )

    def region(self, target: Box) -> Box:
        at, (start, stop) = self.position, target
        return Box((*start[:at], 0, *start[at:]), (*stop[:at], self.source.shape[at], *stop[at:]))

    def scratch(self, source: Box, target: Box) -> list[int]:
        parts = ceil_div(source.shape[self.position], STEPS_PER_LEVEL)
        is_converted = self.method == "mean" and self.source.dtype.itemsize == 8
        return [8 * parts * target.size, 8 * target.size, 4 * source.size * is_converted]

    def compute(self, tile: Tile) -> DeviceArray:
        return reduce_axis(tile.data, self.method, self.position)


project = declare(Project)
