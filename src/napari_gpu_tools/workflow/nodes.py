"""What a live workflow is made of: sources that hold data, and steps that compute it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..execution import Image, Operation
from .plans import Plan

# The position along each axis that is not in view, by its letter.
View = Mapping[str, int]


class Node:
    """Something that a step can take as input.

    Attributes
    ----------
    plan
        What the steps below it read, or None while `problem` says why there is nothing.
    is_painted
        Whether its pixels were changed by hand, which cannot be replayed.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.plan: Plan | None = None
        self.problem: str | None = None
        self.is_painted = False

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class Source(Node):
    """Data from outside the workflow, as an `Image` with its axes and calibration."""

    image: Image | None = None


@dataclass(frozen=True, eq=False)
class Settings:
    """All that the user chose for a step.

    Attributes
    ----------
    values
        As a Python caller would pass them, except that a second input is a `Node`.
    in_units
        Whether sizes are in the input's units, as with ``spacing=image.spacing``.
    grid
        The node whose calibration the result takes, after resampling onto it.
    """

    source: Node | None
    values: Mapping[str, Any] = field(default_factory=dict)
    in_units: bool = False
    grid: Node | None = None

    @property
    def inputs(self) -> list[Node]:
        candidates = (self.source, *self.values.values(), self.grid)
        return [node for node in candidates if isinstance(node, Node)]


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of a plan: a complete result, or the part of it that `view` shows.

    `value` is a NumPy array with the axes of `image`, a number or a table. In a preview, the
    axes that are not in view have length 1.
    """

    key: Hashable
    image: Image
    kind: str
    root: Image
    value: Any
    view: View

    @classmethod
    def of(cls, plan: Plan, value: Any, view: View | None = None) -> "Outcome":
        return cls(plan.key, plan.image, plan.kind, plan.root, value, view or {})


class Step(Node):
    """One operation on other nodes.

    Attributes
    ----------
    wanted
        The plan that `settings` ask for. It is also `plan`, unless the result was painted on or
        has lost its input.
    result, preview
        The last complete result and the last preview, which may be out of date.
    progress
        The fraction done while the complete result is queued or computed, else None.
    callbacks
        Functions for the operation's `Callback` parameters. They run on the worker's thread.
    """

    def __init__(self, name: str, declaration: type[Operation], settings: Settings) -> None:
        super().__init__(name)
        self.declaration, self.settings = declaration, settings
        self.wanted: Plan | None = None
        self.frozen: Plan | None = None
        self.result: Outcome | None = None
        self.preview: Outcome | None = None
        self.progress: float | None = None
        self.seconds: float | None = None
        self.callbacks: dict[str, Any] = {}

    @property
    def is_complete(self) -> bool:
        """Whether `result` is what the settings ask for."""
        return self.answers(self.result)

    def answers(self, outcome: Outcome | None) -> bool:
        return outcome is not None and self.wanted is not None and outcome.key == self.wanted.key
