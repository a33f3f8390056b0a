"""Noticing that layers are the channels of one file.

napari keeps no record of its own splits, so those are told from what the layers share: the memory
of one array, one dask array, one file, or the names that Split Stack gives.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os.path import commonprefix
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from ...execution import Image as Calibrated
from ...execution.axes import example_axes, spatial_axes
from ...io.stored import as_dask
from ...workflow.nodes import ChannelOf, Source
from .sources import guess_axes, is_rgb, level_data
from .splitting import SPLIT_KEY

_COMPARED_EDGE = 32


@dataclass(frozen=True)
class _Clue:
    """What a layer's siblings share with it, and as far as it is known, its place among them."""

    family: Hashable
    axis: int | None = None
    index: int | None = None
    count: int | None = None


@dataclass
class _Family:
    axis: int
    members: dict[Source, int] = field(default_factory=dict)  # removed ones too, for their places
    whole: Source | None = None


class ChannelFamilies:
    """Sets `Source.channel_of` once a layer's siblings have appeared."""

    def __init__(self) -> None:
        self._families: dict[Hashable, _Family] = {}

    def add(self, source: Source, layers: Mapping[Source, Any]) -> list[Source]:
        """Take note of a new source among these layers. Returns those that became channels."""
        self._families = {
            key: family for key, family in self._families.items() if layers.keys() & family.members
        }
        layer = layers[source]
        clue = _clue(layer)
        if clue is None or (axis := _channel_axis(layer, clue)) is None:
            return []
        family = self._families.setdefault((clue.family, layer.data.shape, axis), _Family(axis))
        present = [member for member in family.members if member in layers]
        index = len(family.members) if clue.index is None else clue.index
        if clue.index is None and any(_looks_the_same(layer, layers[other]) for other in present):
            return []  # one file, opened twice
        if any(family.members[other] == index for other in present):
            return []  # a duplicate of one channel
        family.members[source] = index
        places = set(family.members.values())
        count = clue.count or max(places) + 1
        if len(places) < max(count, 2):
            return []
        present.append(source)
        whole = family.whole = family.whole or Source(_name([layers[one] for one in present]))
        part = ChannelOf(whole, axis, index, count, names_of_family(layer, count))
        for member in present:
            member.channel_of = replace(part, index=family.members[member])
        return present


def names_of_family(layer: Any, count: int) -> tuple[str, ...] | None:
    names = layer.metadata.get("channels")
    is_named = isinstance(names, list | tuple) and len(names) == count
    return tuple(map(str, names)) if is_named else None


def joined(channels: Sequence[Source]) -> Calibrated | None:
    """The file's image, without a copy of its pixels; None unless all its channels are alike."""
    images = [channel.image for channel in channels if channel.image is not None]
    forms = {(image.shape, image.dtype, image.axes) for image in images}
    part = channels[0].channel_of
    if part is None or len(images) != part.count or len(forms) > 1:
        return None
    arrays = [image.data for image in images]
    data = _view_across(arrays, part.axis)
    if data is None:
        data = np.stack([as_dask(array) for array in arrays], part.axis)
    return part.whole_image(images[0]).with_data(data)


def _view_across(arrays: list[Any], axis: int) -> Any:
    """Where they are evenly spaced views of one array, as they are after a split."""
    if not all(isinstance(array, np.ndarray) for array in arrays):
        return None
    first, steps = arrays[0], set(np.diff([array.ctypes.data for array in arrays]).tolist())
    if len(steps) > 1 or len({(id(_owner_of(array)), array.strides) for array in arrays}) > 1:
        return None
    shape = (*first.shape[:axis], len(arrays), *first.shape[axis:])
    strides = (*first.strides[:axis], *steps, *first.strides[axis:])
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)


def _owner_of(view: Any) -> Any:
    while isinstance(view.base, np.ndarray):
        view = view.base
    return view


def axes_of_channel(layer: Any) -> str:
    """`guess_axes` for a layer that is one channel, and so has no C axis."""
    axes = (_stated_axes(layer) or "").replace("C", "") or guess_axes(layer)
    return example_axes(layer.ndim + (layer.ndim > 4)).replace("C", "") if "C" in axes else axes


def _clue(layer: Any) -> _Clue | None:
    if not isinstance(layer, Image) or is_rgb(layer):
        return None
    if (ours := layer.metadata.get(SPLIT_KEY)) and _stated_axes(layer):
        return _Clue(ours["image"], None, ours["index"], ours["count"])
    data = level_data(layer)
    if isinstance(data, np.ndarray) and (clue := _place_in_memory(data)):
        return clue
    if split := re.fullmatch(r"(.*) layer (\d+)", layer.name):
        return _Clue(split[1], 0, int(split[2]))
    if layer.source.path is not None:
        return _Clue(layer.source.path)
    is_dask_slice = hasattr(data, "dask") and data.name.startswith("getitem")
    return _Clue(frozenset(data.dask.dependencies[data.name])) if is_dask_slice else None


def _place_in_memory(view: Any) -> _Clue | None:
    """If it is one position along some axis of the array that owns its memory."""
    owner = _owner_of(view)
    count, rest = divmod(owner.nbytes, max(view.nbytes, 1))
    if rest or count < 2:
        return None
    offset = view.ctypes.data - owner.ctypes.data
    # Going outwards from the last axis in memory, the strides skip a step where C was.
    widest_first = sorted(range(view.ndim), key=lambda at: -view.strides[at])
    step, axis = view.itemsize, view.ndim
    for at in reversed(widest_first):
        if view.shape[at] > 1 and view.strides[at] != step:
            break
        step, axis = step * view.shape[at], at
    index, rest = divmod(offset, step)
    return _Clue(id(owner), axis, index, count) if not rest and 0 <= index < count else None


def _channel_axis(layer: Any, clue: _Clue) -> int | None:
    """Where C lay in the whole; None if the file says that another axis was split."""
    if (stated := _stated_axes(layer)) is not None:
        is_channel = "C" in stated and clue.axis in (None, stated.index("C"))
        return stated.index("C") if is_channel else None
    if clue.axis is not None:
        return clue.axis
    axes = axes_of_channel(layer)
    return axes.index(spatial_axes(axes)[0])


def _stated_axes(layer: Any) -> str | None:
    """The letters of the whole, which a split leaves in each layer's metadata."""
    axes = layer.metadata.get("axes")
    return axes.upper() if isinstance(axes, str) and len(axes) == layer.ndim + 1 else None


def _looks_the_same(layer: Any, other: Any) -> bool:
    shape = level_data(layer).shape
    middle = [
        slice(n // 2, n // 2 + (_COMPARED_EDGE if at >= len(shape) - 2 else 1))
        for at, n in enumerate(shape)
    ]
    ours, theirs = (np.asarray(level_data(one)[tuple(middle)], float) for one in (layer, other))
    return bool(np.array_equal(ours, theirs, equal_nan=True) and np.ptp(ours))


def _name(layers: list[Any]) -> str:
    if ours := layers[0].metadata.get(SPLIT_KEY):
        return str(ours["name"])
    if (path := layers[0].source.path) is not None:
        return Path(path).stem
    shared = commonprefix([layer.name for layer in layers])  # noqa: RUF071 (these are no paths)
    return shared.removesuffix(" layer ").strip(" [-_") or "image"
