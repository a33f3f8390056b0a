"""TIFFs that tifffile lays out by itself: plain ones, ImageJ's, MetaMorph's and Aperio's SVS."""

import json
import math
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...own_record import OWN_KEY, Record, take_origin, take_sizes
from ...stored import UNKNOWN, Stored, absurd_size
from ..reader import Reader
from .checks import check_chain
from .metamorph import describe_metaseries, describe_stk
from .resolution import calibrate_from_tags, describe_imagej
from .series import stored_series


class PlainReader(Reader):
    def __init__(self, path: Path, stack: ExitStack, tiff: Any) -> None:
        super().__init__(path, stack)
        if _is_written_plane_by_plane(tiff):
            tiff = stack.enter_context(type(tiff)(path, is_shaped=False))
        self._tiff, first = tiff, tiff.series[0]
        if first.kind in ("generic", "uniform", "shaped", "svs") and not first.is_truncated:
            check_chain(tiff)
        # Smaller series are thumbnails and overviews, unless each was written as an array.
        self._series = [first] + [
            series
            for series in tiff.series[1:]
            if first.kind != "svs" and not series.keyframe.is_reduced
            if series.kind == "shaped" or series.keyframe.size >= first.keyframe.size
        ]

    def names(self) -> list[str | None]:
        records = [_shaped(series).get(OWN_KEY, {}) for series in self._series]
        return [own.get("name") or one.name for own, one in zip(records, self._series, strict=True)]

    def read(self, index: int) -> Stored:
        tiff, series = self._tiff, self._series[index]
        imagej, shaped, page = tiff.imagej_metadata or {}, _shaped(series), series.keyframe
        stored = stored_series(series)
        self._check_claims(stored, series, imagej)
        if imagej and stored.axes == "ZYX" and not imagej.keys() & {"spacing", "hyperstack"}:
            stored.axes = f"{UNKNOWN}YX"  # ImageJ calls the planes of any plain stack slices
        if series.kind == "shaped" and "axes" not in shaped:
            # An array with three or four planes is often saved as if they were colours.
            stored.axes = re.sub("C(?=YX)", UNKNOWN, stored.axes)
        calibrate_from_tags(stored, page, imagej)
        describe_imagej(stored, imagej)
        if tiff.is_stk:
            describe_stk(stored, tiff.stk_metadata)
        elif page.is_metaseries:
            describe_metaseries(stored, series)
        elif page.is_svs and (size := re.search(r"\|\s*MPP\s*=\s*([\d.]+)", page.description)):
            stored.calibrate({"Y": size[1], "X": size[1]}, "um")
        elif OWN_KEY in shaped:
            _add_record(stored, shaped[OWN_KEY], has_axes="axes" in shaped)
        return stored

    def _check_claims(self, stored: Stored, series: Any, imagej: dict[str, Any]) -> None:
        """tifffile makes what it can of the pages, where the description does not fit them."""
        page = series.keyframe
        planes = math.prod([imagej.get(key, 1) for key in ("channels", "slices", "frames")])
        planes = max(imagej.get("images", 1), planes if series.kind != "imagej" else 1)
        if planes * page.imagelength * page.imagewidth > series.size:
            raise absurd_size((planes, *page.shape), planes * page.nbytes, self.path.stat().st_size)
        if "openmicroscopy.org/Schemas" in page.description and series.kind != "shaped":
            stored.notes.append("its OME-XML is damaged or does not fit it, and is passed over")
        claimed = _shaped(series).get("shape", ())
        if math.prod(claimed) > series.size:
            stored.notes.append(
                f"it was saved with shape {tuple(claimed)}, but holds {series.shape}"
            )


def _shaped(series: Any) -> dict[str, Any]:
    """What tifffile kept of an array that it wrote."""
    text = series.keyframe.shaped_description or ""
    return dict(json.loads(text)) if text.startswith("{") else {}


def _is_written_plane_by_plane(tiff: Any) -> bool:
    kinds = {(series.kind, series.shape, series.dtype) for series in tiff.series}
    first = tiff.series[0]
    is_alike = len(tiff.series) > 1 and len(kinds) == 1
    return is_alike and (first.kind, first.ndim) == ("shaped", 2) and OWN_KEY not in _shaped(first)


def _add_record(stored: Stored, record: Record, has_axes: bool) -> None:
    """All but the resolution tags, which hold the last two axes' sizes, is in the record."""
    if stored.data.shape not in (tuple(record["shape"]), (1, *record["shape"])):
        return  # another program changed the image and kept the record
    if not has_axes:
        stored.axes = record["axes"].rjust(len(stored.axes), UNKNOWN)
    tagged, unit = stored.sizes, stored.unit
    stored.record, stored.interval = record, record.get("interval")
    stored.name_channels(record.get("channels", ()))
    take_sizes(stored, record)
    take_origin(stored, record)
    if len(tagged) == 2:
        if stored.unit != unit:
            stored.sizes, stored.unit = {}, unit
        for letter, size in zip(stored.axes[-2:], (tagged["Y"], tagged["X"]), strict=True):
            if not math.isclose(size, stored.sizes.get(letter, 0), rel_tol=1e-4):
                stored.sizes[letter] = size
