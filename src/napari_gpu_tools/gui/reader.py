"""Opens TIFF files in napari with the axes and calibration that its own reader drops."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..execution.axes import SPATIAL_LETTERS
from ..io.formats import TIFF_SUFFIXES, read_stored
from ..io.stored import UNKNOWN, Stored

LayerData = tuple[Any, dict[str, Any], str]
Paths = str | Sequence[str]


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    files = _as_files(path)
    is_ours = all(file.suffix.lower() in TIFF_SUFFIXES and file.is_file() for file in files)
    return read_layers if files and is_ours else None


def read_layers(path: Paths) -> list[LayerData]:
    """One layer, with its channels along an axis, as a script sees the same file."""
    files = _as_files(path)
    parts = [read_stored(file) for file in files]
    for file, part in zip(files, parts, strict=True):
        for note in part.notes:
            warnings.warn(f"{file.name}: {note}", stacklevel=2)
        if part.data.shape != parts[0].data.shape:
            raise ValueError(
                f"Files in a stack must have one shape, but {files[0].name} has "
                f"{parts[0].data.shape} and {file.name} has {part.data.shape}"
            )
    stored = parts[0]
    if len(parts) > 1:
        stored.data, stored.axes = np.stack([part.data for part in parts]), UNKNOWN + stored.axes
    arguments = _layer_arguments(stored)
    # As napari's own reader guesses. Masks stay images: a labels layer would make them uint8.
    is_labels = stored.data.dtype == np.int32 and not arguments["rgb"]
    if is_labels:
        del arguments["rgb"]
    return [(stored.data, arguments, "labels" if is_labels else "image")]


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
    if stored.unit is not None:
        lengths = SPATIAL_LETTERS + UNKNOWN  # an unnamed axis is taken for Z until the user says
        arguments["units"] = [stored.unit if letter in lengths else "pixel" for letter in axes]
    if stored.is_ambiguous and "Z" in stored.sizes and len(axes) == 3:
        arguments["scale"][0] = stored.sizes["Z"]
    return arguments


def _as_files(path: Paths) -> list[Path]:
    return [Path(path)] if isinstance(path, str | Path) else [Path(one) for one in path]
