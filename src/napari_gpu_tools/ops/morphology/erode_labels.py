"""Eroding each labelled object on its own."""

from ...execution import Composite, Kind, Layout, Part, declare
from ._joins import KeepWhereEqual
from ._morphology import footprint_parameter, radius_parameter
from .dilate import Dilate
from .erode import Erode


class ErodeLabels(Composite):
    """Erode each labelled object on its own, so that touching objects part and keep their ids.

    A pixel has an id in the result where the footprint covers that id alone. Objects are not
    eaten away from the image's edge.

    Returns
    -------
    shrunk
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.erode_labels(np.array([0, 4, 4, 4, 7, 7, 7])).tolist()
    [0, 0, 4, 0, 0, 7, 7]
    """

    name = "erode_labels"
    title = "Erode labels"
    menu = "segment"
    synonyms = ("shrink", "separate")
    takes = "labels"
    positional = ("radius",)
    outputs = {"shrunk": Kind.LABELS}

    radius = radius_parameter(usual=20)
    footprint = footprint_parameter()

    def compose(self, image: Part) -> Part:
        least = image.then(Erode, radius=self.radius, footprint=self.footprint)
        if self.source.dtype.kind == "b":
            return least
        greatest = image.then(Dilate, radius=self.radius, footprint=self.footprint)
        return least.then(KeepWhereEqual, other=greatest)

    def describe(self) -> Layout:
        return self.source.as_labels()


erode_labels = declare(ErodeLabels)
