"""The white top-hat."""

from ...engine import DeviceArray
from ...execution import Box, Tile, declare
from ...execution.declaration.parameters import Size
from ._chords import subtract_from
from ._morphology import Morphology


class TopHat(Morphology):
    """Remove an uneven background: the image minus its opening.

    Choose a radius larger than the objects to keep. It equals `skimage.morphology.white_tophat`
    with ``mode="ignore"``; as there, a difference too large for a signed dtype wraps around.

    Returns
    -------
    details
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.top_hat(np.array([10, 10, 17, 10, 30, 30, 30])).tolist()
    [0, 0, 7, 0, 0, 0, 0]
    """

    title = "Top-hat"
    erodes = (True, False)

    radius = Size(1, "The radius of the ball or box.", maximum=1000, usual=(0, 100))

    def scratch(self, source: Box, target: Box) -> list[int]:
        cropped = [target.size * self.source.dtype.itemsize]
        return max(super().scratch(source, target), cropped, key=sum)

    def compute(self, tile: Tile) -> DeviceArray:
        opened = super().compute(tile)
        return subtract_from(tile.crop(tile.data), opened)


top_hat = declare(TopHat)
