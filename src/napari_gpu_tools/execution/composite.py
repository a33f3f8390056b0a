"""Operations that are made of others, with their halo and scratch derived from the parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from ..engine import DeviceArray, device_dtype
from .declaration.layout import Layout
from .declaration.operation import Operation, Tile
from .image import blank
from .results import ResultVolume
from .tiling.boxes import Box
from .tiling.runs import ONE_FRAME, Run
from .tiling.volumes import HeldVolume, Volume


@dataclass(frozen=True)
class Part:
    """The composite's input, or what one operation makes of other parts."""

    layout: Layout
    operation: Operation | None = None
    source: "Part | None" = None
    inputs: Mapping[str, "Part"] = field(default_factory=dict)

    def then(self, declaration: type[Operation], **values: Any) -> "Part":
        """An operation on this part. Sizes are in pixels, and a further image is a part too."""
        inputs = {name: value for name, value in values.items() if isinstance(value, Part)}
        layouts = {name: part.layout for name, part in inputs.items()}
        operation = declaration(self.layout, values | layouts)
        if operation.has_statistics or operation.merges or not operation.takes_runs:
            raise TypeError(f"{operation.name} is no part: it must take runs and need only a halo")
        return Part(operation.output, operation, self, inputs)

    def region(self, target: Box) -> Box:
        """What a box of this part needs of the composite's input."""
        if self.operation is None or self.source is None:
            return target
        if target.clipped(self.layout.shape) != target:
            # It sticks out of an image that wraps around, and so does what it needs.
            parts = target.unwrapped(self.layout.shape)
            needed = [self.region(inside).within(inside.within(place)) for inside, place in parts]
            return reduce(Box.hull, needed).within(Box.whole(target.shape).within(target))
        read = self.operation.region(target)
        region = self.source.region(read)
        for part in self.inputs.values():
            region = region.hull(part.region(read))
        return region

    def volume(self, held: Volume) -> Volume:
        if self.operation is None or self.source is None:
            return held
        inputs = {name: part.volume(held) for name, part in self.inputs.items()}
        return ResultVolume(self.operation, self.source.volume(held), inputs)


class Composite(Operation):
    """An operation that only has to `compose` others. Each tile of its input is read once."""

    takes_runs = True

    def compose(self, image: Part) -> Part:
        raise NotImplementedError

    def prepare(self) -> None:
        self._last = self.compose(Part(self.source))

    def describe(self) -> Layout:
        return self._last.layout

    def region(self, target: Box) -> Box:
        return self._last.region(target).periodic(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        stand_in = blank((1, *source.shape), device_dtype(self.source.dtype))
        need = self._volume(stand_in, source, ONE_FRAME).need(target)
        n_bytes = max(need.total - target.size * self.output.dtype.itemsize, 0)
        count, rest = divmod(n_bytes, need.largest)
        return [need.largest] * count + [rest]

    def compute(self, tile: Tile) -> DeviceArray:
        return self._volume(tile.data, tile.source, tile.run).read(tile.target)

    def _volume(self, data: Any, box: Box, run: Run) -> Volume:
        return self._last.volume(HeldVolume(data, box, self.source.shape, run))
