"""TIFF and the formats that are built on it, all through tifffile."""

from contextlib import ExitStack, suppress
from pathlib import Path
from xml.etree.ElementTree import ParseError

from ..reader import Reader
from .checks import check_first_page
from .lsm import LsmReader
from .micromanager import MicroManagerReader, is_stack
from .ome import COMPANION_SUFFIX, OmeReader, OmeSet
from .plain import PlainReader


def open_tiff(path: Path, stack: ExitStack) -> Reader:
    """The reader for what the file holds, whatever its name ends in."""
    import tifffile

    if path.suffix.lower() == COMPANION_SUFFIX:
        return OmeReader(path, stack, OmeSet(path, path.read_bytes()))
    tiff = stack.enter_context(tifffile.TiffFile(path))
    check_first_page(tiff)
    if tiff.is_lsm:
        return LsmReader(path, stack, tiff)
    if is_stack(tiff):
        return MicroManagerReader(path, stack, tiff)
    with suppress(ParseError):  # the plain reader says that the XML was passed over
        if tiff.ome_metadata and (ome := OmeSet(path, tiff.ome_metadata)).images:
            return OmeReader(path, stack, ome)
    return PlainReader(path, stack, tiff)
