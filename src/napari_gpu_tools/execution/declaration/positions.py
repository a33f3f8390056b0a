"""The parameter that picks positions along one axis."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .parameters import Context, Parameter

# One position, which drops the axis, or several, which keep it.
Places = int | range | tuple[int, ...]


class Positions(Parameter[Places | None]):
    """An index, a list of them or a slice. Along C, a channel's name stands for its index."""

    hint = "all; or 3, or 2:10"

    def __init__(self, letter: str, doc: str) -> None:
        super().__init__(None, doc)
        self.letter = letter
        self.annotation = "Channels" if letter == "C" else "Indices"

    @property
    def allowed(self) -> str:
        one = "an index or a name" if self.letter == "C" else "an index"
        return f"{one}, a list of them, or a slice"

    def check(self, value: Any, call: Context) -> Places | None:
        lengths, names = (
            call.source.series.lengths | call.source.lengths,
            call.source.channels or (),
        )
        axes = "".join(lengths)
        if self.letter not in axes:
            if self.letter == "C" and isinstance(value, str) and value in names:
                return None  # it is that channel already
            raise ValueError(
                f"{self.name} must be left out, not {value!r}: the image has no {self.letter} "
                f"among its axes, {axes}"
            )
        everything = range(lengths[self.letter])
        if isinstance(value, slice):
            places: Places = everything[value]
        elif np.ndim(value) == 1:
            places = as_places([self._index(item, everything, names) for item in value])
        else:
            return self._index(value, everything, names)
        if not places:
            raise ValueError(f"{self.name} must take some of the {len(everything)}, not {value!r}")
        return places

    def _index(self, value: Any, everything: range, names: Sequence[str]) -> int:
        if isinstance(value, str) and self.letter == "C":
            if names.count(value) != 1:
                known = f"are {', '.join(map(repr, names))}" if names else "have no names"
                raise ValueError(
                    f"{self.name} must name one channel, not {value!r}: the channels {known}"
                )
            return names.index(value)
        if isinstance(value, bool) or not isinstance(value, int | np.integer):
            raise self.refusal(value, TypeError)
        if not -len(everything) <= value < len(everything):
            raise ValueError(
                f"{self.name} must be from 0 to {len(everything) - 1}, or count back from -1, "
                f"not {value}"
            )
        return everything[value]


class OneChannel(Positions):
    """The index or name of one channel. The operation holds its index."""

    hint = "all"

    def __init__(self, doc: str) -> None:
        super().__init__("C", doc)
        self.annotation = "int | str"

    @property
    def allowed(self) -> str:
        return "the index or the name of one channel"

    def check(self, value: Any, call: Context) -> Any:
        if isinstance(value, slice) or np.ndim(value):
            raise self.refusal(value, TypeError)
        return super().check(value, call)


def as_places(indices: Sequence[int]) -> range | tuple[int, ...]:
    """A range if they are evenly spaced."""
    steps = {b - a for a, b in itertools.pairwise(indices)} or {1}
    if not indices or len(steps) > 1 or (step := steps.pop()) == 0:
        return tuple(indices)
    return range(indices[0], indices[-1] + step, step)


def channel_choice(names: Sequence[str] | None, index: int) -> int | str:
    """How to ask for a channel again: by a name of its own, since files may differ in order."""
    return names[index] if names and names[index] and names.count(names[index]) == 1 else index
