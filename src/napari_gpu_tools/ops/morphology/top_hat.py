"""The white top-hat."""

from ...execution import Composite, Kind, Part, declare
from ._joins import SubtractFrom
from ._morphology import footprint_parameter, radius_parameter
from .opening import Opening


class TopHat(Composite):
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

    name = "top_hat"
    title = "Top-hat"
    menu = "filter"
    synonyms = ("subtract", "background", "tophat", "spots")
    positional = ("radius",)
    outputs = {"details": Kind.IMAGE}

    radius = radius_parameter(usual=100).shown(start=15)
    footprint = footprint_parameter()

    def compose(self, image: Part) -> Part:
        opened = image.then(Opening, radius=self.radius, footprint=self.footprint)
        return opened.then(SubtractFrom, other=image)


top_hat = declare(TopHat)
