"""One layer with a channel axis as named, coloured layers that blend."""

import re
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...execution.axes import SPATIAL_LETTERS
from ...io.stored import as_dask
from .placement import Anchor, Placement
from .sources import is_rgb, level_data

LayerData = tuple[Any, dict[str, Any], str]

SPLIT_KEY = "split"  # in a channel's metadata: the image's id and name, and its place in that
MOST_CHANNELS = 8  # more are a spectrum, which a slider shows better
# By a dye, or by a laser line or emission in nm, in the channel's name.
_DYES = {
    "bop blue": r"dapi|hoechst|(?<!\d)(3[5-9]|4[0-6])\d(?!\d)",
    "green": r"gfp|fitc|fam|yfp|(?<!\d)(4[7-9]|5[0-3])\d(?!\d)",
    "red": r"rfp|tritc|cherry|tomato|cy3|texas|(?<!\d)(5[4-9]|6[0-2])\d(?!\d)",
    "magenta": r"cy5|(?<!\d)(6[3-9]|7\d)\d(?!\d)",
    "gray": r"bright|phase|\b(dic|bf)\b|trans",
}
_COLOURS = ("green", "magenta", "cyan", "yellow", "red", "bop blue", "bop orange", "gray")


def can_split(layer: Any, axes: str) -> bool:
    shape = level_data(layer).shape
    has_channels = "C" in axes and len(axes) == len(shape) > 2 and not is_rgb(layer)
    return has_channels and hasattr(layer, "gamma") and 1 < shape[axes.index("C")] <= MOST_CHANNELS


def channel_layers(layer: Any, axes: str, names: Sequence[str] | None) -> list[LayerData]:
    """Views of the layer's data, in its place in the world."""
    at, anchor = axes.index("C"), Anchor.of(layer)
    kept, count = [n for n in range(len(axes)) if n != at], level_data(layer).shape[at]
    place = Placement("", "", False, anchor.physical.set_slice(kept), anchor.affine.set_slice(kept))
    levels = list(layer.data) if layer.multiscale else [layer.data]
    levels = [one if isinstance(one, np.ndarray) else as_dask(one) for one in levels]
    image, found = uuid.uuid4().hex, []
    for index, colour in enumerate(colours_of(names, count)):
        views = [level[(slice(None),) * at + (index,)] for level in levels]
        split = {"image": image, "name": layer.name, "index": index, "count": count}
        metadata = layer.metadata | {"axes": axes, "channels": names, SPLIT_KEY: split}
        arguments = place.options | {
            "name": channel_name(metadata),
            "colormap": colour,
            "blending": "additive",
            "rgb": False,
            "multiscale": layer.multiscale,
            "metadata": metadata,
        }
        found.append((views if layer.multiscale else views[0], arguments, "image"))
    return found


def channel_name(metadata: dict[str, Any]) -> str:
    """For a channel's layer. It is short, since napari's list cuts out the middle of long ones."""
    split, names = metadata[SPLIT_KEY], metadata["channels"]
    if not names:
        return f"channel {split['index']} - {split['name']}"
    return " - ".join(filter(None, (names[split["index"]], metadata.get("series"))))


def colours_of(names: Sequence[str] | None, count: int) -> list[str]:
    """A different one for each channel: its dye's, where its name tells that."""
    colours: list[str | None] = []
    for name in names or [""] * count:
        fitting = (colour for colour, dyes in _DYES.items() if re.search(dyes, name.lower()))
        colours.append(next((colour for colour in fitting if colour not in colours), None))
    others = (colour for colour in _COLOURS if colour not in colours)
    return [colour or next(others) for colour in colours]


def show_volumes(dims: Any, axes: str) -> None:
    """Order the viewer's axes so that 3D shows Z, Y and X, though C or T lies between them."""
    spatial = [dims.ndim - len(axes) + at for at, a in enumerate(axes) if a in SPATIAL_LETTERS]
    if len(spatial) == 3 and min(spatial) >= 0 and set(dims.order[-3:]) != set(spatial):
        dims.order = (*[at for at in range(dims.ndim) if at not in spatial], *spatial)
