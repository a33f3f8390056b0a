"""Reading OME-Zarr 0.1 to 0.5 (images, plates, wells, bioformats2raw folders) and bare arrays."""

import itertools
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...execution.axes import SPATIAL_LETTERS
from ..own_record import OWN_KEY, Record, take_origin, take_sizes
from ..stored import UNKNOWN, Stored, absurd_size, byte_count, is_plausible, unnamed_axes
from ..units import micrometres_in
from . import ome_xml
from .reader import Reader

COLLECTION_KEY = "bioformats2raw.layout"
XML_PATH = "OME/METADATA.ome.xml"

_LARGEST_BLANK = 2**36  # blank chunks need not be stored, so a small folder may be a large array


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


class ZarrReader(Reader):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        import zarr

        super().__init__(path, stack)
        root: Any = zarr.open(path, mode="r")
        self._root = root
        self._xml: list[ElementTree.Element] = []
        attributes = _attributes(self._root)
        self._is_collection = COLLECTION_KEY in attributes and "plate" not in attributes
        if "plate" in attributes:
            wells = [well["path"] for well in attributes["plate"]["wells"]]
            self._paths = [field for well in wells for field in self._fields(well)]
        elif "well" in attributes:
            self._paths = [image["path"] for image in attributes["well"]["images"]]
        elif self._is_collection:
            listed = _attributes(self._root["OME"]).get("series") if "OME" in self._root else None
            numbers = map(str, itertools.count())
            self._paths = listed or list(itertools.takewhile(self._root.__contains__, numbers))
            if (path / XML_PATH).is_file():
                images = ElementTree.parse(path / XML_PATH).findall("{*}Image")
                self._xml = images if len(images) == len(self._paths) else []
        else:
            self._paths = [""]

    def names(self) -> list[str | None]:
        if not (self._is_collection or self._paths == [""]):
            return list(self._paths)
        given = [image.get("Name") for image in self._xml] or [None] * len(self._paths)
        found = [_attributes(self._node(path)).get("multiscales") or [{}] for path in self._paths]
        return [own[0].get("name") or name for own, name in zip(found, given, strict=True)]

    def read(self, index: int) -> Stored:
        node = self._node(self._paths[index])
        attributes = _attributes(node)
        if hasattr(node, "shape"):
            stored = Stored(node, unnamed_axes(node.ndim))
        elif multiscales := attributes.get("multiscales"):
            stored = _pyramid(node, multiscales[0])
        else:
            raise ValueError("it is a zarr group but no OME-Zarr image. Name an image inside it")
        _check_size(self.path / self._paths[index], stored.data)
        channels = attributes.get("omero", {}).get("channels", [])
        stored.name_channels([channel.get("label") for channel in channels])
        stored.kind = "labels" if "image-label" in attributes else None
        if OWN_KEY in node.attrs:
            _add_record(stored, node.attrs[OWN_KEY])
        elif self._xml:
            _add_xml(stored, self._xml[index])
        return stored

    def _node(self, path: str) -> Any:
        if path and path not in self._root:
            raise ValueError(f"it lists {path}, which is missing. It was not copied completely")
        return self._root[path] if path else self._root

    def _fields(self, well: str) -> list[str]:
        """A well that is missing stays listed, so that reading it says so."""
        group = self._root.get(well)
        if group is None:
            return [well]
        return [f"{well}/{image['path']}" for image in _attributes(group)["well"]["images"]]


def _attributes(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _pyramid(group: Any, multiscale: dict[str, Any]) -> Stored:
    finest, *coarser = multiscale["datasets"]
    array = group[finest["path"]]
    named = multiscale.get("axes") or list("tczyx"[-array.ndim :])
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in named]
    if len(axes) != array.ndim:
        raise ValueError(f"it names {len(axes)} axes for an array of shape {array.shape}")
    scale, origin = np.ones(array.ndim), np.zeros(array.ndim)
    for owner in (finest, multiscale):
        for transform in owner.get("coordinateTransformations") or []:
            scale = scale * transform.get("scale", 1)
            origin = origin * transform.get("scale", 1) + transform.get("translation", 0)
    stored = Stored(array, "".join(map(_letter, axes)))
    levels = [group.get(level["path"]) for level in coarser]
    stored.levels = [level for level in levels if level is not None]
    spatial = {a: at for at, a in enumerate(stored.axes) if a in SPATIAL_LETTERS}
    stored.calibrate(
        {letter: scale[at] for letter, at in spatial.items()},
        {letter: axes[at].get("unit") for letter, at in spatial.items()},
        {letter: float(origin[at]) for letter, at in spatial.items()},
    )
    if (at := stored.axes.find("T")) >= 0:
        stored.set_interval(abs(scale[at]), axes[at].get("unit"))
    return stored


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    own = name if len(name) == 1 and name.isascii() and name.isalpha() else UNKNOWN
    return {"time": "T", "channel": "C"}.get(axis.get("type", ""), own)


def _add_record(stored: Stored, record: Record) -> None:
    """The little that the standard attributes cannot say."""
    stored.record = record
    if record["spacing"] and not stored.unit and not micrometres_in(record["unit"]):
        if stored.sizes:
            stored.unit = record["unit"]
        elif set(record["spacing"]) == {1}:
            take_sizes(stored, record)
    if record["origin"] and not any(record["origin"]) and not stored.origin:
        take_origin(stored, record)
    if "T" not in record["axes"] and "T" not in stored.axes:
        stored.set_interval(record.get("interval"))
    if "folded" in record and "channels" in record:
        stored.channels = tuple(record["channels"])


def _add_xml(stored: Stored, image: ElementTree.Element) -> None:
    """Early versions of bioformats2raw kept the calibration only there."""
    other = Stored(stored.data, stored.axes)
    ome_xml.describe(other, image)
    if other.unit and not stored.unit:
        stored.sizes, stored.unit = other.sizes, other.unit
    stored.channels = stored.channels or other.channels
    stored.interval = stored.interval or other.interval


def _check_size(path: Path, array: Any) -> None:
    claimed, held = byte_count(array), 0
    if claimed <= _LARGEST_BLANK:
        return
    for file in path.rglob("*"):
        held += file.stat().st_size if file.is_file() else 0
        if is_plausible(claimed, held):
            return
    raise absurd_size(array.shape, claimed, held)
