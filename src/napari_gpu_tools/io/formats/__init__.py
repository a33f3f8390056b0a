"""Choosing the reader or writer for a path."""

import errno
import os
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ...engine import device_dtype
from ...execution import Image, as_image
from ...execution.axes import resolve_axes
from ..atomic import replacing
from ..stored import Stored, byte_count, fits_host
from .ome_zarr import is_zarr as is_zarr
from .ome_zarr import read_zarr, write_zarr
from .plain import read_npy, read_png, write_npy, write_png
from .tiff import fits_ome as fits_ome
from .tiff import read_tiff, tiff_series, write_tiff

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
_FORMATS = dict.fromkeys(TIFF_SUFFIXES, (read_tiff, write_tiff)) | {
    ".zarr": (read_zarr, write_zarr),
    ".png": (read_png, write_png),
    ".npy": (read_npy, write_npy),
}
SUFFIXES = tuple(_FORMATS)


def read(path: str | os.PathLike[str]) -> Image:
    """Read a TIFF, OME-TIFF, OME-Zarr, PNG or .npy file, with its axes and voxel size.

    Returns
    -------
    image
        Lengths are in µm, whatever unit the file uses. `axes` and `spacing` are None where the
        file does not give them. The data is a NumPy array, unless it would take more than an
        eighth of the free memory: then it is memory-mapped or lazy.

    Raises
    ------
    ValueError
        If the file is damaged, or of another format. The message names it.
    """
    stored = read_stored(Path(path))
    for note in stored.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return stored.image()


def write(path: str | os.PathLike[str], image: Any) -> None:
    """Write an `Image` or an array. The file appears whole or not at all.

    Parameters
    ----------
    path
        Its ending chooses the format: ``.tif`` for OME-TIFF and ``.zarr`` for OME-Zarr, which keep
        axes and calibration, or ``.png`` and ``.npy``, which do not. An existing file is replaced.
    image
        Lazy data is written piece by piece.
    """
    path, image = Path(path), as_image(image)
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(f"path must end in one of {', '.join(SUFFIXES)}, not {path.name!r}")
    if path.is_dir() and not (suffix == ".zarr" and is_zarr(path)):
        raise IsADirectoryError(errno.EISDIR, "A folder of this name is in the way", str(path))
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    device_dtype(image.dtype)
    if suffix != ".npy":
        resolve_axes(image.axes, image.shape)
        if 0 in image.shape:
            raise ValueError(f"image must not be empty, but its shape is {image.shape}")
    n_bytes = byte_count(image.data)
    if fits_host(n_bytes):
        image = image.with_data(np.asarray(image.data))
    elif suffix != ".zarr" and shutil.disk_usage(path.parent).free < n_bytes:
        # A full disk under a memory map would end the process.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
    with replacing(path) as draft:
        _FORMATS[suffix][1](draft, image)


def series(path: str | os.PathLike[str]) -> list[str]:
    """The names of a file's images."""
    path = Path(path)
    path.stat()
    try:
        return tiff_series(path) if path.suffix.lower() in TIFF_SUFFIXES else ["0"]
    except Exception as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def missing_extra(path: Path) -> str | None:
    """Why `path` is refused, if the library that reads it is not installed."""
    return None


def files_of(path: Path) -> tuple[Path, ...]:
    """All the files of the dataset that `path` is part of, sorted."""
    return (path,)


_names = series


def read_stored(path: Path, series: int | str | None = None) -> Stored:
    """`read`, keeping apart what the file says and what it leaves open."""
    path.stat()
    suffix = ".zarr" if path.is_dir() and is_zarr(path) else path.suffix.lower()
    try:
        if suffix not in _FORMATS:
            raise ValueError(f"its name ends in none of {', '.join(SUFFIXES)}")
        if series is not None and suffix in TIFF_SUFFIXES:
            index = _names(path).index(series) if isinstance(series, str) else series
            stored = read_tiff(path, index)
        else:
            stored = _FORMATS[suffix][0](path)
        device_dtype(stored.data.dtype, "an image")
        stored.image()  # checks the axes
    except (PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise ValueError(f"Cannot read {path}: {reason}") from error
    return stored
