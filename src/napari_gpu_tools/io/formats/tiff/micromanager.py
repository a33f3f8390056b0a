"""Micro-Manager's image stack files. Each stage position is a series.

A file lists its own planes in an index. It may hold one position or all, and past 4 GB it goes on
in files whose names end in _1, _2 and so on.
"""

import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...stored import Stored, absurd_size
from .. import ome_xml
from ..pixels import Planes, Position, Window, recorded_part
from ..reader import Reader
from .checks import check_page, cut_short
from .ome import MOST_PLANES
from .resolution import calibrate_from_tags

_COLUMNS = "CZTR"  # of the index, before the offset of each plane's page; R is the position
_PLANNED = {"C": "Channels", "Z": "Slices", "T": "Frames"}

Index = dict[tuple[int, ...], int]


def is_stack(tiff: Any) -> bool:
    return bool(
        tiff.is_mmstack and "Frames" in tiff.micromanager_metadata["Summary"] and _index(tiff)
    )


class MicroManagerReader(Reader):
    def __init__(self, path: Path, stack: ExitStack, tiff: Any) -> None:
        super().__init__(path, stack)
        self._tiff, self._summary = tiff, tiff.micromanager_metadata["Summary"]
        self._parts = {path: tiff}
        self._planes = {key: (tiff, offset) for key, offset in _index(tiff).items()}
        self._add_continuations(stack)
        self._positions = sorted({key[-1] for key in self._planes})

    def names(self) -> list[str]:
        listed = self._summary.get("StagePositions") or self._summary.get("InitialPositionList")
        labels = {at: one.get("Label") or one.get("label") for at, one in enumerate(listed or [])}
        return [labels.get(position) or f"Pos{position}" for position in self._positions]

    def files(self) -> list[Path]:
        return list(self._parts)

    def read(self, index: int) -> Stored:
        return self._read(self._positions[index : index + 1])

    def read_positions(self) -> Stored:
        return self._read(self._positions)

    def _add_continuations(self, stack: ExitStack) -> None:
        """The files of a like name that hold other planes of the same positions."""
        name = re.fullmatch(r"(.*_MMStack.*?)(?:_\d+)*((?:\.ome)?\.tif)", self.path.name)
        if name is None:
            return
        pattern = re.compile(rf"{re.escape(name[1])}(_\d+)*{re.escape(name[2])}")
        others = {}
        for path in sorted(self.path.parent.iterdir()):
            if path != self.path and pattern.fullmatch(path.name):
                # The planes of a part that cannot be read are reported as missing.
                with suppress(ValueError), type(self._tiff)(path) as tiff:
                    others[path] = _index(tiff) if is_stack(tiff) else {}
        while True:
            positions = {key[-1] for key in self._planes}
            for path, index in others.items():
                if any(key[-1] in positions for key in index) and not index.keys() & self._planes:
                    tiff = self._parts[path] = stack.enter_context(type(self._tiff)(path))
                    self._planes |= {key: (tiff, offset) for key, offset in index.items()}
                    break
            else:
                return

    def _read(self, positions: list[int]) -> Stored:
        summary, first = self._summary, self._tiff.pages.first
        axes = "TR" if summary.get("TimeFirst", True) else "RT"
        axes += "ZC" if summary.get("SlicesFirst", True) else "CZ"
        places = {}
        last: dict[Any, int] = {}
        for key, (tiff, offset) in self._planes.items():
            if key[-1] in positions:
                at = dict(zip(_COLUMNS, key, strict=True)) | {"R": positions.index(key[-1])}
                places[tuple([at[letter] for letter in axes])] = (tiff, offset)
                last[tiff] = max(offset, last.get(tiff, 0))
        for tiff, offset in last.items():
            check_page(_page(tiff, offset))
        held = np.array(list(places))
        planned = [int(summary.get(_PLANNED[a], 1)) if a in _PLANNED else 1 for a in axes]
        shape = np.maximum(held.max(axis=0) + 1, planned)
        if (count := np.prod(shape, dtype=float)) > 100 * MOST_PLANES:
            raise absurd_size(shape.tolist(), int(count) * first.nbytes, self.path.stat().st_size)
        present = np.zeros(shape, bool)
        present[tuple(held.T)] = True
        lengths, notes = recorded_part(present, axes)

        def fetch(at: Position, window: Window) -> Any:
            place = places.get(tuple(at.values()))
            plane = _page(*place).asarray() if place else np.zeros(first.shape, first.dtype)
            return plane[tuple(window.values())]

        lengths |= dict(zip(first.axes, first.shape, strict=True))
        stored = Planes(lengths, first.dtype, first.axes, fetch).stored()
        stored.notes += notes
        self._describe(stored)
        return stored

    def _describe(self, stored: Stored) -> None:
        summary, page = self._summary, self._tiff.pages.first
        size = page.tags.valueof("MicroManagerMetadata", {}).get("PixelSizeUm")
        size = summary.get("PixelSize_um") if size is None else size  # 0 if it was not calibrated
        if size is None:
            calibrate_from_tags(stored, page, self._tiff.imagej_metadata or {})
        elif float(size):
            stored.calibrate({"Z": summary.get("z-step_um"), "Y": size, "X": size}, "um")
        stored.name_channels(summary.get("ChNames") or [])
        stored.set_interval(summary.get("Interval_ms") or summary.get("WaitInterval"), "ms")
        # The OME-XML is what other programs correct, so it has the last word where it has one.
        with suppress(ElementTree.ParseError):
            image = ElementTree.fromstring(self._tiff.ome_metadata or "").find("{*}Image")
            if image is not None:
                sizes = stored.sizes
                ome_xml.describe(stored, image)
                stored.sizes = sizes | stored.sizes
        if "X" not in stored.sizes:
            stored.sizes, stored.unit = {}, None


def _index(tiff: Any) -> Index:
    """Rows that were set aside and never used have an offset of 0."""
    rows = tiff.micromanager_metadata["IndexMap"].tolist()
    return {tuple(row[:4]): row[4] for row in rows if row[4]}


def _page(tiff: Any, offset: int) -> Any:
    import tifffile

    if offset + tiff.pages.first.nbytes > tiff.filehandle.size:
        raise cut_short()
    return tifffile.TiffFrame(tiff, 0, offset=offset, keyframe=tiff.pages.first)
