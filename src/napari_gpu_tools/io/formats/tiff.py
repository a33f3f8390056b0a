"""TIFF, BigTIFF, ImageJ hyperstacks and OME-TIFF."""

import json
import math
import re
import struct
import weakref
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...execution import Image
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
)
from ..units import MICROMETRE, micrometres_in

_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_PRINT_PIXEL = 21.0  # µm. At 1200 dpi or fewer, a resolution is a printer's, not a microscope's.
_OME_DTYPES = {"bool", "int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64"}
_MOST_PLANES = 10**7
_CLASSIC_LIMIT = 2**32 - 2**28


def tiff_series(path: Path) -> list[str]:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        if not tiff.pages or _is_written_plane_by_plane(tiff):
            return ["0"]
        size = tiff.series[0].keyframe.size
        return [str(at) for at, one in enumerate(tiff.series) if one.keyframe.size >= size]


def read_tiff(path: Path, index: int | None = None) -> Stored:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        if not tiff.pages:
            raise ValueError("it holds no image. It is damaged or was not copied completely")
        ome = _ome_tree(tiff)
        if not _is_written_plane_by_plane(tiff):
            return _read_series(tiff, ome, index)
    with tifffile.TiffFile(path, is_shaped=False) as tiff:
        return _read_series(tiff, None, index)


def fits_ome(image: Image) -> bool:
    """OME-TIFF has no 64-bit integers, and needs Y and X after at most T, Z and C."""
    own = own_record(image)
    return own["dtype"] in _OME_DTYPES and _ome_axes(own["axes"], image.shape) is not None


def write_tiff(path: Path, image: Image) -> None:
    import tifffile

    own, sizes = own_record(image), sizes_in_micrometres(image)
    dtype = np.dtype(np.uint8 if own["dtype"] == "bool" else own["dtype"])
    options: dict[str, Any] = {
        "bigtiff": byte_count(image.data) > _CLASSIC_LIMIT,
        "photometric": "minisblack",
        "ome": fits_ome(image),
        "metadata": {OWN_KEY: own},
    }
    plane = own["axes"][-2:]
    if options["ome"]:
        axes = _ome_axes(own["axes"], image.shape) or ""
        plane = "YX"
        metadata = {"axes": axes, "MapAnnotation": {OWN_KEY: json.dumps(own)}}
        options["metadata"] = metadata | {f"PhysicalSize{a}": size for a, size in sizes.items()}
        if axes.endswith("S"):
            options |= {"photometric": "rgb", "planarconfig": "contig"}
    if len(plane) == 2 and all(1e-5 < sizes.get(letter, 0) < 1e9 for letter in plane):
        # For programs that read no OME-XML.
        options["resolution"] = [1e4 / sizes[letter] for letter in reversed(plane)]
        options["resolutionunit"] = "centimeter"
    shape = image.shape if image.ndim > 1 else (1, *image.shape)
    if not isinstance(image.data, np.ndarray):
        target = tifffile.memmap(path, shape=shape, dtype=dtype, **options)
        copy_into(target.reshape(image.shape), image.data)
        target.flush()
        return
    if own["dtype"] in ("bool", "int32"):  # masks and labels shrink a hundredfold
        options |= {"compression": "zlib", "compressionargs": {"level": 1}}
    tifffile.imwrite(path, image.data.astype(dtype, copy=False).reshape(shape), **options)


def _ome_axes(axes: str, shape: tuple[int, ...]) -> str | None:
    if re.fullmatch("[TZ]*YX[CS]", axes) and shape[-1] in (3, 4):
        return f"{axes[:-1]}S"
    return axes if re.fullmatch("[TZC]*YX", axes) else None


def _read_series(tiff: Any, ome: ElementTree.Element | None, index: int | None) -> Stored:
    series = tiff.series[index or 0]
    _check_complete(tiff, series)
    stored = Stored(_pixels(series), _axes(tiff, series))
    own = None
    if ome is not None and series.kind == "ome":
        pixels = ome.findall("{*}Image/{*}Pixels")[index or 0]
        for letter in "ZYX":
            unit = pixels.get(f"PhysicalSize{letter}Unit", MICROMETRE)
            stored.calibrate(letter, pixels.get(f"PhysicalSize{letter}"), unit)
        own = json.loads(ome.findtext(f".//{{*}}M[@K='{OWN_KEY}']") or "null")
    elif series.kind == "shaped":
        own = tiff.shaped_metadata[0].get(OWN_KEY)
    if own:
        stored.restore(own)
    elif not stored.sizes:
        _calibrate_from_tags(stored, series.keyframe.tags, tiff.imagej_metadata or {})
    # Smaller series are thumbnails and overviews.
    count = sum(other.keyframe.size >= series.keyframe.size for other in tiff.series)
    if count > 1 and index is None:
        stored.notes.append(f"it holds {count} images, and only the first is read")
    return stored


