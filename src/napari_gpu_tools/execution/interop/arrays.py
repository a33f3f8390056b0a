"""Any library's array as an `Image`."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..axes import resolve_axes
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
    overrule: bool = False,
) -> Image:
    """An `Image` of `array`. The arguments fill in only what the input lacks.

    With `overrule`, they replace what it says, as for a file whose metadata is wrong.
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
    if overrule:
        return _overruled(array, axes, spacing, unit, channels, interval)
    return array._named(array._filled_in(axes, spacing, unit), channels, interval)


def _overruled(
    image: Image, axes: str | None, spacing: Any, unit: str | None, channels: Any, interval: Any
) -> Image:
    """Under new letters, an axis that stays spatial keeps its voxel size and origin."""
    axes = axes or image.axes
    old, new = (resolve_axes(letters, image.shape) for letters in (image.axes, axes))
    if channels is None and old.find("C") == new.find("C"):
        channels = image.channels
    spacing = image._along(new, image.spacing, 1.0) if spacing is None else spacing
    interval = image.interval if interval is None else interval
    origin = image._along(new, image.origin, 0.0)
    return Image(image.data, axes, spacing, origin, unit or image.unit, channels, interval)
