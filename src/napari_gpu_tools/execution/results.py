"""An operation's output as a volume of its own, computed box by box on demand.

Whole runs, tiles, previews, dask's blocks and the parts of a composite all read boxes of this.
"""

import copy
from collections.abc import Mapping, Sequence
from itertools import repeat
from types import MappingProxyType
from typing import Any

from ..engine import DeviceArray, empty
from .declaration.operation import Findings, Operation, Tile
from .progress import SILENT, Progress
from .tiling.boxes import Box
from .tiling.overlap import one_ahead
from .tiling.planning import Need, plan_tiles
from .tiling.runs import Run
from .tiling.volumes import ArrayVolume, HeldVolume, Volume, Writer

_NOT_GATHERED = object()
_TABLE_BYTES = 2048  # room for an operation's small tables, so that `scratch` need not list them


def compute_tile(operation: Operation, tile: Tile) -> DeviceArray:
    """The one caller of `Operation.compute`. The result has a leading axis of frames."""
    result, shape = operation.compute(tile), tile.target.shape
    expected = (len(tile.data), *shape) if operation.takes_runs else shape
    if result.shape != expected or result.dtype != operation.output.dtype:
        raise RuntimeError(
            f"{operation.name} computed {result.dtype} of shape {result.shape} for a tile that it "
            f"described as {operation.output.dtype} of shape {expected}"
        )
    return result if operation.takes_runs else result.reshape((1, *shape))


