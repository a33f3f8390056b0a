"""What is known of a frame without touching its pixels, and the kinds of result."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from ..tiling.runs import ONE_FRAME, Run

Form = Literal["pixels", "numbers", "rows"]


class Kind(StrEnum):
    """What a result means, which decides how it is gathered, saved and shown."""

    IMAGE = "image"
    MASK = "mask"
    LABELS = "labels"
    NUMBER = "number"
    TABLE = "table"
    POINTS = "points"  # a table with `label` and centroids, whose labels name no pixels
    TRACKS = "tracks"  # a table with `t`, `track`, `parent_track` and centroids

    @property
    def form(self) -> Form:
        """How frames are gathered: as an array of pixels, a number for each, or rows of a table."""
        return _TRAITS[self][0]

    @property
    def layer(self) -> str | None:
        """The type of napari layer that shows it, if any."""
        return _TRAITS[self][1]

    @property
    def has_pixels(self) -> bool:
        return self.form == "pixels"

    @property
    def holds_ids(self) -> bool:
        """Whether its values name objects, so that blending two of them would invent a third."""
        return self.layer == "labels"


_TRAITS: dict[Kind, tuple[Form, str | None]] = {
    Kind.IMAGE: ("pixels", "image"),
    Kind.MASK: ("pixels", "labels"),
    Kind.LABELS: ("pixels", "labels"),
    Kind.NUMBER: ("numbers", None),
    Kind.TABLE: ("rows", None),
    Kind.POINTS: ("rows", "points"),
    Kind.TRACKS: ("rows", "tracks"),
}


@dataclass(frozen=True)
class Layout:
    """One frame: the axes that an operation takes together, which are usually the spatial ones.

    `spacing` and `origin` have an entry for each of `axes`: 1 and 0 where it is not spatial.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]  # on the device
    axes: str
    spacing: tuple[float, ...] | None = None
    origin: tuple[float, ...] | None = None
    kind: Kind = Kind.IMAGE
    unit: str | None = None
    channels: tuple[str, ...] | None = None
    interval: float | None = None
    series: Run = ONE_FRAME  # all frames of the call, for an operation that `has_estimates`

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def lengths(self) -> dict[str, int]:
        return dict(zip(self.axes, self.shape, strict=True))

    def holding(self, kind: Kind, dtype: DTypeLike) -> "Layout":
        """The same grid with other values on it."""
        return replace(self, kind=kind, dtype=np.dtype(dtype))

    def picked(self) -> "Layout":
        """For a result that holds only values of this frame, so that labels stay labels."""
        return self.holding(Kind.MASK, bool) if self.dtype.kind == "b" else self

    def as_labels(self) -> "Layout":
        """For a result that holds this frame's values as ids."""
        return self.holding(Kind.LABELS, self.dtype) if self.dtype.kind in "iu" else self.picked()
