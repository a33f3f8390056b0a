"""Where a result lies in the viewer's world, and which part of it is in view."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from napari.utils.transforms import Affine, CompositeAffine
from numpy.typing import NDArray

from ...execution import Image
from ...execution.axes import looped_axes, spatial_axes
from .sources import is_rgb, level_data, unit_ratio

# An image's axes and shape, and the spacing and origin of each spatial axis.
Grid = tuple[str, tuple[int, ...], tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True, eq=False)
class Anchor:
    """The transforms of the layer at the top of a chain, without the layer and its data."""

    physical: Any
    affine: Any
    is_rgb: bool = False
    full_shape: tuple[int, ...] | None = None  # of a multiscale layer's finest level

    @classmethod
    def of(cls, layer: Any) -> "Anchor":
        physical = CompositeAffine(
            np.array(layer.scale),
            np.array(layer.translate),
            rotate=np.array(layer.rotate),
            shear=np.array(layer.shear),
            units=layer.units,
            axis_labels=layer.axis_labels,
            ndim=layer.ndim,
        )
        affine = Affine(affine_matrix=np.array(layer.affine.affine_matrix))
        full_shape = tuple(level_data(layer).shape) if layer.multiscale else None
        return cls(physical, affine, is_rgb(layer), full_shape)

    def place(self, root: Image, image: Image, kind: str) -> "Placement | None":
        """The placement of `image`, which was made from this layer when it was `root`."""
        if root.ndim != self.physical.ndim + self.is_rgb:
            return None
        return _place(self, _grid(root), _grid(image), kind == "image")


@dataclass(frozen=True, eq=False)
class Placement:
    """How an array becomes a layer.

    Attributes
    ----------
    array_axes, axes
        The array's letters, and the layer's. The layer may have its own order, and keep a dropped
        axis at length 1 so that the axes before it stay on their sliders.
    """

    array_axes: str
    axes: str
    is_rgb: bool
    physical: Any
    affine: Any

    @cached_property
    def options(self) -> dict[str, Any]:
        """The layer's attributes."""
        names = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
        options = {name: getattr(self.physical, name) for name in names}
        return options | {"affine": self.affine.affine_matrix}

    @cached_property
    def to_world(self) -> NDArray[np.float64]:
        """The homogeneous matrix from the layer's indices to the world."""
        return np.asarray(self.affine.affine_matrix @ self.physical.affine_matrix)

    def to_layer(self, array: NDArray[Any]) -> NDArray[Any]:
        order = [self.array_axes.index(a) for a in self.axes if a in self.array_axes]
        index = tuple([slice(None) if a in self.array_axes else None for a in self.axes])
        return array.transpose(order)[index]

    def to_array(self, data: NDArray[Any]) -> NDArray[Any]:
        kept = [letter for letter in self.axes if letter in self.array_axes]
        index = tuple([slice(None) if letter in kept else 0 for letter in self.axes])
        return data[index].transpose([kept.index(letter) for letter in self.array_axes])

    def view(self, dims: Any) -> dict[str, int]:
        """The index along each axis that the viewer has a slider for."""
        ndim = self.physical.ndim
        offset = dims.ndim - ndim
        order = [axis - offset for axis in (*range(offset, 0), *dims.order) if axis >= offset]
        point = np.array([0.0] * -offset + list(dims.point))[-ndim:]
        for at in range(1, min(ndim, len(dims.units or ())) + 1):
            point[-at] *= unit_ratio(dims.units[-at], self.physical.units[-at])
        index = np.linalg.lstsq(self.to_world, np.append(point, 1), rcond=None)[0]
        sliced = sorted(order[: -dims.ndisplay])
        return {
            self.axes[at]: round(index[at]) for at in sliced if self.axes[at] in self.array_axes
        }


def _grid(image: Image) -> Grid:
    axes = image.axes or ""
    count = len(spatial_axes(axes))
    return axes, image.shape, image.spacing or (1.0,) * count, image.origin or (0.0,) * count


@lru_cache(maxsize=64)
def _place(anchor: Anchor, root: Grid, image: Grid, is_image: bool) -> Placement:
    root_axes, array_axes = root[0], image[0]
    colour = root_axes[-1] if anchor.is_rgb else ""
    axes = root_axes.removesuffix(colour)
    physical, affine = _regridded(anchor, axes, root, image), anchor.affine

    is_rgb = bool(colour) and colour in array_axes and is_image
    added = "".join([a for a in array_axes if a not in axes and not (is_rgb and a == colour)])
    # napari lines layers up by their last axes, so dropping one would move those before it to
    # other sliders. That is wanted only among the spatial axes, to show a projection as a plane.
    kept = []
    for at, letter in enumerate(axes):
        before = "".join([a for a in axes[:at] if a in array_axes])
        if letter in array_axes or (looped_axes(before) if letter in "ZYX" else before):
            kept.append(at)
    if len(kept) < 2 <= len(axes):
        kept = list(range(len(axes)))
    if len(kept) < len(axes):
        physical, affine = physical.set_slice(kept), affine.set_slice(kept)
    if added:
        leading = list(range(len(added)))
        labels = (*added.lower(), *physical.axis_labels)
        units = ("pixel",) * len(added) + tuple(physical.units)
        physical, affine = physical.expand_dims(leading), affine.expand_dims(leading)
        physical.axis_labels, physical.units = labels, units
    letters = added + "".join([axes[at] for at in kept]) + (colour if is_rgb else "")
    return Placement(array_axes, letters, is_rgb, physical, affine)


def _regridded(anchor: Anchor, axes: str, root: Grid, image: Grid) -> Any:
    """The anchor's scale and translation, changed to the voxels of `image`."""
    old, new = [
        dict(zip(spatial_axes(grid[0]), zip(grid[2], grid[3], strict=True), strict=True))
        for grid in (root, image)
    ]
    ratio, offset = np.ones(len(axes)), np.zeros(len(axes))
    for at, letter in enumerate(axes):
        if letter in old and letter in new:
            ratio[at] = new[letter][0] / old[letter][0]
            offset[at] = (new[letter][1] - old[letter][1]) / old[letter][0]
        elif letter not in image[0]:  # one voxel that spans the whole axis
            ratio[at], offset[at] = root[1][at], (root[1][at] - 1) / 2
    if anchor.full_shape is not None:
        shrinkage = np.divide(anchor.full_shape, root[1])[: len(axes)]
        ratio, offset = ratio * shrinkage, offset * shrinkage + (shrinkage - 1) / 2
    physical = anchor.physical
    return CompositeAffine(
        physical.scale * ratio,
        physical.translate + physical.linear_matrix @ offset,
        rotate=physical.rotate,
        shear=physical.shear,
        units=physical.units,
        axis_labels=physical.axis_labels,
        ndim=physical.ndim,
    )
