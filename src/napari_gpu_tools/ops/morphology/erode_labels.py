"""Eroding each labelled object on its own."""

from ...engine import DeviceArray
from ...execution import Box, Layout, Tile, declare
from ._chords import keep_where_equal
from ._morphology import Morphology


class ErodeLabels(Morphology):
    """Erode each labelled object on its own, so that touching objects part and keep their ids.

    A pixel has an id in the result where the footprint covers that id alone. Objects are not
    eaten away from the image's edge.

    Returns
    -------
    eroded
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.erode_labels(np.array([0, 4, 4, 4, 7, 7, 7])).tolist()
    [0, 0, 4, 0, 0, 7, 7]
    """

    title = "Erode labels"
    menu = "segment"
    takes = "labels"
    erodes = (True,)

    def describe(self) -> Layout:
        dtype = self.source.dtype
        return self.source.holding("labels", dtype) if dtype.kind in "iu" else super().describe()

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [*super().scratch(source, target), target.size * self.source.dtype.itemsize]

    def compute(self, tile: Tile) -> DeviceArray:
        least = super().compute(tile)
        if least.dtype.kind == "b":
            return least
        return keep_where_equal(self._morph(tile, ((self.steps[0][0], False),)), least)


erode_labels = declare(ErodeLabels)
