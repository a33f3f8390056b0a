"""Axis letters, and the values that are given for each spatial axis."""

import math
import string
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

SPATIAL_LETTERS = "ZYX"
_LETTER_OF_DIM = {letter.lower(): letter for letter in "TCZYX"} | {
    **dict.fromkeys(["time", "frame", "frames", "timepoint"], "T"),
    **dict.fromkeys(["channel", "channels", "ch", "band"], "C"),
    **dict.fromkeys(["depth", "plane", "pln", "slice"], "Z"),
    **dict.fromkeys(["row", "rows", "height"], "Y"),
    **dict.fromkeys(["col", "cols", "column", "columns", "width"], "X"),
}


def resolve_axes(axes: str | None, shape: Sequence[int]) -> str:
    """Checked upper-case letters for an array of this shape. Up to 3D, the default is spatial."""
    ndim = len(shape)
    if ndim == 0:
        raise ValueError("image must have at least one dimension, not shape ()")
    if axes is None:
        if ndim > len(SPATIAL_LETTERS):
            raise ValueError(
                f"axes is required above three dimensions, and the image has shape {tuple(shape)}."
                f" Give a letter for each, such as axes={example_axes(ndim)!r}: Z, Y and X are "
                "processed together, and any other letter is looped over."
            )
        return SPATIAL_LETTERS[-ndim:]
    if not isinstance(axes, str):
        raise TypeError(f"axes must be a string such as {example_axes(ndim)!r}, not {axes!r}")
    letters = axes.upper()
    if len(letters) != ndim or len(set(letters)) != ndim or not (axes.isascii() and axes.isalpha()):
        raise ValueError(
            f"axes must be {ndim} different letters, one for each axis of shape {tuple(shape)}, "
            f"such as {example_axes(ndim)!r}, not {axes!r}"
        )
    if not spatial_axes(letters):
        raise ValueError(f"axes must include at least one of Z, Y and X, not {axes!r}")
    return letters


def axes_from_dims(dims: Sequence[Any]) -> str | None:
    """The letters for an xarray's dims.

    Unknown dims are looped over; if no dim is known to be spatial, up to three of them are.
    """
    letters = [_LETTER_OF_DIM.get(str(dim).strip().lower()) for dim in dims]
    spare = [a for a in string.ascii_uppercase if a not in "TCZYX"]
    if not spatial_axes("".join(filter(None, letters))):
        unknown = letters.count(None)
        if not 0 < unknown <= len(SPATIAL_LETTERS):
            return None
        spare = list(SPATIAL_LETTERS[-unknown:])
    return "".join([letter or spare.pop(0) for letter in letters])


def axes_from_labels(labels: Sequence[Any]) -> str | None:
    """The letters for a viewer's axis labels, or None if they say nothing usable.

    Words mean what they do as an xarray's dims, and a single letter stands for itself. Axes with
    no such label take the letters that are left, the spatial ones from the right.
    """
    words = [str(label).strip().lower() for label in labels]
    known = [_LETTER_OF_DIM.get(word, word.upper() if len(word) == 1 else "") for word in words]
    known = [letter if letter.isascii() and letter.isalpha() else "" for letter in known]
    if not any(known):
        return None
    spare = [letter for letter in "XYZTCABDEFGH" if letter not in known]
    letters = "".join([letter or spare.pop(0) for letter in reversed(known)])[::-1]
    return letters if len(set(letters)) == len(letters) and spatial_axes(letters) else None


def example_axes(ndim: int) -> str:
    return "TZYX" if ndim == 4 else "ABDEFGHIJKTCZYX"[-ndim:]


def spatial_axes(axes: str) -> str:
    """The letters that are processed together, in array order."""
    return "".join([letter for letter in axes if letter in SPATIAL_LETTERS])


def looped_axes(axes: str) -> str:
    """The letters that are not spatial, in array order."""
    return without(axes, SPATIAL_LETTERS)


def without(axes: str, others: Iterable[str]) -> str:
    return "".join([letter for letter in axes if letter not in others])


def is_number(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "iuf"
    return isinstance(value, int | float | Real) and not isinstance(value, bool)


def per_axis(value: Any, argument: str, axes: str) -> tuple[float, ...]:
    """One finite number for each of the spatial `axes`, from one number or a sequence."""
    if is_number(value):
        values = [value] * len(axes)
    else:
        values = list(value) if isinstance(value, Sequence) or np.ndim(value) == 1 else [None]
    are_numbers = all(map(is_number, values))
    if are_numbers and len(values) == len(axes) and all(map(math.isfinite, values)):
        return tuple(map(float, values))
    raise (ValueError if are_numbers else TypeError)(
        f"{argument} must be a finite number, or one for each spatial axis ({axes}), not {value!r}"
    )


def check_spacing(value: Any, axes: str, argument: str = "spacing") -> tuple[float, ...]:
    spacing = per_axis(value, argument, axes)
    if min(spacing) <= 0:
        raise ValueError(f"{argument} must be greater than 0 along each axis, not {value!r}")
    return spacing