class ResultVolume(Volume):
    """What `operation` makes of `source` and its other `inputs`, which may be results too."""

    def __init__(
        self,
        operation: Operation,
        source: Volume,
        inputs: Mapping[str, Volume] = MappingProxyType({}),
        run: Run | None = None,
    ) -> None:
        super().__init__(operation.output.shape, operation.output.dtype, run or source.run)
        self.operation, self.source, self.inputs = operation, source, inputs
        self._statistics: Any = _NOT_GATHERED if operation.has_statistics else None
        self.merged: dict[Box, Any] | None = None
        self.results_held = 1  # 2 where the last tile is still on its way to the host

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
        if self.frames > 1:  # a run's length was planned so that it is one tile
            return [box]
        if self.merged is not None:
            return [target for target in self.merged if target.overlap(box).size]
        return plan_tiles(box, self.tile_need)

    def write_to(
        self, write: Writer, progress: Progress = SILENT, targets: Sequence[Box] | None = None
    ) -> None:
        """Compute the whole output tile by tile, or the `targets` of a `plan` made earlier."""
        targets, source = targets or self.plan(), self.source
        if targets[0] == self.whole and self.operation.region(self.whole) == source.whole:
            # Read once, for both the statistics and the computation.
            held = self._all_held()
            self._statistics = held.statistics
            write(self.whole, held._compute(self.whole, progress))
            return
        if self.operation.merges:
            self.merge(targets, progress.part(0, 2))
            progress = progress.part(1, 2)
        self._gather(source)  # before any read, while its memory is still free
        for index, target in enumerate(one_ahead(targets, self.read_ahead)):
            write(target, self._compute(target, progress.part(index, len(targets))))

    def read_ahead(self, box: Box) -> None:
        region = self.operation.region(box)
        for volume in (self.source, *self.inputs.values()):
            if isinstance(volume, ArrayVolume):
                volume.read_ahead(_with_own_axes(region, volume))

    def report(self, progress: Progress = SILENT) -> Mapping[str, Any]:
        """The outputs that have no pixels."""
        return self.operation.report(self.findings(progress))

    def findings(self, progress: Progress = SILENT) -> Findings:
        is_surveyed = self.operation.has_surveys and self.frames * self.whole.size
        targets = self.plan() if is_surveyed else []
        if self._statistics is _NOT_GATHERED and targets == [self.whole]:
            # Read once, for both the statistics and the survey.
            held = self._all_held()
            self._statistics = held.statistics
            return Findings(self._statistics, targets, held._surveys(targets, progress), self.run)
        if self.frames > 1 and self._statistics is _NOT_GATHERED:
            self._gather(self._held(self.source))
        surveys = self._surveys(targets, progress)
        return Findings(self.statistics, targets, surveys, self.run)

    def held_bytes(self, box: Box) -> int:
        return super().held_bytes(box) if self.operation.output.kind.has_pixels else 0

    def tile_need(self, target: Box) -> Need:
        """What computing `target` as one tile asks of the device."""
        region = self.operation.region(target)
        needs, held = [], list[int]()
        for volume in (self.source, *self.inputs.values()):
            box = _with_own_axes(region, volume)
            reading = volume.need(box)
            needs.append(reading._replace(total=reading.total + sum(held)))
            held.append(volume.held_bytes(box))
        scratch = [self.frames * n_bytes for n_bytes in self.operation.scratch(region, target)]
        results = [self.held_bytes(target)] * self.results_held
        computing = Need.of([*held, *results, _TABLE_BYTES, *scratch], target.size)
        return Need(*map(max, computing, *needs))

    def merge(self, targets: Sequence[Box], progress: Progress = SILENT) -> None:
        """Survey and merge a grid of tiles. From then on, the output is computed in those tiles."""
        if self.merged is None and len(targets) > 1:
            shares = self.operation.merge(targets, self._surveys(targets, progress))
            self.merged = dict(zip(targets, shares, strict=True))

    def _read_inside(self, box: Box) -> DeviceArray:
        if not self.operation.merges:
            return self._compute(box, SILENT)
        part = empty((self.frames, *box.shape), self.dtype, exact=True)
        targets = self.plan()
        self.merge(targets, SILENT)
        for target in targets:
            if (shared := target.overlap(box)).size:
                inside = shared.within(target).slices
                part[:, *shared.within(box).slices] = self._compute(target, SILENT)[:, *inside]
        return part

    def _need_inside(self, box: Box) -> Need:
        if not self.operation.merges:
            return self.tile_need(box)
        # Only the box and a copy of it: `_read_inside` plans its tiles in the memory that is left.
        return Need.of([self.held_bytes(box)] * 2, box.size)

    def _held(self, volume: Volume) -> Volume:
        return HeldVolume(volume.read(volume.whole), volume.whole, volume.shape, self.run)

    def _all_held(self) -> "ResultVolume":
        held = copy.copy(self)
        held.source = self._held(self.source)
        held.inputs = dict(zip(self.inputs, map(self._held, self.inputs.values()), strict=True))
        return held

    def _gather(self, source: Volume) -> Any:
        if self._statistics is _NOT_GATHERED:
            self._statistics = self.operation.statistics(source, **self.inputs)
        return self._statistics

    def _surveys(self, targets: Sequence[Box], progress: Progress) -> list[Any]:
        surveys = []
        self._gather(self.source)
        for index, target in enumerate(one_ahead(targets, self.read_ahead)):
            stretch = progress.part(index, len(targets))
            surveys.append(self.operation.survey(self._tile(target, stretch)))
            stretch(1)
        return surveys

    def _compute(self, target: Box, progress: Progress) -> DeviceArray:
        result = compute_tile(self.operation, self._tile(target, progress))
        progress(1)
        return result

    def _tile(self, target: Box, progress: Progress) -> Tile:
        statistics = self.statistics  # before the read, while its memory is still free
        region = self.operation.region(target)
        merged = None if self.merged is None else self.merged[target]
        data = self._read(self.source, region)
        inputs = dict(
            zip(self.inputs, map(self._read, self.inputs.values(), repeat(region)), strict=True)
        )
        return Tile(data, region, target, progress, statistics, merged, inputs, self.run)

    def _read(self, volume: Volume, region: Box) -> DeviceArray:
        data = volume.read(_with_own_axes(region, volume))
        data = data.astype(data.dtype, copy=False)  # kernels cannot read float64, so it is rounded
        return data if self.operation.takes_runs else data.reshape(data.shape[1:])


def _with_own_axes(region: Box, volume: Volume) -> Box:
    """`region` in an input that may have leading axes of its own, which are read whole."""
    own = len(volume.shape) - len(region.start)
    return region.after(Box.whole(volume.shape[:own])) if own else region
