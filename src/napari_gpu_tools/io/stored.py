"""What a file says of its image, which may be less than an `Image` needs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine import format_bytes
from ..engine.memory.dtypes import pieces
from ..execution import Image
from ..execution.axes import SPATIAL_LETTERS, resolve_axes, spatial_axes
from ..execution.image import channel_count
from .units import MICROMETRE, micrometres_in, scaled

UNKNOWN = "?"
OWN_KEY = "napari-gpu-tools"  # where a file keeps what its format has no place for

_ALWAYS_LOADED = 2**28
_BEST_COMPRESSION = 100_000  # zstd reaches about a third of this on zeros
_PIECE = 2**25


@dataclass
class Stored:
    """A file's array and geometry.

    Attributes
    ----------
    axes
        A letter for each axis, with `UNKNOWN` where the file does not say.
    sizes, origin
        By axis letter, where the file gives them.
    notes
        What the user should be warned of.
    """

    data: Any
    axes: str
    sizes: dict[str, float] = field(default_factory=dict)
    origin: dict[str, float] = field(default_factory=dict)
    unit: str | None = None
    notes: list[str] = field(default_factory=list)
    channels: tuple[str, ...] | None = None
    interval: float | None = None

    @property
    def is_ambiguous(self) -> bool:
        return UNKNOWN in self.axes

    def fits(self, axes: str) -> bool:
        """Whether these letters agree with all that the file does say."""
        return len(axes) == len(self.axes) and all(
            known in (UNKNOWN, letter) for known, letter in zip(self.axes, axes, strict=True)
        )

    def calibrate(self, letter: str, size: Any, unit: str | None, origin: float = 0) -> None:
        """Take one axis's voxel size, in µm, unless it is no length."""
        factor = micrometres_in(unit)
        if factor is not None and size is not None and 0 < float(size) < math.inf:
            self.sizes[letter], self.unit = scaled(float(size), factor), MICROMETRE
            if origin:
                self.origin[letter] = scaled(origin, factor)

    def restore(self, own: Mapping[str, Any]) -> None:
        """Take back what `own_record` kept."""
        if sorted(own["shape"]) != sorted(self.data.shape):
            if math.prod(own["shape"]) != math.prod(self.data.shape):
                return  # another program changed the image and kept the record
            self.data = _with_array_methods(self.data).reshape(own["shape"])
        elif sorted(own["axes"]) == sorted(self.axes) and own["axes"] != self.axes:
            order = [self.axes.index(letter) for letter in own["axes"]]
            self.data = _with_array_methods(self.data).transpose(order)
        if own["dtype"] == "bool" and self.data.dtype == np.uint8:
            self.data = _with_array_methods(self.data).view(bool)
        self.axes = own["axes"]
        spatial, factor = spatial_axes(self.axes), micrometres_in(own["unit"]) or 1
        if own["spacing"] and not self.sizes:
            self.sizes = {
                a: scaled(n, factor) for a, n in zip(spatial, own["spacing"], strict=True)
            }
            self.unit = MICROMETRE if micrometres_in(own["unit"]) else own["unit"]
        if own["origin"]:
            self.origin = {
                a: scaled(n, factor) for a, n in zip(spatial, own["origin"], strict=True)
            }

    def image(self, axes: str | None = None) -> Image:
        """The image under the file's own axes, or under `axes`. A missing voxel size is 1."""
        axes = axes or (None if self.is_ambiguous else self.axes)
        if axes is None and len(self.axes) > len(SPATIAL_LETTERS):
            return Image(self.data)
        spatial = spatial_axes(resolve_axes(axes, self.data.shape))
        spacing = [self.sizes.get(letter, 1.0) for letter in spatial] if self.sizes else None
        origin = [self.origin.get(letter, 0.0) for letter in spatial] if self.origin else None
        is_nameable = len(self.channels or ()) == channel_count(axes, self.data.shape)
        channels = self.channels if is_nameable else None
        return Image(self.data, axes, spacing, origin, self.unit, channels, self.interval)


def own_record(image: Image) -> dict[str, Any]:
    return {
        "axes": resolve_axes(image.axes, image.shape),
        "shape": [int(length) for length in image.shape],
        "dtype": np.dtype(image.dtype).name,
        "spacing": image.spacing,
        "origin": image.origin,
        "unit": image.unit,
    }


def sizes_in_micrometres(image: Image) -> dict[str, float]:
    """The voxel size by axis letter; empty unless it is in a unit of length."""
    factor = micrometres_in(image.unit)
    if factor is None or image.spacing is None:
        return {}
    spatial = spatial_axes(resolve_axes(image.axes, image.shape))
    return {a: scaled(size, factor) for a, size in zip(spatial, image.spacing, strict=True)}


def unnamed_axes(ndim: int) -> str:
    return SPATIAL_LETTERS[-ndim:] if ndim <= 2 else UNKNOWN * ndim


def byte_count(array: Any) -> int:
    return math.prod(map(int, array.shape)) * int(np.dtype(array.dtype).itemsize)


def fits_host(n_bytes: int) -> bool:
    """Whether an array of this size is loaded, with room to spare for its results."""
    if n_bytes <= _ALWAYS_LOADED:
        return True
    import psutil

    return bool(n_bytes <= psutil.virtual_memory().available / 8)


def is_plausible(claimed: int, held: int, *, compressed: bool = True) -> bool:
    """Whether a file of `held` bytes can hold `claimed` bytes of pixels."""
    return claimed <= (max(held * _BEST_COMPRESSION, _ALWAYS_LOADED) if compressed else held)


def absurd_size(shape: Any, claimed: int, held: int) -> ValueError:
    return ValueError(
        f"its header claims shape {tuple(shape)}, which is {format_bytes(claimed)}, but it holds "
        f"only {format_bytes(held)}. It is damaged or was not copied completely"
    )


def copy_into(target: Any, data: Any) -> None:
    """Fill a memory-mapped or zarr array without holding all of `data` in memory."""
    if hasattr(data, "dask"):
        data.store(target, lock=True, scheduler="threads")  # computes each chunk once
    else:
        for index, _ in pieces(tuple(data.shape), _PIECE):
            target[index] = np.asarray(data[index])


def transposed(data: Any, order: list[int]) -> Any:
    return data if order == sorted(order) else _with_array_methods(data).transpose(order)


def as_dask(data: Any) -> Any:
    import dask.array

    library: Any = dask.array
    return data if hasattr(data, "dask") else library.from_array(data, name=False)


def _with_array_methods(data: Any) -> Any:
    return data if hasattr(data, "transpose") else as_dask(data)
