"""Erosion, dilation, and what is made of them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, TypeVar

import numpy as np

from ..engine import DeviceArray
from ..execution import Box, Layout, Operation, Tile, as_3d, declare
from ..execution.declaration import Menu
from ..execution.parameters import Size
from .bitmask import Steps, mask_scratch, morph_mask, parts_made
from .chords import chords_scratch, keep_where_equal, morph_chords, subtract_from
from .footprints import Footprint, FootprintChoice, ball, box, box_radii, from_array, mirrored
from .sliding import box_extreme, sliding_scratch

__all__ = ["closing", "dilate", "erode", "erode_labels", "opening", "top_hat"]

Item = TypeVar("Item")


class Morphology(Operation):
    """One erosion or dilation, or one of each. Pixels outside the image are ignored."""

    menu: ClassVar[Menu] = "filter"
    positional = ("radius",)

    radius = Size(1, "The radius of the ball or box.", maximum=1000, usual=(0, 20))
    footprint = FootprintChoice(
        "ball", "The neighbourhood's shape. An array takes the place of radius.", ("ball", "box")
    )

    erodes: ClassVar[tuple[bool, ...]]  # for each step

    def prepare(self) -> None:
        # Kernels work along rows, so axes of length 1 are moved out of their way.
        self._long_axes = [axis for axis, n in enumerate(self.source.shape) if n > 1]
        self._whole = Box.whole(self._in_volume(self.source.shape, 1))
        first = self._chosen_footprint(self._whole.stop)
        later = [(mirrored(first), erodes) for erodes in self.erodes[1:]]
        self.steps: Steps = ((first, self.erodes[0]), *later)
        self._geometry = lru_cache(maxsize=4)(self._find_geometry)
        self._before, self._after = [0] * self.source.ndim, [0] * self.source.ndim
        for place, axis in enumerate(self._long_axes, 3 - len(self._long_axes)):
            self._before[axis] = sum([footprint.before[place] for footprint, _ in self.steps])
            self._after[axis] = sum([footprint.after[place] for footprint, _ in self.steps])

    def describe(self) -> Layout:
        dtype = self.source.dtype
        return self.source.holding("mask" if dtype.kind == "b" else "image", dtype)

    def region(self, target: Box) -> Box:
        return target.grown(self._before, self._after).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        shape, dtype = self._in_volume(source.shape, 1), self.source.dtype
        if dtype.kind == "b":
            return mask_scratch(shape, self.steps)
        footprints = [footprint for footprint, _ in self.steps]
        parts = parts_made(footprints, self._part(source, target), shape)
        needs, held = [], Box.whole(shape)
        for footprint, made in zip(footprints, parts, strict=True):
            if footprint.is_box:
                needs.append(sliding_scratch(footprint.after, held, made, dtype))
            else:
                needs.append(chords_scratch(held.shape, dtype, footprint, made.within(held)))
            held = made
        return [part.size * dtype.itemsize for part in parts[:-1]] + max(needs, key=sum)

    def compute(self, tile: Tile) -> DeviceArray:
        return self._morph(tile, self.steps)

    def _morph(self, tile: Tile, steps: Steps) -> DeviceArray:
        shape, part, parts, result_shape = self._geometry(tile.source, tile.target)
        data = tile.data.reshape(shape)
        if data.dtype.kind == "b":
            return morph_mask(data, steps, part).reshape(result_shape)
        for (footprint, erodes), made in zip(steps, parts, strict=True):
            if footprint.is_box:
                data = box_extreme(data, footprint.after, made, erodes)
            else:
                data = morph_chords(data, footprint, erodes, made)
        return data.reshape(result_shape)

    def _find_geometry(
        self, source: Box, target: Box
    ) -> tuple[tuple[int, ...], Box, list[Box], tuple[int, ...]]:
        """A tile as a volume, its part to make, each step's part of its input, and the result."""
        shape, part = self._in_volume(source.shape, 1), self._part(source, target)
        made = parts_made([footprint for footprint, _ in self.steps], part, shape)
        return shape, part, list(map(Box.within, made, [Box.whole(shape), *made])), target.shape

    def _chosen_footprint(self, shape: tuple[int, ...]) -> Footprint:
        if isinstance(self.footprint, np.ndarray):
            # Offsets too long to join two pixels are cut off both ends, which keeps the centre.
            index = []
            for size, length in zip(self.footprint.shape, self.source.shape, strict=True):
                centre, longest = (size - 1) // 2, max(length - 1, 0)
                index.append(slice(max(centre - longest, 0), centre + longest + 1))
            near = self.footprint[tuple(index)]
            return from_array(near.reshape(self._in_volume(near.shape, 1)))
        radii = self._in_volume(self.radius, 0.0)
        if self.footprint == "ball":
            return ball(radii, shape)
        return box(tuple(map(min, box_radii(radii), [n - 1 for n in shape])))

    def _in_volume(self, values: Sequence[Item], fill: Item) -> tuple[Item, ...]:
        return as_3d([values[axis] for axis in self._long_axes], fill)

    def _part(self, source: Box, target: Box) -> Box:
        if target.stop == self.source.shape and not any(target.start):
            return self._whole
        start, stop = target.within(source)
        return Box(self._in_volume(start, 0), self._in_volume(stop, 1))


