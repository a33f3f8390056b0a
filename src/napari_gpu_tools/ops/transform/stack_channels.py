"""Joining images as channels."""

import math

from ...execution import Kind, Layout, Pick, Rearrangement, declare
from ...execution.axes import spatial_axes
from ...execution.declaration.inputs import MoreImages

_TOLERANCE = 0.01  # files round their voxel sizes


class StackChannels(Rearrangement):
    """Join images of one grid as the channels of one image.

    They are matched by axis letter. One that has channels brings them all, and one that lacks an
    axis such as T serves for all its positions. Where only some channels have names, the others
    are called ``c0``, ``c1`` and so on, by their place in the result.

    Returns
    -------
    stacked
        With the first image's calibration and a C axis, which comes before the spatial axes if
        that image has none. The dtype is NumPy's for the mixture. Lazy data stays lazy.

    Examples
    --------
    >>> dna = gt.as_image(np.zeros((8, 8)), channels=["DAPI"])
    >>> both = gt.stack_channels(dna, np.ones((8, 8)))
    >>> both.axes, both.channels
    ('CYX', ('DAPI', 'c1'))
    """

    name = "stack_channels"
    title = "Stack channels"
    synonyms = ("merge", "composite")
    positional = ("others",)
    outputs = {"stacked": Kind.IMAGE}
    joins_channels = True

    others = MoreImages("The images that follow the first.").shown("followed by")

    def picks(self) -> list[Pick]:
        sizes = _voxel_size(self.source)
        for other in self.others:
            theirs = _voxel_size(other) if other.unit == self.source.unit else {}
            if any(
                not math.isclose(n, sizes.get(a, n), rel_tol=_TOLERANCE) for a, n in theirs.items()
            ):
                raise ValueError(
                    f"others must have the first image's voxel size, {sizes}, not {theirs}. "
                    "Rescale them first."
                )
        return [Pick.of(layout) for layout in (self.source, *self.others)]


def _voxel_size(layout: Layout) -> dict[str, float]:
    """Empty unless it is in a unit."""
    sizes = dict(zip(layout.axes, layout.spacing or (), strict=False))
    return {letter: sizes[letter] for letter in spatial_axes(layout.axes) if sizes and layout.unit}


stack_channels = declare(StackChannels)
