"""OME-TIFF, in one file or many. Each of the XML's images is a series."""

import json
import math
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...own_record import OWN_KEY, Record, printable, take_origin, take_sizes
from ...stored import Stored, absurd_size
from ...units import micrometres_in
from .. import ome_xml
from ..reader import Reader
from .plain import PlainReader
from .resolution import calibrate_from_tags
from .series import stored_series

COMPANION_SUFFIX = ".ome"
MOST_PLANES = 10**7

_PARTS = "{*}Pixels/{*}TiffData/{*}UUID"
_OVERVIEW = re.compile(r"(label|macro|overview|thumbnail)( image)?", re.IGNORECASE)


class OmeSet:
    """The images that have planes in one file, and those that share a file with them in turn.

    The XML of a set describes all its files. Each file has a copy, or names the one that has.

    Attributes
    ----------
    images
        Their elements, in which each part's `FileName` is the name that it has now.
    files
        The files of their planes, and a companion that describes nothing else.
    """

    def __init__(self, path: Path, xml: str | bytes) -> None:
        self.root, self._path = ElementTree.fromstring(xml), path
        uuid, described_by = self.root.get("UUID"), path
        if (pointer := self.root.find("{*}BinaryOnly")) is not None:
            described_by = path.parent / pointer.attrib["MetadataFile"]
            try:
                self.root = ElementTree.fromstring(_metadata_in(described_by))
            except ElementTree.ParseError as error:
                raise ValueError(f"{described_by.name}, which describes it, is damaged") from error
        images = [
            image
            for image in self.root.iterfind("{*}Image")
            if image.find("{*}Pixels/{*}TiffData") is not None
        ]
        if described_by == path and path.suffix.lower() == COMPANION_SUFFIX:
            self.images = images
        else:
            self._follow_renaming(uuid, is_whole_here=described_by == path)
            self.images = self._connected(images, described_by)
        self.files = {file for image in self.images for file in self.files_of(image)}
        if described_by.suffix.lower() == COMPANION_SUFFIX and len(images) == len(self.images):
            self.files |= {described_by} if len(self.files) > 1 or described_by == path else set()

    def files_of(self, image: Element) -> set[Path]:
        names = {part.get("FileName", self._path.name) for part in image.iterfind(_PARTS)}
        return {self._path.parent / name for name in names} or {self._path}

    def record_of(self, image: Element) -> Record | None:
        linked = {link.get("ID") for link in image.iterfind("{*}AnnotationRef")}
        for note in self.root.iterfind("{*}StructuredAnnotations/{*}MapAnnotation"):
            if note.get("ID") in linked and (text := note.findtext(f".//{{*}}M[@K='{OWN_KEY}']")):
                return dict(json.loads(text))
        return None

    def _follow_renaming(self, uuid: str | None, is_whole_here: bool) -> None:
        """A file is known by its UUID, or else by being the only one."""
        parts = self.root.findall(f"{{*}}Image/{_PARTS}")
        own = [part for part in parts if (part.text or "").strip() == uuid]
        own = own or (parts if is_whole_here else [])
        if len(old := {part.get("FileName", "") for part in own}) == 1:
            for part in parts:
                if part.get("FileName") == self._path.name:
                    part.set("FileName", min(old))  # two files may have swapped names
            for part in own:
                part.set("FileName", self._path.name)

    def _connected(self, images: list[Element], described_by: Path) -> list[Element]:
        held = [self.files_of(image) for image in images]
        files = {self._path}
        while (more := files.union(*[own for own in held if own & files])) != files:
            files = more
        connected = [image for image, own in zip(images, held, strict=True) if own & files]
        if images and not connected:
            raise ValueError(f"the OME-XML in {described_by.name} names only other files")
        return connected


