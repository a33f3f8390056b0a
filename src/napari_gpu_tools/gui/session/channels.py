"""Noticing that layers are the channels of one file.

napari keeps no record of a split, so it is told from what the layers share: the memory of one
array, one dask array, one file, or the names that Split Stack gives.
"""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from os.path import commonprefix
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from ...execution.axes import example_axes, spatial_axes
from ...workflow.nodes import ChannelOf, Source
from .sources import guess_axes, is_rgb, level_data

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
        family.members[source] = index
        places = set(family.members.values())
        count = clue.count or max(places) + 1
        if len(places) < max(count, 2):
            return []
        present.append(source)
        whole = family.whole = family.whole or Source(_name([layers[one] for one in present]))
        names = layer.metadata.get("channels")
        is_named = isinstance(names, list | tuple) and len(names) == count
        part = ChannelOf(whole, axis, index, count, tuple(map(str, names)) if is_named else None)
        for member in present:
            member.channel_of = replace(part, index=family.members[member])
        return present


def axes_of_channel(layer: Any) -> str:
    """`guess_axes` for a layer that is one channel, and so has no C axis."""
    axes = (_stated_axes(layer) or "").replace("C", "") or guess_axes(layer)
    return example_axes(layer.ndim + (layer.ndim > 4)).replace("C", "") if "C" in axes else axes


def _clue(layer: Any) -> _Clue | None:
    if not isinstance(layer, Image) or is_rgb(layer):
        return None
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
    owner = view
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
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
    if (path := layers[0].source.path) is not None:
        return Path(path).stem
    shared = commonprefix([layer.name for layer in layers])  # noqa: RUF071 (these are no paths)
    return shared.removesuffix(" layer ").strip(" [-_") or "image"
