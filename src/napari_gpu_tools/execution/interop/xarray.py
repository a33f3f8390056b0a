"""xarray's labelled arrays: their dims give the axes, and their coordinates follow the result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.array.foreign import is_from
from ..axes import SPATIAL_LETTERS, axes_from_dims, resolve_axes, spatial_axes
from ..image import Image


def is_xarray(array: Any) -> bool:
    return is_from(array, "xarray", "DataArray")


def image_of(array: Any, axes: str | None = None) -> Image:
    """With the spacing of its coordinates, and positions counted from its first voxel."""
    if (axes := axes or axes_from_dims(array.dims)) is None:
        return Image(array.data)
    dim_of = dict(zip(resolve_axes(axes, array.shape), array.dims, strict=True))
    dims = [dim for letter, dim in dim_of.items() if letter in SPATIAL_LETTERS]
    steps = [_step(array, dim) for dim in dims]
    spacing = [abs(step or 1) for step in steps] if any(steps) else None
    units = {array[dim].attrs.get("units") for dim in dims if dim in array.coords}
    unit = units.pop() if all(steps) and len(units) == 1 else None
    names: Any = array[dim_of["C"]].values.tolist() if dim_of.get("C") in array.coords else [None]
    channels = names if all(isinstance(name, str) for name in names) else None
    return Image(array.data, axes, spacing, None, unit and str(unit), channels)


def relabelled(result: Image, original: Any, source: Image, picked: Mapping[str, Any]) -> Any:
    """`result`, which was computed from ``source = image_of(original)``, as a DataArray.

    `picked` has the positions that the result took along each letter, if it only took some.
    """
    dim_of = dict(zip(source.axes or "", original.dims, strict=True))
    dims = [dim_of.get(letter, letter.lower()) for letter in result.axes or ""]
    before, after = _grids(source), _grids(result)
    moved = {dim_of[a]: grid for a, grid in after.items() if grid != before[a] and not picked}
    original = original.isel({dim_of[letter]: at for letter, at in picked.items()})
    lengths = dict(zip(dims, result.shape, strict=True))
    unmoved = {dim for dim, n in original.sizes.items() if lengths.get(dim) == n} - set(moved)
    coords = {name: c for name, c in original.coords.items() if set(c.dims) <= unmoved}
    for dim, (length, spacing, origin) in moved.items():
        if step := _step(original, dim):
            positions = np.sign(step) * (origin + spacing * np.arange(length))
            coords[dim] = (dim, original[dim].values[0] + positions, original[dim].attrs)
    if result.channels and "C" in (result.axes or ""):
        coords.setdefault(dim_of.get("C", "c"), list(result.channels))
    return type(original)(result.data, coords, dims, original.name, original.attrs)


def _grids(image: Image) -> dict[str, tuple[int, float, float]]:
    axes = image.axes or ""
    spatial = spatial_axes(axes)
    lengths = [image.shape[axes.index(letter)] for letter in spatial]
    spacing, origin = image.spacing or [1.0] * len(spatial), image.origin or [0.0] * len(spatial)
    return dict(zip(spatial, zip(lengths, spacing, origin, strict=True), strict=True))


def _step(array: Any, dim: Any) -> float | None:
    """None unless the coordinate is evenly spaced numbers."""
    if dim not in array.coords or array[dim].dtype.kind not in "iuf" or array.sizes[dim] < 2:
        return None
    steps = np.diff(array[dim].values.astype(np.float64))
    return float(steps.mean()) if np.allclose(steps, steps.mean(), rtol=1e-3, atol=0) else None
