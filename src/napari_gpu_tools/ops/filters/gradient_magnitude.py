"""The strength of edges."""

from ...execution import Kind, declare
from ._derivatives import DerivativeFilter


class GradientMagnitude(DerivativeFilter):
    """Find edges by their slope, as `scipy.ndimage.gaussian_gradient_magnitude` does.

    The image is reflected at its borders. As in SciPy, an axis whose sigma is 0 counts the smoothed
    image itself as its slope; to filter a stack plane by plane, pass ``axes="TYX"``.

    Returns
    -------
    slopes
        float32, in the input's units per pixel, or per unit of `spacing`.

    Examples
    --------
    >>> ramp = 3 * np.arange(20)
    >>> round(float(gt.gradient_magnitude(ramp)[10]), 2)
    3.0
    """

    name = "gradient_magnitude"
    title = "Gradient magnitude"
    synonyms = ("edges", "sobel")
    outputs = {"slopes": Kind.IMAGE}

    order = 1
    kernel = "norm_of_terms"


gradient_magnitude = declare(GradientMagnitude)
