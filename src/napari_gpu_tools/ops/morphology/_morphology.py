"""What erosion, dilation, opening and closing share."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, TypeVar

import numpy as np

from ...engine import DeviceArray
from ...execution import Box, Layout, Operation, Tile, as_3d
from ...execution.declaration.operation import Menu
from ...execution.declaration.parameters import Size
from ..filters._box import box_radii
from ..filters._sliding import box_extreme, sliding_scratch
from ._bitmask import Steps, mask_scratch, morph_mask, parts_made
from ._chords import chords_scratch, morph_chords
from ._footprints import Footprint, FootprintChoice, ball, box, from_array, mirrored

Item = TypeVar("Item")


def radius_parameter(usual: float) -> Size:
    return Size(1, "The radius of the ball or box.", maximum=1000, usual=(0, usual))


def footprint_parameter() -> FootprintChoice:
    return FootprintChoice(
        "ball", "The neighbourhood's shape. An array takes the place of radius.", ("ball", "box")
    ).shown("shape")


class Morphology(Operation):
    """One erosion or dilation, or one of each. Pixels outside the image are ignored."""

    menu: ClassVar[Menu] = "filter"
    positional = ("radius",)
    takes_runs = True

    radius = radius_parameter(usual=20)
    footprint = footprint_parameter()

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
        return self.source.picked()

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
        shape, part, parts, made_shape = self._geometry(tile.source, tile.target)
        steps, frames = self.steps, len(tile.data)
        data, result_shape = tile.data.reshape((frames, *shape)), (frames, *made_shape)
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
        """The tile's 3D shape, the box to compute, each step's box, and the result's shape."""
        shape, part = self._in_volume(source.shape, 1), self._part(source, target)
        made = parts_made([footprint for footprint, _ in self.steps], part, shape)
        return shape, part, list(map(Box.within, made, [Box.whole(shape), *made])), target.shape

    def _chosen_footprint(self, shape: tuple[int, ...]) -> Footprint:
        if isinstance(self.footprint, np.ndarray):
            # Offsets longer than the image have no effect. Trimming both ends keeps the centre.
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
