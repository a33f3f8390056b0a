"""A TIFF page's list of tags, for questions that do not need them decoded as tifffile does."""

import struct
from pathlib import Path
from typing import Any, NamedTuple

_DESCRIPTION = 270
_MOST_TAGS = 2**16  # a damaged BigTIFF may claim any number
_LEADS_ON = {330, 34412, 51123}  # pages within a page; the records of Zeiss and Micro-Manager
_LONGEST_SEARCHED = 2**20


class Tag(NamedTuple):
    """`offset` counts only if the value does not fit in the list. An unknown type has size -1."""

    code: int
    size: int
    offset: int


def read_directory(file: Any, layout: Any, offset: int) -> tuple[list[Tag], int | None]:
    """The tags of the page at `offset`, and the next page's offset unless the file ends first.

    `layout` is tifffile's `TiffFormat`. A list that is cut short raises `struct.error`.
    """
    import tifffile

    file.seek(offset)
    count = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))[0]
    size = min(count, _MOST_TAGS) * layout.tagsize
    data = file.read(size + layout.offsetsize)
    entry = f"{layout.byteorder}HH{layout.offsetformat[1] * 2}"
    if len(data) < size:
        raise struct.error
    formats = tifffile.TIFF.DATA_FORMATS
    tags = [
        Tag(code, length * struct.calcsize(formats[kind]) if kind in formats else -1, at)
        for code, kind, length, at in struct.iter_unpack(entry, data[:size])
    ]
    is_whole = len(data) == size + layout.offsetsize
    return tags, struct.unpack(layout.offsetformat, data[size:])[0] if is_whole else None


def is_lone_plane(path: Path) -> bool:
    """Whether it is a classic TIFF with one page and no OME-XML, so one image in one file.

    Most plates are thousands of these, and opening each with tifffile takes ten times as long.
    """
    import tifffile

    layouts = {b"II*\0": tifffile.TIFF.CLASSIC_LE, b"MM\0*": tifffile.TIFF.CLASSIC_BE}
    try:
        with path.open("rb", buffering=0) as file:
            header = file.read(8)
            layout = layouts[header[:4]]
            first = struct.unpack(layout.offsetformat, header[4:])[0]
            tags, following = read_directory(file, layout, first)
            for tag in tags:
                if tag.code == _DESCRIPTION and tag.size > layout.offsetsize:
                    file.seek(tag.offset)
                    if tag.size > _LONGEST_SEARCHED or b"OME>" in file.read(tag.size):
                        return False
    except (KeyError, OSError, struct.error):
        return False
    return following == 0 and _LEADS_ON.isdisjoint([tag.code for tag in tags])
