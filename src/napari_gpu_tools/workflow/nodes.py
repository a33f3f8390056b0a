"""What a live workflow is made of: sources that hold data, and steps that compute it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..execution import Image, Kind, Operation
from ..execution.axes import resolve_axes
from ..execution.image import blank
from .plans import Plan, among, replaced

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

    @property
    def is_calibrated(self) -> bool:
        image = None if self.plan is None else self.plan.image
        return image is not None and (image.unit is not None or set(image.spacing or ()) != {1})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class Source(Node):
    """Data from outside the workflow, as an `Image` with its axes and calibration.

    Attributes
    ----------
    lies_on
        For data that has no layer, such as all channels together: the source whose grid it shares.
    is_drawn
        Whether it is regions that were drawn on that source, and so is no file.
    corrected
        The attributes of `image` in which the user has overruled what the file says.
    optics
        For each channel, the arguments of `theoretical_psf` that the file states.
    """

    image: Image | None = None
    channel_of: "ChannelOf | None" = None
    lies_on: "Source | None" = None
    is_drawn = False
    corrected: frozenset[str] = frozenset()
    optics: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class ChannelOf:
    """Says that a source is one channel of a file, as after splitting a layer.

    Attributes
    ----------
    whole
        Stands for the file, and is shared by its channels. While all of those are open, it
        is a source that reads them.
    axis, index, count
        Where C lies among the file's axes, this channel's place along it, and its length.
    """

    whole: Source
    axis: int
    index: int
    count: int
    names: tuple[str, ...] | None = None

    def whole_image(self, own: Image) -> Image:
        """The file's geometry, from that of this channel."""
        at, axes = self.axis, resolve_axes(own.axes, own.shape)
        data = blank((*own.shape[:at], self.count, *own.shape[at:]), own.dtype)
        return replace(own, data=data, axes=f"{axes[:at]}C{axes[at:]}", channels=self.names)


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
    channel
        The one channel of `source` to read, by index or name. With None, all are processed.
    output
        Which of the operation's outputs the step gives. By default, the first.
    is_on
        If not, the steps that read it read its input.
    """

    source: Node | None
    values: Mapping[str, Any] = field(default_factory=dict)
    in_units: bool = False
    grid: Node | None = None
    channel: int | str | None = None
    output: str | None = None
    is_on: bool = True

    @property
    def inputs(self) -> list[Node]:
        return list(filter(None, (self.source, *among(self.values, Node), self.grid)))

    def without(self, old: Node, bypassed: "Settings | None" = None) -> "Settings":
        """No longer reading `old`: but what it read, if it was a step with these settings."""
        new = None if bypassed is None else bypassed.source
        values = replaced(self.values, Node, lambda node: new if node is old else node)
        settings = replace(self, values=values, grid=None if self.grid is old else self.grid)
        if self.source is not old:
            return settings
        channel = None if bypassed is None else bypassed.channel
        return replace(settings, source=new, channel=self.channel if channel is None else channel)

    def in_effect(self) -> "Settings":
        """Reading past the steps that are switched off."""
        for node in self.inputs:
            if isinstance(node, Step) and not node.settings.is_on:
                return self.without(node, node.settings).in_effect()
        return self


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of a plan: a complete result, or the part of it that `view` shows.

    `value` is a NumPy array with the axes of `image`, a number or a table. In a preview, the
    axes that are not in view have length 1.
    """

    key: Hashable
    image: Image
    kind: Kind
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
    seconds
        How long the user waited for the last result or preview.
    callbacks
        Functions for the operation's `Callback` parameters. They run on the worker's thread.
    is_saved
        Whether the workflow file that it came from saves its result. None for any other step.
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
        self.is_saved: bool | None = None

    @property
    def is_complete(self) -> bool:
        """Whether `result` is what the settings ask for."""
        return self.answers(self.result)

    def answers(self, outcome: Outcome | None) -> bool:
        return outcome is not None and self.wanted is not None and outcome.key == self.wanted.key


def chain_of(node: Node | None) -> list[Node]:
    """The node, its first input, and so on up."""
    chain = []
    while node is not None:
        chain.append(node)
        node = node.settings.source if isinstance(node, Step) else None
    return chain


def file_of(node: Any) -> Any:
    """What stands for a node's file: itself, unless it is a source that holds one channel of it."""
    return node.channel_of.whole if isinstance(node, Source) and node.channel_of else node
