"""An array with its axes and calibration."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..engine import DeviceArray
from ..engine.array.foreign import is_foreign, is_from, refuse_masked, to_host
from .axes import (
    SPATIAL_LETTERS,
    check_spacing,
    is_number,
    per_axis,
    resolve_axes,
    spatial_axes,
)

_GEOMETRY = ("axes", "spacing", "origin", "unit", "channels", "interval")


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
    channels
        A name for each position along C, or None. An image without that axis may have one name.
    interval
        The seconds between frames, or None.
    """

    data: Any
    axes: str | None
    spacing: tuple[float, ...] | None
    origin: tuple[float, ...] | None
    unit: str | None
    channels: tuple[str, ...] | None
    interval: float | None

    def __init__(
        self,
        data: Any,
        axes: str | None = None,
        spacing: Any = None,
        origin: Any = None,
        unit: str | None = None,
        channels: Iterable[str] | None = None,
        interval: float | None = None,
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
        names = None if channels is None else _checked_channels(channels, axes, data.shape)
        vars(self).update(channels=names, interval=_checked_interval(interval))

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

    def with_data(self, data: Any) -> "Image":
        """Another array of the same axes, with all that is known of this one."""
        if type(data) in (DeviceArray, np.ndarray) and data.shape == self.shape:
            same = object.__new__(Image)  # with nothing to check, which shows in a small call
            vars(same).update({name: getattr(self, name) for name in _GEOMETRY}, data=data)
            return same
        geometry = (self.axes, self.spacing, self.origin, self.unit)
        return Image(data, *geometry, self.channels, self.interval)

    def _along(self, axes: str, values: tuple[float, ...] | None, fill: float, of: str = "") -> Any:
        """Its `spacing` or `origin` along `of`, or else the spatial axes, were its axes `axes`."""
        if values is None:
            return None
        own_axes = resolve_axes(self.axes, self.shape)
        calibrated = [at for at, letter in enumerate(own_axes) if letter in SPATIAL_LETTERS]
        known = dict(zip(calibrated, values, strict=True))
        return tuple([known.get(axes.index(a), fill) for a in of or spatial_axes(axes)])

    def _filled_in(self, axes: str | None, spacing: Any, unit: str | None) -> "Image":
        """The geometry that `as_image` returns. A batch overrides it, to say what a file lacks."""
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

    def _named(self, image: "Image", channels: Any, interval: Any) -> "Image":
        """`image` with this one's channel names and interval, or else the given ones."""
        geometry = (image.axes, image.spacing, image.origin, image.unit)
        is_nameable = len(self.channels or ()) == channel_count(image.axes, image.shape)
        names = self.channels if is_nameable else channels
        return Image(image.data, *geometry, names, self.interval or interval)

    def __repr__(self) -> str:
        names = f", channels={self.channels}" if self.channels else ""
        interval = f", interval={self.interval}" if self.interval else ""
        return (
            f"Image({type(self.data).__name__} {self.shape} {self.dtype}, axes={self.axes!r}, "
            f"spacing={self.spacing}, origin={self.origin}, unit={self.unit!r}{names}{interval})"
        )


def channel_count(axes: str | None, shape: tuple[int, ...]) -> int:
    return shape[axes.index("C")] if axes and "C" in axes else 1


def _checked_channels(channels: Any, axes: str | None, shape: tuple[int, ...]) -> tuple[str, ...]:
    names = tuple(channels) if np.iterable(channels) and not isinstance(channels, str) else [None]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"channels must be a list of names such as ['DAPI'], not {channels!r}")
    if len(names) != (count := channel_count(axes, shape)):
        has = f"has {count}" if axes and "C" in axes else f"has no C among its axes ({axes})"
        raise ValueError(f"channels must name each channel, but the image {has}: {channels!r}")
    return tuple(map(str, names))


def _checked_interval(interval: Any) -> float | None:
    if interval is None or (is_number(interval) and 0 < interval < math.inf):
        return None if interval is None else float(interval)
    raise (ValueError if is_number(interval) else TypeError)(
        f"interval must be a number of seconds above 0, or None, not {interval!r}"
    )


def blank(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """A stand-in for an array of any size, which takes no memory."""
    return np.broadcast_to(np.ones((), dtype), shape)


def as_array(data: Any) -> Any:
    """Leave arrays of any library as they are, unread, and make NumPy arrays of the rest."""
    refuse_masked(data)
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
