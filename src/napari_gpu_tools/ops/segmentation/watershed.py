"""Growing markers over an image until they meet."""

from collections.abc import Sequence

import numpy as np

from ...engine import DeviceArray
from ...execution import Box, Kind, Layout, Operation, Tile, declare
from ...execution.declaration.inputs import ImageInput
from ...execution.declaration.parameters import REQUIRED
from ._flooding import Landscape, flooding_scratch, most_basins
from ._flooding_seams import Share, Survey, share_out
from ._seams import with_seam


class Watershed(Operation):
    """Grow markers over an image, from its dark valleys up to its bright ridges, until they meet.

    Each pixel goes to a marker that it reaches over the lowest pass, in steps across pixels' faces,
    as in `skimage.segmentation.watershed`. For bright cells with dark borders, invert the image
    first. NaN counts as infinitely high.

    A plateau is shared by the number of steps to its markers and to its ways down. Those are
    counted along paths with up to six bends, or four in 3D; parts that lie beyond go to any marker
    that reaches them. A frame that is larger than the device must fit in the computer's memory,
    with three more bytes for each pixel.

    Returns
    -------
    labels
        int32, with the markers' ids. It is 0 outside the mask, and where no marker reaches.

    Examples
    --------
    >>> gt.watershed(np.array([1, 2, 9, 5, 3, 4, 0]), np.array([4, 0, 0, 0, 0, 0, 7])).tolist()
    [4, 4, 4, 7, 7, 7, 7]
    """

    name = "watershed"
    title = "Seeded watershed"
    menu = "segment"
    synonyms = ("cells", "membranes", "seeds")
    positional = ("markers",)
    outputs = {"labels": Kind.LABELS}
    takes_runs = True
    merges = True

    markers = ImageInput(REQUIRED, "The labels to grow, such as nuclei, with 0 elsewhere.").shown(
        "seeds"
    )
    mask = ImageInput(
        None, "Only its nonzero pixels are flooded. Markers outside it are ignored."
    ).shown("within")

    def prepare(self) -> None:
        if self.markers.dtype.kind not in "biu":
            raise TypeError(
                f"markers must be labels of an integer dtype, not {self.markers.dtype}; "
                "`label` makes them from a mask"
            )

    def describe(self) -> Layout:
        return self.source.holding(Kind.LABELS, np.int32)

    def region(self, target: Box) -> Box:
        return with_seam(target, self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        size, basins = source.size, most_basins(source.size)
        is_mask_converted = self.mask is not None and self.mask.dtype != bool
        buffers = [size] if is_mask_converted else []
        if target.shape == self.source.shape:
            buffers += [] if self.markers.dtype == np.int32 else [4 * size]
            return [*buffers, *flooding_scratch(size, basins)]
        # The markers with the seams, and the labels before they are cropped. While the seams are
        # joined, each of their voxels is a basin.
        seams = size - source.grown([-1] * len(source.shape)).overlap(source).size
        return [*buffers, 4 * size, 4 * size, *flooding_scratch(size, max(basins, seams))]

    def compute(self, tile: Tile) -> DeviceArray:
        if tile.merged is None:
            return _landscape(tile).flood()
        return tile.crop(tile.merged.flood(tile.data, _mask(tile)))

    def survey(self, tile: Tile) -> Survey:
        return Survey.of(_landscape(tile))

    def merge(self, targets: Sequence[Box], surveys: Sequence[Survey]) -> list[Share]:
        return share_out(self.source.shape, targets, surveys)


def _landscape(tile: Tile) -> Landscape:
    markers, limits = tile.inputs["markers"], np.iinfo(np.int32)
    if not np.can_cast(markers.dtype, np.int32):
        for extreme in (int(markers.min()), int(markers.max())):
            if not limits.min <= extreme <= limits.max:
                raise ValueError(f"markers must have ids that int32 can hold, not {extreme}")
    return Landscape(tile.data, markers.astype(np.int32, copy=False), _mask(tile))


def _mask(tile: Tile) -> DeviceArray | None:
    mask = tile.inputs.get("mask")
    return None if mask is None else mask.astype(bool, copy=False)


watershed = declare(Watershed)