class Erode(Morphology):
    """Shrink bright objects: each pixel becomes the minimum under the footprint.

    It equals `skimage.morphology.erosion` with ``mode="ignore"``, so objects are not eaten away
    from the image's edge. A NaN spoils the pixels whose footprint holds it.

    Returns
    -------
    eroded
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> square = np.pad(np.ones((5, 5), bool), 2)
    >>> int(gt.erode(square, radius=1).sum())
    9
    """

    title = "Erode"
    erodes = (True,)


class Dilate(Morphology):
    """Grow bright objects: each pixel becomes the maximum under the footprint.

    It equals `skimage.morphology.dilation` with ``mode="ignore"``, which unlike SciPy does not
    mirror the footprint. A NaN spoils the pixels whose footprint holds it.

    Returns
    -------
    dilated
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> spot = np.pad([[True]], 3)
    >>> int(gt.dilate(spot, 2).sum()), int(gt.dilate(spot, 2, footprint="box").sum())
    (13, 25)
    """

    title = "Dilate"
    erodes = (False,)


class Opening(Morphology):
    """Remove bright details that the footprint does not fit into: erode, then dilate.

    It equals `skimage.morphology.opening` with ``mode="ignore"``.

    Returns
    -------
    opened
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.opening(np.array([0, 9, 0, 5, 5, 5, 0])).tolist()
    [0, 0, 0, 5, 5, 5, 0]
    """

    title = "Opening"
    erodes = (True, False)


class Closing(Morphology):
    """Fill dark gaps that the footprint does not fit into: dilate, then erode.

    It equals `skimage.morphology.closing` with ``mode="ignore"``.

    Returns
    -------
    closed
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.closing(np.array([5, 0, 5, 0, 0, 0, 5])).tolist()
    [5, 5, 5, 0, 0, 0, 5]
    """

    title = "Closing"
    erodes = (False, True)


class TopHat(Morphology):
    """Remove an uneven background: the image minus its opening.

    Choose a radius larger than the objects to keep. It equals `skimage.morphology.white_tophat`
    with ``mode="ignore"``; as there, a difference too large for a signed dtype wraps around.

    Returns
    -------
    details
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.top_hat(np.array([10, 10, 17, 10, 30, 30, 30])).tolist()
    [0, 0, 7, 0, 0, 0, 0]
    """

    title = "Top-hat"
    erodes = (True, False)

    radius = Size(1, "The radius of the ball or box.", maximum=1000, usual=(0, 100))

    def scratch(self, source: Box, target: Box) -> list[int]:
        cropped = [target.size * self.source.dtype.itemsize]
        return max(super().scratch(source, target), cropped, key=sum)

    def compute(self, tile: Tile) -> DeviceArray:
        opened = super().compute(tile)
        return subtract_from(tile.crop(tile.data), opened)


class ErodeLabels(Morphology):
    """Erode each labelled object on its own, so that touching objects part and keep their ids.

    A pixel has an id in the result where the footprint covers that id alone. Objects are not
    eaten away from the image's edge.

    Returns
    -------
    eroded
        In the input's dtype, with floats as float32.

    Examples
    --------
    >>> gt.erode_labels(np.array([0, 4, 4, 4, 7, 7, 7])).tolist()
    [0, 0, 4, 0, 0, 7, 7]
    """

    title = "Erode labels"
    menu = "segment"
    takes = "labels"
    erodes = (True,)

    def describe(self) -> Layout:
        dtype = self.source.dtype
        return self.source.holding("labels", dtype) if dtype.kind in "iu" else super().describe()

    def scratch(self, source: Box, target: Box) -> list[int]:
        return [*super().scratch(source, target), target.size * self.source.dtype.itemsize]

    def compute(self, tile: Tile) -> DeviceArray:
        least = super().compute(tile)
        if least.dtype.kind == "b":
            return least
        return keep_where_equal(self._morph(tile, ((self.steps[0][0], False),)), least)


erode = declare(Erode)
dilate = declare(Dilate)
opening = declare(Opening)
closing = declare(Closing)
top_hat = declare(TopHat)
erode_labels = declare(ErodeLabels)
