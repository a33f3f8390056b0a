"""The one declaration of an operation, from which everything else about it follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray
from ..axes import spatial_axes
from ..progress import Progress
from ..tiling.boxes import Box
from ..tiling.runs import ONE_FRAME, Run
from .layout import Form, Kind, Layout
from .parameters import REQUIRED, Callback, Parameter

Menu = Literal["filter", "segment", "transform", "measure"]


class Tile(NamedTuple):
    """What `Operation.compute` is given: a box of one frame, or a run of whole frames.

    Attributes
    ----------
    data
        The first input's voxels in `source`. It must not be changed. For an operation that
        `takes_runs`, this, `inputs` and the result have a leading axis of frames.
    source
        The box that `Operation.region` asked for.
    target
        The box of the output to return.
    statistics, merged
        What `Operation.statistics` returned, and this tile's share of `Operation.merge`'s
        answer. `merged` is None when the tile holds whole frames.
    inputs
        The same box of each `ImageInput`, by name.
    """

    data: DeviceArray
    source: Box
    target: Box
    progress: Progress
    statistics: Any = None
    merged: Any = None
    inputs: Mapping[str, DeviceArray] = MappingProxyType({})
    run: Run = ONE_FRAME

    def crop(self, array: DeviceArray) -> DeviceArray:
        """The target's part of an array that covers the source box."""
        if self.source == self.target:
            return array
        return array[..., *self.target.within(self.source).slices]


@dataclass(frozen=True)
class Findings:
    """What `Operation.report` is given about a run. Empty frames have no tiles to survey."""

    statistics: Any
    targets: Sequence[Box]
    surveys: Sequence[Any]
    run: Run = ONE_FRAME


@dataclass(frozen=True)
class Rows:
    """A run's part of a table.

    Attributes
    ----------
    frames
        Each row's frame, counted from the run's first.
    lengths
        Of further looped axes, whose columns come first in `columns`.
    spacing
        The steps that its coordinates are in, by axis, if those are not the call's.
    """

    columns: Mapping[str, NDArray[Any]]
    units: Mapping[str, str]
    frames: NDArray[Any] | int = 0
    lengths: Mapping[str, int] = field(default_factory=dict)
    spacing: Mapping[str, float] | None = None