class OmeReader(Reader):
    def __init__(self, path: Path, stack: ExitStack, ome: OmeSet) -> None:
        super().__init__(path, stack)
        self._ome, self._stack = ome, stack
        self._images = ome.images[:1] + [
            image
            for image in ome.images[1:]
            if not _OVERVIEW.fullmatch(image.get("Name", "")) or ome.record_of(image)
        ]

    def names(self) -> list[str | None]:
        names = []
        for image in self._images:
            name, own = image.get("Name"), (self._ome.record_of(image) or {}).get("name")
            names.append(own if own and printable(own) == name else name)
        return names

    def files(self) -> list[Path]:
        return list(self._ome.files)

    def read(self, index: int) -> Stored:
        image = self._images[index]
        tiff = self._open_only(image)
        series = tiff.series[0]
        if series.kind != "ome":
            if len(self._ome.files) > 1 or len(self._images) > 1:
                raise ValueError("its OME-XML does not fit its planes. It is damaged or incomplete")
            return PlainReader(self.path, self._stack, tiff).read(0)
        stored = stored_series(series)
        self._check_parts(series)
        ome_xml.describe(stored, image, self._ome.root)
        if record := self._ome.record_of(image):
            stored.record = record
            take_origin(stored, record)
            if not stored.sizes and not micrometres_in(record["unit"]):
                take_sizes(stored, record)
            if stored.channels is None and series.axes.endswith("S"):  # colours have no names
                stored.name_channels(record.get("channels", ()))
        elif not stored.sizes:
            calibrate_from_tags(stored, series.keyframe, tiff.imagej_metadata or {})
            if stored.sizes == {"Y": 1, "X": 1}:  # what Bio-Formats writes when it knows no size
                stored.sizes, stored.unit = {}, None
        return stored

    def _open_only(self, image: Element) -> Any:
        """Show tifffile this image alone, or it would open every well of a plate."""
        import tifffile

        pixels = image.findall("{*}Pixels")[0]
        shape = [int(pixels.get(f"Size{letter}", 1)) for letter in "TCZYX"]
        files = sorted(self._ome.files_of(image))
        if absent := [file.name for file in files if not file.is_file()]:
            raise ValueError(
                f"its image lies in {len(files)} files, of which {len(absent)} are missing, "
                f"such as {absent[0]}"
            )
        if math.prod(shape[:3]) > MOST_PLANES:  # tifffile would make a list of them all
            raise absurd_size(shape, math.prod(shape), sum(file.stat().st_size for file in files))
        # tifffile tells the files apart by their UUIDs, which not every program keeps distinct.
        first = self.path if self.path in files else files[0]
        root = Element(self._ome.root.tag, UUID=str(first.absolute()))
        root.append(ElementTree.fromstring(ElementTree.tostring(image)))
        root.extend(self._ome.root.iterfind("{*}StructuredAnnotations"))
        for part in root[0].iterfind(_PARTS):
            part.text = str((self.path.parent / part.get("FileName", first.name)).absolute())
            part.set("FileName", part.text)
        xml = ElementTree.tostring(root, encoding="unicode")
        return self._stack.enter_context(
            tifffile.TiffFile(first, omexml=xml, is_shaped=False, is_mmstack=False)
        )

    def _check_parts(self, series: Any) -> None:
        """A file of the right name may come from another acquisition."""
        root = self._ome.root
        uuids = {(part.text or "").strip() for part in root.iterfind(f"{{*}}Image/{_PARTS}")}
        for file in {page.parent for page in series} if series.is_multifile else ():
            own = re.search(r'<(?:\w+:)?OME\s[^>]*?\bUUID="([^"]+)"', file.pages.first.description)
            if own and own[1] not in uuids | {root.get("UUID")}:
                raise ValueError(f"{file.filename} belongs to another set of files")


def _metadata_in(path: Path) -> str | bytes:
    import tifffile

    if not path.is_file():
        raise ValueError(
            f"it is one part of an image, and {path.name}, which describes it, is missing"
        )
    if path.suffix.lower() in (COMPANION_SUFFIX, ".xml"):
        return path.read_bytes()
    with tifffile.TiffFile(path) as tiff:
        return tiff.ome_metadata or ""
