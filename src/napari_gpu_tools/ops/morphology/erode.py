"""Erosion."""

from ...execution import Kind, declare
from ._morphology import Morphology


class Erode(Morphology):
    """Shrink bright objects: each pixel becomes the minimum under the footprint.

    It equals `skimage.morphology.erosion` with ``mode="ignore"``, so objects are not eaten away
    from the image's edge. A NaN spoils the pixels whose footprint holds it.

    Returns
    -------
    eroded
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> square = np.pad(np.ones((5, 5), bool), 2)
    >>> int(gt.erode(square, radius=1).sum())
    9
    """

    name = "erode"
    title = "Erode"
    synonyms = ("minimum", "shrink")
    erodes = (True,)
    outputs = {"eroded": Kind.IMAGE}


erode = declare(Erode)
