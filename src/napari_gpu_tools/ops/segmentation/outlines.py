"""The rim of each labelled object."""

from ...engine import DeviceArray, bits_of, ceil_div, empty, kernels
from ...execution import Box, Kind, Layout, Operation, Tile, as_3d, declare


class Outlines(Operation):
    """Keep only the outermost pixels of each labelled object, with their ids.

    A pixel stays if the background or another object lies across one of its faces, as in
    `skimage.segmentation.find_boundaries` with ``mode="inner"``. The image's edge is no boundary.
    In a volume, an outline is the object's whole surface.

    Returns
    -------
    outlines
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.outlines(np.array([0, 4, 4, 4, 7, 7, 7])).tolist()
    [0, 4, 0, 4, 7, 0, 0]
    """

    name = "outlines"
    title = "Outlines"
    menu = "segment"
    synonyms = ("boundaries", "contours", "edges")
    takes = "labels"
    outputs = {"outlines": Kind.LABELS}
    takes_runs = True

    def describe(self) -> Layout:
        return self.source.as_labels()

    def region(self, target: Box) -> Box:
        return target.grown([1] * self.source.ndim).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [] if source == target else [source.size * self.source.dtype.itemsize]

    def compute(self, tile: Tile) -> DeviceArray:
        labels = tile.data
        result = empty(labels.shape, labels.dtype)
        kernels("segmentation/outlines", T=bits_of(labels.dtype)).launch(
            "keep_outlines",
            ceil_div(labels.nbytes, 16),
            labels=labels,
            count=labels.size,
            shape=as_3d(tile.source.shape, 1),
            target=result,
            work=200,
        )
        return tile.crop(result)


outlines = declare(Outlines)
