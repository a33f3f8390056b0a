"""How result layers look."""

import math
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Points, Tracks
from numpy.typing import NDArray

from ...execution import Kind
from .placement import Placement

PREVIEW_COLOUR = "#ff9f1c"
_MOST_SAMPLES = 2**20
_LOOKS = {
    Image: ("colormap", "gamma", "interpolation2d", "rendering"),
    Labels: ("colormap", "contour", "rendering"),
    Points: ("current_size", "current_border_color", "current_face_color", "current_symbol"),
    Tracks: ("tail_length", "head_length", "tail_width", "display_id"),
}


def make_layer(data: NDArray[Any], kind: Kind, placement: Placement, model: Any, part: Any) -> Any:
    """A layer that looks like `model`, if that is of its type. `part` is the data in view."""
    if kind.layer == "labels":
        layer = Labels(data, **placement.options)
        if kind is Kind.MASK:
            layer.opacity = 0.5
    else:
        has_limits = isinstance(model, Image)
        limits = suitable_limits(part, model.contrast_limits if has_limits else None)
        layer = Image(
            data,
            rgb=placement.is_rgb,
            multiscale=False,
            contrast_limits=limits,
            colormap="inferno" if isinstance(model, Labels) else "gray",  # a map of the objects
            **placement.options,
        )
        layer.colorbar.visible = isinstance(model, Labels)
    copy_looks(model, layer, ("blending",))
    return layer


def copy_looks(model: Any, layer: Any, more: tuple[str, ...] = ()) -> None:
    if isinstance(model, type(layer)):
        for name in (*_LOOKS.get(type(layer), ()), *more):
            if getattr(layer, name) != getattr(model, name):
                setattr(layer, name, getattr(model, name))
        if isinstance(layer, Image):
            layer.colorbar.visible = model.colorbar.visible


def mark_as_preview(layer: Any, is_preview: bool = True) -> None:
    layer.bounding_box.update(
        {"line_color": PREVIEW_COLOUR, "points": False, "visible": is_preview}
    )


def suitable_limits(values: NDArray[Any], present: Any) -> tuple[float, float]:
    """The present contrast limits while they show the values well, else the values' range."""
    if type(values) is not np.ndarray:  # lazy or on disk, so one plane has to do
        values = np.asarray(values[tuple([n // 2 for n in values.shape[:-2]])])
    step = math.ceil((values.size / _MOST_SAMPLES) ** 0.5) or 1
    sample = values[tuple([slice(None, None, step if n > 8 * step else 1) for n in values.shape])]
    if sample.dtype.kind == "f":
        sample = sample[np.isfinite(sample)]
    low, high = (float(sample.min()), float(sample.max())) if sample.size else (0.0, 0.0)
    if present is not None:
        start, stop = present
        shown = min(high, stop) - max(low, start)
        if low == high or shown >= max((stop - start) / 10, (high - low) / 3):
            return start, stop
    return (low, high) if low < high else (low, low + max(1.0, abs(low)))


def set_limits(layer: Any, limits: tuple[float, float]) -> None:
    if tuple(layer.contrast_limits) != tuple(limits):
        low, high = layer.contrast_limits_range
        layer.contrast_limits_range = (min(low, limits[0]), max(high, limits[1]))
        layer.contrast_limits = limits
