"""Writing OME-Zarr 0.4, with a pyramid."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...execution import Image
from ...execution.axes import SPATIAL_LETTERS, looped_axes, spatial_axes, without
from ..own_record import OWN_KEY, Entry, own_record
from ..stored import as_dask, known_sizes, sizes_in_micrometres, with_array_methods
from ..streaming import copy_into
from ..units import micrometres_in, scaled
from .ome_zarr import COLLECTION_KEY

_TYPES = {"T": "time", "C": "channel"} | dict.fromkeys(SPATIAL_LETTERS, "space")
_CHUNK_EDGES = {2: 1024, 3: 128}  # by the number of spatial axes
_COARSEST_EDGE = 256
_COLOURS = ("FF0000", "00FF00", "0000FF", "FF00FF", "00FFFF", "FFFF00")


def write_zarr(path: Path, entries: Sequence[Entry]) -> None:
    """Several images are laid out as bioformats2raw does."""
    import zarr

    root = zarr.open_group(path, mode="w", zarr_format=2)
    if len(entries) == 1:
        _write_image(root, entries[0])
        return
    paths = [str(at) for at in range(len(entries))]
    root.attrs[COLLECTION_KEY] = 3
    root.create_group("OME", attributes={"series": paths})
    for name, entry in zip(paths, entries, strict=True):
        _write_image(root.create_group(name), entry)


def _write_image(group: Any, entry: Entry) -> None:
    image, record = entry.image, own_record(entry)
    data, axes, folded = _standard_layout(image.data, record["axes"])
    if folded:
        record["folded"] = folded
    dtype = "uint8" if record["dtype"] == "bool" else record["dtype"]
    # Every second pixel, not a mean, which would invent labels.
    halved = tuple([slice(None, None, 2 if letter in "YX" else 1) for letter in axes])
    datasets: list[dict[str, Any]] = []
    while True:
        level = group.create_array(
            str(len(datasets)),
            shape=data.shape,
            dtype=dtype,
            chunks=_chunks(axes, data.shape),
            chunk_key_encoding={"name": "v2", "separator": "/"},
            config={"write_empty_chunks": True},
        )
        copy_into(level, data)
        transforms = _transforms(image, record["axes"], axes, 2 ** len(datasets))
        datasets.append({"path": str(len(datasets)), "coordinateTransformations": transforms})
        if max(data.shape[-2:]) <= _COARSEST_EDGE:
            break
        # Lazy data is read back, so that it is not computed again.
        data = (data if isinstance(data, np.ndarray) else as_dask(level))[halved]
    units = dict.fromkeys(sizes_in_micrometres(image), "micrometer")
    units |= {"T": "second"} if image.interval else {}
    multiscale = {
        "version": "0.4",
        **({"name": entry.name} if entry.name else {}),
        "axes": [
            {"name": letter.lower()}
            | ({"type": _TYPES[letter]} if letter in _TYPES else {})
            | ({"unit": units[letter]} if letter in units else {})
            for letter in axes
        ],
        "datasets": datasets,
        "type": "nearest",
    }
    attributes: dict[str, Any] = {"multiscales": [multiscale], OWN_KEY: record}
    if image.channels and not folded:
        attributes["omero"] = {"version": "0.4", "channels": _channels(image.channels, level, axes)}
    group.attrs.update(attributes)


def _standard_layout(data: Any, own: str) -> tuple[Any, str, str]:
    """The array as the format allows it, its axes, and the letters that were folded into C.

    That is time, then at most one more axis that is not spatial, then Z, Y and X.
    """
    others = without(looped_axes(own), "T")
    order = [a for a in f"T{others}{SPATIAL_LETTERS}" if a in own]
    lengths = dict(zip(own, data.shape, strict=True))
    folded = others if len(others) > 1 else ""
    if folded:
        lengths["C"] = math.prod([lengths[letter] for letter in folded])
    axes = "T" * ("T" in own) + ("C" if folded else others) + "Z" * ("Z" in own) + "YX"
    if axes != own:
        data = with_array_methods(data).transpose([own.index(letter) for letter in order])
        data = data.reshape([lengths.get(letter, 1) for letter in axes])
    return data, axes, folded


def _chunks(axes: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    long = sum(a in SPATIAL_LETTERS and n > 1 for a, n in zip(axes, shape, strict=True))
    edges = [_CHUNK_EDGES.get(long, 2**20) if a in SPATIAL_LETTERS else 1 for a in axes]
    return tuple(map(min, edges, shape))


def _transforms(image: Image, own: str, axes: str, shrink: int) -> list[dict[str, Any]]:
    sizes = sizes_in_micrometres(image)
    factor = (micrometres_in(image.unit) if sizes else None) or 1
    origin = dict(zip(spatial_axes(own), image.origin or (), strict=False))
    steps = (sizes or known_sizes(image)) | {"T": image.interval or 1.0}
    return [
        {"type": "scale", "scale": [steps.get(a, 1.0) * shrink ** (a in "YX") for a in axes]},
        {"type": "translation", "translation": [scaled(origin.get(a, 0.0), factor) for a in axes]},
    ]


def _channels(names: Sequence[str], coarsest: Any, axes: str) -> list[dict[str, Any]]:
    """The format names a channel only along with its colour and contrast."""
    middle = {a: n // 2 for a, n in zip(axes[:-2], coarsest.shape, strict=False)}
    channels = []
    for at, name in enumerate(names):
        plane = coarsest[(*[at if a == "C" else index for a, index in middle.items()], ...)]
        finite = plane[np.isfinite(plane)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        limits = np.iinfo(plane.dtype) if plane.dtype.kind in "iu" else None
        window = {"min": limits.min, "max": limits.max} if limits else {"min": low, "max": high}
        colour = _COLOURS[at % len(_COLOURS)] if len(names) > 1 else "FFFFFF"
        window |= {"start": low, "end": high if high > low else low + 1}
        channels.append({"label": name, "color": colour, "active": True, "window": window})
    return channels
