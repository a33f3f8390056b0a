"""The one declaration of an operation, from which everything else about it follows."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...engine import DeviceArray
from ..axes import spatial_axes
from ..progress import Progress
from ..tiling.boxes import Box
from .parameters import REQUIRED, Callback, Parameter

if TYPE_CHECKING:
    from ..tiling.volumes import Volume

Kind = Literal["image", "mask", "labels", "number", "table"]
Menu = Literal["filter", "segment", "transform", "measure"]


@dataclass(frozen=True)
class Layout:
    """All that is known of one volume without touching its pixels. It covers spatial axes only."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]  # on the device
    axes: str
    spacing: tuple[float, ...] | None = None
    origin: tuple[float, ...] | None = None
    kind: Kind = "image"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def holding(self, kind: Kind, dtype: DTypeLike) -> "Layout":
        """The same grid with other values on it."""
        return Layout(self.shape, np.dtype(dtype), self.axes, self.spacing, self.origin, kind)


@dataclass(frozen=True)
class Tile:
    """What `Operation.compute` is given.

    Attributes
    ----------
    data
        The input's voxels in `source`. It must not be changed.
    source
        The box that `Operation.region` asked for.
    target
        The box of the output to return.
    statistics, merged
        What `Operation.statistics` returned, and this tile's share of `Operation.merge`'s
        answer. `merged` is None when the tile is the whole output.
    companion
        The same box of the second image, where the operation has a `Companion` parameter.
    """

    data: DeviceArray
    source: Box
    target: Box
    progress: Progress
    statistics: Any = None
    merged: Any = None
    companion: DeviceArray | None = None

    def crop(self, array: DeviceArray) -> DeviceArray:
        """The target's part of an array that covers the source box."""
        if self.source == self.target:
            return array
        return array[self.target.within(self.source).slices]


class Operation:
    """Subclass this, list the parameters as class attributes, and pass the class to `declare`.

    An instance is one checked call on one volume's layout; making it does no device work. Equal
    calls share one, so it never changes after `prepare`. Of the five parts (`describe`,
    `statistics`, `region`, `compute` and `merge`), only `compute` has no default. The class's
    docstring becomes the function's.
    """

    title: ClassVar[str]
    menu: ClassVar[Menu]
    # The name of the first argument, such as "image", "mask" or "labels". With None there is no
    # input: `source` is empty, with an axis for each entry of `spacing`.
    takes: ClassVar[str | None] = "image"
    positional: ClassVar[tuple[str, ...]] = ()  # the other parameters are keyword-only
    uses_spacing: ClassVar[bool] = False  # its result depends on `spacing`, though it has no Size
    # Values that a live workflow always has: widgets leave them out, and recordings state them.
    fixed_in_workflows: ClassVar[Mapping[str, Any]] = {}
    is_slow: ClassVar[bool] = False  # a widget waits for its Run button

    name: ClassVar[str]
    parameters: ClassVar[dict[str, Parameter[Any]]]

    def __init_subclass__(cls) -> None:
        cls.name = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        found: dict[str, Parameter[Any]] = {}
        for owner in cls.__mro__:
            for name, value in vars(owner).items():
                if isinstance(value, Parameter) and getattr(cls, name) is value:
                    found[name] = value
        cls.parameters = {name: found[name] for name in cls.positional} | found

    def __init__(
        self, source: Layout, values: Mapping[str, Any], spacing: tuple[float, ...] | None = None
    ) -> None:
        self.source = source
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

    def prepare(self) -> None:
        """Check the parameters against each other, and work out what the parts share."""

    def describe(self) -> Layout:
        """The output's layout. By default, float32 on the input's grid."""
        return self.source.holding("image", np.float32)

    def statistics(self, volume: "Volume") -> Any:
        """Values gathered over ``volume.tiles()`` before any tile is computed.

        They are the result itself where the output's kind is ``"number"``.
        """
        return None

    def region(self, target: Box) -> Box:
        """The input box needed for an output box. What sticks out of the image wraps around."""
        return target if self.takes else Box.whole(self.source.shape)

    def compute(self, tile: Tile) -> DeviceArray:
        """Launch the kernels for one tile, and return the voxels of ``tile.target``."""
        raise NotImplementedError

    def survey(self, tile: Tile) -> Any:
        """What `merge` needs to know of a tile, as host data."""
        raise NotImplementedError

    def merge(self, targets: Sequence[Box], surveys: Sequence[Any]) -> Sequence[Any]:
        """For an output that no halo can bound: what each tile needs to agree with the others.

        The targets are a grid that covers the output, in C order. Every tile is surveyed, the
        surveys are merged, and then each tile is computed with its share as ``tile.merged``.
        """
        raise NotImplementedError

    def tabulate(self, targets: Sequence[Box], surveys: Sequence[Any]) -> dict[str, NDArray[Any]]:
        """What takes the place of `merge` and `compute` where the output's kind is ``"table"``.

        Such an output is described on the input's grid. An empty input has no surveys.
        """
        raise NotImplementedError

    def scratch(self, source: Box, target: Box) -> list[int]:
        """The bytes of each buffer that a tile holds at its peak, besides input and output."""
        return []

    @classmethod
    def axes_together(cls, axes: str, values: Mapping[str, Any]) -> str:
        """The axes of one volume, in array order. All others are looped over."""
        return spatial_axes(axes)

    @classmethod
    def adjustable(cls) -> dict[str, Parameter[Any]]:
        """The parameters that a widget offers."""
        return {
            name: parameter
            for name, parameter in cls.parameters.items()
            if not (isinstance(parameter, Callback) or name in cls.fixed_in_workflows)
        }

    @classmethod
    def merges(cls) -> bool:
        return cls.merge is not Operation.merge
