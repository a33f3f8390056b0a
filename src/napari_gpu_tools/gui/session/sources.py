"""Reading a layer as a calibrated image."""

from typing import Any

import numpy as np
from napari.layers import Labels

from ...execution import Image
from ...execution.axes import SPATIAL_LETTERS, example_axes, resolve_axes

_LETTERS_BY_LABEL = {
    **dict.fromkeys(["time", "frame", "frames", "timepoint"], "T"),
    **dict.fromkeys(["channel", "channels", "ch"], "C"),
    **dict.fromkeys(["depth", "plane", "pln", "slice"], "Z"),
    **dict.fromkeys(["row", "height"], "Y"),
    **dict.fromkeys(["col", "column", "width"], "X"),
}
_MOST_CHANNELS = 4


def is_rgb(layer: Any) -> bool:
    return bool(getattr(layer, "rgb", False))


def level_data(layer: Any, level: int = 0) -> Any:
    return layer.data[min(level, len(layer.data) - 1)] if layer.multiscale else layer.data


def guess_axes(layer: Any) -> str:
    """A letter for each axis of the data, from the layer's metadata and labels, else its shape."""
    data = level_data(layer)
    shape = tuple(data.shape)[: layer.ndim]
    for names in (layer.metadata.get("axes", ()), layer.axis_labels, getattr(data, "dims", ())):
        has_colour = isinstance(names, str | list | tuple) and len(names) > layer.ndim
        if letters := _letters_of(
            names[:-1] if has_colour and is_rgb(layer) else names, layer.ndim
        ):
            break
    else:
        letters = _letters_by_shape(shape, [_is_time(unit) for unit in layer.units])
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
    return Image(data, axes, spacing if is_calibrated else None, unit=name)


def kind_of(layer: Any) -> str:
    return "labels" if isinstance(layer, Labels) else "image"


def unit_ratio(unit: Any, other: Any) -> float:
    """How many of `other` make one `unit`; 1 where they do not measure the same thing."""
    if unit == other or unit.dimensionality != other.dimensionality or unit.dimensionless:
        return 1.0
    return float((1 * unit).to(other).magnitude)


def _letters_of(names: Any, ndim: int) -> str | None:
    if not isinstance(names, str | list | tuple) or len(names) != ndim:
        return None
    words = [str(name).strip().lower() for name in names]
    known = [_LETTERS_BY_LABEL.get(word, word.upper() if len(word) == 1 else "") for word in words]
    known = [letter if letter.isascii() and letter.isalpha() else "" for letter in known]
    if not any(known):
        return None
    # Unnamed axes take the letters that are left, the spatial ones from the right.
    spare = [letter for letter in "XYZTCABDEFGH" if letter not in known]
    letters = "".join([letter or spare.pop(0) for letter in reversed(known)])[::-1]
    is_valid = len(set(letters)) == ndim and set(letters) & set(SPATIAL_LETTERS)
    return letters if is_valid else None


def _letters_by_shape(shape: tuple[int, ...], is_time: list[bool]) -> str:
    names = ["t" if timed else "" for timed in is_time]
    short = [at for at, length in enumerate(shape[:-2]) if 1 < length <= _MOST_CHANNELS]
    short = [at for at in short if not is_time[at]]
    if short:
        names[short[-1]] = "c"
    return _letters_of(names, len(shape)) or example_axes(len(shape))


def _is_time(unit: Any) -> bool:
    return "[time]" in unit.dimensionality
