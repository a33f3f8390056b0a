"""Computing plans, with their inputs and intermediates kept on the device."""

import itertools
import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from numpy.typing import NDArray

from ..engine import (
    DeviceArray,
    check_survives_rounding,
    current_runtime,
    heartbeat,
    pinned_to,
    usage,
)
from ..execution import (
    SILENT,
    ArrayVolume,
    Box,
    Frame,
    Job,
    Operation,
    Progress,
    ResultVolume,
    Volume,
)
from ..execution.axes import SPATIAL_LETTERS, spatial_axes
from ..execution.tiling.planning import fits, plan_tiles
from ..execution.tiling.retries import with_retries
from .host import HostArrays
from .nodes import View
from .plans import Plan

_KEPT_SHARE = 0.5  # of the memory limit; the rest is for the work itself

# The position along each looped axis, which picks one volume from every plan of a chain.
Position = tuple[tuple[str, int], ...]
Result = TypeVar("Result")


class Evaluator:
    """The device's side of a workflow. Use it from one thread at a time, through `attempt`."""

    def __init__(self, between_frames: Callable[[], None]) -> None:
        self._between_frames = between_frames
        self._copies: OrderedDict[tuple[Hashable, Position], DeviceArray] = OrderedDict()
        self._statistics: dict[tuple[Hashable, Position], Any] = {}
        self._host = HostArrays()
        self._checked: set[Hashable] = set()
        self._keys: frozenset[Hashable] = frozenset()
        self._settled: frozenset[Hashable] = frozenset()
        self._in_view: set[Position] = set()
        self._may_keep = True  # not after memory has run out

    def retain(self, keys: frozenset[Hashable]) -> None:
        """Forget all plans but these. Those that were there last time lie above the edit."""
        self._keys, self._settled = keys, keys & self._keys
        self._checked &= keys
        for store in (self._copies, self._statistics):
            for entry in [entry for entry in store if entry[0] not in keys]:
                del store[entry]

    def forget(self) -> None:
        """Drop every device copy, and free what was held on a device that is no longer in use."""
        runtimes = {copy.runtime for copy in self._copies.values()}
        self._copies.clear()
        self._statistics.clear()
        self._host.clear()
        for runtime in runtimes:
            if runtime is not current_runtime():
                runtime.release()

    def attempt(self, work: Callable[[], Result]) -> Result:
        """Do some work on the current device, and again in less memory if that runs out."""
        runtime = current_runtime()
        if any(copy.runtime is not runtime for copy in self._copies.values()):
            self.forget()
        self._may_keep = True
        with pinned_to(runtime):
            return with_retries(work, self._stop_keeping)

    def preview(self, plan: Plan, view: View) -> NDArray[Any]:
        """The part of the result that is in view. Nothing else is downloaded."""
        spans = _spans(plan, view)
        part = self._host.empty(tuple(map(len, spans.values())), plan.image.dtype)
        spatial = [span for letter, span in spans.items() if letter in SPATIAL_LETTERS]
        box = Box(tuple([s.start for s in spatial]), tuple([s.stop for s in spatial]))
        positions = list(_positions(spans)) if part.size else []
        self._in_view = set(positions)
        for position in positions:
            place = tuple([(letter, at - spans[letter].start) for letter, at in position])
            destination = ArrayVolume(part, _frame(plan, place))
            is_whole = box.shape == destination.shape == plan.operation.output.shape
            if is_whole:
                self._write_whole(plan, position, destination, SILENT)
                continue
            volume = self.volume(plan, position, keep=plan.operation.merges())
            for tile in plan_tiles(box, volume.need):
                destination.write(tile.within(box), volume.read(tile))
        return part

    def complete(self, plan: Plan, report: Callable[[float], None]) -> Any:
        """The whole result on the host. The plan's inputs must have theirs."""
        if not plan.has_pixels:
            return self._number_or_table(plan, report)
        result = self._host.empty(plan.image.shape, plan.image.dtype)
        positions = list(_positions(_spans(plan, {}))) if result.size else []
        for index, position in enumerate(positions):
            if index:
                may_keep = self._may_keep
                self._between_frames()
                self._may_keep = may_keep
            destination = ArrayVolume(result, _frame(plan, position))
            stretch = Progress(report).part(index, len(positions))
            self._write_whole(plan, position, destination, stretch)
            stretch(1)
        return result

    def inspect(self, plan: Plan, view: View) -> "Inspection":
        """The volume in view, before and after a step."""
        position = next(_positions(_spans(plan, view)))
        self._in_view.add(position)
        return Inspection(self, plan, position)

    def volume(self, plan: Plan, position: Position, keep: bool) -> Volume:
        """One frame of a plan. With `keep`, it is computed whole and held, if there is room."""
        heartbeat()
        entry = (plan.key, position)
        if entry in self._copies:
            self._copies.move_to_end(entry)
            return ArrayVolume(self._copies[entry])
        if plan.result is None or self._follows_from_copies(plan, position):
            volume: Volume = self._result(plan, position, is_whole=keep)
        else:
            if plan.key not in self._checked:
                check_survives_rounding(plan.result)
                self._checked.add(plan.key)
            volume = ArrayVolume(plan.result, _frame(plan, position))
        return self._kept(entry, volume, SILENT) if keep else volume

    def statistics(self, plan: Plan, position: Position, source: Volume | None = None) -> Any:
        entry = (plan.key, position)
        if entry not in self._statistics:
            assert plan.source is not None
            source = source or self.volume(plan.source, position, keep=True)
            self._statistics[entry] = plan.operation.statistics(source)
            self._drop_other_frames(self._statistics, entry)
        return self._statistics[entry]

    def _stop_keeping(self) -> None:
        self.forget()
        self._may_keep = False

    def _follows_from_copies(self, plan: Plan, position: Position) -> bool:
        """Whether it can be had without an upload, which takes longer than most operations."""
        if (plan.key, position) in self._copies:
            return True
        is_one_frame = len(position) + len(spatial_axes(plan.axes)) == len(plan.axes)
        is_quick = plan.job is not None and not plan.operation.is_slow and is_one_frame
        return is_quick and all(self._follows_from_copies(p, position) for p in plan.inputs)

    def _result(self, plan: Plan, position: Position, is_whole: bool) -> ResultVolume:
        operation = plan.operation
        has_statistics = type(operation).statistics is not Operation.statistics
        reads_all = is_whole or has_statistics or operation.merges()
        inputs = [
            # What was just edited is computed only where this step reads it.
            self.volume(p, position, reads_all or p.result is not None or p.key in self._settled)
            for p in plan.inputs
        ]
        result = ResultVolume(operation, *inputs)
        if has_statistics:
            result.statistics = self.statistics(plan, position, inputs[0])
        return result

    def _write_whole(
        self, plan: Plan, position: Position, destination: ArrayVolume, progress: Progress
    ) -> None:
        entry = (plan.key, position)
        if entry in self._copies:
            volume: Volume = ArrayVolume(self._copies[entry])
        else:
            volume = self._kept(entry, self._result(plan, position, is_whole=True), progress)
        if isinstance(volume, ResultVolume):
            volume.write_to(destination.write, progress)
        else:
            destination.write(volume.whole, volume.read(volume.whole))

    def _kept(self, entry: tuple[Hashable, Position], volume: Volume, progress: Progress) -> Volume:
        self._drop_other_frames(self._copies, entry)
        if not self._make_room(volume):
            return volume
        if isinstance(volume, ResultVolume):
            tiles: dict[Box, DeviceArray] = {}
            volume.write_to(tiles.__setitem__, progress, [volume.whole])
            self._copies[entry] = tiles[volume.whole]
        else:
            self._copies[entry] = volume.read(volume.whole)
        return ArrayVolume(self._copies[entry])

    def _make_room(self, volume: Volume) -> bool:
        """Drop the copies that were used longest ago, until this volume fits in one piece."""
        room = usage().limit * _KEPT_SHARE - volume.whole.size * volume.dtype.itemsize
        if room < 0 or not self._may_keep:
            return False
        while sum(copy.nbytes for copy in self._copies.values()) > room:
            self._copies.popitem(last=False)
        need = volume.tile_need if isinstance(volume, ResultVolume) else volume.need
        return fits(need(volume.whole))

    def _drop_other_frames(self, store: dict[Any, Any], entry: tuple[Hashable, Position]) -> None:
        for key, position in list(store):
            if key == entry[0] and position != entry[1] and position not in self._in_view:
                del store[key, position]

    def _number_or_table(self, plan: Plan, report: Callable[[float], None]) -> Any:
        assert plan.source is not None
        operation = plan.operation
        companions = {name: other.holding(other.result) for name, other in plan.companions.items()}
        image, values = plan.source.holding(plan.source.result), {**plan.values, **companions}
        return Job(type(operation), image, values, spacing=operation.given_spacing).run(
            None, report
        )


