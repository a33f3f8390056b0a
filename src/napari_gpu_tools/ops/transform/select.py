"""Picking channels, frames and planes."""

from ...execution import Kind, Pick, Rearrangement, declare
from ...execution.axes import spatial_axes
from ...execution.declaration.positions import Positions


class Select(Rearrangement):
    """Take some of an image's channels, frames or planes.

    An index, or a channel's name, drops that axis; a list or a slice keeps it. The spacing, origin
    and interval follow what is taken. Planes that are not evenly spaced keep the input's Z step,
    and such frames have no interval.

    Returns
    -------
    selected
        In the input's dtype. Lazy data stays lazy, and an array in memory is copied.

    Examples
    --------
    >>> image = gt.as_image(np.zeros((5, 2, 8, 8)), axes="ZCYX", channels=["DAPI", "GFP"])
    >>> gt.select(image, channel="GFP").axes, gt.select(image, plane=[0, 2]).shape
    ('ZYX', (2, 2, 8, 8))
    """

    name = "select"
    title = "Select"
    synonyms = ("channel", "frame", "slice", "substack", "split")
    outputs = {"selected": Kind.IMAGE}

    channel = Positions("C", "The channels to take, by index or name.")
    frame = Positions("T", "The frames to take.")
    plane = Positions("Z", "The planes to take.")

    def picks(self) -> list[Pick]:
        if isinstance(self.plane, int) and spatial_axes(self.source.axes) == "Z":
            raise ValueError("plane must leave a spatial axis, but Z is the only one")
        chosen = {"C": self.channel, "T": self.frame, "Z": self.plane}
        return [Pick.of(self.source, **{a: at for a, at in chosen.items() if at is not None})]


select = declare(Select)
