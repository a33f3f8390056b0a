"""Boxes of voxels: the shapes of tiles and of the regions they read."""

import itertools
import math
from collections.abc import Iterator, Sequence
from operator import add, sub
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")


class Box(NamedTuple):
    """The voxels from `start` up to but not including `stop`, along each spatial axis."""

    start: tuple[int, ...]
    stop: tuple[int, ...]

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Box":
        return cls((0,) * len(shape), tuple(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(sub, self.stop, self.start))

    @property
    def size(self) -> int:
        return math.prod(map(sub, self.stop, self.start))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    def grown(self, before: Sequence[int], after: Sequence[int] | None = None) -> "Box":
        after = before if after is None else after
        return Box(tuple(map(sub, self.start, before)), tuple(map(add, self.stop, after)))

    def overlap(self, other: "Box") -> "Box":
        """The voxels in both boxes; its size is 0 if there are none."""
        start = tuple(map(max, self.start, other.start))
        return Box(start, tuple(map(max, start, map(min, self.stop, other.stop))))

    def hull(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        return Box(tuple(map(min, self.start, other.start)), tuple(map(max, self.stop, other.stop)))

    def after(self, leading: "Box") -> "Box":
        """With the axes of `leading` in front."""
        return Box(leading.start + self.start, leading.stop + self.stop)

    def clipped(self, shape: Sequence[int]) -> "Box":
        return self.overlap(Box.whole(shape))

    def periodic(self, shape: Sequence[int]) -> "Box":
        """For an image that wraps around: left sticking out, unless it spans a whole axis."""
        axes = zip(self.start, self.stop, shape, strict=True)
        start, stop = zip(*[(0, n) if b - a >= n else (a, b) for a, b, n in axes], strict=True)
        return Box(start, stop)

    def unwrapped(self, shape: Sequence[int]) -> Iterator[tuple["Box", "Box"]]:
        """For an image that wraps around: each part's place in the image, and in this box."""
        spans = []
        for start, stop, length in zip(self.start, self.stop, shape, strict=True):
            cuts = [start, *range(start - start % length + length, stop, length), stop]
            pairs = itertools.pairwise(cuts)
            spans.append([(a % length, a % length + b - a, a - start, b - start) for a, b in pairs])
        for span in itertools.product(*spans):
            first, last, place_first, place_last = zip(*span, strict=True)
            yield Box(first, last), Box(place_first, place_last)

    def within(self, outer: "Box") -> "Box":
        """The same box, counted from the corner of `outer`."""
        return Box(
            tuple(map(sub, self.start, outer.start)), tuple(map(sub, self.stop, outer.start))
        )


def as_3d(values: Sequence[Item], fill: Item) -> tuple[Item, ...]:
    """Values for one to three axes as (z, y, x), for kernels that always see a volume."""
    return (fill,) * (3 - len(values)) + tuple(values)
