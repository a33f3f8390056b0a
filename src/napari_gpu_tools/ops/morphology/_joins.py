"""The last parts of the top-hat and of eroding labels, which join two images of one dtype."""

from ...engine import DeviceArray
from ...execution import Kind, Layout, Operation, Tile
from ...execution.declaration.inputs import ImageInput
from ...execution.declaration.parameters import REQUIRED
from ._chords import join_pixels


class _Join(Operation):
    outputs = {"joined": Kind.IMAGE}
    takes_runs = True

    other = ImageInput(REQUIRED, "An image of the same dtype.")

    def describe(self) -> Layout:
        return self.source.picked()


class SubtractFrom(_Join):
    """`other` minus the image, in their own dtype."""

    name = "subtract_from"

    def compute(self, tile: Tile) -> DeviceArray:
        return join_pixels(tile.inputs["other"], tile.data, subtract=True)


class KeepWhereEqual(_Join):
    """The image, with 0 wherever `other` differs."""

    name = "keep_where_equal"

    def compute(self, tile: Tile) -> DeviceArray:
        return join_pixels(tile.inputs["other"], tile.data, subtract=False)
