"""Writing any format: the checks, and the choice of a writer."""

import errno
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...engine import device_dtype
from ...execution import as_image
from ...execution.axes import resolve_axes
from ..atomic import replacing, target_of
from ..own_record import Entry
from ..stored import byte_count, fits_host
from .npy import write_npy
from .ome_zarr import is_zarr
from .ome_zarr_writer import write_zarr
from .png import write_png
from .registry import TIFF_SUFFIXES
from .tiff.writer import write_tiff

_WRITERS = dict.fromkeys(TIFF_SUFFIXES, write_tiff) | {".zarr": write_zarr}
_PLAIN_WRITERS = {".png": write_png, ".npy": write_npy}  # one image, with no calibration


def write(path: str | os.PathLike[str], image: Any) -> None:
    """Write an `Image` or an array. The file appears whole or not at all.

    Parameters
    ----------
    path
        Its ending chooses the format: ``.tif`` for OME-TIFF and ``.zarr`` for OME-Zarr, which keep
        axes, calibration, channel names and interval, or ``.png`` and ``.npy``, which do not. An
        existing file is replaced, and keeps its permissions; a symbolic link is written through.
    image
        Lazy data is written piece by piece.
    """
    write_entries(Path(path), [Entry(as_image(image))])


def write_entries(path: Path, entries: Sequence[Entry]) -> None:
    """`write` for images with names, of which several become the series of one file."""
    suffix, folder = path.suffix.lower(), target_of(path).parent
    suffixes = [*_WRITERS, *(_PLAIN_WRITERS if len(entries) == 1 else ())]
    if suffix not in suffixes:
        raise ValueError(f"path must end in one of {', '.join(suffixes)}, not {path.name!r}")
    if path.is_dir() and not (suffix == ".zarr" and is_zarr(path)):
        raise IsADirectoryError(errno.EISDIR, "A folder of this name is in the way", str(path))
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(folder))
    for image, _, _ in entries:
        device_dtype(image.dtype)
        if isinstance(image.data, np.ma.MaskedArray):
            raise TypeError("A file cannot hold a masked array's mask. Write image.filled(value)")
        if suffix != ".npy":
            resolve_axes(image.axes, image.shape)
            if 0 in image.shape:
                raise ValueError(f"image must not be empty, but its shape is {image.shape}")
    n_bytes = sum(byte_count(entry.image) for entry in entries)
    if fits_host(n_bytes):
        entries = [e._replace(image=e.image.with_data(np.asarray(e.image.data))) for e in entries]
    elif suffix != ".zarr" and shutil.disk_usage(folder).free < n_bytes:
        # A full disk under a memory map would end the process.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
    with replacing(path, rescue=True) as draft:
        if suffix in _WRITERS:
            _WRITERS[suffix](draft, entries)
        else:
            _PLAIN_WRITERS[suffix](draft, entries[0].image)
