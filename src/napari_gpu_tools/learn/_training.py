"""The loop that trains a network: its schedule, its reports and its end."""

import math
import traceback
from collections.abc import Callable
from typing import Protocol

from ..engine import current_runtime, pinned_to
from ..execution.progress import reporting
from .model import Model

STEPS_PER_REPORT = 20
Callback = Callable[[int, float, Model], object]


class Trainer(Protocol):
    warm_up_steps: int

    def step(self, number: int, share: float) -> None:
        """Learn from one batch, at this share of the full rate, without waiting for the device."""

    def take_loss(self) -> float:
        """The mean since this was last asked."""

    def model(self) -> Model: ...


def train(
    make: Callable[[], Trainer],
    title: str,
    steps: int,
    callback: Callback | None,
    progress: bool | Callable[[float], object] | None,
) -> Model:
    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a callable, not {callback!r}")
    try:
        with pinned_to(current_runtime()), reporting(progress, title) as report:
            return _run(make(), steps, callback, report)
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # a kept traceback must hold no device memory
        raise


def steps_per_report(steps: int) -> int:
    """More in a long training, where each report's wait for the device would add up."""
    return STEPS_PER_REPORT * max(steps // (100 * STEPS_PER_REPORT), 1)


def _run(
    trainer: Trainer, steps: int, callback: Callback | None, report: Callable[[float], object]
) -> Model:
    period = steps_per_report(steps)
    for step in range(1, steps + 1):
        # The rate rises while Adam learns the gradients' sizes, and then falls along a cosine.
        rising = min(step / trainer.warm_up_steps, 1)
        trainer.step(step, rising * math.cos(math.pi / 2 * (step - 1) / steps) ** 2)
        if step % period == 0 or step == steps:
            if not math.isfinite(loss := trainer.take_loss()):
                raise ValueError(
                    f"The training diverged: its loss is {loss} at step {step}. Try another seed."
                )
            report(step / steps)
            if callback is not None and callback(step, loss, trainer.model()):
                break
    return trainer.model()
