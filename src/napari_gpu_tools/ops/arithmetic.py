"""Projections, and arithmetic and logic between images."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..engine import DeviceArray
from ..engine.elementwise import apply, result_dtype
from ..engine.reductions import STEPS_PER_LEVEL, reduce_axis, sum_dtype
from ..execution import Box, Layout, Operation, Tile, declare
from ..execution.axes import spatial_axes
from ..execution.parameters import REQUIRED, Choice, Companion

__all__ = ["combine", "project"]

_FUNCTIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.true_divide,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_LOGIC = ("and", "or", "xor")
_CAN_OVERFLOW = ("add", "subtract", "multiply")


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

    title = "Project"
    menu = "transform"
    positional = ("axis",)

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
        layout = Layout(rest(source.shape), dtype, rest(source.axes), rest(source.spacing))
        return replace(
            layout, origin=rest(source.origin), kind="mask" if dtype.kind == "b" else "image"
        )

    def region(self, target: Box) -> Box:
        at, (start, stop) = self.position, target
        return Box((*start[:at], 0, *start[at:]), (*stop[:at], self.source.shape[at], *stop[at:]))

    def scratch(self, source: Box, target: Box) -> list[int]:
        parts = -(-source.shape[self.position] // STEPS_PER_LEVEL)
        is_converted = self.method == "mean" and self.source.dtype.itemsize == 8
        return [8 * parts * target.size, 8 * target.size, 4 * source.size * is_converted]

    def compute(self, tile: Tile) -> DeviceArray:
        return reduce_axis(tile.data, self.method, self.position)


class Combine(Operation):
    """Do arithmetic or logic, pixel by pixel, with a second image or a number.

    Logic takes every nonzero pixel as true.

    Returns
    -------
    combined
        A mask for logic. Integers are added, subtracted and multiplied as int32 or int64, so
        that 8- and 16-bit images do not wrap around. Otherwise the dtype is NumPy's, with
        float32 for every float.

    Examples
    --------
    >>> gt.combine(np.array([10, 200], np.uint8), 50, "subtract")
    array([-40, 150], dtype=int32)
    """

    title = "Combine"
    menu = "filter"
    positional = ("other", "operation")

    other = Companion(REQUIRED, "The second operand.", or_number=True)
    operation = Choice("add", "What is done with each pair of pixels.", tuple(_FUNCTIONS))

    def prepare(self) -> None:
        if isinstance(self.other, int) and not -(2**63) <= self.other < 2**63:
            raise ValueError(f"other must fit in 64 bits or be a float, not {self.other}")

    def describe(self) -> Layout:
        dtype = self._dtype()
        return self.source.holding("mask" if dtype.kind == "b" else "image", dtype)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [target.size * self.output.dtype.itemsize] * 2

    def compute(self, tile: Tile) -> DeviceArray:
        dtype = self.output.dtype
        other: Any = np.asarray(self.other, dtype) if tile.companion is None else tile.companion
        operands = [operand.astype(dtype, copy=False) for operand in (tile.data, other)]
        return apply(_FUNCTIONS[self.operation], *operands)

    def _dtype(self) -> np.dtype[Any]:
        if self.operation in _LOGIC:
            return np.dtype(bool)
        first = self.source.dtype
        second = (
            self.other.dtype if isinstance(self.other, Layout) else _narrowest(self.other, first)
        )
        is_whole = "f" not in (first.kind, second.kind)
        if is_whole and self.operation in _CAN_OVERFLOW:
            widths = first.itemsize, second.itemsize
            is_short = sum(widths) < 4 if self.operation == "multiply" else max(widths) < 4
            return np.dtype(np.int32 if is_short else np.int64)
        return result_dtype(_FUNCTIONS[self.operation], first, second)


def _narrowest(number: float, beside: np.dtype[Any]) -> np.dtype[Any]:
    if isinstance(number, bool | float):
        return np.dtype(type(number))
    fits = beside.kind in "iu" and np.iinfo(beside).min <= number <= np.iinfo(beside).max
    return beside if fits else np.min_scalar_type(-abs(number) - 1)


project = declare(Project)
combine = declare(Combine)
