"""Morphological closing."""

from ...execution import Kind, declare
from ._morphology import Morphology


class Closing(Morphology):
    """Fill dark gaps that the footprint does not fit into: dilate, then erode.

    It equals `skimage.morphology.closing` with ``mode="ignore"``.

    Returns
    -------
    closed
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.closing(np.array([5, 0, 5, 0, 0, 0, 5])).tolist()
    [5, 5, 5, 0, 0, 0, 5]
    """

    name = "closing"
    title = "Closing"
    synonyms = ("close", "gaps")
    erodes = (False, True)
    outputs = {"closed": Kind.IMAGE}


closing = declare(Closing)
