"""What is doubtful about a call, though it can be run. Python warns of it; widgets show it."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from .axes import spatial_axes
from .declaration.layout import Layout
from .image import Image
from .units import micrometres_in

_TOLERANCE = 0.03  # files round their voxel sizes


def warn_of(cautions: Iterable[str], stacklevel: int) -> None:
    """`stacklevel` counts from the caller."""
    for text in cautions:
        warnings.warn(text, stacklevel=stacklevel + 1)


def mismatches(
    noun: str, small: Any, frame: Layout, spacing: tuple[float, ...] | None
) -> list[str]:
    """Where a small image, such as a PSF, says that it was not sampled like the frame.

    `spacing` is the call's, which serves where the frame has none.
    """
    if not isinstance(small, Image):
        return []
    found = []
    wanted, given = frame.spacing or spacing, small.spacing
    if is_known(wanted, frame.unit) and is_known(given, small.unit) and wanted and given:
        letters = spatial_axes(small.axes or "")
        if sorted(letters) == sorted(frame.axes):
            given = tuple([given[letters.index(letter)] for letter in frame.axes])
        own, other = micrometres_in(small.unit), micrometres_in(frame.unit)
        sizes = np.multiply(given, own / other if own and other else 1)
        if len(given) == len(wanted) and not is_same_voxel(sizes, wanted):
            found.append(
                f"The {noun}'s voxels are {voxel_text(given, small.unit)}, but the image's are "
                f"{voxel_text(wanted, frame.unit)}. Resample the {noun} to the image's voxel size, "
                "or the result will be wrong."
            )
    names, channels = small.channels or (), frame.channels or ()
    if names != channels and sorted(names) == sorted(channels):
        found.append(
            f"The {noun}'s channels are {list(names)}, but the image's are {list(channels)}. They "
            "are paired by position, not by name."
        )
    return found


def is_same_voxel(sizes: Any, wanted: Any) -> bool:
    return bool(np.allclose(sizes, wanted, rtol=_TOLERANCE, atol=0))


def is_known(spacing: tuple[float, ...] | None, unit: str | None) -> bool:
    """Steps of 1 with no unit are what stands in for no calibration."""
    return spacing is not None and (unit is not None or set(spacing) != {1})


def voxel_text(spacing: tuple[float, ...], unit: str | None) -> str:
    return f"{' × '.join(f'{step:.3g}' for step in spacing)} {unit or ''}".strip()
