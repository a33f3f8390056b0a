"""Any library's array as an `Image`."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..image import Image
from .xarray import image_of, is_xarray


def as_image(
    array: Any,
    *,
    axes: str | None = None,
    spacing: float | Sequence[float] | None = None,
    unit: str | None = None,
    channels: Iterable[str] | None = None,
    interval: float | None = None,
) -> Image:
    """An `Image` of `array`. The arguments fill in only what the input lacks.

    An xarray gives its dims as the axes, and its coordinates as the spacing and channel names.

    Examples
    --------
    >>> image = gt.as_image(np.zeros((4, 32, 32)), axes="TYX", spacing=0.5, unit="µm")
    >>> gt.as_image(image, spacing=2).spacing
    (0.5, 0.5)
    >>> gt.as_image(np.zeros((2, 8, 8)), axes="CYX", channels=["DAPI", "GFP"]).channels
    ('DAPI', 'GFP')
    """
    if is_xarray(array):
        array = image_of(array, axes)
    if not isinstance(array, Image):
        return Image(array, axes, spacing, None, unit, channels, interval)
    return array._named(array._filled_in(axes, spacing, unit), channels, interval)
