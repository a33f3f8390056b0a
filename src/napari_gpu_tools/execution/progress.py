"""Reporting how far a call has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..engine import listening

_REPEAT_SECONDS = 0.05


class Progress:
    """One stretch of a call's progress. Call it with the fraction of that stretch that is done."""

    def __init__(
        self, report: Callable[[float], None] | None = None, start: float = 0, stop: float = 1
    ) -> None:
        self._report, self._start, self._span = report, start, stop - start

    def __call__(self, fraction: float) -> None:
        if self._report is not None:
            self._report(self._start + self._span * fraction)

    def part(self, index: int, count: int, length: int = 1) -> "Progress":
        """One of `count` equal stretches of this one, or `length` of them in a row."""
        if self._report is None:
            return self
        step = self._span / count
        return Progress(
            self._report, self._start + index * step, self._start + (index + length) * step
        )


SILENT = Progress()


class _Reporter:
    """Never goes backwards, and repeats itself during long steps so that the caller can cancel."""

    def __init__(self, callback: Callable[[float], Any]) -> None:
        self._callback, self._fraction, self._time = callback, 0.0, 0.0

    def report(self, fraction: float) -> None:
        self._fraction, self._time = min(max(self._fraction, fraction), 1.0), time.monotonic()
        self._callback(self._fraction)

    def repeat(self) -> None:
        if time.monotonic() - self._time > _REPEAT_SECONDS:
            self.report(self._fraction)


@contextmanager
def reporting(progress: Any, title: str) -> Iterator[Progress]:
    """Turn the `progress` argument of an operation into a `Progress` that runs from 0 to 1."""
    if progress is None or progress is False:
        yield SILENT
    elif progress is True:
        from tqdm.auto import tqdm

        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        with (
            tqdm(total=1.0, desc=title, bar_format=layout) as bar,
            reporting(lambda fraction: bar.update(fraction - bar.n), title) as stretch,
        ):
            yield stretch
    elif callable(progress):
        reporter = _Reporter(progress)
        reporter.report(0)
        with listening(reporter.repeat):
            yield Progress(reporter.report)
        reporter.report(1)
    else:
        raise TypeError(
            f"progress must be True, or a callable that takes a fraction, not {progress!r}"
        )
