"""What a file says of its image, which may be less than an `Image` needs."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine import format_bytes
from ..execution import Image
from ..execution.axes import SPATIAL_LETTERS, resolve_axes, spatial_axes
from ..execution.image import channel_count
from .incomplete import missing_sizes, with_missing_sizes
from .optics import ChannelOptics
from .units import MICROMETRE, micrometres_in, scaled, seconds_in

UNKNOWN = "?"

_ALWAYS_LOADED = 2**28
_BEST_COMPRESSION = 100_000  # zstd reaches about a third of this on zeros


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
    channels, interval
        As on an `Image`.
    optics
        For each channel, or once for all: the arguments of `theoretical_psf` that it states.
    levels
        The coarser levels of a pyramid, finest first.
    kind
        ``"image"`` or ``"labels"``, where the file says which it is.
    record
        What `write` kept in the file, for `own_record.restore`.
    series, all_series
        The name of this image, and those of all in the file.
    """

    data: Any
    axes: str
    sizes: dict[str, float] = field(default_factory=dict)
    origin: dict[str, float] = field(default_factory=dict)
    unit: str | None = None
    notes: list[str] = field(default_factory=list)
    channels: tuple[str, ...] | None = None
    interval: float | None = None
    levels: list[Any] = field(default_factory=list)
    kind: str | None = None
    record: Mapping[str, Any] | None = None
    series: str | None = None
    all_series: list[str] = field(default_factory=list)
    optics: list[ChannelOptics] = field(default_factory=list)

    @property
    def is_ambiguous(self) -> bool:
        return UNKNOWN in self.axes

    def fits(self, axes: str) -> bool:
        """Whether these letters agree with all that the file does say."""
        return len(axes) == len(self.axes) and all(
            known in (UNKNOWN, letter) for known, letter in zip(self.axes, axes, strict=True)
        )

    def calibrate(
        self,
        sizes: Mapping[str, Any],
        units: Mapping[str, str | None] | str | None,
        origin: Mapping[str, float] | None = None,
    ) -> None:
        """Take the voxel sizes that are given, in µm if their unit is known.

        A negative size only says which way the stage moved. A size of 1 with no unit is what
        programs write when they know none.
        """
        if not isinstance(units, Mapping):
            units = dict.fromkeys(SPATIAL_LETTERS, units)
        given = {a: abs(float(size or 0)) for a, size in sizes.items()}
        given = {a: size for a, size in given.items() if 0 < size < math.inf}
        factors = {a: factor for a in given if (factor := micrometres_in(units.get(a)))}
        shared = next(reversed(factors.values()), 1.0)
        if factors or set(given.values()) == {1}:
            given = {a: size for a, size in given.items() if a in factors or size != 1}
        if factors and (bare := "".join([a for a in given if a not in factors])):
            self.notes.append(f"its voxel size for {bare} has no unit, so the other axes' is used")
        self.sizes = {a: scaled(size, factors.get(a, shared)) for a, size in given.items()}
        self.unit = MICROMETRE if factors else None
        if origin and any(origin.values()):
            self.origin = {a: scaled(at, factors.get(a, shared)) for a, at in origin.items()}

    def set_interval(self, interval: Any, unit: str | None = "s") -> None:
        """Take the time between frames, unless it is none."""
        factor = seconds_in(unit)
        if factor and 0 < float(interval or 0) < math.inf:
            self.interval = scaled(float(interval), factor)

    def set_times(self, seconds: Iterable[float], planned: Any = None) -> None:
        """Take the interval from the frames' time stamps, unless they kept to the `planned` one."""
        self.set_interval(planned)
        steps = np.diff(list(seconds))
        if not steps.size or not (usual := float(np.median(steps))) > 0:
            return
        if not math.isclose(usual, self.interval or 0, rel_tol=0.02):
            self.set_interval(f"{usual:.6g}")
        if steps.max() > 2 * usual or steps.min() < usual / 2:
            self.notes.append(
                f"its frames are {steps.min():.3g} to {steps.max():.3g} s apart, and the interval "
                "is the usual step"
            )

    def name_channels(self, names: Iterable[Any]) -> None:
        """Take the names, if any channel has one."""
        texts = ["" if name is None else str(name) for name in names]
        if any(texts):
            self.channels = tuple([text or f"c{at}" for at, text in enumerate(texts)])

    def rearrange(self, change: Callable[[Any], Any]) -> None:
        """Apply `change` to the array and to each of its levels."""
        self.data, *self.levels = map(change, [self.data, *self.levels])

    def image(self, axes: str | None = None) -> Image:
        """The image under the file's own axes, or under `axes`. A missing voxel size is 1."""
        axes = axes or (None if self.is_ambiguous else self.axes)
        is_nameable = len(self.channels or ()) == channel_count(axes, self.data.shape)
        channels = self.channels if is_nameable else None
        if axes is None and len(self.axes) > len(SPATIAL_LETTERS):
            return Image(self.data, channels=channels, interval=self.interval)
        spatial = spatial_axes(resolve_axes(axes, self.data.shape))
        missing = "".join([letter for letter in spatial if letter not in self.sizes])
        origin = [self.origin.get(letter, 0.0) for letter in spatial] if self.origin else None
        if missing == spatial:
            return Image(self.data, axes, None, origin, None, channels, self.interval)
        spacing = [self.sizes.get(letter, 1.0) for letter in spatial]
        image = Image(self.data, axes, spacing, origin, self.unit, channels, self.interval)
        return with_missing_sizes(image, missing)

    def warnings(self) -> list[str]:
        """The notes, and one on any voxel size that `image` has to make up."""
        if not (missing := missing_sizes(self.image())):
            return self.notes
        made_up = f"1 {self.unit or ''}".strip()
        return [*self.notes, f"it has no voxel size for {missing}, so {made_up} is used"]


def known_sizes(image: Image) -> dict[str, float]:
    """The voxel size by axis letter, in the image's unit, without stand-ins."""
    spatial = spatial_axes(resolve_axes(image.axes, image.shape))
    sizes = zip(spatial, image.spacing or (), strict=False)
    return {letter: size for letter, size in sizes if letter not in missing_sizes(image)}


def sizes_in_micrometres(image: Image) -> dict[str, float]:
    """`known_sizes`; empty unless they are in a unit of length."""
    factor = micrometres_in(image.unit)
    return {a: scaled(size, factor) for a, size in known_sizes(image).items()} if factor else {}


def colour_as_channels(axes: str) -> str:
    """Colour samples are the channels, unless there are channels as well."""
    return axes if "C" in axes else axes.replace("S", "C")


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


def as_dask(data: Any) -> Any:
    import dask.array

    library: Any = dask.array
    return data if hasattr(data, "dask") else library.from_array(data, name=False)


def with_array_methods(data: Any) -> Any:
    return data if hasattr(data, "transpose") else as_dask(data)
