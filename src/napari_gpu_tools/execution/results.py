"""An operation's output as a volume of its own, computed box by box on demand.

Whole runs, tiled runs and previews all come down to reading boxes of this.
"""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from ..engine import DeviceArray, empty
from .declaration.operation import Operation, Tile
from .progress import SILENT, Progress
from .tiling.boxes import Box
from .tiling.planning import Need, plan_tiles
from .tiling.volumes import ArrayVolume, Volume

_NOT_GATHERED = object()
_TABLE_BYTES = 2048  # room for an operation's small tables, so that `scratch` need not list them


class ResultVolume(Volume):
    """What `operation` makes of `source`, which may be another result."""

    def __init__(self, operation: Operation, source: Volume, companion: Volume | None = None):
        super().__init__(operation.output.shape, operation.output.dtype)
        self.operation, self.source, self.companion = operation, source, companion
        self._statistics: Any = _NOT_GATHERED
        self.merged: dict[Box, Any] | None = None

    @property
    def statistics(self) -> Any:
        """What the operation gathers over the whole source, worked out on first use."""
        return self._gather(self.source)

    @statistics.setter
    def statistics(self, known: Any) -> None:
        self._statistics = known

    def plan(self, box: Box | None = None) -> list[Box]:
        """Tiles that fit the device and cover the output, or a box of it."""
        box = box or self.whole
        if self.merged is not None:
            return [target for target in self.merged if target.overlap(box).size]
        return plan_tiles(box, self.tile_need)

    def write_to(
        self,
        write: Callable[[Box, DeviceArray], None],
        progress: Progress = SILENT,
        targets: Sequence[Box] | None = None,
    ) -> None:
        """Compute the whole output tile by tile, or the `targets` of a `plan` made earlier."""
        targets = targets or self.plan()
        if targets[0] == self.whole and self.operation.region(self.whole) == self.source.whole:
            # Read once, for both the statistics and the computation.
            resident = ArrayVolume(self.source.read(self.source.whole))
            self._gather(resident)
            write(self.whole, self._compute(self.whole, progress, resident))
            return
        if self.operation.merges():
            self.merge(targets, progress.part(0, 2))
            progress = progress.part(1, 2)
        for index, target in enumerate(targets):
            write(target, self._compute(target, progress.part(index, len(targets))))

    def table(self, progress: Progress = SILENT) -> dict[str, NDArray[Any]]:
        """The columns, where the output's kind is ``"table"``."""
        targets = self.plan() if self.whole.size else []
        return self.operation.tabulate(targets, self._surveys(targets, progress))

    def held_bytes(self, box: Box) -> int:
        return 0 if self.operation.output.kind == "table" else super().held_bytes(box)

    def _read_inside(self, box: Box) -> DeviceArray:
        if not self.operation.merges():
            return self._compute(box, SILENT)
        part = empty(box.shape, self.dtype, exact=True)
        targets = self.plan()
        self.merge(targets, SILENT)
        for target in targets:
            if (shared := target.overlap(box)).size:
                inside = shared.within(target).slices
                part[shared.within(box).slices] = self._compute(target, SILENT)[inside]
        return part

    def _need_inside(self, box: Box) -> Need:
        if not self.operation.merges():
            return self.tile_need(box)
        # Its own tiles are planned in whatever memory is left.
        return Need.of([self.held_bytes(box)] * 2, box.size)

    def tile_need(self, target: Box) -> Need:
        """What computing `target` as one tile asks of the device."""
        source = self.operation.region(target)
        reading = self.source.need(source)
        buffers = [self.source.held_bytes(source), self.held_bytes(target), _TABLE_BYTES]
        if self.companion is not None:
            second = self.companion.need(source)
            reading = Need(*map(max, reading, second._replace(total=second.total + buffers[0])))
            buffers.append(self.companion.held_bytes(source))
        computing = Need.of(buffers + self.operation.scratch(source, target), target.size)
        return Need(*map(max, reading, computing))

    def _gather(self, source: Volume) -> Any:
        if self._statistics is _NOT_GATHERED:
            self._statistics = self.operation.statistics(source)
        return self._statistics

    def merge(self, targets: Sequence[Box], progress: Progress = SILENT) -> None:
        """Survey and merge a grid of tiles. From then on, the output is computed in those tiles."""
        if self.merged is None and len(targets) > 1:
            shares = self.operation.merge(targets, self._surveys(targets, progress))
            self.merged = dict(zip(targets, shares, strict=True))

    def _surveys(self, targets: Sequence[Box], progress: Progress) -> list[Any]:
        surveys = []
        for index, target in enumerate(targets):
            stretch = progress.part(index, len(targets))
            surveys.append(self.operation.survey(self._tile(target, stretch, self.source)))
            stretch(1)
        return surveys

    def _compute(
        self, target: Box, progress: Progress, source: Volume | None = None
    ) -> DeviceArray:
        result = self.operation.compute(self._tile(target, progress, source or self.source))
        progress(1)
        return result

    def _tile(self, target: Box, progress: Progress, source: Volume) -> Tile:
        statistics = self.statistics  # before the read, while its memory is still free
        region = self.operation.region(target)
        merged = None if self.merged is None else self.merged[target]
        data = source.read(region).astype(self.operation.source.dtype, copy=False)
        companion = None if self.companion is None else self.companion.read(region)
        return Tile(data, region, target, progress, statistics, merged, companion)
