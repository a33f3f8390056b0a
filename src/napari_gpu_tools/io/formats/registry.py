"""Which reader opens which path."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from .czi import CziReader
from .deltavision import DeltaVisionReader
from .imaris import ImarisReader
from .jpeg import JpegReader
from .lif import LifReader
from .mrc import open_mrc
from .nd2 import Nd2Reader
from .npy import NpyReader
from .olympus import OlympusReader
from .ome_zarr import ZarrReader, is_zarr
from .png import PngReader
from .reader import Opener
from .tiff import open_tiff
from .tiff.ome import COMPANION_SUFFIX


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    open: Opener
    needs: tuple[str, ...] = ()  # modules from the extra `formats`
    may_have_parts: bool = False


TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
_TIFF = Format("TIFF", (*TIFF_SUFFIXES, ".lsm", ".stk", ".svs"), open_tiff, may_have_parts=True)
FORMATS = (
    _TIFF,
    Format("Zarr", (".zarr",), ZarrReader),
    Format("PNG", (".png",), PngReader),
    Format("NumPy", (".npy",), NpyReader),
    Format("JPEG", (".jpg", ".jpeg"), JpegReader),
    Format("CZI", (".czi",), CziReader, ("pylibCZIrw",)),
    Format("ND2", (".nd2",), Nd2Reader, ("nd2",)),
    Format("LIF", (".lif",), LifReader, ("liffile",)),
    Format("DeltaVision", (".dv", ".r3d"), DeltaVisionReader, ("mrc",)),
    Format("MRC", (".mrc", ".mrcs", ".map", ".rec"), open_mrc, ("mrcfile", "mrc")),
    Format("Olympus", (".oib", ".oif"), OlympusReader, ("oiffile",), may_have_parts=True),
    Format("Imaris", (".ims",), ImarisReader, ("h5py",)),
)
SUFFIXES = tuple([suffix for format in FORMATS for suffix in format.suffixes])
# A companion opens when it is named. It is no image of its own, for a search of a folder to find.
_BY_SUFFIX = {s: format for format in FORMATS for s in format.suffixes} | {COMPANION_SUFFIX: _TIFF}


def format_of(path: Path) -> Format | None:
    return _BY_SUFFIX.get(".zarr" if path.is_dir() and is_zarr(path) else path.suffix.lower())


def missing_extra(path: Path) -> str | None:
    """Why `path` is refused, if the library that reads it is not installed."""
    format = format_of(Path(path))
    if format is None or all(map(find_spec, format.needs)):
        return None
    return (
        f"{format.name} files need the extra `formats`, for {format.needs[0]}: "
        'pip install "napari-gpu-tools[formats]"'
    )
