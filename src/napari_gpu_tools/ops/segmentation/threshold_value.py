"""The value of a global threshold."""

import numpy as np

from ...execution import Layout, Operation, Volume, declare
from ...execution.declaration.parameters import Choice
from ._threshold_methods import METHODS, choose_threshold
from .threshold import METHOD_DOC


class ThresholdValue(Operation):
    """Find the threshold that `threshold` would use.

    Returns
    -------
    t
        A number, or a NumPy array over the looped axes. It is the image's value if that is
        constant, and NaN if no pixel is finite.

    Examples
    --------
    >>> gt.threshold_value(np.array([[1, 2, 9], [10, 20, 90]]), "mean", axes="TX")
    array([ 4., 40.])
    """

    title = "Threshold value"
    menu = "measure"
    positional = ("method",)

    method = Choice("otsu", METHOD_DOC, METHODS)

    def describe(self) -> Layout:
        return Layout((), np.dtype(np.float64), "", kind="number")

    def statistics(self, volume: Volume) -> float:
        return choose_threshold(volume, self.method)


threshold_value = declare(ThresholdValue)
