"""Dilation."""

from ...execution import Kind, declare
from ._morphology import Morphology


class Dilate(Morphology):
    """Grow bright objects: each pixel becomes the maximum under the footprint.

    It equals `skimage.morphology.dilation` with ``mode="ignore"``, which unlike SciPy does not
    mirror the footprint. A NaN spoils the pixels whose footprint holds it.

    Returns
    -------
    dilated
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> spot = np.pad([[True]], 3)
    >>> int(gt.dilate(spot, 2).sum()), int(gt.dilate(spot, 2, footprint="box").sum())
    (13, 25)
    """

    name = "dilate"
    title = "Dilate"
    synonyms = ("maximum", "grow")
    erodes = (False,)
    outputs = {"dilated": Kind.IMAGE}


dilate = declare(Dilate)
