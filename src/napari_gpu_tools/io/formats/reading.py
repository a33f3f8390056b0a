"""Reading any format: choosing an image, and loading it or leaving it lazy."""

import os
import threading
import warnings
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ...engine import device_dtype
from ...execution import Image
from ...execution.image import channel_count
from ..optics import shared_optics
from ..own_record import restore
from ..stored import Stored, byte_count, fits_host
from .olympus import main_file_of
from .pixels import Pixels, Planes
from .reader import Reader
from .registry import SUFFIXES, TIFF_SUFFIXES, format_of, missing_extra
from .tiff.directory import is_lone_plane

_LARGEST_DRAWN = 4096  # pixels along an edge, past which a viewer does better with a pyramid
_MOST_LISTED = 12


def read(path: str | os.PathLike[str], *, series: int | str | None = None) -> Image:
    """Read an image file, with its axes, voxel size, channel names and frame interval.

    Parameters
    ----------
    path
        TIFF, OME-TIFF, OME-Zarr, LSM, STK, SVS, PNG, JPEG or .npy; and with the extra ``formats``,
        CZI, ND2, LIF, DV, MRC, OIB, OIF or IMS.
    series
        Which of the file's images, by its index or its name in `series`. The default is the first,
        with a warning if there are others; but a Micro-Manager file's positions come along axis R.

    Returns
    -------
    image
        Lengths are in µm, whatever unit the file uses. `axes` and `spacing` are None where the
        file does not give them. The data is a NumPy array, unless it would take more than an
        eighth of the free memory: then it is memory-mapped or lazy.

    Raises
    ------
    ValueError
        If the file is damaged, or of another format, or its format needs the extra. The message
        names it.
    """
    stored = read_stored(Path(path), series)
    for note in stored.warnings():
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return stored.image()


def series(path: str | os.PathLike[str]) -> list[str]:
    """The names of a file's images: its scenes, stage positions, or a plate's fields.

    There is at least one, and no two are alike. An image with no name goes by its index.
    """
    with ExitStack() as stack, _naming_errors(Path(path)):
        return _names(_open(Path(path), stack))


def read_optics(
    path: str | os.PathLike[str], *, series: int | str | None = None, channel: int | str = 0
) -> dict[str, Any]:
    """The arguments of `theoretical_psf` that a file states for a channel. No pixels are read.

    Parameters
    ----------
    path, series
        As for `read`. OME-TIFF, CZI, ND2, LIF, LSM, DV and MetaSeries files can state optics.
    channel
        Its index or name.

    Returns
    -------
    optics
        Those that it has of ``wavelength``, ``na`` and ``refractive_index``; and for a confocal,
        ``kind``, ``excitation`` and ``pinhole``. Wavelengths are in µm, as `read`'s lengths are.
    """
    with ExitStack() as stack, _naming_errors(Path(path)):
        stored = _choose(_open(Path(path), stack), series)
    names = list(stored.channels or ())
    count = max(channel_count(stored.axes, stored.data.shape), len(names))
    index = names.index(channel) if channel in names else channel
    if not (isinstance(index, int | np.integer) and -count <= index < count):
        raise ValueError(f"{path} has no channel {channel!r}. It has {names or count}")
    is_each = len(stored.optics) == count
    return dict(stored.optics[index] if is_each else shared_optics(stored.optics))


def files_of(path: Path) -> tuple[Path, ...]:
    """All the files of the dataset that `path` is part of, sorted.

    A file that holds whole images is a dataset of its own. So is one that cannot be opened, which
    leaves it to `read_stored` to say why.
    """
    with suppress(ValueError, OSError), ExitStack() as stack:
        format = format_of(main := main_file_of(Path(path)))
        if format and format.may_have_parts:
            with _naming_errors(main):
                return tuple(sorted(set(_open(main, stack).files())))
    return (Path(path),)


def files_and_series(path: Path) -> tuple[tuple[Path, ...], list[str]]:
    """`files_of` and `series`, from one opening.

    A file that cannot be opened has no series. A lone plane goes by its index, whatever its name.
    """
    files, names = None, []
    with suppress(ValueError, OSError, ImportError, MemoryError), ExitStack() as stack:
        is_main = main_file_of(path) == path
        if is_main and path.suffix.lower() in TIFF_SUFFIXES and is_lone_plane(path):
            return (path,), ["0"]
        with _naming_errors(path):
            reader, format = _open(path, stack), format_of(path)
            if is_main and format and format.may_have_parts:
                files = tuple(sorted(set(reader.files())))
            names = _names(reader)
    return files or files_of(path), names


