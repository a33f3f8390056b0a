"""A band-pass filter."""

from typing import Any

from ...execution import Composite, Kind, Part, declare
from ...execution.declaration.parameters import Size, optional
from .combine import Combine
from .gaussian_blur import GaussianBlur

_USUAL_RATIO = 1.6  # Marr and Hildreth's, for a result like the Laplacian of a Gaussian


class DifferenceOfGaussians(Composite):
    """Keep the details between two sizes: a narrow blur less a wide one.

    It equals `skimage.filters.difference_of_gaussians` on a float image with ``mode="reflect"``.

    Returns
    -------
    details
        float32, in the input's units.

    Examples
    --------
    >>> spot = 500 + np.pad([[1000]], 20)
    >>> int(gt.difference_of_gaussians(spot, 1, 2).max())
    119
    """

    name = "difference_of_gaussians"
    title = "Difference of Gaussians"
    menu = "filter"
    synonyms = ("dog", "bandpass", "spots", "background", "enhance")
    positional = ("low_sigma", "high_sigma")
    outputs = {"details": Kind.IMAGE}

    low_sigma = Size(1, "The narrow blur, which removes noise.", maximum=600, usual=(0, 20)).shown(
        "narrow sigma"
    )
    high_sigma = optional(
        Size(
            None,
            f"The wide blur, which is the background. By default, {_USUAL_RATIO} times the narrow.",
            maximum=1000,
            usual=(0, 50),
        )
    ).shown("wide sigma", start=8)

    def chosen(self, statistics: Any) -> dict[str, Any]:
        pairs = zip(self.low_sigma, self.spacing, strict=True)
        return {"high_sigma": [_USUAL_RATIO * sigma * step for sigma, step in pairs]}

    def compose(self, image: Part) -> Part:
        low = self.low_sigma
        high = self.high_sigma or tuple([_USUAL_RATIO * sigma for sigma in low])
        if any(wide < narrow for narrow, wide in zip(low, high, strict=True)):
            raise ValueError(
                f"high_sigma must be at least low_sigma along every axis, but in pixels they are "
                f"{high} and {low}"
            )
        narrow, wide = image.then(GaussianBlur, sigma=low), image.then(GaussianBlur, sigma=high)
        return narrow.then(Combine, other=wide, operation="subtract")


difference_of_gaussians = declare(DifferenceOfGaussians)
