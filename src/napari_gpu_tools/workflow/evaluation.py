"""Computing plans for a viewer, with the frames in view kept on the device."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..engine import (
    DeviceArray,
    check_survives_rounding,
    current_runtime,
    heartbeat,
    pinned_to,
    release_host_memory,
    usage,
)
from ..engine.device.runtime import Runtime
from ..execution import (
    SILENT,
    ArrayVolume,
    Box,
    Job,
    Operation,
    Progress,
    Rearrangement,
    ResultVolume,
    Run,
    TableOperation,
    Volume,
)
from ..execution.axes import without
from ..execution.rearrangement import PickedVolume
from ..execution.running import estimate, run_job, table_of
from ..execution.tiling.planning import fits, plan_tiles
from ..execution.tiling.retries import with_retries
from ..execution.tiling.volumes import HeldVolume
from .host import result_array
from .nodes import View
from .plans import Plan

_KEPT_SHARE = 0.5  # of the memory limit; the rest is for the work itself

# The place along each looped axis, which picks one frame from every plan of a chain.
Position = Mapping[str, int]
Entry = tuple[Hashable, Run]  # a plan's key, and one of its frames
Result = TypeVar("Result")


class Evaluator:
    """The device's side of a workflow. Use it from one thread at a time, through `attempt`.

    `between_runs` is called during a complete result, after each run of frames but the last.
    """

    def __init__(self, between_runs: Callable[[], None]) -> None:
        self._between_runs = between_runs
        self._copies: OrderedDict[Entry, DeviceArray] = OrderedDict()
        self._statistics: dict[Entry, Any] = {}
        self._tables: dict[Entry, Any] = {}
        self._checked: set[Hashable] = set()
        self._keys: frozenset[Hashable] = frozenset()
        self._settled: frozenset[Hashable] = frozenset()
        self._in_view: list[Position] = []
        self._runtime: Runtime | None = None  # that the copies and statistics are on
        self._may_keep = True  # not after memory has run out

    def retain(self, keys: frozenset[Hashable]) -> None:
        """Forget all plans but these. Those that were there last time lie above the edit."""
        self._keys, self._settled = keys, keys & self._keys
        self._checked &= keys
        for store in (self._copies, self._statistics, self._tables):
            for entry in [entry for entry in store if entry[0] not in keys]:
                del store[entry]

    def forget(self) -> None:
        """Drop every device copy, and free what was held on a device that is no longer in use."""
        self._copies.clear()
        self._statistics.clear()
        self._tables.clear()
        release_host_memory()
        if self._runtime is not None and self._runtime is not current_runtime():
            self._runtime.release()

    def attempt(self, work: Callable[[], Result]) -> Result:
        """Do some work on the current device, and again in less memory if that runs out."""
        runtime = current_runtime()
        if self._runtime not in (None, runtime):
            self.forget()
        self._runtime, self._may_keep = runtime, True
        with pinned_to(runtime):
            return with_retries(work, self._stop_keeping)

    def preview(self, plan: Plan, view: View) -> Any:
        """The part of the result that is in view. Nothing else is downloaded."""
        if not plan.has_pixels:
            self._in_view = [_corner(plan, view)]
            return self.table(plan, self._in_view[0])
        shown = _box_in_view(plan, view, plan.axes)
        if plan.is_rearrangement and plan.has_all_inputs:
            return np.array(plan.view()[shown.slices])
        part, looped = (
            result_array(shown.shape, plan.image.dtype),
            without(plan.axes, plan.frame_axes),
        )
        frames = Run(looped, _box_in_view(plan, view, looped))
        box = _box_in_view(plan, view, plan.frame_axes)
        self._in_view = [frame.first for frame in frames.each_frame()]
        for frame in frames.each_frame() if part.size else []:
            destination = ArrayVolume(part, plan.axes, plan.frame_axes, frame.within(frames))
            if box == _box_in_view(plan, {}, plan.frame_axes):
                self._whole(plan, frame, SILENT).write_to(destination.write)
                continue
            volume = self.volume(plan, frame.first, keep=plan.operation.merges)
            for tile in plan_tiles(box, volume.need):
                destination.write(tile.within(box), volume.read(tile))
        return part

    def complete(self, plan: Plan, report: Callable[[float], None]) -> Any:
        """The whole result on the host. The plan's inputs must have theirs."""
        job, out = plan.on_results(), None

        def result_of(run: Run, progress: Progress) -> Volume:
            if any(run.box.start):
                may_keep = self._may_keep
                self._between_runs()
                self._may_keep = may_keep
            if run.frames > 1 or plan.tables:
                return job.result_of(run)
            if plan.has_pixels:
                return self._whole(plan, plan.frame_at(run.first), progress)
            return self._result(plan, run, is_whole=True)

        if plan.has_pixels and not plan.is_rearrangement:
            out = result_array(plan.image.shape, plan.image.dtype)
        return plan.evaluate(out, report, result_of)

    def inspect(self, plan: Plan, view: View) -> "Inspection":
        """The frame in view, before and after a step."""
        frame = plan.frame_at(_corner(plan, view))
        if frame.first not in self._in_view:
            self._in_view.append(frame.first)
        return Inspection(self, plan, frame)

    def volume(self, plan: Plan, position: Position, keep: bool) -> Volume:
        """One frame of a plan. With `keep`, it is computed whole and held, if there is room."""
        heartbeat()
        frame = plan.frame_at(position)
        if (plan.key, frame) in self._copies:
            return self._copy((plan.key, frame))
        if plan.result is None or self._follows_from_copies(plan, position):
            volume = self._result(plan, frame, is_whole=keep)
        else:
            if plan.key not in self._checked:
                check_survives_rounding(plan.result)
                self._checked.add(plan.key)
            volume = ArrayVolume(plan.result, plan.axes, plan.frame_axes, frame)
        return self._kept((plan.key, frame), volume, SILENT) if keep else volume

    def table(self, plan: Plan, position: Position) -> Any:
        """A table that has at least the rows at a position."""
        if plan.result is not None:
            return plan.result
        entry = (plan.key, plan.frame_at(position))
        if isinstance(plan.operation, TableOperation) or plan.operation.has_estimates:
            return run_job(self.job(plan, position), plan.output)
        if entry not in self._tables:
            rows = self._with_statistics(plan, entry[1], is_whole=True).report()[plan.output]
            self._tables[entry] = table_of(plan.on_results(), [(entry[1], rows)])
            self._drop_other_frames(self._tables, entry)
        return self._tables[entry]

    def input(self, plan: Plan, name: str, frame: Run, keep: bool) -> Volume:
        """What one frame of a plan reads of an input."""
        if plan.needs_result_of(name):
            return plan.on_results().volume_of(name, frame)
        other = plan.inputs[name]
        # An input above the edit is read again at the next slider tick, so it is worth keeping.
        is_settled = other.result is not None or other.key in self._settled
        return self.volume(other, frame.first, keep or is_settled)

    def statistics(self, plan: Plan, frame: Run, result: ResultVolume | None = None) -> Any:
        entry = (plan.key, frame)
        if entry not in self._statistics:
            self._statistics[entry] = (result or self._computed(plan, frame, True)).statistics
            self._drop_other_frames(self._statistics, entry)
        return self._statistics[entry]

    def _stop_keeping(self) -> None:
        self.forget()
        self._may_keep = False

    def _follows_from_copies(self, plan: Plan, position: Position) -> bool:
        """Whether it can be had without an upload, which takes longer than most operations."""
        if (plan.key, plan.frame_at(position)) in self._copies:
            return True
        if plan.job is None or plan.is_rearrangement or plan.operation.is_slow:
            return False
        return all(
            not plan.needs_result_of(name) and self._follows_from_copies(other, position)
            for name, other in plan.inputs.items()
        )

    def _result(self, plan: Plan, frame: Run, is_whole: bool) -> Volume:
        operation = plan.operation
        if isinstance(operation, Rearrangement):
            number, position = operation.origin_of(frame)
            name, other = list(plan.inputs.items())[number]
            if plan.needs_result_of(name):
                source: Volume = ArrayVolume(other.result, other.axes, run=Run.at(position))
            else:
                source = self.volume(other, position, keep=other.key in self._settled)
            return PickedVolume(operation.output, operation.picked[number], source, frame)
        return self._with_statistics(plan, frame, is_whole)

    def _with_statistics(self, plan: Plan, frame: Run, is_whole: bool) -> ResultVolume:
        operation = plan.operation
        result = self._computed(
            plan, frame, is_whole or operation.has_statistics or operation.merges
        )
        if operation.has_statistics:
            result.statistics = self.statistics(plan, frame, result)
        return result

    def _computed(self, plan: Plan, frame: Run, keeps_inputs: bool) -> ResultVolume:
        job = self.job(plan, frame.first)
        volumes = {name: self.input(plan, name, frame, keeps_inputs) for name in plan.inputs}
        return job.result_of(frame, volumes)

    def job(self, plan: Plan, position: Position) -> Job:
        """With tables that have at least the rows at a position."""
        assert plan.job is not None
        if plan.operation.has_estimates:
            estimate(job := plan.on_results())
            return job
        tables = {name: self.table(other, position) for name, other in plan.tables.items()}
        return plan.job.with_tables(tables)

    def _whole(self, plan: Plan, frame: Run, progress: Progress) -> Volume:
        """All of a frame: its copy, made now if there is room, or else a volume to be tiled."""
        entry = (plan.key, frame)
        if entry in self._copies:
            return self._copy(entry)
        return self._kept(entry, self._result(plan, frame, is_whole=True), progress)

    def _copy(self, entry: Entry) -> Volume:
        self._copies.move_to_end(entry)
        shape = self._copies[entry].shape[1:]
        return HeldVolume(self._copies[entry], Box.whole(shape), shape, entry[1])

    def _kept(self, entry: Entry, volume: Volume, progress: Progress) -> Volume:
        self._drop_other_frames(self._copies, entry)
        if not self._make_room(volume):
            return volume
        if isinstance(volume, ResultVolume):
            tiles: dict[Box, DeviceArray] = {}
            volume.write_to(tiles.__setitem__, progress, [volume.whole])
            self._copies[entry] = tiles[volume.whole]
        else:
            self._copies[entry] = volume.read(volume.whole)
        return self._copy(entry)

    def _make_room(self, volume: Volume) -> bool:
        """Drop the copies that were used longest ago, until this volume fits in one piece."""
        room = usage().limit * _KEPT_SHARE - volume.whole.size * volume.dtype.itemsize
        if room < 0 or not self._may_keep:
            return False
        while sum(copy.nbytes for copy in self._copies.values()) > room:
            self._copies.popitem(last=False)
        need = volume.tile_need if isinstance(volume, ResultVolume) else volume.need
        return fits(need(volume.whole))

    def _drop_other_frames(self, store: dict[Entry, Any], entry: Entry) -> None:
        for key, frame in list(store):
            if key == entry[0] and frame != entry[1]:
                place = frame.first.items()
                if not any(place <= shown.items() for shown in self._in_view):
                    del store[key, frame]