@dataclass(frozen=True)
class Inspection:
    """What a control may ask about the frame in view, on the worker's thread."""

    _evaluator: Evaluator
    plan: Plan
    position: Position

    def source(self) -> Volume:
        assert self.plan.source is not None
        return self._evaluator.volume(self.plan.source, self.position, keep=True)

    def output(self) -> Volume:
        return self._evaluator.volume(self.plan, self.position, keep=True)

    def statistics(self) -> Any:
        return self._evaluator.statistics(self.plan, self.position)


def voxels_in_view(plan: Plan, view: View) -> int:
    return math.prod(map(len, _spans(plan, view).values()))


def _spans(plan: Plan, view: View) -> dict[str, range]:
    spans = {}
    for letter, length in zip(plan.axes, plan.image.shape, strict=True):
        at = max(min(view.get(letter, 0), length - 1), 0)
        spans[letter] = range(length)[at : at + 1] if letter in view else range(length)
    return spans


def _positions(spans: dict[str, range]) -> Iterator[Position]:
    looped = [letter for letter in spans if letter not in SPATIAL_LETTERS]
    for indices in itertools.product(*[spans[letter] for letter in looped]):
        yield tuple(zip(looped, indices, strict=True))


def _frame(plan: Plan, position: Position) -> Frame:
    return tuple(map(dict(position).get, plan.axes))
