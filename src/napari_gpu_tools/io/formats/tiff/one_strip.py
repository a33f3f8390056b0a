"""Writing many small compressed planes whose files differ only in their pixels.

tifffile takes longer to lay out such a file than a GPU takes to compute it, and no other thread
runs meanwhile. So it lays out one with no pixels, and each plane's strip is appended to a copy.
"""

import io
import json
import struct
import uuid
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

_STAND_IN = str(uuid.uuid4())  # for each file's own UUID


class _Blank(NamedTuple):
    """A file, with the `struct` format and the position of its strip's offset and length."""

    content: bytes
    fields: list[tuple[str, int]]


def write_one_strip(path: Path, data: NDArray[Any], **options: Any) -> None:
    """An OME-TIFF of one plane. `options` are those of ``tifffile.imwrite``, as JSON data."""
    import tifffile

    blank = _blank(data.shape, data.dtype.name, json.dumps(options))
    compress = tifffile.TIFF.COMPRESSORS[tifffile.COMPRESSION.ADOBE_DEFLATE]
    # As a buffer, since without imagecodecs an array is first copied while other threads wait.
    strip = compress(data.ravel().data.cast("B"), **options["compressionargs"])
    start = bytearray(blank.content.replace(_STAND_IN.encode(), str(uuid.uuid4()).encode()))
    for (layout, at), value in zip(blank.fields, (len(start), len(strip)), strict=True):
        struct.pack_into(layout, start, at, value)
    path.write_bytes(start + strip)


@lru_cache(maxsize=16)
def _blank(shape: tuple[int, ...], dtype: str, options: str) -> _Blank:
    import tifffile

    file, given = io.BytesIO(), json.loads(options)
    given["metadata"]["UUID"] = _STAND_IN
    tifffile.imwrite(file, iter([b"\0"]), shape=shape, dtype=dtype, ome=True, **given)
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        tags = [tiff.pages.first.tags[name] for name in ("StripOffsets", "StripByteCounts")]
        fields = [(tiff.byteorder + tag.dataformat, tag.valueoffset) for tag in tags]
    return _Blank(file.getvalue(), fields)
