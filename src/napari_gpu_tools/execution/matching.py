"""Giving each input its axis letters, so that inputs are matched by letter and not by position."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine import device_dtype
from ..engine.array.foreign import to_host
from .axes import looped_axes, resolve_axes, spatial_axes
from .declaration.inputs import ImageInput, MoreImages
from .declaration.layout import Kind, Layout
from .declaration.operation import Operation
from .image import Image, readable
from .tiling.runs import Run
from .tiling.volumes import arranged


@dataclass(frozen=True)
class Operand:
    """An input image without its pixels: all its axes, and the layout of one frame."""

    axes: str
    shape: tuple[int, ...]
    layout: Layout

    @classmethod
    def of(
        cls, name: str, image: Any, array: Any, axes: str, together: str, kind: Kind
    ) -> "Operand":
        shape = tuple(array.shape)
        frame = (tuple([shape[axes.index(a)] for a in together]), device_dtype(array.dtype, name))
        if not isinstance(image, Image):
            return cls(axes, shape, Layout(*frame, together, kind=kind))
        spacing = image._along(axes, image.spacing, 1.0, together)
        origin = image._along(axes, image.origin, 0.0, together)
        # `axes` may rename the Image's C axis, and then its channel names no longer apply.
        is_named = (image.axes or "").find("C") == axes.find("C")
        channels = image.channels if is_named else None
        layout = Layout(
            *frame, together, spacing, origin, kind, image.unit, channels, image.interval
        )
        return cls(axes, shape, layout)

    @property
    def lengths(self) -> dict[str, int]:
        return dict(zip(self.axes, self.shape, strict=True))

    @property
    def looped(self) -> dict[str, int]:
        return {a: n for a, n in self.lengths.items() if a not in self.layout.axes}


def image_inputs(declaration: type[Operation], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are further images to tile. Several under one name are numbered."""
    found = {}
    for name, value in values.items():
        parameter = declaration.parameters.get(name)
        if isinstance(parameter, ImageInput) and np.ndim(value):
            found[name] = value
        elif isinstance(parameter, MoreImages) and isinstance(value, list | tuple):
            found |= {f"{name}[{at}]": item for at, item in enumerate(value) if np.ndim(item)}
    return found


def with_inputs_replaced(values: Mapping[str, Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    """`values`, with these in place of what `image_inputs` found."""
    replaced = {name: inputs.get(name, value) for name, value in values.items()}
    for name, value in values.items():
        if f"{name}[0]" in inputs:
            replaced[name] = tuple([inputs.get(f"{name}[{at}]", v) for at, v in enumerate(value)])
    return replaced


def first_axes(
    image: Any, array: Any, axes: str | None, others: Mapping[str, Any], plain: str | None = None
) -> str:
    """The first input's letters, which are `plain` if nobody states any.

    `axes` may be those of another input that has more.
    """
    if isinstance(axes, str) and len(axes) > len(array.shape):
        is_one_frame = len(spatial_axes(axes.upper())) == len(array.shape)
        if is_one_frame and len(axes) in map(np.ndim, others.values()):
            axes = spatial_axes(axes.upper())
    known = image.axes if isinstance(image, Image) and axes is None else axes
    return resolve_axes(plain if known is None else known, array.shape)


def other_axes(name: str, image: Any, first: Operand, given: str | None, is_guess: bool) -> str:
    """The letters of a further input, whose grid must be that of `first`.

    Parameters
    ----------
    given
        The call's `axes`.
    is_guess
        Whether nobody stated the first input's letters.
    """
    shape, lengths = tuple(np.shape(image)), first.lengths
    own, spatial = image.axes if isinstance(image, Image) else None, spatial_axes(first.axes)
    if own is not None and sorted(spatial_axes(own)) == sorted(spatial):
        is_renamed = shape == first.shape and (is_guess or given) and set(own) != set(first.axes)
        candidates = [first.axes if is_renamed else own]
    elif own is not None:
        candidates = [first.axes] if shape == first.shape else []
    else:
        candidates = [first.axes, spatial, (given or "").upper()]
    for axes in candidates:
        if len(axes) == len(shape) and all(
            lengths.get(a, n) == n for a, n in zip(axes, shape, strict=True)
        ):
            return axes
    raise ValueError(
        f"{name} must have the first image's shape {first.shape}, not {shape}. Their axes are "
        f"{first.axes} and {own or 'not named'}. Images are matched by axis letter, and only axes "
        "such as T and C may be lacking; as_image gives an array its letters."
    )


def common_loop(operands: Mapping[str, Operand]) -> dict[str, int]:
    """The length of each axis that any input is looped over."""
    loop: dict[str, int] = {}
    for name, operand in operands.items():
        for letter, length in operand.looped.items():
            if loop.setdefault(letter, length) != length:
                raise ValueError(
                    f"{name} must have the other inputs' length along {letter}, {loop[letter]}, "
                    f"not {length}"
                )
    return loop


@dataclass(frozen=True)
class SmallStack:
    """A small image whose axes are named, with a version for each position along `looped`."""

    array: Any
    looped: str

    @classmethod
    def of(cls, name: str, image: Any, first: Operand) -> "SmallStack | None":
        """None for one plain frame, and for letters that cannot be matched: they go by position.

        A plain array with one more axis has the channels, where the first input has them.
        """
        axes, together = getattr(image, "axes", None), first.layout.axes
        if axes is None and "C" in first.looped and np.ndim(image) == len(together) + 1:
            axes = "".join([a for a in first.axes if a in f"C{together}"])
            image = Image(readable(image), axes)
        if not isinstance(image, Image) or sorted(spatial_axes(axes or "")) != sorted(together):
            return None
        looped = looped_axes(axes or "")
        array = arranged(to_host(readable(image)), axes or "", looped + together)
        for letter, length in zip(looped, array.shape, strict=False):
            if length not in (1, first.lengths.get(letter)):
                raise ValueError(
                    f"{name} must have the image's length along {letter}, "
                    f"{first.lengths.get(letter, 1)}, or lack that axis, not {length}"
                )
        return cls(array, looped)

    @property
    def varies(self) -> bool:
        return any(length > 1 for length in self.array.shape[: len(self.looped)])

    def at(self, frame: Run) -> Any:
        lengths = zip(self.looped, self.array.shape, strict=False)
        return self.array[tuple([frame.first[a] if n > 1 else 0 for a, n in lengths])]
