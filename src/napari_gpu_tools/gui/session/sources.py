"""Reading a layer as a calibrated image."""

from typing import Any

import numpy as np
from napari.layers import Labels

from ...execution import Image, as_image
from ...execution.axes import (
    SPATIAL_LETTERS,
    axes_from_dims,
    axes_from_labels,
    example_axes,
    resolve_axes,
)
from ...execution.image import channel_count

_MOST_CHANNELS = 4


def is_rgb(layer: Any) -> bool:
    return bool(getattr(layer, "rgb", False))


def level_data(layer: Any, level: int = 0) -> Any:
    return layer.data[min(level, len(layer.data) - 1)] if layer.multiscale else layer.data


def guess_axes(layer: Any) -> str:
    """A letter for each axis of the data, from the layer's metadata and labels, else its shape."""
    data = level_data(layer)
    stated, labels = (
        _letters_of(layer, names) for names in (layer.metadata.get("axes"), layer.axis_labels)
    )
    dims = tuple(getattr(data, "dims", ()))[: layer.ndim]
    if dims and (labels is None or tuple(layer.axis_labels) == tuple(map(str, dims))):
        labels = axes_from_dims(dims)  # napari labels an xarray's axes with its dims
    is_time = [_is_time(unit) for unit in layer.units]
    letters = stated or labels or _letters_by_shape(tuple(data.shape)[: layer.ndim], is_time)
    if is_rgb(layer):
        letters += next(letter for letter in "CSRQ" if letter not in letters)
    return letters


def image_of(layer: Any, axes: str, level: int = 0) -> Image:
    """The layer's data, unread, with its voxel size. That is None if the layer has none."""
    data = level_data(layer, level)
    axes = resolve_axes(axes, data.shape)
    if is_rgb(layer) and axes[-1] in SPATIAL_LETTERS:
        raise ValueError(
            f"The last axis holds the colours: give it a letter such as C, not {axes}."
        )
    spatial = [at for at, letter in enumerate(axes) if letter in SPATIAL_LETTERS]
    unit = layer.units[spatial[-1]]
    shrinkage = np.divide(level_data(layer).shape, data.shape) if layer.multiscale else None
    spacing = [
        abs(layer.scale[at])
        * (1 if shrinkage is None else shrinkage[at])
        * unit_ratio(layer.units[at], unit)
        for at in spatial
    ]
    name = None if str(unit) in ("pixel", "dimensionless") else f"{unit:~P}".replace("μ", "µ")
    is_calibrated = name is not None or set(spacing) != {1}
    geometry = (axes, spacing if is_calibrated else None, None, name)
    return Image(data, *geometry, _channel_names(layer, data, axes), _interval(layer, axes))


def kind_of(layer: Any) -> str:
    return "labels" if isinstance(layer, Labels) else "image"


def optics_of(layer: Any, channel: int | None) -> tuple[dict[str, Any], ...]:
    """What the reader kept of the file's optics: for each channel, or for this one."""
    stated = layer.metadata.get("optics")
    if not (isinstance(stated, list) and all(isinstance(one, dict) for one in stated)):
        return ()  # another plugin may use the name
    return tuple(stated if channel is None or len(stated) == 1 else stated[channel:][:1])


def unit_ratio(unit: Any, other: Any) -> float:
    """How many of `other` make one `unit`; 1 where they do not measure the same thing."""
    if unit == other or unit.dimensionality != other.dimensionality or unit.dimensionless:
        return 1.0
    return float((1 * unit).to(other).magnitude)


def _letters_of(layer: Any, names: Any) -> str | None:
    """Without the colours' letter, which an RGB layer's names may or may not have."""
    if not isinstance(names, str | list | tuple):
        return None
    names = names[: layer.ndim] if is_rgb(layer) and len(names) == layer.ndim + 1 else names
    return axes_from_labels(names) if len(names) == layer.ndim else None


def _channel_names(layer: Any, data: Any, axes: str) -> Any:
    """From the metadata, unless they were made for another shape, as before a split."""
    names = layer.metadata.get("channels")
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if is_list and len(names) == channel_count(axes, data.shape):
        return names
    return as_image(data, axes=axes).channels


def _interval(layer: Any, axes: str) -> float | None:
    at = axes.find("T")
    if 0 <= at < layer.ndim and _is_time(layer.units[at]):
        return float((abs(layer.scale[at]) * layer.units[at]).to("s").magnitude)
    interval = layer.metadata.get("interval")
    return float(interval) if isinstance(interval, int | float) and interval > 0 else None


def _letters_by_shape(shape: tuple[int, ...], is_time: list[bool]) -> str:
    names = ["t" if timed else "" for timed in is_time]
    short = [at for at, length in enumerate(shape[:-2]) if 1 < length <= _MOST_CHANNELS]
    short = [at for at in short if not is_time[at]]
    if short:
        names[short[-1]] = "c"
    return axes_from_labels(names) or example_axes(len(shape))


def _is_time(unit: Any) -> bool:
    return "[time]" in unit.dimensionality