class Operation:
    """Subclass this, list the parameters as class attributes, and pass the class to `declare`.

    An instance is one checked call on one frame's layout; making it does no device work. Equal
    calls share one, so it never changes after `prepare`. The class's docstring becomes the
    function's.
    """

    name: ClassVar[str]  # of the function, and in saved workflows
    title: ClassVar[str]
    menu: ClassVar[Menu]
    synonyms: ClassVar[tuple[str, ...]] = ()  # further words that the picker finds it by
    # The name of the first argument, such as "image", "mask" or "labels". With None there is no
    # input: `source` is empty, with an axis for each entry of `spacing`.
    takes: ClassVar[str | None] = "image"
    reads: ClassVar[Form] = "pixels"  # what the first argument holds
    positional: ClassVar[tuple[str, ...]] = ()  # the other parameters are keyword-only
    # Each result's name and kind; several come back as a named tuple. At most one has pixels: it
    # comes from `compute`, and `describe` may narrow its kind. The rest come from `report`.
    outputs: ClassVar[Mapping[str, Kind]]

    # Capabilities. `declare` refuses a class whose methods do not match them.
    takes_runs: ClassVar[bool] = False  # a tile may be many frames
    has_statistics: bool = False  # `prepare` may switch it off for values that need none
    has_estimates: ClassVar[bool] = False  # it looks at all frames before it computes any
    has_surveys: ClassVar[bool] = False  # `report` or `estimate` wants a `survey` of every tile
    merges: ClassVar[bool] = False  # a frame's tiles must be surveyed and merged to agree
    compares_on_host: ClassVar[bool] = False  # quicker than sending a card the pixels again
    trims: ClassVar[bool] = False  # `describe` gives only a bound on the shape
    uses_spacing: ClassVar[bool] = False  # its result depends on `spacing`, though it has no Size
    uses_calibration: ClassVar[bool] = False  # without `spacing`, it takes an Image's own
    moves_pixels: ClassVar[bool] = False  # its result no longer lies over its input
    is_slow: ClassVar[bool] = False  # a widget waits for its Run button
    # Values that a live workflow always has: widgets leave them out, and recordings state them.
    fixed_in_workflows: ClassVar[Mapping[str, Any]] = {}

    parameters: ClassVar[dict[str, Parameter[Any]]]
    estimates: Any = None  # those of a run's frames, in the copy that computes it

    def __init_subclass__(cls) -> None:
        found: dict[str, Parameter[Any]] = {}
        for owner in cls.__mro__:
            for name, value in vars(owner).items():
                if isinstance(value, Parameter) and getattr(cls, name) is value:
                    found[name] = value
        cls.parameters = {name: found[name] for name in cls.positional} | found

    def __init__(
        self, source: Layout, values: Mapping[str, Any], spacing: tuple[float, ...] | None = None
    ) -> None:
        self.source, self._given_values = source, values
        self.given_spacing = spacing
        self.spacing = spacing or (1.0,) * source.ndim  # the caller's units for each pixel
        for unknown in values.keys() - self.parameters.keys():
            raise TypeError(
                f"{self.name} has no parameter {unknown!r}; it has {', '.join(self.parameters)}"
            )
        for name, parameter in self.parameters.items():
            value = values.get(name, parameter.default)
            if value is REQUIRED:
                raise TypeError(f"{self.name} needs {name}: {parameter.allowed}")
            is_omitted = value is None and parameter.default is None
            setattr(self, name, None if is_omitted else parameter.check(value, self))
        self.prepare()
        self.output = self.describe()

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process prepares it again, since what `prepare` keeps may not pickle.
        return type(self), (self.source, self._given_values, self.given_spacing)

    def prepare(self) -> None:
        """Check the parameters against each other, and work out what the other methods share."""

    def cautions(self) -> list[str]:
        """What is doubtful about this call, though it can be run, in sentences."""
        return []

    def describe(self) -> Layout:
        """The layout of the output's pixels. By default, float32 on the input's grid.

        An operation that gives no pixels describes the grid on which it is tiled.
        """
        return self.source.holding(Kind.IMAGE, np.float32)

    def statistics(self, *volumes: Any, **named: Any) -> Any:
        """Values gathered over ``volume.tiles()`` before any tile is computed.

        It is passed the first input's `Volume`, and that of each `ImageInput` by its name.
        """
        raise NotImplementedError

    def chosen(self, statistics: Any) -> Mapping[str, Any]:
        """What the parameters that are None stand for, so that a widget can show it.

        `statistics` are those of one frame, or None. Sizes are in the units of `spacing`.
        """
        return {}

    def estimate(self, series: Any) -> Any:
        """Host data that is gathered from a `Series` of all frames, once for all outputs.

        `report` is then called once, with this as the statistics, and its rows bring their own
        looped columns. For an output with pixels it must be an array with the looped axes in
        front. `region` and `compute` find their frames' part of it in `estimates`, and their tiles
        have no further inputs.
        """
        raise NotImplementedError

    def knowing(self, estimates: NDArray[Any]) -> Self:
        """A copy that computes the frames that these are of."""
        known = object.__new__(type(self))  # `copy` would prepare it again
        vars(known).update(vars(self), estimates=estimates)
        return known

    def region(self, target: Box) -> Box:
        """The input box needed for an output box. What sticks out of the image wraps around."""
        return target if self.takes else Box.whole(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        """The bytes of each buffer that a tile holds for one frame, besides input and output."""
        return []

    def compute(self, tile: Tile) -> DeviceArray:
        """Launch the kernels for one tile, and return the voxels of ``tile.target``."""
        raise NotImplementedError

    def compute_on_host(self, pixels: NDArray[Any], statistics: Any, out: NDArray[Any]) -> None:
        """Fill `out` as `compute` would, for a frame on the host that is too large for a card."""
        raise NotImplementedError

    def survey(self, tile: Tile) -> Any:
        """What `merge` or `report` needs to know of a tile, as host data."""
        raise NotImplementedError

    def merge(self, targets: Sequence[Box], surveys: Sequence[Any]) -> Sequence[Any]:
        """For an output that no halo can bound: what each tile needs to agree with the others.

        The targets are a grid that covers one frame, in C order. Every tile is surveyed, the
        surveys are merged, and then each tile is computed with its share as ``tile.merged``.
        """
        raise NotImplementedError

    def report(self, findings: Findings) -> Mapping[str, Any]:
        """The outputs without pixels, by name: a number for each frame, or `Rows` of a table."""
        raise NotImplementedError

    def trim(self, pixels: NDArray[Any]) -> Box:
        """The part of a lone frame's result to return, where its shape depends on the data."""
        raise NotImplementedError

    @classmethod
    def axes_of_plain(cls, shape: Sequence[int]) -> str | None:
        """The letters of an array that comes without any, if those are not the usual ones."""
        return None

    @classmethod
    def axes_together(cls, axes: str, values: Mapping[str, Any]) -> str:
        """The axes of one frame, in array order. All others are looped over."""
        return spatial_axes(axes)

    @classmethod
    def pixel_output(cls) -> str | None:
        return next((name for name, kind in cls.outputs.items() if kind.has_pixels), None)

    @classmethod
    def sizes(cls) -> list[str]:
        """The parameters that are lengths, in pixels or in the units of `spacing`."""
        return [name for name, kind in cls.parameters.items() if kind.is_length]

    @classmethod
    def depends_on_spacing(cls) -> bool:
        return cls.uses_spacing or bool(cls.sizes())

    @classmethod
    def adjustable(cls) -> dict[str, Parameter[Any]]:
        """The parameters that a widget offers."""
        return {
            name: parameter
            for name, parameter in cls.parameters.items()
            if not (isinstance(parameter, Callback) or name in cls.fixed_in_workflows)
        }

    @classmethod
    def suited_to(cls, kind: Kind, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values`, with those replaced that make no sense for an input of this kind."""
        suited = dict(values)
        for name, parameter in cls.parameters.items():
            given = values.get(name, parameter.default)
            if (value := parameter.suited_to(kind, given)) is not given:
                suited[name] = value
        return suited
