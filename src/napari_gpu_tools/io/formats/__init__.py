"""The file formats: a module for each, behind the protocol in `reader`."""

from .ome_zarr import is_zarr
from .reading import files_and_series, files_of, read, read_optics, read_stored, series
from .registry import SUFFIXES, TIFF_SUFFIXES, missing_extra
from .tiff.writer import fits_ome
from .writing import write, write_entries

__all__ = [
    "SUFFIXES",
    "TIFF_SUFFIXES",
    "files_and_series",
    "files_of",
    "fits_ome",
    "is_zarr",
    "missing_extra",
    "read",
    "read_optics",
    "read_stored",
    "series",
    "write",
    "write_entries",
]
