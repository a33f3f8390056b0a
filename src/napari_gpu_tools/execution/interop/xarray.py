"""xarray's labelled arrays: their dims give the axes, and their coordinates follow the result."""

from typing import Any

import numpy as np

from ..axes import SPATIAL_LETTERS, spatial_axes
from ..image import Image


def image_of(array: Any, axes: str) -> Image:
    """With the spacing of its coordinates, and positions counted from its first voxel."""
    dims = [dim for dim, a in zip(array.dims, axes, strict=True) if a in SPATIAL_LETTERS]
    return Image(array.data, axes, [abs(_step(array, dim) or 1) for dim in dims])


def relabelled(result: Image, original: Any, source: Image) -> Any:
    """`result`, which was computed from ``source = image_of(original)``, as a DataArray."""
    dim_of = dict(zip(source.axes or "", original.dims, strict=True))
    dims = [dim_of[letter] for letter in result.axes or ""]
    before, after = _grids(source), _grids(result)
    moved = {dim_of[a]: grid for a, grid in after.items() if grid != before[a]}
    unmoved = set(dims) - set(moved)
    coords = {name: c for name, c in original.coords.items() if set(c.dims) <= unmoved}
    for dim, (length, spacing, origin) in moved.items():
        if step := _step(original, dim):
            positions = np.sign(step) * (origin + spacing * np.arange(length))
            coords[dim] = (dim, original[dim].values[0] + positions, original[dim].attrs)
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
