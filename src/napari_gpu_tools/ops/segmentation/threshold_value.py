"""The value of a global threshold."""

import numpy as np

from ...execution import Findings, Kind, Layout, Operation, Volume, declare
from ...execution.declaration.parameters import Choice
from ..statistics._threshold_methods import METHODS, choose_thresholds
from .threshold import METHOD_DOC


class ThresholdValue(Operation):
    """Find the threshold that `threshold` would use.

    Returns
    -------
    level
        A number, or a NumPy array over the looped axes. It is the image's value if that is
        constant, and NaN if no pixel is finite.

    Examples
    --------
    >>> gt.threshold_value(np.array([[1, 2, 9], [10, 20, 90]]), "mean", axes="TX")
    array([ 4., 40.])
    """

    name = "threshold_value"
    title = "Threshold value"
    menu = "measure"
    synonyms = ("otsu", "level")
    positional = ("method",)
    outputs = {"level": Kind.NUMBER}
    takes_runs = True
    has_statistics = True

    method = Choice("otsu", METHOD_DOC, METHODS)

    def describe(self) -> Layout:
        return self.source.holding(Kind.NUMBER, np.float64)

    def statistics(self, volume: Volume) -> list[float]:
        return list(choose_thresholds(volume, self.method))

    def report(self, findings: Findings) -> dict[str, list[float]]:
        return {"level": findings.statistics}


threshold_value = declare(ThresholdValue)
