"""Arithmetic and logic between images."""

from typing import Any

import numpy as np

from ...engine import DeviceArray
from ...engine.array.elementwise import apply, result_dtype
from ...execution import (
    Box,
    Kind,
    Layout,
    Operation,
    Tile,
    declare,
)
from ...execution.declaration.inputs import ImageInput
from ...execution.declaration.parameters import (
    REQUIRED,
    Choice,
)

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

    name = "combine"
    title = "Combine"
    menu = "filter"
    synonyms = (
        "subtract",
        "add",
        "multiply",
        "divide",
        "ratio",
        "arithmetic",
        "math",
        "calculator",
        "mask",
    )
    positional = ("other", "operation")
    outputs = {"combined": Kind.IMAGE}
    takes_runs = True

    other = ImageInput(REQUIRED, "The second operand.", or_number=True).shown("second input")
    operation = Choice("add", "What is done with each pair of pixels.", tuple(_FUNCTIONS))

    def prepare(self) -> None:
        if isinstance(self.other, int) and not -(2**63) <= self.other < 2**63:
            raise ValueError(f"other must fit in 64 bits or be a float, not {self.other}")

    def describe(self) -> Layout:
        dtype = self._dtype()
        if dtype.kind == "b":
            return self.source.holding(Kind.MASK, dtype)
        is_about_ids = self.source.kind is Kind.LABELS and dtype.kind in "iu"
        is_about_ids &= not isinstance(self.other, Layout) or self.other.kind.holds_ids
        return self.source.holding(Kind.LABELS if is_about_ids else Kind.IMAGE, dtype)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [target.size * self.output.dtype.itemsize] * 2

    def compute(self, tile: Tile) -> DeviceArray:
        dtype = self.output.dtype
        other: Any = tile.inputs["other"] if tile.inputs else np.asarray(self.other, dtype)
        operands = [operand.astype(dtype, copy=False) for operand in (tile.data, other)]
        combined: DeviceArray = apply(_FUNCTIONS[self.operation], *operands)
        return combined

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


combine = declare(Combine)