def read_stored(path: Path, series: int | str | None = None, *, pyramid: bool = False) -> Stored:
    """`read`, keeping apart what the file says and what it leaves open.

    With `pyramid`, an image that is too large to draw keeps its `levels`, and all stay lazy.
    """
    if isinstance(series, bool) or not (series is None or isinstance(series, Integral | str)):
        raise TypeError(f"series must be an index or a name, not {series!r}")
    with ExitStack() as stack, _naming_errors(path):
        stored = _choose(_open(path, stack), series)
        device_dtype(stored.data.dtype, "an image")
        if 0 in stored.data.shape and path.suffix.lower() != ".npy":
            raise ValueError(f"it holds no pixels: its shape is {stored.data.shape}")
        fits = fits_host(byte_count(stored.data))
        if not (pyramid and (not fits or max(stored.data.shape, default=0) > _LARGEST_DRAWN)):
            stored.levels = []
        if fits and not stored.levels:
            stored.data = _loaded(stored.data)
        else:
            _keep_open(stored, stack, path, series)
            stored.rearrange(lambda data: data.lazy() if isinstance(data, Pixels) else data)
        restore(stored)
        if not ("T" in stored.axes or stored.is_ambiguous or stored.record):
            stored.interval = None  # a setting that was not used
        stored.image()  # checks the axes
    return stored


@contextmanager
def _naming_errors(path: Path) -> Iterator[None]:
    path.stat()
    try:
        yield
    except (PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise ValueError(f"Cannot read {path}: {reason}") from error


def _open(path: Path, stack: ExitStack) -> Reader:
    if (format := format_of(path)) is None:
        raise ValueError(f"its name ends in none of {', '.join(SUFFIXES)}")
    if refusal := missing_extra(path):
        raise ValueError(refusal)
    return format.open(path, stack)


def _names(reader: Reader) -> list[str]:
    names: dict[str, None] = {}
    for index, given in enumerate(reader.names()):
        name, count = given or str(index), 1
        while name in names:
            count += 1
            name = f"{given or index} ({count})"
        names[name] = None
    if not names:
        raise ValueError("it holds no image")
    return list(names)


def _choose(reader: Reader, series: int | str | None) -> Stored:
    names = _names(reader)
    is_open = series is None and len(names) > 1
    if is_open and (positions := reader.read_positions()):
        return positions
    if isinstance(series, str):
        index = names.index(series) if series in names else len(names)
    else:
        index = int(series or 0)
    if not -len(names) <= index < len(names):
        listed = ", ".join(map(repr, names[:_MOST_LISTED])) + ", …" * (len(names) > _MOST_LISTED)
        raise ValueError(f"it has no series {series!r}. It holds {len(names)}: {listed}")
    stored = reader.read(index % len(names))
    stored.series, stored.all_series = names[index], names
    if is_open:
        stored.notes.append(
            f"it holds {len(names)} images, and only the first is read. Choose one with series="
        )
    return stored


def _loaded(data: Any) -> Any:
    """A copy of a mapped file, since Windows could not replace or delete that."""
    if isinstance(data, Pixels):
        return data.load()
    return np.array(data) if isinstance(data, np.memmap) else np.asarray(data[...])


class _Lease:
    """Keeps a file open for as long as an array refers to this."""

    def __init__(self, stack: ExitStack) -> None:
        weakref.finalize(self, stack.pop_all().close)


def _keep_open(stored: Stored, stack: ExitStack, path: Path, series: int | str | None) -> None:
    if isinstance(stored.data, Planes):
        lease, lock = _Lease(stack), threading.Lock()
        for level, planes in enumerate([stored.data, *stored.levels]):
            planes.lease, planes.lock = lease, lock
            planes.reopen = (_reopen, (path.absolute(), series, level))


def _reopen(path: Path, series: int | str | None, level: int) -> Any:
    with ExitStack() as stack, _naming_errors(path):
        stored = _choose(_open(path, stack), series)
        _keep_open(stored, stack, path, series)
    return [stored.data, *stored.levels][level]
