"""Saves image and labels layers with the axes and calibration that napari's own writer drops."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.notifications import show_warning

from ..execution import Image
from ..execution.axes import SPATIAL_LETTERS
from ..io.formats import TIFF_SUFFIXES, fits_ome, write_entries
from ..io.own_record import Entry
from ..workflow.recording.recipe import numbered
from ..workflow.recording.recipe_file import slug
from .session.channels import axes_of_channel
from .session.results import OLD_PREVIEW, PREVIEW
from .session.sources import guess_axes, image_of, is_rgb, kind_of, unit_ratio
from .session.splitting import LayerData


def write_tiff(path: str, layers: Sequence[LayerData]) -> list[str]:
    return _write_file(Path(path), layers, ".ome.tif")


def write_zarr(path: str, layers: Sequence[LayerData]) -> list[str]:
    return _write_file(Path(path), layers, ".ome.zarr")


def write_folder(path: str, layers: Sequence[LayerData]) -> list[str]:
    """A TIFF for each layer, named after it. Files that are there already are left alone."""
    folder, written = Path(path), []
    with _shown_by_napari():
        entries = [_entry(layer) for layer in layers]
        folder.mkdir(exist_ok=True)
        for entry in entries:
            ending = ".ome.tif" if fits_ome(entry.image) else ".tif"
            written.append(_free_path(folder / slug(entry.name or ""), ending))
            write_entries(written[-1], [entry])
    return [str(file) for file in written]


def _write_file(path: Path, layers: Sequence[LayerData], ending: str) -> list[str]:
    """One file, in which each layer is a series."""
    if path.suffix.lower() not in (*TIFF_SUFFIXES, ".zarr"):
        # Some dialogs add no ending, and then have not asked about replacing the file with one.
        path = _free_path(path, ending)
    with _shown_by_napari():
        write_entries(path, [_entry(layer) for layer in layers])
    return [str(path)]


def _free_path(stem: Path, ending: str) -> Path:
    paths = (stem.with_name(name + ending) for name in numbered(stem.name, "{}_{}"))
    return next(path for path in paths if not path.exists())


@contextmanager
def _shown_by_napari() -> Iterator[None]:
    """napari takes a ValueError to mean that there is no writer, and drops its message."""
    try:
        yield
    except ValueError as error:
        raise RuntimeError(str(error)) from error


def _entry(layer_data: LayerData) -> Entry:
    layer = Layer.create(*layer_data)
    _check_is_whole(layer)
    stated = layer.metadata.get("axes")
    is_split = isinstance(stated, str) and len(stated) == layer.ndim + 1 and not is_rgb(layer)
    axes = axes_of_channel(layer) if is_split else guess_axes(layer)
    image = image_of(layer, axes)
    data = _narrowed(image.data) if kind_of(layer) == "labels" else image.data
    geometry = (axes, image.spacing, _origin(layer, axes), image.unit)
    linear = np.asarray(layer.rotate), layer.affine.affine_matrix
    if np.any(layer.shear) or min(layer.scale) < 0 or not all(map(_is_identity, linear)):
        show_warning(  # the dialog for saving would swallow a Python warning
            f"{layer.name}: the file keeps its scale and translation, but has no place for its "
            "rotation, shear, flip or affine"
        )
    return Entry(Image(data, *geometry, image.channels, image.interval), layer.name, kind_of(layer))


def _check_is_whole(layer: Any) -> None:
    """A preview shows one plane at every position, by repeating it in memory."""
    data = layer.data
    is_preview = layer.name.endswith((PREVIEW, OLD_PREVIEW)) and isinstance(data, np.ndarray)
    if is_preview and any(
        n > 1 and not step for n, step in zip(data.shape, data.strides, strict=True)
    ):
        raise ValueError(f"{layer.name} is one plane of a preview. Run the step, and save that")


def _narrowed(labels: Any) -> Any:
    """64-bit labels as int32 where they fit, since OME-TIFF and Fiji have no such type."""
    if not isinstance(labels, np.ndarray) or labels.itemsize < 8:
        return labels
    narrow = labels.astype(np.int32)
    return narrow if np.array_equal(narrow, labels) else labels


def _origin(layer: Any, axes: str) -> list[float] | None:
    """In the unit of the last spatial axis, as `image_of` gives the spacing."""
    spatial = [at for at, letter in enumerate(axes) if letter in SPATIAL_LETTERS]
    unit = layer.units[spatial[-1]]
    origin = [layer.translate[at] * unit_ratio(layer.units[at], unit) for at in spatial]
    return origin if any(origin) else None


def _is_identity(matrix: Any) -> bool:
    return bool(np.allclose(matrix, np.eye(len(matrix))))
