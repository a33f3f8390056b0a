"""The band around each labelled object."""

from ...engine import DeviceArray, bits_of, ceil_div, kernels
from ...execution import Box, Kind, Layout, Operation, Tile, declare
from ...execution.declaration.parameters import Distance
from ..measure._region_sums import significant_bits
from .expand_labels import ExpandLabels


class Ring(Operation):
    """Make a band around each labelled object, such as a sample of the cytoplasm near a nucleus.

    A background pixel takes the id of the nearest object if that is more than `gap` away, and at
    most ``gap + distance``. So rings never overlap each other or any object.

    Returns
    -------
    rings
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.ring(np.array([0, 0, 0, 0, 4, 4, 0, 0]), 2, gap=1).tolist()
    [0, 4, 4, 0, 0, 0, 0, 4]
    """

    name = "ring"
    title = "Ring around labels"
    menu = "segment"
    synonyms = ("cytoplasm", "band", "annulus", "translocation")
    takes = "labels"
    uses_spacing = True
    positional = ("distance",)
    outputs = {"rings": Kind.LABELS}
    takes_runs = True

    distance = Distance(3, "How wide the ring is.", minimum=0, usual=(0, 50))
    gap = Distance(0, "How far from its object the ring begins.", minimum=0, usual=(0, 20))

    def prepare(self) -> None:
        self._inner, self._outer = (
            ExpandLabels(self.source, {"distance": reach}, self.given_spacing)
            for reach in (self.gap, self.gap + self.distance)
        )

    def describe(self) -> Layout:
        return self.source.as_labels()

    def region(self, target: Box) -> Box:
        return self._outer.region(target)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [*self._outer.scratch(source, target), target.size * self.source.dtype.itemsize]

    def compute(self, tile: Tile) -> DeviceArray:
        rings = self._outer.compute(tile)
        kernels("segmentation/outlines", T=bits_of(rings.dtype)).launch(
            "clear_inner",
            ceil_div(rings.nbytes, 16),
            labels=rings,
            inner=self._inner.compute(tile) if self.gap else tile.crop(tile.data),
            count=rings.size,
            significant=significant_bits(rings.dtype),
        )
        return rings


ring = declare(Ring)
