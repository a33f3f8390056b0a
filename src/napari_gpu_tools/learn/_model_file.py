"""A model's file: settings as JSON, and arrays of plain numbers. Nothing in it is ever run.

In order, it holds `MAGIC`; the format's version and the header's length, as little-endian uint32;
the header; the arrays that the header lists, little-endian and in C order; and the SHA-256 of all
that.
"""

import hashlib
import json
import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAGIC = b"napari-gpu-tools model\n\0"
VERSION = 1
MOST_BYTES = 2**28

_START = struct.Struct(f"<{len(MAGIC)}sII")
_MOST_HEADER_BYTES = 2**20
_DIGEST_BYTES = 32
_DTYPES = {"float32": np.dtype("<f4"), "int32": np.dtype("<i4")}

Arrays = Mapping[str, NDArray[Any]]


def encode(kind: str, settings: Mapping[str, Any], arrays: Arrays) -> bytes:
    listed = [[name, array.dtype.name, array.shape] for name, array in arrays.items()]
    document = {"kind": kind, "settings": settings, "arrays": listed}
    header = json.dumps(document, sort_keys=True, allow_nan=False).encode()
    numbers = [np.asarray(array, _DTYPES[array.dtype.name]).tobytes() for array in arrays.values()]
    content = b"".join([_START.pack(MAGIC, VERSION, len(header)), header, *numbers])
    return content + hashlib.sha256(content).digest()


def decode(path: Path) -> tuple[Any, Any, Arrays]:
    """The kind, the settings and the arrays. Stated sizes are held against the file's own first."""
    with path.open("rb") as file:
        size, start = path.stat().st_size, file.read(_START.size)
        if len(start) < _START.size or not start.startswith(MAGIC):
            raise ValueError("it is no model of napari-gpu-tools")
        _, version, header_bytes = _START.unpack(start)
        if version > VERSION:
            raise ValueError(
                f"its format version is {version}, and this napari-gpu-tools reads up to version "
                f"{VERSION}. Upgrade napari-gpu-tools"
            )
        if header_bytes > min(_MOST_HEADER_BYTES, size - _START.size):
            raise ValueError(f"it is damaged: it states a header of {header_bytes:,} bytes")
        header = file.read(header_bytes)
        kind, settings, layouts = _parsed(header)
        data_bytes = sum(math.prod(shape) * dtype.itemsize for dtype, shape in layouts.values())
        if (stated := _START.size + header_bytes + data_bytes + _DIGEST_BYTES) != size:
            raise ValueError(f"it is damaged: it should have {stated:,} bytes, but has {size:,}")
        if size > MOST_BYTES:
            raise ValueError(f"it has {size:,} bytes, and a model has at most {MOST_BYTES:,}")
        data = file.read(data_bytes)
        if hashlib.sha256(start + header + data).digest() != file.read(_DIGEST_BYTES):
            raise ValueError("it is damaged: its content does not match its checksum")
    arrays, offset = {}, 0
    for name, (dtype, shape) in layouts.items():
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return kind, settings, arrays


def _parsed(header: bytes) -> tuple[Any, Any, dict[str, tuple[np.dtype[Any], list[int]]]]:
    try:
        document = json.loads(header)
        listed = document["arrays"]
        layouts = {str(name): (_DTYPES[dtype], list(shape)) for name, dtype, shape in listed}
        shapes = [shape for _, shape in layouts.values()]
        if all(len(s) <= 8 and all(type(n) is int and 0 < n < 2**63 for n in s) for s in shapes):
            return document["kind"], document["settings"], layouts
    except (KeyError, TypeError, ValueError, RecursionError):
        pass
    raise ValueError("it is damaged: its header cannot be read")
