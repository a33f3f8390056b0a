"""OME-Zarr: versions 0.1 to 0.5 are read, and 0.4 is written. Bare zarr arrays are read too."""

from pathlib import Path
from typing import Any

import numpy as np

from ...execution import Image
from ...execution.axes import SPATIAL_LETTERS, spatial_axes
from ..stored import (
    OWN_KEY,
    UNKNOWN,
    Stored,
    absurd_size,
    byte_count,
    copy_into,
    fits_host,
    is_plausible,
    own_record,
    sizes_in_micrometres,
    transposed,
    unnamed_axes,
)
from ..units import micrometres_in, scaled

_TYPES = {"T": "time", "C": "channel"} | dict.fromkeys(SPATIAL_LETTERS, "space")
_CHUNK_EDGES = {1: 2**20, 2: 1024, 3: 128}  # by the number of spatial axes
_LARGEST_BLANK = 2**36  # blank chunks need not be stored, so a small folder may be a large array


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def read_zarr(path: Path) -> Stored:
    import zarr

    node: Any = zarr.open(path, mode="r")
    notes = []
    if isinstance(node, zarr.Group) and "bioformats2raw.layout" in _attributes(node):
        if "1" in node:
            notes.append("it holds several images, and only the first is read")
        node = node["0"]
    if isinstance(node, zarr.Array):
        stored = Stored(node, unnamed_axes(node.ndim))
    elif multiscales := _attributes(node).get("multiscales"):
        stored = _finest_level(node, multiscales[0])
    else:
        raise ValueError("it is a zarr group but no OME-Zarr image. Name an image inside it")
    _check_size(path, stored.data)
    if fits_host(byte_count(stored.data)):
        stored.data = stored.data[...]
    if OWN_KEY in node.attrs:
        stored.restore(node.attrs[OWN_KEY])
    stored.notes += notes
    return stored


def write_zarr(path: Path, image: Image) -> None:
    import zarr

    own, sizes = own_record(image), sizes_in_micrometres(image)
    spatial = spatial_axes(own["axes"])
    # The format wants time first and space last.
    axes = sorted(own["axes"], key=lambda letter: (letter in spatial, letter != "T"))
    data = transposed(image.data, [own["axes"].index(letter) for letter in axes])
    scale = sizes or dict(zip(spatial, image.spacing or (), strict=False))
    factor = (micrometres_in(image.unit) if sizes else None) or 1
    origin = {a: scaled(n, factor) for a, n in zip(spatial, image.origin or (), strict=False)}
    transforms = [
        {"type": "scale", "scale": [scale.get(letter, 1.0) for letter in axes]},
        {"type": "translation", "translation": [origin.get(letter, 0.0) for letter in axes]},
    ]
    multiscale = {
        "version": "0.4",
        "axes": [
            {"name": letter.lower()}
            | ({"type": _TYPES[letter]} if letter in _TYPES else {})
            | ({"unit": "micrometer"} if letter in sizes else {})
            for letter in axes
        ],
        "datasets": [{"path": "0", "coordinateTransformations": transforms}],
    }
    attributes: dict[str, Any] = {"multiscales": [multiscale], OWN_KEY: own}
    edges = [_CHUNK_EDGES[len(spatial)] if letter in spatial else 1 for letter in axes]
    target = zarr.open_group(path, mode="w", zarr_format=2, attributes=attributes).create_array(
        "0",
        shape=data.shape,
        dtype="uint8" if own["dtype"] == "bool" else own["dtype"],
        chunks=tuple(map(min, edges, data.shape)),
        chunk_key_encoding={"name": "v2", "separator": "/"},
        config={"write_empty_chunks": True},
    )
    copy_into(target, data)


def _attributes(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _finest_level(group: Any, multiscale: dict[str, Any]) -> Stored:
    level = multiscale["datasets"][0]
    array = group[level["path"]]
    named = multiscale.get("axes") or list("tczyx"[-array.ndim :])
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in named]
    if len(axes) != array.ndim:
        raise ValueError(f"it names {len(axes)} axes for an array of shape {array.shape}")
    scale, origin = np.ones(array.ndim), np.zeros(array.ndim)
    for owner in (level, multiscale):
        for transform in owner.get("coordinateTransformations") or []:
            scale = scale * transform.get("scale", 1)
            origin = origin * transform.get("scale", 1) + transform.get("translation", 0)
    stored = Stored(array, "".join(map(_letter, axes)))
    for letter, axis, size, start in zip(stored.axes, axes, scale, origin, strict=True):
        if letter in SPATIAL_LETTERS:
            stored.calibrate(letter, size, axis.get("unit"), float(start))
    return stored


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    if len(name) == 1 and name.isascii() and name.isalpha():
        return name
    return {"time": "T", "channel": "C"}.get(axis.get("type", ""), UNKNOWN)


def _check_size(path: Path, array: Any) -> None:
    claimed, held = byte_count(array), 0
    if claimed <= _LARGEST_BLANK:
        return
    for file in path.rglob("*"):
        held += file.stat().st_size if file.is_file() else 0
        if is_plausible(claimed, held):
            return
    raise absurd_size(array.shape, claimed, held)
