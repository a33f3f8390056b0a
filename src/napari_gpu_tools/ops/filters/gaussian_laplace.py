"""The Laplacian of a Gaussian."""

from ...execution import Kind, declare
from ._derivatives import DerivativeFilter


class GaussianLaplace(DerivativeFilter):
    """Find blobs by their curvature, as `scipy.ndimage.gaussian_laplace` does.

    Bright blobs come out negative. Edges are reflected. As in SciPy, an axis whose sigma is 0 adds
    the smoothed image itself; to filter a stack plane by plane, pass ``axes="TYX"``.

    Returns
    -------
    laplacian
        float32, in the input's units per square pixel, or per square unit of `spacing`.

    Examples
    --------
    >>> spot = np.pad([[1000]], 20)
    >>> int(gt.gaussian_laplace(spot, sigma=2).min())
    -19
    """

    name = "gaussian_laplace"
    title = "Laplacian of Gaussian"
    synonyms = ("log", "spots", "blobs")
    outputs = {"laplacian": Kind.IMAGE}

    order = 2
    kernel = "add_terms"


gaussian_laplace = declare(GaussianLaplace)
