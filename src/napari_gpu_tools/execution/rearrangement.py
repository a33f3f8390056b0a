"""Operations that only pick and join pixels. They need no device, and lazy data stays lazy."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..engine import DeviceArray, device_dtype, empty, pinned_to
from .axes import SPATIAL_LETTERS, spatial_axes, without
from .declaration.layout import Kind, Layout
from .declaration.operation import Operation
from .declaration.positions import Places, as_places
from .tiling.boxes import Box
from .tiling.planning import Need
from .tiling.runs import Run
from .tiling.volumes import Volume, arranged


@dataclass(frozen=True)
class Pick:
    """The positions that are taken from one input, along each of its axes."""

    layout: Layout
    positions: Mapping[str, Places]

    @classmethod
    def of(cls, layout: Layout, **chosen: Places) -> "Pick":
        """All of each axis whose letter is not given."""
        return cls(layout, {a: chosen.get(a, range(n)) for a, n in layout.lengths.items()})

    @property
    def kept(self) -> dict[str, range | tuple[int, ...]]:
        return {a: at for a, at in self.positions.items() if not isinstance(at, int)}

    @property
    def channels(self) -> Sequence[int]:
        at = self.positions.get("C", 0)
        return [at] if isinstance(at, int) else at


class Rearrangement(Operation):
    """An operation that only has to say what it `picks`. It sees all the axes of its inputs."""

    menu = "transform"
    joins_channels = False  # the picks follow each other along C, which the result always has

    def picks(self) -> list[Pick]:
        """One for each input, in order."""
        raise NotImplementedError

    @classmethod
    def axes_together(cls, axes: str, values: Mapping[str, Any]) -> str:
        return axes

    def prepare(self) -> None:
        self.picked = self.picks()

    def describe(self) -> Layout:
        first, layouts = self.picked[0], [pick.layout for pick in self.picked]
        lengths = {a: len(at) for pick in self.picked for a, at in pick.kept.items()}
        axes = without("".join(lengths), [*first.kept, "C"]) + "".join(first.kept)
        if self.joins_channels:
            lengths["C"] = sum(len(pick.channels) for pick in self.picked)
            lead = axes.index(spatial_axes(axes)[0])
            axes = axes if "C" in axes else f"{axes[:lead]}C{axes[lead:]}"
        kinds = {layout.picked().kind for layout in layouts}
        interval = next(filter(None, [layout.interval for layout in layouts]), None)
        return replace(
            _calibrated(first, axes),
            shape=tuple([lengths[letter] for letter in axes]),
            dtype=device_dtype(np.result_type(*[layout.dtype for layout in layouts])),
            kind=kinds.pop() if len(kinds) == 1 else Kind.IMAGE,
            channels=self._channel_names(),
            interval=_interval(interval, first.positions.get("T", range(2))),
        )

    def view(self, arrays: Sequence[Any]) -> Any:
        """The result from an array for each pick. It may share their memory."""
        if any(not isinstance(array, np.ndarray | DeviceArray) for array in arrays):
            arrays = list(map(_as_dask, arrays))
        parts = [_taken(array, pick) for array, pick in zip(arrays, self.picked, strict=True)]
        if not self.joins_channels:
            return parts[0]
        axes, lengths = self.output.axes, self.output.lengths
        shapes = [tuple((lengths | {"C": len(p.channels)}).values()) for p in self.picked]
        parts = [
            arranged(v, "".join(p.kept), axes) for v, p in zip(parts, self.picked, strict=True)
        ]
        return _joined(parts, shapes, axes.index("C"))

    def origin_of(self, frame: Run) -> tuple[int, dict[str, int]]:
        """The number of the pick that one frame of the result comes from, and its place there."""
        position, number = frame.first, 0
        while self.joins_channels and position["C"] >= len(self.picked[number].channels):
            position["C"] -= len(self.picked[number].channels)
            number += 1
        looped = [item for item in self.picked[number].positions.items() if item[0] not in "ZYX"]
        return number, {a: at if isinstance(at, int) else at[position[a]] for a, at in looped}

    def _channel_names(self) -> tuple[str, ...] | None:
        names = [
            p.layout.channels and p.layout.channels[c] for p in self.picked for c in p.channels
        ]
        return tuple([name or f"c{at}" for at, name in enumerate(names)]) if any(names) else None


class PickedVolume(Volume):
    """One frame of a rearrangement, read from the frame that it comes from."""

    def __init__(self, output: Layout, pick: Pick, source: Volume, frame: Run) -> None:
        self._axes, self._pick, self._source = spatial_axes(output.axes), pick, source
        super().__init__(tuple(map(output.lengths.__getitem__, self._axes)), output.dtype, frame)

    def _read_inside(self, box: Box) -> DeviceArray:
        region, pick = self._region(box)
        part = _taken(self._source.read(region).reshape(region.shape), pick)
        part = arranged(part, "".join(pick.kept), self._axes).astype(self.dtype, copy=False)
        values: DeviceArray = part.reshape((1, *box.shape))
        return values

    def _need_inside(self, box: Box) -> Need:
        need = self._source.need(self._region(box)[0])
        return need._replace(total=need.total + 2 * self.held_bytes(box))

    def _region(self, box: Box) -> tuple[Box, Pick]:
        """The source's box that holds `box`, and what to take from it."""
        wanted, ends, inside = dict(zip(self._axes, box.slices, strict=True)), [], {}
        for letter in spatial_axes(self._pick.layout.axes):
            at = self._pick.positions[letter]
            places = [at] if isinstance(at, int) else at[wanted[letter]]
            first = min(places)
            ends.append((first, max(places) + 1))
            inside[letter] = 0 if isinstance(at, int) else as_places([n - first for n in places])
        return Box(*zip(*ends, strict=True)), replace(self._pick, positions=inside)