def _pixels(series: Any) -> Any:
    if fits_host(byte_count(series)):
        return series.asarray()
    if series.dataoffset is not None:
        dtype = series.dtype.newbyteorder(series.parent.byteorder)
        return np.memmap(series.parent.filehandle.path, dtype, "r", series.dataoffset, series.shape)
    import zarr

    store = series.aszarr(level=0)
    array = zarr.open(store, mode="r")
    weakref.finalize(array, store.close)  # it opens the file again, and keeps it open
    return array


def _axes(tiff: Any, series: Any) -> str:
    axes: str = series.axes.upper()
    imagej = tiff.imagej_metadata or {}
    if imagej and axes == "ZYX" and not imagej.keys() & {"spacing", "hyperstack"}:
        return f"{UNKNOWN}YX"  # ImageJ calls the planes of any plain stack slices
    if series.kind == "shaped" and "axes" not in tiff.shaped_metadata[0]:
        # An array with three or four planes is often saved as if they were colours.
        axes = re.sub("S(?=YX)", UNKNOWN, axes)
    axes = re.sub("[QI]", UNKNOWN, axes)
    return axes if "C" in axes else axes.replace("S", "C")


def _calibrate_from_tags(stored: Stored, tags: Any, imagej: dict[str, Any]) -> None:
    unit = imagej.get("unit", _RESOLUTION_UNITS.get(tags.valueof("ResolutionUnit")))
    for letter in "YX":
        pixels, length = tags.valueof(f"{letter}Resolution", (0, 0))[:2]
        if pixels:
            stored.calibrate(letter, length / pixels, imagej.get(f"{letter.lower()}unit", unit))
    is_paper_unit = (micrometres_in(unit) or 0) >= 1e4
    if is_paper_unit and stored.sizes.get("X", 0) >= _PRINT_PIXEL:
        stored.sizes, stored.unit = {}, None
    elif stored.sizes and imagej:
        unit = imagej.get("zunit", unit)
        step = imagej.get("spacing", 1 if micrometres_in(unit) == 1 else 0)  # 1 is left unsaid
        stored.calibrate("Z", abs(step), unit)


def _is_written_plane_by_plane(tiff: Any) -> bool:
    kinds = {(series.kind, series.shape, series.dtype) for series in tiff.series}
    first = tiff.series[0]
    return len(tiff.series) > 1 and len(kinds) == 1 and (first.kind, first.ndim) == ("shaped", 2)


def _ome_tree(tiff: Any) -> ElementTree.Element | None:
    """The OME-XML, checked before tifffile makes a list of all the planes that it claims."""
    try:
        tree = ElementTree.fromstring(tiff.ome_metadata or "")
    except ElementTree.ParseError:
        return None
    for pixels in tree.iterfind("{*}Image/{*}Pixels"):
        shape = [int(pixels.get(f"Size{letter}", 1)) for letter in "TCZYX"]
        if math.prod(shape[:3]) > _MOST_PLANES:
            raise absurd_size(shape, math.prod(shape), tiff.filehandle.size)
    return tree


def _check_complete(tiff: Any, series: Any) -> None:
    """Refuse a damaged file, of which tifffile would return a part, or zeros."""
    held, first = tiff.filehandle.size, series.keyframe
    if series.kind == "ome":
        if missing := sum(page is None for page in series):
            raise ValueError(
                f"its header claims shape {series.shape}, but {missing} of the planes are missing"
            )
        held = sum(file.filehandle.size for file in {page.parent for page in series})
    is_packed = first.compression != 1 or first.bitspersample % 8 or first.is_subsampled
    if not is_plausible(byte_count(series), held, compressed=is_packed):
        raise absurd_size(series.shape, byte_count(series), held)
    if len(first.dataoffsets) < math.prod(first.chunked) and not first.is_contiguous:
        raise absurd_size(series.shape, byte_count(series), held)
    planes = (tiff.imagej_metadata or {}).get("images", 1)
    if series.kind != "ome" and planes * first.imagelength * first.imagewidth > series.size:
        raise absurd_size((planes, *first.shape), planes * first.nbytes, held)
    if series.kind in ("generic", "uniform", "shaped") and not series.is_truncated:
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        link = tiff.filehandle.read(tiff.tiff.offsetsize)
        if len(link) == tiff.tiff.offsetsize and struct.unpack(tiff.tiff.offsetformat, link)[0]:
            raise ValueError("its last planes are missing. It was not copied completely")
