"""Morphological opening."""

from ...execution import Kind, declare
from ._morphology import Morphology


class Opening(Morphology):
    """Remove bright details that the footprint does not fit into: erode, then dilate.

    It equals `skimage.morphology.opening` with ``mode="ignore"``.

    Returns
    -------
    opened
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.opening(np.array([0, 9, 0, 5, 5, 5, 0])).tolist()
    [0, 0, 0, 5, 5, 5, 0]
    """

    name = "opening"
    title = "Opening"
    synonyms = ("open", "specks")
    erodes = (True, False)
    outputs = {"opened": Kind.IMAGE}


opening = declare(Opening)