def _calibrated(pick: Pick, axes: str) -> Layout:
    """The pick's layout on `axes`, with the spacing and origin of what is taken."""
    source, spacing, origin = pick.layout, [], []
    sizes = dict(zip(source.axes, source.spacing or (), strict=False))
    starts = dict(zip(source.axes, source.origin or (), strict=False))
    for letter in axes:
        at = pick.kept[letter] if letter in SPATIAL_LETTERS else range(1)
        size = sizes.get(letter, 1.0)
        spacing.append(size * abs(getattr(at, "step", 1)))
        origin.append(starts.get(letter, 0.0) + size * (at[0] if at else 0))
    return replace(
        source,
        axes=axes,
        spacing=tuple(spacing) if source.spacing or set(spacing) != {1} else None,
        origin=tuple(origin) if source.origin or any(origin) else None,
    )


def _interval(interval: float | None, frames: Places) -> float | None:
    """Frames that are not evenly spaced have none."""
    return interval * abs(frames.step) if interval and isinstance(frames, range) else None


def _taken(array: Any, pick: Pick) -> Any:
    def basic(at: Places) -> int | slice:
        if isinstance(at, range):
            return slice(at.start, at.stop if at.stop >= 0 else None, at.step)
        return at if isinstance(at, int) else slice(None)

    array = array[tuple(map(basic, pick.positions.values()))]
    for axis, at in enumerate(pick.kept.values()):
        if isinstance(at, tuple):
            parts = [array[*[slice(None)] * axis, n : n + 1] for n in at]
            array = _joined(parts, [part.shape for part in parts], axis)
    return array


def _joined(parts: Sequence[Any], shapes: Sequence[tuple[int, ...]], axis: int) -> Any:
    """The parts, broadcast to their shapes, one after another in the kind of the first."""
    if not isinstance(parts[0], DeviceArray):
        parts = [np.asarray(part) if isinstance(part, DeviceArray) else part for part in parts]
        return np.concatenate(list(map(np.broadcast_to, parts, shapes)), axis)
    edges = [0, *itertools.accumulate(shape[axis] for shape in shapes)]
    with pinned_to(parts[0].runtime):
        dtype = np.result_type(*[part.dtype for part in parts])
        joined = empty((*shapes[0][:axis], edges[-1], *shapes[0][axis + 1 :]), dtype)
    for part, (start, stop) in zip(parts, itertools.pairwise(edges), strict=True):
        joined[*[slice(None)] * axis, start:stop] = part
    return joined


def _as_dask(array: Any) -> Any:
    import dask.array

    library: Any = dask.array
    if isinstance(array, library.Array):
        return array
    return library.from_array(
        np.asarray(array) if isinstance(array, DeviceArray) else array, name=False
    )
