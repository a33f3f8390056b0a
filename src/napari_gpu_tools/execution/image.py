"""An array with its axes and calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..engine import DeviceArray
from ..engine.array.foreign import is_foreign, is_from, to_host
from .axes import (
    SPATIAL_LETTERS,
    axes_from_dims,
    check_spacing,
    per_axis,
    resolve_axes,
    spatial_axes,
)


@dataclass(frozen=True, eq=False, init=False)
class Image:
    """Any array with its geometry. Operations return an `Image` with the geometry of the result.

    Attributes
    ----------
    data
        The array: NumPy, `DeviceArray`, memory-mapped or lazy.
    axes
        A letter for each axis, or None where they are unknown.
    spacing
        The voxel size along each spatial axis, in array order, or None if uncalibrated.
    origin
        The position of the first voxel's centre along each spatial axis. None stands for zeros.
    unit
        The unit of `spacing` and `origin`, such as ``"µm"``.
    """

    data: Any
    axes: str | None
    spacing: tuple[float, ...] | None
    origin: tuple[float, ...] | None
    unit: str | None

    def __init__(
        self,
        data: Any,
        axes: str | None = None,
        spacing: Any = None,
        origin: Any = None,
        unit: str | None = None,
    ) -> None:
        if isinstance(data, Image):
            raise TypeError("data must be an array, not an Image; as_image takes either")
        if not (unit is None or isinstance(unit, str)):
            raise TypeError(f"unit must be a string such as 'µm', or None, not {unit!r}")
        data = as_array(data)
        if axes is not None or spacing is not None or origin is not None:
            letters = resolve_axes(axes, data.shape)
            spatial = spatial_axes(letters)
            axes = None if axes is None else letters
            spacing = None if spacing is None else check_spacing(spacing, spatial)
            origin = None if origin is None else per_axis(origin, "origin", spatial)
        vars(self).update(data=data, axes=axes, spacing=spacing, origin=origin, unit=unit)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def ndim(self) -> int:
        return len(self.data.shape)

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(readable(self), dtype, copy=copy)

    def _along(
        self, axes: str, values: tuple[float, ...] | None, fill: float, of: str = SPATIAL_LETTERS
    ) -> Any:
        """Its `spacing` or `origin` along the letters `of`, were its axes called `axes`."""
        if values is None:
            return None
        own_axes = resolve_axes(self.axes, self.shape)
        calibrated = [at for at, letter in enumerate(own_axes) if letter in SPATIAL_LETTERS]
        known = dict(zip(calibrated, values, strict=True))
        return tuple([known.get(at, fill) for at, a in enumerate(axes) if a in of])

    def _filled_in(self, axes: str | None, spacing: Any, unit: str | None) -> "Image":
        """What `as_image` returns. A batch overrides it, to report what a file lacks."""
        own_spacing, origin = self.spacing, self.origin
        if self.axes is None and axes is not None:
            axes = resolve_axes(axes, self.shape)
            own_spacing, origin = (
                self._along(axes, own_spacing, 1.0),
                self._along(axes, origin, 0.0),
            )
        # A unit belongs to its spacing, so given numbers come with the given unit.
        if own_spacing is not None or spacing is None or unit is None:
            unit = self.unit or unit
        return Image(self.data, self.axes or axes, own_spacing or spacing, origin, unit)

    def __repr__(self) -> str:
        return (
            f"Image({type(self.data).__name__} {self.shape} {self.dtype}, axes={self.axes!r}, "
            f"spacing={self.spacing}, origin={self.origin}, unit={self.unit!r})"
        )


def as_image(
    array: Any, *, axes: str | None = None, spacing: Any = None, unit: str | None = None
) -> Image:
    """An `Image` of `array`. The arguments fill in only what the input lacks.

    Examples
    --------
    >>> image = gt.as_image(np.zeros((4, 32, 32)), axes="TYX", spacing=0.5, unit="µm")
    >>> gt.as_image(image, spacing=2).spacing
    (0.5, 0.5)
    """
    if is_from(array, "xarray", "DataArray"):
        array, axes = array.data, axes or axes_from_dims(array.dims)
    if not isinstance(array, Image):
        return Image(array, axes, spacing, None, unit)
    return array._filled_in(axes, spacing, unit)


def as_array(data: Any) -> Any:
    """Leave arrays of any library as they are, unread, and make NumPy arrays of the rest."""
    is_array = all(hasattr(data, name) for name in ("shape", "dtype", "__getitem__"))
    return data if is_array and not isinstance(data, np.generic | np.matrix) else to_host(data)


def readable(image: Any) -> Any:
    """The array in `image`, as one that can be sliced and has a NumPy dtype."""
    data = image.data if isinstance(image, Image) else image
    if type(data) is np.ndarray or isinstance(data, DeviceArray):
        return data
    if is_from(data, "xarray", "DataArray"):
        data = data.data
    return to_host(data) if is_foreign(data) else as_array(data)
