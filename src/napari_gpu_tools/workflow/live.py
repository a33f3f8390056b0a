"""Keeps a workflow's previews and results up to date, off the caller's thread."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..execution.axes import SPATIAL_LETTERS
from .evaluation import Evaluator, Inspection, voxels_in_view
from .graph import Event, Workflow
from .nodes import Node, Outcome, Step, View
from .plans import Plan
from .worker import Task, Worker

_MOST_QUICK_VOXELS = 2**28  # larger work waits for the Run button
_REPORT_SECONDS = 0.05


@dataclass(eq=False)
class Probe:
    """A question about the frame in view, asked again whenever the step or the frame changes.

    `ask` runs on the worker's thread. `tell` gets its answer, which must hold no device data.
    """

    step: Step
    ask: Callable[[Inspection], Any]
    tell: Callable[[Any], None]
    answered: Hashable = None


class Live:
    """Schedules a workflow's work. Use it from the workflow's thread.

    Parameters
    ----------
    wake
        Called from any thread when `collect` has something to do.
    """

    def __init__(self, workflow: Workflow, wake: Callable[[], None] = lambda: None) -> None:
        self.workflow, self.worker, self._wake = workflow, Worker(wake), wake
        self.probes: list[Probe] = []
        self._queue: list[Step] = []
        self._cancelled: set[Step] = set()  # these do not start again until Run or an edit
        self._running: tuple[Step, Task] | None = None
        self._fraction = self._reported = 0.0
        self._queued_at: dict[Step, float] = {}
        self._pending: dict[Hashable, Task] = {}
        workflow.observe(self._on_event)

    @property
    def is_busy(self) -> bool:
        return bool(self._running or self._queue or self._pending)

    def is_previewing(self, step: Step) -> bool:
        return step in self._pending

    def show(self, views: Mapping[Step, View], hidden: Mapping[Step, View] | None = None) -> None:
        """Ask for what these views of steps show, and for the probes' answers.

        Probes on the `hidden` steps are answered too. A view of everything gives a result.
        """
        tasks = []
        for step in self.workflow.steps:
            if step in views and self._needs_preview(step, views[step]):
                assert step.wanted is not None
                plan, view = step.wanted, dict(views[step])
                work = partial(Evaluator.preview, plan=plan, view=view)
                finish = partial(self._finish_preview, step, plan, view, time.monotonic())
                question = (plan.key, tuple(view.items()))
                tasks.append(Task(step, question, f"{step.name}, preview", work, finish))
        all_views = {**(hidden or {}), **views}
        for probe in self.probes:
            if probe.step in all_views:
                tasks += self._probe_tasks(probe, all_views[probe.step])
        under_way = [task for task in self._pending.values() if not task.is_cancelled]
        if [(t.slot, t.key) for t in tasks] != [(t.slot, t.key) for t in under_way]:
            self._pending = {task.slot: task for task in tasks}
            self.worker.preview(tasks, self.workflow.keys())
        else:
            self.worker.retain(self.workflow.keys())

    def run(self, step: Step) -> None:
        """Complete a step, those that it reads, and those below it that are not slow or painted."""
        if step.is_painted and step.wanted is not None:
            self._queue.append(step)
        chosen = {step}
        for other in self.workflow.below([step]):
            if not (other.settings.is_on and (other.declaration.is_slow or other.frozen)):
                chosen.update([other] if chosen.intersection(other.settings.inputs) else [])
        for other in reversed(self.workflow.steps):
            if other in chosen:
                inputs = other.settings.in_effect().inputs
                chosen.update(node for node in inputs if isinstance(node, Step) and not node.frozen)
        for other in chosen:
            if other.wanted is not None:
                other.problem = None  # try again after a device error
        self._enqueue(other for other in self.workflow.steps if other in chosen)

    def run_quick(self) -> None:
        """Complete the steps that need no Run button: one frame, of no slow operation.

        One that has no preview, such as tracking, brings along the small steps above it.
        """
        possible = self._ready(_is_light)
        quick: set[Node] = {*self._ready(is_quick)}
        for step in reversed(possible):
            if step not in self._cancelled and (step in quick or _has_no_preview(step)):
                quick.update([step, *step.settings.in_effect().inputs])
        self._enqueue(step for step in possible if step in quick - self._cancelled)

    def cancel(self) -> None:
        """Stop the run. Results that were finished are kept."""
        self._cancelled.update(step for step in self.workflow.steps if step.progress is not None)
        if self._running is not None:
            self._running[1].is_cancelled = True
        queue, self._queue = self._queue, []
        for step in queue:
            self._set_progress(step, None)

    def collect(self) -> None:
        """Hand what the worker has finished to the steps, and start what comes next."""
        for task in self.worker.take_finished():
            if self._pending.get(task.slot) is task:
                del self._pending[task.slot]
            task.finish(task)
        if self._running is not None and self._running[0] in self.workflow.steps:
            self._set_progress(self._running[0], self._fraction)
        self._start_next()

    def wait(self) -> None:
        """Collect until all work is done, for callers without an event loop."""
        while self.is_busy:
            self.worker.wait()
            self.collect()

    def _ready(self, qualifies: Callable[[Step], bool]) -> list[Step]:
        """The steps that qualify, and read only complete results and each other."""
        found: list[Step] = []
        for step in self.workflow.steps:
            inputs = [node for node in step.settings.in_effect().inputs if node not in found]
            if qualifies(step) and all(n.plan and n.plan.result is not None for n in inputs):
                found.append(step)
        return found

    def _needs_preview(self, step: Step, view: View) -> bool:
        plan = step.wanted
        if plan is None or step.is_complete or step.problem or plan.kind.layer is None:
            return False
        if step.preview and step.answers(step.preview) and step.preview.view == view:
            return False
        return not waits_for_run(plan) and voxels_in_view(plan, view) <= _MOST_QUICK_VOXELS

    def _probe_tasks(self, probe: Probe, view: View) -> list[Task]:
        plan = probe.step.wanted
        if plan is None or waits_for_run(plan) or 0 in plan.image.shape:
            return []
        frame = {letter: at for letter, at in view.items() if letter not in SPATIAL_LETTERS}
        question = (plan.key, tuple(frame.items()))
        if probe.answered == question:
            return []

        def finish(task: Task) -> None:
            if probe in self.probes and not (task.is_cancelled or task.problem):
                probe.answered = question
                probe.tell(task.value)

        return [Task(probe, question, "", lambda e: probe.ask(e.inspect(plan, frame)), finish)]

    def _finish_preview(
        self, step: Step, plan: Plan, view: View, asked_at: float, task: Task
    ) -> None:
        if step not in self.workflow.steps or step.is_complete:
            return
        if task.value is None:
            self._fail(step, plan, task)
            return
        step.seconds = time.monotonic() - asked_at
        is_whole = task.value.shape == plan.image.shape if plan.has_pixels else _is_one_piece(plan)
        if is_whole and step.frozen is None:
            self.workflow.accept(step, Outcome.of(plan, task.value))
        else:
            step.preview = Outcome.of(plan, task.value, view)
            self.workflow.notify("preview", step)

    def _enqueue(self, steps: Iterable[Step]) -> None:
        running = self._running[0] if self._running and not self._running[1].is_cancelled else None
        wanted = {*self._queue, *[step for step in steps if not step.is_complete]} - {running}
        self._queue = [step for step in self.workflow.steps if step in wanted]
        for step in self._queue:
            self._set_progress(step, 0.0)
        self._start_next()

    def _start_next(self) -> None:
        while self._running is None and self._queue:
            step = self._queue.pop(0)
            plan = step.wanted
            is_needed = step.is_painted or not step.is_complete
            if plan and is_needed and plan.has_all_inputs:
                work = partial(Evaluator.complete, plan=plan, report=self._report)
                finish = partial(self._finish_run, step, plan)
                self._running = (step, Task((step, "run"), plan.key, step.name, work, finish))
                self._fraction = 0.0
                self.worker.run(self._running[1], self.workflow.keys())
            else:
                self._set_progress(step, None)

    def _finish_run(self, step: Step, plan: Plan, task: Task) -> None:
        self._running = None
        if step not in self.workflow.steps:
            return
        waited = time.monotonic() - self._queued_at.get(step, time.monotonic())
        if step not in self._queue:
            self._set_progress(step, None)
        is_needed = step.is_painted or not step.is_complete
        if task.value is not None and is_needed and not task.is_cancelled:
            step.seconds = waited
            self.workflow.accept(step, Outcome.of(plan, task.value))
        else:
            self._fail(step, plan, task)

    def _fail(self, step: Step, plan: Plan, task: Task) -> None:
        if step.preview is not None and step.preview.key is None:
            step.preview = None  # an interim result of a run that did not end
        if task.problem and step.wanted is not None and step.wanted.key == plan.key:
            step.problem = task.problem
        self.workflow.notify("status", step)

    def _report(self, fraction: float) -> None:
        self._fraction = fraction
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            self._reported = time.monotonic()
            self._wake()

    def _set_progress(self, step: Step, progress: float | None) -> None:
        if progress is None:
            self._queued_at.pop(step, None)
        else:
            self._queued_at.setdefault(step, time.monotonic())
        if step.progress != progress:
            step.progress = progress
            self.workflow.notify("status", step)

    def _on_event(self, event: Event, node: Node) -> None:
        if event in ("planned", "removed") and isinstance(node, Step):
            self._cancelled.discard(node)
        if event in ("edited", "painted", "removed"):
            # What was asked for is no longer what the user sees in the controls.
            affected = {node, *self.workflow.below([node])}
            for step in [step for step in self._queue if step in affected]:
                self._queue.remove(step)
                self._set_progress(step, None)
        if self._running is not None and node is self._running[0]:
            step, task = self._running
            # A preview that shows the whole image counts as the result, and makes the run needless.
            is_done = event == "result" and step.is_complete
            if is_done or event == "painted" or step.wanted is None or step.wanted.key != task.key:
                task.is_cancelled = True


def waits_for_run(plan: Plan) -> bool:
    """Whether slow work stands between this plan and the results that exist."""
    return any(map(_is_slow, plan.unfinished()))


def _is_slow(plan: Plan) -> bool:
    missing = [name for name, other in plan.inputs.items() if other.result is None]
    reads_much = plan.operation.has_estimates and voxels_in_view(plan, {}) > _MOST_QUICK_VOXELS
    return plan.operation.is_slow or reads_much or any(map(plan.needs_result_of, missing))


def is_quick(step: Step) -> bool:
    return step.wanted is not None and _is_light(step) and _is_one_piece(step.wanted)


def _is_one_piece(plan: Plan) -> bool:
    """Whether any of its result takes about as long as all of it."""
    return frames_of(plan) == 1 or plan.operation.has_estimates


def _has_no_preview(step: Step) -> bool:
    plan = step.wanted
    return plan is not None and is_quick(step) and (not plan.has_pixels or waits_for_run(plan))


def _is_light(step: Step) -> bool:
    plan = step.wanted
    if plan is None or step.problem or step.frozen or step.declaration.is_slow:
        return False
    return voxels_in_view(plan, {}) <= _MOST_QUICK_VOXELS


def frames_of(plan: Plan) -> int:
    """How many frames a complete result takes."""
    if plan.job is not None and not plan.is_rearrangement:
        return plan.job.frames.frames
    lengths = zip(plan.axes, plan.image.shape, strict=True)
    return math.prod(length for letter, length in lengths if letter not in SPATIAL_LETTERS)
