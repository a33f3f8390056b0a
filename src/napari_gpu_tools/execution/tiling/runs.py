"""Runs of frames. A frame is one position along all the looped axes, such as T and C."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .boxes import Box


@dataclass(frozen=True)
class Run:
    """The frames in a box of the looped `axes`, in C order. With no such axes, the only frame."""

    axes: str = ""
    box: Box = Box((), ())  # noqa: RUF009

    @classmethod
    def over(cls, lengths: Mapping[str, int]) -> "Run":
        return cls("".join(lengths), Box.whole(tuple(lengths.values())))

    @classmethod
    def at(cls, position: Mapping[str, int]) -> "Run":
        """One frame."""
        start = tuple(position.values())
        return cls("".join(position), Box(start, tuple([at + 1 for at in start])))

    @property
    def frames(self) -> int:
        return self.box.size

    @property
    def lengths(self) -> dict[str, int]:
        return dict(zip(self.axes, self.box.shape, strict=True))

    @property
    def first(self) -> dict[str, int]:
        """The position of the first frame."""
        return dict(zip(self.axes, self.box.start, strict=True))

    def positions(self) -> dict[str, NDArray[np.int64]]:
        """Each frame's position along each axis."""
        inside = np.indices(self.box.shape, np.int64).reshape(len(self.axes), self.frames)
        return {a: at + start for (a, start), at in zip(self.first.items(), inside, strict=True)}

    def each_frame(self) -> Iterator["Run"]:
        for position in itertools.product(*map(range, *self.box)):
            yield Run.at(dict(zip(self.axes, position, strict=True)))

    def within(self, outer: "Run") -> "Run":
        return Run(self.axes, self.box.within(outer.box))

    def part(self, first: int, most: int) -> "Run":
        """The longest run of at most `most` frames that begins with frame number `first`."""
        start, shape = list[int](), list[int]()
        for length in reversed(self.box.shape):
            first, at = divmod(first, length)
            count = max(min(length - at, most), 1)
            most = most // length if count == length else 0  # a box grows by whole rows only
            start.insert(0, at)
            shape.insert(0, count)
        corner = tuple(map(int.__add__, self.box.start, start))
        return Run(self.axes, Box(corner, tuple(map(int.__add__, corner, shape))))

    def parts(self, most: int) -> list["Run"]:
        """All frames, in runs of at most `most`."""
        runs, done = [], 0
        while done < self.frames:
            runs.append(self.part(done, most))
            done += runs[-1].frames
        return runs


ONE_FRAME = Run()
