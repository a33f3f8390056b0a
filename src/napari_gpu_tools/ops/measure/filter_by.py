"""Keeping the objects whose measurement lies in a range."""

import numpy as np

from ...engine import DeviceArray
from ...execution import Box, Kind, Layout, Operation, Tile, declare
from ...execution.declaration.inputs import Column, TableInput
from ...execution.declaration.parameters import REQUIRED, Number, optional
from ._look_up import LookUp, numbers_in


class FilterBy(Operation):
    """Keep the objects whose size, shape or brightness lies within a range.

    Rows are matched to objects by their looped axes (``t``, ``c``) and ``label``. An object that
    the table lacks, or whose value is NaN, is removed.

    Returns
    -------
    kept
        In the input's dtype, with floats as float32. The objects keep their ids.

    Examples
    --------
    >>> labels = np.array([7, 7, 0, 2])
    >>> gt.filter_by(labels, gt.measure(labels), "size", low=2).tolist()
    [7, 7, 0, 0]
    """

    name = "filter_by"
    title = "Keep by measurement"
    menu = "segment"
    synonyms = ("filter", "gate", "remove", "exclude", "circularity", "particles")
    takes = "labels"
    positional = ("table", "column")
    outputs = {"kept": Kind.LABELS}
    takes_runs = True

    table = TableInput(REQUIRED, "The objects' measurements.", columns=["label"])
    column = Column(REQUIRED, "The measurement to go by.").shown("measurement", start="size")
    low = optional(Number(None, "The least value that is kept.").shown("at least"))
    high = optional(Number(None, "The greatest value that is kept.").shown("at most"))

    def prepare(self) -> None:
        if self.low is not None and self.high is not None and self.high < self.low:
            raise ValueError(f"high must be None or at least low ({self.low}), not {self.high}")
        self._look_up = LookUp(self.table, self.source.dtype)
        values, ids = numbers_in(self.table[self.column]), self._look_up.ids
        is_kept = ~np.isnan(values)
        with np.errstate(over="ignore"):
            if self.low is not None:
                is_kept &= values >= self.low
            if self.high is not None:
                is_kept &= values <= self.high
        self.kept = np.where(is_kept, ids, np.zeros((), ids.dtype))

    def describe(self) -> Layout:
        return self.source.as_labels()

    def scratch(self, source: Box, target: Box) -> list[int]:
        return self._look_up.scratch(self.output.dtype)

    def compute(self, tile: Tile) -> DeviceArray:
        return self._look_up.paint(tile.data, tile.run, self.kept, 0)


filter_by = declare(FilterBy)
