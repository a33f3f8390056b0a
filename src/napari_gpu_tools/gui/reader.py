"""Opens image files in napari with the axes and calibration that its own reader drops."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Layer
from napari.utils.notifications import show_info
from qtpy.QtCore import QTimer

from ..execution.axes import SPATIAL_LETTERS
from ..io.formats import SUFFIXES, TIFF_SUFFIXES, is_zarr, read_stored
from ..io.formats.tiff.ome import COMPANION_SUFFIX
from ..io.stored import UNKNOWN, Stored, as_dask
from ..io.units import MICROMETRE
from .opening import show_dock
from .preferences import opening_choices
from .session import session_of
from .session.splitting import LayerData, can_split, channel_layers, show_volumes

Paths = str | Sequence[str]

# napari's own reader does as well with PNG and .npy.
OPENED = (*[suffix for suffix in SUFFIXES if suffix not in (".png", ".npy")], COMPANION_SUFFIX)


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    files = _as_files(path)
    return read_layers if files and all(map(_is_ours, files)) else None


def read_layers(path: Paths) -> list[LayerData]:
    files = _as_files(path)
    if len(files) > 1:
        return [layer_data(_stacked(files))]
    layer = read_series(files[0], 0)
    if "psf" in files[0].stem.lower() and (viewer := napari.current_viewer()) is not None:
        QTimer.singleShot(0, partial(session_of, viewer))  # which draws it at its image's scale
    if "all_series" in layer[1]["metadata"]:
        _offer_others(files[0], len(layer[1]["metadata"]["all_series"]))
    return in_channels(layer, files[0])


def in_channels(whole: LayerData, file: Path) -> list[LayerData]:
    """A layer for each channel. By default TIFF and Zarr stay one layer, as programs expect."""
    data, arguments, kind = whole
    axes = arguments["metadata"].get("axes", "")
    is_kept = file.suffix.lower() in (*TIFF_SUFFIXES, COMPANION_SUFFIX) or file.is_dir()
    if kind == "image" and "C" in axes and (opening_choices().split_channels or not is_kept):
        arguments = {"name": file.stem.removesuffix(".ome"), "contrast_limits": (0, 1)} | arguments
        layer = Layer.create(data, arguments | {"visible": False})  # which reads no pixels
        if can_split(layer, axes):
            return channel_layers(layer, axes, layer.metadata.get("channels"))
    if (viewer := napari.current_viewer()) is not None and not arguments.get("rgb"):
        QTimer.singleShot(0, partial(show_volumes, viewer.dims, axes))  # once the layer is added
    return [whole]


def read_series(file: Path, series: int | str) -> LayerData:
    """The layer for one of a file's images. Its metadata leads to the others, if there are any."""
    stored = _read(file, series, pyramid=True)
    data, arguments, kind = layer_data(stored)
    if len(stored.all_series) > 1:
        arguments["name"] = f"{stored.series} - {file.stem.removesuffix('.ome')}"
        arguments["metadata"] |= {
            "file": str(file.absolute()),
            "series": stored.series,
            "all_series": stored.all_series,
        }
    return data, arguments, kind


def _is_ours(path: Path) -> bool:
    return is_zarr(path) if path.is_dir() else path.suffix.lower() in OPENED and path.is_file()


def _read(file: Path, series: int | str | None, pyramid: bool = False) -> Stored:
    stored = read_stored(file, series, pyramid=pyramid)
    for note in stored.warnings():
        warnings.warn(f"{file.name}: {note}", stacklevel=2)
    return stored


def _offer_others(file: Path, count: int) -> None:
    if (viewer := napari.current_viewer()) is None:
        show_info(f"{file.name} holds {count} images, and the first is opened")
    else:
        show_dock(viewer.window, "Series")


def _stacked(files: list[Path]) -> Stored:
    parts = [_read(file, None) for file in files]
    stored = parts[0]
    for file, part in zip(files, parts, strict=True):
        if part.data.shape != stored.data.shape:
            raise ValueError(
                f"Files in a stack must have one shape, but {files[0].name} has "
                f"{stored.data.shape} and {file.name} has {part.data.shape}"
            )
    if any(part.channels != stored.channels for part in parts):
        stored.channels = None
    arrays = [part.data if type(part.data) is np.ndarray else as_dask(part.data) for part in parts]
    stored.data, stored.axes = np.stack(arrays), UNKNOWN + stored.axes
    return stored


def layer_data(stored: Stored) -> LayerData:
    arguments = _layer_arguments(stored)
    # As napari's own reader guesses. Masks stay images: a labels layer would make them uint8.
    kind = stored.kind or ("labels" if stored.data.dtype == np.int32 else "image")
    is_labels = kind == "labels" and stored.data.dtype.kind in "biu" and not arguments["rgb"]
    if is_labels:
        del arguments["rgb"]
    data = [stored.data, *stored.levels] if stored.levels else stored.data
    return data, arguments | {"multiscale": bool(stored.levels)}, "labels" if is_labels else "image"


def _layer_arguments(stored: Stored) -> dict[str, Any]:
    is_rgb = stored.axes[-3:] in ("YXC", "YXS") and stored.data.shape[-1] in (3, 4)
    axes = stored.axes[:-1] if is_rgb else stored.axes
    arguments: dict[str, Any] = {
        "rgb": is_rgb,
        "scale": [stored.sizes.get(letter, 1.0) for letter in axes],
        "translate": [stored.origin.get(letter, 0.0) for letter in axes],
        "axis_labels": [
            str(at - len(axes)) if letter == UNKNOWN else letter for at, letter in enumerate(axes)
        ],
        "metadata": {} if stored.is_ambiguous else {"axes": stored.axes},
    }
    known: dict[str, Any] = {"channels": stored.channels, "interval": stored.interval}
    known["optics"] = stored.optics if any(stored.optics) else None
    arguments["metadata"] |= {key: value for key, value in known.items() if value}
    if stored.unit == MICROMETRE:
        lengths = SPATIAL_LETTERS + UNKNOWN  # an unnamed axis is taken for Z until the user says
        arguments["units"] = [stored.unit if letter in lengths else "pixel" for letter in axes]
    if stored.is_ambiguous and "Z" in stored.sizes and len(axes) == 3:
        arguments["scale"][0] = stored.sizes["Z"]
    return arguments


def _as_files(path: Paths) -> list[Path]:
    return [Path(path)] if isinstance(path, str | Path) else [Path(one) for one in path]
