"""A model of nuclei, and how it is shown an image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine import keep
from ..execution.axes import is_number, spatial_axes
from ..nn import UNet
from ._networks import Design
from .model import Model, is_positive, list_of, whole

PERCENTILES = (1, 99.8)  # of a frame's intensities, which the network sees as 0 and 1
DIAMETERS = (4, 1000)  # in pixels


class Network(NamedTuple):
    net: UNet
    nbytes: int


class NucleiModel(Model):
    """A U-Net from a grey plane to two logits: inside a nucleus, and how deep in it."""

    kind, noun = "nuclei", "model of nuclei"

    def _check(self) -> None:
        self._setting("axes", lambda axes: axes == "YX")
        self._setting("channel_count", whole(1, 1))
        self._design = Design(2, self._setting("widths", list_of(whole(1, 256), 1, 5)), 2)
        self._weights = self._array("weights", np.float32, (self._design.size,))
        self.diameter: float = self._setting(
            "diameter", lambda value: is_positive(value) and DIAMETERS[0] <= value <= DIAMETERS[1]
        )

    @property
    def _summary(self) -> str:
        return f"nuclei of about {self.diameter:.0f} pixels, {self.digest[:8]}"

    def _network(self) -> UNet:
        design = self._design
        return keep(self, lambda: Network(design.network(self._weights), design.device_bytes)).net


def guessed_axes(shape: Sequence[int]) -> str | None:
    """For a plain array: no nucleus fits in a plane that is three pixels wide."""
    return "YXS" if len(shape) == 3 and shape[-1] in (3, 4) else None


def colour_axis(axes: str) -> str:
    """The letter of a colour image's red, green and blue. Other channels are looped over."""
    return "S" if "S" in axes else "C" if axes.endswith("C") else ""


def check_frame(name: str, axes: str, shape: Sequence[int]) -> None:
    """A frame has its colours, if any, and then a plane or a stack."""
    spatial = spatial_axes(axes)
    if spatial not in ("YX", "ZYX"):
        raise ValueError(f"{name} must have the spatial axes YX or ZYX, not {spatial}")
    if len(axes) > len(spatial) and shape[0] not in (1, 3, 4):
        raise ValueError(
            f"{name} has {shape[0]} channels along its last axis, which are not red, green and "
            "blue. Select the channel that shows the nuclei."
        )


def checked_diameter(pixels: Any) -> float:
    if not (is_number(pixels) and DIAMETERS[0] <= pixels <= DIAMETERS[1]):
        raise (ValueError if is_number(pixels) else TypeError)(
            f"diameter must be from {DIAMETERS[0]} to {DIAMETERS[1]} pixels, not {pixels!r}"
        )
    return float(pixels)


def taps_for(zoom: float) -> int:
    """The places along each axis that one of the network's pixels is the mean of."""
    return max(round(zoom), 1)
