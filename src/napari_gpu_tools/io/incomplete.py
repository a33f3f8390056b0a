"""The image of a file that gives its voxel size along only some axes."""

from typing import Any

from ..execution import Image
from ..execution.axes import check_spacing, resolve_axes, spatial_axes
from .units import micrometres_in, scaled


class PartlyCalibrated(Image):
    """An `Image` whose spacing is a stand-in of 1 along `missing`, which `as_image` can fill."""

    missing: str

    def with_data(self, data: Any) -> Image:
        return with_missing_sizes(super().with_data(data), self.missing)

    def _filled_in(self, axes: str | None, spacing: Any, unit: str | None) -> Image:
        image = super()._filled_in(axes, spacing, unit)
        before, after = (resolve_axes(one.axes, self.shape) for one in (self, image))
        spatial = spatial_axes(after)
        known = [after[before.index(a)] for a in spatial_axes(before) if a not in self.missing]
        if spacing is None:
            return with_missing_sizes(image, "".join([a for a in spatial if a not in known]))
        theirs, ours = micrometres_in(unit), micrometres_in(image.unit)
        factor = theirs / ours if theirs and ours else 1
        sizes = zip(spatial, image.spacing or (), check_spacing(spacing, spatial), strict=True)
        filled = [own if a in known else scaled(given, factor) for a, own, given in sizes]
        return Image(image.data, image.axes, filled, image.origin, image.unit)

    def _named(self, image: Image, channels: Any, interval: Any) -> Image:
        return with_missing_sizes(super()._named(image, channels, interval), missing_sizes(image))


def missing_sizes(image: Image) -> str:
    """The letters of the axes whose spacing is a stand-in."""
    return image.missing if isinstance(image, PartlyCalibrated) else ""


def with_missing_sizes(image: Image, missing: str) -> Image:
    if not missing:
        return image
    marked = object.__new__(PartlyCalibrated)
    vars(marked).update(vars(image), missing=missing)
    return marked
