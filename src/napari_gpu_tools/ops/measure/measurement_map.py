"""Each object painted with one of its measurements."""

import numpy as np

from ...engine import DeviceArray
from ...execution import Box, Kind, Operation, Tile, declare
from ...execution.declaration.inputs import Column, TableInput
from ...execution.declaration.parameters import REQUIRED
from ._look_up import LookUp, numbers_in


class MeasurementMap(Operation):
    """Paint each object with one of its measurements.

    Rows are matched to objects by their looped axes (``t``, ``c``) and ``label``.

    Returns
    -------
    values
        float32. The background is 0, and an object that the table lacks is NaN.

    Examples
    --------
    >>> labels = np.array([7, 7, 0, 2])
    >>> gt.measurement_map(labels, gt.measure(labels), "size").tolist()
    [2.0, 2.0, 0.0, 1.0]
    """

    name = "measurement_map"
    title = "Colour by measurement"
    menu = "measure"
    synonyms = ("color", "map", "parametric", "heat", "paint")
    takes = "labels"
    positional = ("table", "column")
    outputs = {"values": Kind.IMAGE}
    takes_runs = True

    table = TableInput(REQUIRED, "The objects' measurements.", columns=["label"])
    column = Column(REQUIRED, "The measurement to paint.").shown("measurement", start="size")

    def prepare(self) -> None:
        self._look_up = LookUp(self.table, self.source.dtype)
        with np.errstate(over="ignore"):
            self._values = numbers_in(self.table[self.column]).astype(np.float32)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return self._look_up.scratch(self.output.dtype)

    def compute(self, tile: Tile) -> DeviceArray:
        return self._look_up.paint(tile.data, tile.run, self._values, np.nan)


measurement_map = declare(MeasurementMap)
