"""Refusing a damaged TIFF, of which tifffile would return a part, or zeros."""

import math
import struct
from typing import Any

from ...stored import absurd_size, byte_count, is_plausible
from .directory import read_directory

# The layout, description and resolution, and the records of MetaMorph, Zeiss and ImageJ.
_NEEDED_TAGS = {258, 270, 273, 279, 282, 283, 324, 325, 330, 339, 33628, 33629, 34412, 50839}


def cut_short(what: str = "its last planes are") -> ValueError:
    return ValueError(f"{what} missing. It was not copied completely")


def check_first_page(tiff: Any) -> None:
    if not tiff.pages:
        raise ValueError("it holds no image. It is damaged or was not copied completely")
    if not tiff.is_ndpi:  # whose offsets are longer than its tags say
        _check_tags(tiff, tiff.pages.first.offset)


def check_chain(tiff: Any) -> None:
    """Follow the links from page to page, which must end in a 0 and not at the end of the file."""
    layout, offset, seen = tiff.tiff, tiff.pages.first.offset, set()
    while offset and offset not in seen:
        seen.add(last := offset)
        count = _number(tiff, offset, layout.tagnoformat)
        offset = _number(
            tiff, offset + layout.tagnosize + count * layout.tagsize, layout.offsetformat
        )
    if len(seen) > 1:  # the first page was checked when the file was opened
        _check_tags(tiff, last)


def check_series(series: Any) -> None:
    """That the files hold every pixel which the series claims."""
    first, claimed = series.keyframe, byte_count(series)
    is_one_run = series.kind != "ome" and series.dataoffset is not None
    pages = [first] if is_one_run else list(series)
    if missing := sum(page is None for page in pages):
        raise ValueError(
            f"its header claims shape {series.shape}, but {missing} of the planes are missing"
        )
    held = sum(file.filehandle.size for file in {page.parent for page in pages})
    is_packed = first.compression != 1 or first.bitspersample % 8 or first.is_subsampled
    if (
        not is_plausible(claimed, held, compressed=is_packed)
        or (len(first.dataoffsets) < math.prod(first.chunked) and not first.is_contiguous)
        or (is_one_run and series.dataoffset + claimed > held)
    ):
        raise absurd_size(series.shape, claimed, held)
    if not is_one_run:
        for page in pages:
            check_page(page)


def check_page(page: Any) -> None:
    starts = page.dataoffsets
    if page.keyframe.is_contiguous:  # some programs round the byte counts up
        end = starts[0] + page.keyframe.nbytes
    else:
        end = max(map(sum, zip(starts, page.databytecounts, strict=False)), default=0)
    if end > page.parent.filehandle.size:
        raise cut_short(f"the last pixels of {page.parent.filename} are")


def _check_tags(tiff: Any, page: int) -> None:
    """tifffile passes over a tag whose value lies beyond the end of the file."""
    try:
        tags, _ = read_directory(tiff.filehandle, tiff.tiff, page)
    except struct.error:
        raise cut_short() from None
    for code, size, offset in tags:
        if code in _NEEDED_TAGS and size < 0:
            raise ValueError(f"its tag {code} is damaged")
        is_apart = code in _NEEDED_TAGS and size > tiff.tiff.offsetsize
        if is_apart and offset + size > tiff.filehandle.size:
            raise cut_short("the end of its metadata is")


def _number(tiff: Any, offset: int, layout: str) -> int:
    size = struct.calcsize(layout)
    if offset + size > tiff.filehandle.size:
        raise cut_short()
    tiff.filehandle.seek(offset)
    return int(struct.unpack(layout, tiff.filehandle.read(size))[0])
