"""Writing OME-TIFF, or plain TIFF where that cannot hold the image."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ....execution import Image
from ....execution.axes import resolve_axes
from ...own_record import OWN_KEY, Entry, own_record, printable
from ...stored import byte_count, sizes_in_micrometres
from ...streaming import copy_into
from .one_strip import write_one_strip

_OME_DTYPES = {"bool", "int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64"}
_CLASSIC_LIMIT = 2**32 - 2**28
_STRIP_BYTES = 2**23  # tifffile's own are so small that it starts threads for every plane


def fits_ome(image: Image) -> bool:
    """OME-TIFF has no 64-bit integers, and needs Y and X after at most T, Z and C."""
    return np.dtype(image.dtype).name in _OME_DTYPES and bool(_ome_axes(image))


def write_tiff(path: Path, entries: Sequence[Entry]) -> None:
    import tifffile

    is_ome = all(fits_ome(entry.image) for entry in entries)
    is_big = sum(byte_count(entry.image) for entry in entries) > _CLASSIC_LIMIT
    series = [_options(entry, is_ome) | _pixels(entry) for entry in entries]
    if len(series) == 1 and is_ome and _is_one_strip(series[0]):
        write_one_strip(path, **series[0])
        return
    if len(series) == 1:
        places = [tifffile.imwrite(path, bigtiff=is_big, ome=is_ome, **series[0])]
    else:
        with tifffile.TiffWriter(path, bigtiff=is_big, ome=is_ome) as writer:
            places = [writer.write(**options) for options in series]
    for entry, options, place in zip(entries, series, places, strict=True):
        if place is not None:
            target = np.memmap(path, options["dtype"], "r+", place[0], entry.image.shape)
            copy_into(target, entry.image.data)
            target.flush()


def _pixels(entry: Entry) -> dict[str, Any]:
    """The array; or for lazy data, a request for room that is filled afterwards."""
    image, name = entry.image, np.dtype(entry.image.dtype).name
    dtype = np.dtype("uint8" if name == "bool" else name)
    shape = image.shape if image.ndim > 1 else (1, *image.shape)
    if not isinstance(image.data, np.ndarray):
        return {"shape": shape, "dtype": dtype, "returnoffset": True}
    options: dict[str, Any] = {"data": image.data.astype(dtype, copy=False).reshape(shape)}
    if name in ("bool", "int32") or entry.kind == "labels":  # these shrink a hundredfold
        options |= {"compression": "zlib", "compressionargs": {"level": 1}}
        row = shape[-1] * (shape[-2] if _ome_axes(image).endswith("S") else 1)
        options["rowsperstrip"] = max(_STRIP_BYTES // (row * dtype.itemsize), 1)
    return options


def _is_one_strip(options: dict[str, Any]) -> bool:
    rows = options.get("rowsperstrip")
    return bool(rows and options["data"].ndim == 2 and len(options["data"]) <= rows)


def _ome_axes(image: Image) -> str:
    axes = resolve_axes(image.axes, image.shape)
    if re.fullmatch("[TZ]*YX[CS]", axes) and image.shape[-1] in (3, 4):
        return f"{axes[:-1]}S"
    return axes if re.fullmatch("[TZC]*YX", axes) else ""


def _options(entry: Entry, is_ome: bool) -> dict[str, Any]:
    image, record, sizes = entry.image, own_record(entry), sizes_in_micrometres(entry.image)
    options: dict[str, Any] = {"photometric": "minisblack", "metadata": {OWN_KEY: record}}
    if is_ome:
        axes = _ome_axes(image)
        metadata: dict[str, Any] = {"axes": axes, "MapAnnotation": {OWN_KEY: json.dumps(record)}}
        metadata |= {f"PhysicalSize{letter}": size for letter, size in sizes.items()}
        if entry.name:
            metadata["Name"] = printable(entry.name)
        if image.interval:
            metadata |= {"TimeIncrement": image.interval, "TimeIncrementUnit": "s"}
        if axes.endswith("S"):
            options |= {"photometric": "rgb", "planarconfig": "contig"}
        elif image.channels:
            metadata["Channel"] = {"Name": [printable(name) for name in image.channels]}
        options["metadata"] = metadata
    plane = "YX" if is_ome else record["axes"][-2:]
    if len(plane) == 2 and all(1e-5 < sizes.get(letter, 0) < 1e9 for letter in plane):
        # For programs that read no OME-XML.
        options["resolution"] = [1e4 / sizes[letter] for letter in reversed(plane)]
        options["resolutionunit"] = "centimeter"
    return options
