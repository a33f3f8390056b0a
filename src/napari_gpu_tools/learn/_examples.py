"""The images that a model is trained on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine import check_survives_rounding
from ..execution import ArrayVolume, Kind, Run
from ..execution.axes import check_spacing, is_number, spatial_axes
from ..execution.cautions import is_same_voxel, voxel_text
from ..execution.image import readable
from ..execution.interop.xarray import image_of, is_xarray
from ..execution.matching import Operand, first_axes
from .model import MOST_CHANNELS
from .model_operation import channel_axes, voxel_of


@dataclass(frozen=True)
class Example:
    """One image, whose frames have all channels and then the spatial axes."""

    array: Any
    operand: Operand
    spacing: tuple[float, ...] | None  # as it was given

    @classmethod
    def of(cls, name: str, image: Any, axes: str | None, spacing: Any) -> "Example":
        image = image_of(image, axes) if is_xarray(image) else image
        array = readable(image)
        letters = first_axes(image, array, axes, {})
        if 0 in array.shape:
            raise ValueError(f"{name} must not be empty, but its shape is {tuple(array.shape)}")
        spatial = spatial_axes(letters)
        given = None if spacing is None else check_spacing(spacing, spatial)
        if spatial[0] == "Z" != spatial and array.shape[letters.index("Z")] == 1:
            spatial = spatial[1:]  # a lone plane teaches nothing about depth
        together = channel_axes(letters) + spatial
        operand = Operand.of(name, image, array, letters, together, Kind.IMAGE)
        check_survives_rounding(array)
        return cls(array, operand, given)

    @property
    def axes(self) -> str:
        return spatial_axes(self.operand.layout.axes)

    @property
    def grid(self) -> tuple[int, ...]:
        return self.operand.layout.shape[-len(self.axes) :]

    @property
    def channel_shape(self) -> tuple[int, ...]:
        return self.operand.layout.shape[: -len(self.axes)]

    @property
    def frames(self) -> Run:
        return Run.over(self.operand.looped)

    def volume(self, frame: Run) -> ArrayVolume:
        return ArrayVolume(self.array, self.operand.axes, self.operand.layout.axes, frame)


def listed(value: Any) -> list[Any]:
    """Several images as they are, and one in a list. Nested lists of numbers are one image."""
    is_several = isinstance(value, list | tuple) and all(
        np.ndim(v) and hasattr(v, "shape") for v in value
    )
    return list(value) if is_several else [value]


def examples_of(image: Any, axes: str | None, spacing: Any) -> tuple[list[Example], dict[str, Any]]:
    """The examples in an image or a list, and the settings that say what they have in common."""
    images = listed(image)
    if not images:
        raise ValueError("image must be an image or a list of images, not an empty list")
    names = ["image"] if images[0] is image else [f"image[{at}]" for at in range(len(images))]
    examples = [Example.of(*pair, axes, spacing) for pair in zip(names, images, strict=True)]
    unit = next(filter(None, [example.operand.layout.unit for example in examples]), None)
    settings: dict[str, Any] = {"unit": unit}
    for name, example in zip(names, examples, strict=True):
        layout, count = example.operand.layout, math.prod(example.channel_shape)
        if count > MOST_CHANNELS:
            raise ValueError(f"{name} must have at most {MOST_CHANNELS} channels, not {count}")
        own = {
            "axes": example.axes,
            "channel_count": count,
            "channels": layout.channels if len(layout.channels or ()) == count else None,
            "spacing": voxel_of(layout, example.spacing, unit),
        }
        for key, value in own.items():
            if settings.get(key) is None:
                settings[key] = list(value) if isinstance(value, tuple) else value
            elif value is not None:
                _check_same(name, key, value, settings[key], unit)
    return examples, settings


def checked_whole(name: str, value: Any, lowest: int, highest: int) -> int:
    if not is_number(value) or not lowest <= value <= highest or value != int(value):
        raise (ValueError if is_number(value) else TypeError)(
            f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}"
        )
    return int(value)


def _check_same(name: str, key: str, value: Any, first: Any, unit: str | None) -> None:
    if key == "spacing":
        if not is_same_voxel(value, first):
            raise ValueError(
                f"{name} must have the other images' voxel size, {voxel_text(first, unit)}, not "
                f"{voxel_text(value, unit)}. Use rescale first."
            )
    elif (value := list(value) if isinstance(value, tuple) else value) != first:
        what = {"axes": "spatial axes", "channel_count": "number of channels"}.get(key, key)
        raise ValueError(f"{name} must have the other images' {what}, {first}, not {value}")