@dataclass(frozen=True)
class Inspection:
    """What a control may ask about the frame in view, on the worker's thread."""

    _evaluator: Evaluator
    plan: Plan
    frame: Run

    def source(self) -> Volume:
        return self._evaluator.input(self.plan, next(iter(self.plan.inputs)), self.frame, keep=True)

    def output(self) -> Volume:
        return self._evaluator.volume(self.plan, self.frame.first, keep=True)

    def operation(self) -> Operation:
        """With the rows of the tables that it reads."""
        return self._evaluator.job(self.plan, self.frame.first).operation

    def statistics(self) -> Any:
        return self._evaluator.statistics(self.plan, self.frame)


def voxels_in_view(plan: Plan, view: View) -> int:
    return _box_in_view(plan, view, plan.axes).size


def _corner(plan: Plan, view: View) -> dict[str, int]:
    return dict(zip(plan.axes, _box_in_view(plan, view, plan.axes).start, strict=True))


def _box_in_view(plan: Plan, view: View, axes: str) -> Box:
    """What is shown of a plan, along some of its axes."""
    lengths, start, stop = dict(zip(plan.axes, plan.image.shape, strict=True)), [], []
    for letter in axes:
        start.append(max(min(view.get(letter, 0), lengths[letter] - 1), 0))
        stop.append(min(start[-1] + 1, lengths[letter]) if letter in view else lengths[letter])
    return Box(tuple(start), tuple(stop))
