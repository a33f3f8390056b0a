"""How a run stands, in words for the command line and the dock."""

from collections.abc import Sequence

from .outcome import Outcome
from .stems import short_names

_MOST_WARNINGS = 5


class Report:
    """Made from the outcomes of a run's images as they are when it starts.

    Attributes
    ----------
    resumed
        How many images an earlier run had done.
    passed_over
        Lines on what was found beside the images.
    outcomes
        Those that this run has finished.
    warnings, errors
        Of the folder as a whole. They are known when the run has ended.
    """

    def __init__(self, images: Sequence[Outcome], passed_over: list[str], overwrites: bool) -> None:
        self.total = len(images)
        self.resumed = sum(image.status == "done" for image in images)
        self.passed_over = passed_over
        self.noun = "image" if any(i.joined or i.series is not None for i in images) else "file"
        self.outcomes: list[Outcome] = []
        self.warnings: list[str] = []
        self.errors: list[str] = []
        self.was_cancelled = False
        self._names, self._overwrites = short_names(images), overwrites

    @property
    def finished(self) -> int:
        return self.resumed + len(self.outcomes)

    @property
    def has_failed(self) -> bool:
        return bool(self.errors) or any(outcome.error for outcome in self.outcomes)

    @property
    def closing_remarks(self) -> list[str]:
        lines = [f"Warning: {warning}" for warning in self.warnings[:_MOST_WARNINGS]]
        if (more := len(self.warnings) - _MOST_WARNINGS) > 0:
            lines.append(f"Warning: and {more} more")
        return lines + [f"Error: {error}." for error in self.errors]

    def remarks(self, outcome: Outcome) -> list[str]:
        name = self._names[outcome.path]
        name = name if outcome.series is None else f"{name} (series {outcome.series})"
        name = name if name.isprintable() else repr(name)
        lines = [f"Warning: {name}: {warning}" for warning in outcome.warnings]
        return lines + ([f"Failed: {name}: {outcome.error}"] if outcome.error else [])

    def __str__(self) -> str:
        failed = sum(outcome.status == "failed" for outcome in self.outcomes)
        text = f"{self.finished - failed} of {self.total} {self.noun}{'s' * (self.total != 1)} done"
        text += f" ({self.resumed} by an earlier run)" if self.resumed else ""
        text += f", {failed} failed." if failed else "."
        again = "again without --overwrite" if self._overwrites else "again"
        return f"Stopped: {text} Run it {again} to go on." if self.was_cancelled else text
