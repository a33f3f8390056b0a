"""What `write` keeps in a file beside the format's own metadata, which has no place for it.

Another program may correct the standard metadata and leave this record as it was. So the record
only adds to the standard, and its axes count only while the two agree.
"""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..execution import Image
from ..execution.axes import resolve_axes, spatial_axes
from .incomplete import missing_sizes
from .stored import Stored, colour_as_channels, with_array_methods
from .units import MICROMETRE, micrometres_in, scaled

OWN_KEY = "napari-gpu-tools"

Record = Mapping[str, Any]


class Entry(NamedTuple):
    """An image to write, with its name in the file and whether it is an image or labels."""

    image: Image
    name: str | None = None
    kind: str | None = None


def own_record(entry: Entry) -> dict[str, Any]:
    image = entry.image
    newer = {
        "channels": image.channels,
        "interval": image.interval,
        "missing": missing_sizes(image),
        "name": entry.name,
        "kind": entry.kind,
    }
    return {
        "axes": resolve_axes(image.axes, image.shape),
        "shape": [int(length) for length in image.shape],
        "dtype": np.dtype(image.dtype).name,
        "spacing": image.spacing,
        "origin": image.origin,
        "unit": image.unit,
    } | {key: value for key, value in newer.items() if value}


def printable(name: str) -> str:
    """`name` as an XML attribute can hold it."""
    return re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", name)


def take_sizes(stored: Stored, record: Record) -> None:
    """For a file that has no standard place for this record's voxel size."""
    sizes = _by_letter(record, "spacing")
    stored.sizes = {a: size for a, size in sizes.items() if a not in record.get("missing", "")}
    if sizes:
        stored.unit = MICROMETRE if micrometres_in(record["unit"]) else record["unit"]


def take_origin(stored: Stored, record: Record) -> None:
    stored.origin = _by_letter(record, "origin")


def restore(stored: Stored) -> None:
    """Undo what the format did to the axes, the dtype and the names."""
    if not (record := stored.record):
        return
    stored.kind = stored.kind or record.get("kind")
    if record["dtype"] == "bool" and stored.data.dtype == np.uint8 and _may_be_mask(stored.data):
        stored.rearrange(lambda data: with_array_methods(data).view(bool))
    _restore_axes(stored, record)
    names = record.get("channels")
    if names and stored.channels:
        as_written = [printable(name) or f"c{at}" for at, name in enumerate(names)]
        if as_written == list(map(printable, stored.channels)):
            stored.channels = tuple(names)


def _may_be_mask(data: Any) -> bool:
    """Another program may have painted into it. A lazy array is not read to find out."""
    return type(data) is not np.ndarray or bool(data.max() <= 1)


def _restore_axes(stored: Stored, record: Record) -> None:
    axes, lengths = record["axes"], dict(zip(record["axes"], record["shape"], strict=True))
    if stored.axes == axes:
        return
    # The letters of the record that each of the file's axes stands for.
    groups = [[letter] if letter in axes else [] for letter in stored.axes]
    if "C" in stored.axes:
        channel = [axes[at] for at, a in enumerate(colour_as_channels(axes)) if a == "C"]
        groups[stored.axes.index("C")] = list(record.get("folded", channel))
    order = [letter for group in groups for letter in group]
    written = tuple([math.prod([lengths[letter] for letter in group]) for group in groups])
    absent = [letter for letter in axes if letter not in order]
    if stored.data.shape != written or any(lengths[letter] > 1 for letter in absent):
        return

    def restored(data: Any) -> Any:
        shape = [
            lengths[letter] if len(group) > 1 else length  # a level is smaller than the record says
            for group, length in zip(groups, data.shape, strict=True)
            for letter in group
        ]
        data = with_array_methods(data).reshape(shape + [1] * len(absent))
        return data.transpose([(order + absent).index(letter) for letter in axes])

    stored.rearrange(restored)
    stored.axes = axes


def _by_letter(record: Record, key: str) -> dict[str, float]:
    factor = micrometres_in(record["unit"]) or 1
    values = zip(spatial_axes(record["axes"]), record[key] or (), strict=False)
    return {letter: scaled(value, factor) for letter, value in values}
