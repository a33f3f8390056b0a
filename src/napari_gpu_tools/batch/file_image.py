"""The image that `process` is given, which reconciles a file with what was recorded."""

import re
from collections.abc import Sequence
from typing import Any

from ..execution import Image
from ..execution.axes import check_spacing, example_axes, resolve_axes, spatial_axes
from ..execution.image import channel_count
from ..io.stored import Stored
from ..io.units import micrometres_in, scaled


class FileImage(Image):
    """An `Image` on which `as_image` uses recorded values only where they fit, and takes note.

    Attributes
    ----------
    notes
        Warnings for the user.
    axes_used
        The axes that the file was last given, if any.
    """

    stored: Stored
    notes: list[str]
    axes_used: str | None
    _is_numbered: bool

    def __init__(
        self, stored: Stored, data: Any, asked_axes: str | None, joined: Sequence[str] = ()
    ) -> None:
        if asked_axes is not None and len(asked_axes) != len(stored.axes):
            if stored.is_ambiguous:
                raise ValueError(f"--axes {asked_axes} does not fit its shape {data.shape}")
            asked_axes = None
        own = stored.image(asked_axes)
        super().__init__(
            data, own.axes, own.spacing, own.origin, own.unit, own.channels, own.interval
        )
        vars(self).update(stored=stored, notes=list(stored.notes), axes_used=own.axes)
        # "w1" and "w2" in the files' names give the channels' order, but not what they show.
        prefixes = {re.sub(r"\d+$", "#", name) for name in joined}
        vars(self)["_is_numbered"] = own.channels == tuple(joined) and len(prefixes) == 1

    @property
    def request_for_axes(self) -> str:
        return (
            f"The file does not name the axes of its shape {self.shape}. Give them with --axes, "
            f"such as --axes {example_axes(self.ndim)}"
        )

    def _filled_in(self, axes: str | None, spacing: Any, unit: str | None) -> Image:
        recorded = axes if axes is None else resolve_axes(axes, (1,) * len(axes))
        own = self.stored.image(self._choose_axes(recorded))
        vars(self)["axes_used"] = own.axes or self.axes_used
        if own.axes is None and spacing is None:
            return Image(self.data, None, own.spacing, own.origin, own.unit or unit)
        spatial = spatial_axes(resolve_axes(own.axes, self.shape))
        sizes, origin = self.stored.sizes, own.origin
        # The sizes in the calls are in the recorded unit, so the file's must be too.
        if micrometres := micrometres_in(unit):
            sizes = {a: scaled(n, 1 / micrometres) for a, n in sizes.items() if own.unit}
            origin = tuple([scaled(n, 1 / micrometres) for n in origin]) if origin else None
        elif sizes:
            unit = own.unit or unit
        missing = [letter for letter in spatial if letter not in sizes]
        if missing and spacing is not None:
            sizes = self._recorded_sizes(spatial_axes(recorded or spatial), spacing, unit) | sizes
            if lacking := "".join([letter for letter in missing if letter not in sizes]):
                raise ValueError(
                    f"Neither the file nor the workflow has a voxel size for {lacking}"
                )
        elif missing and sizes:
            self._note(f"it has no voxel size for {''.join(missing)}, so 1 {unit or ''} is used")
        spacing = [sizes.get(letter, 1.0) for letter in spatial] if sizes else None
        return Image(self.data, own.axes, spacing, origin, unit)

    def _named(self, image: Image, channels: Any, interval: Any) -> Image:
        if channels is not None and self._is_numbered and len(channels) == len(self.channels or ()):
            if set(channels).isdisjoint(self.channels or ()):
                self._note(f"its numbered channels are taken to be {', '.join(channels)}")
                geometry = (image.axes, image.spacing, image.origin, image.unit)
                return Image(image.data, *geometry, channels, self.interval or interval)
        elif channels is not None and not self.channels:
            if len(channels) == channel_count(image.axes, image.shape):
                self._note(f"it names no channels, so they are taken to be {', '.join(channels)}")
            else:
                channels = None
        return super()._named(image, channels, interval)

    def _choose_axes(self, recorded: str | None) -> str | None:
        if recorded is None:
            return self.axes
        if self.axes is None:
            if not self.stored.fits(recorded):
                raise ValueError(
                    f"The recorded axes {recorded} do not fit. {self.request_for_axes}"
                )
            return recorded
        if sorted(spatial_axes(self.axes)) != sorted(spatial_axes(recorded)):
            self._note(
                f"its axes are {self.axes}, but the workflow was recorded on {recorded}. If the "
                "file is mistaken, use --axes"
            )
        return self.axes

    def _recorded_sizes(self, spatial: str, spacing: Any, unit: str | None) -> dict[str, float]:
        sizes = check_spacing(spacing, spatial)
        known = "".join([letter for letter in spatial if letter in self.stored.sizes])
        lack = f"a voxel size only for {known}" if known and self.unit else "no calibration"
        shown = " × ".join(f"{size:g}" for size in sizes) + (f" {unit}" if unit else "")
        self._note(f"it has {lack}, so the recorded spacing is used ({shown})")
        return dict(zip(spatial, sizes, strict=True))

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
