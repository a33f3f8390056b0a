"""Parameters that take further data. In a workflow, each reads a layer or another step."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...engine.array.foreign import is_from, to_host
from ..axes import is_number
from .layout import Form, Layout
from .parameters import Context, Parameter, Value
from .tables import check_columns

# As an input's `start`: the image that the first input was made from.
ORIGINAL_IMAGE: Any = object()


class Input(Parameter[Value]):
    """The base of all inputs. `form` says which results it can read."""

    form: ClassVar[Form] = "pixels"
    annotation = "ArrayLike"


class ImageInput(Input[Any]):
    """An image on the first one's grid, which is looped over and tiled along with it.

    The two are matched by axis letter, and one that lacks a looped axis serves at all its
    positions. The operation holds the `Layout`, and finds the pixels in ``tile.inputs``.

    Parameters
    ----------
    or_number
        Accept a number too, and hold it as it is.
    together
        Letters that are not looped over where the first input lacks them. They come first in the
        layout, and every tile has all their positions.
    """

    def __init__(
        self, default: Any, doc: str, *, or_number: bool = False, together: str = ""
    ) -> None:
        super().__init__(default, doc)
        self.or_number, self.together = or_number, together
        self.annotation = "ArrayLike | float" if or_number else "ArrayLike"

    @property
    def allowed(self) -> str:
        return f"{'a number or ' if self.or_number else ''}an image with the first one's grid"

    def check(self, value: Any, call: Context) -> Any:
        if isinstance(value, Layout):
            return value
        if not (self.or_number and (is_number(value) or isinstance(value, bool | np.bool_))):
            raise self.refusal(value, TypeError)
        return np.asarray(value).item()


class MoreImages(Input[tuple[Layout, ...]]):
    """Any number of images, which the function takes as ``*args``. Each is as an `ImageInput`."""

    def __init__(self, doc: str) -> None:
        super().__init__((), doc)

    @property
    def allowed(self) -> str:
        return "images with the first one's grid"

    def check(self, value: Any, call: Context) -> tuple[Layout, ...]:
        if not (isinstance(value, list | tuple) and all(isinstance(v, Layout) for v in value)):
            raise self.refusal(value, TypeError)
        return tuple(value)


class SmallImage(Input[NDArray[np.float64]]):
    """An array that is used whole, such as a PSF. An `Image` may have one for each channel."""

    noun: ClassVar[str | None] = None  # what warnings call it, if it must match the image's voxels

    def cautions(self, array: NDArray[Any]) -> list[str]:
        """What is doubtful about one frame's array, in sentences."""
        return []

    @property
    def allowed(self) -> str:
        return "a non-empty array of finite numbers, with one axis for each spatial axis"

    def check(self, value: Any, call: Context) -> NDArray[np.float64]:
        array = to_host(value)
        if array.dtype.kind not in "biuf":
            raise self.refusal(value, TypeError)
        if array.ndim != call.source.ndim or array.size == 0:
            raise ValueError(f"{self.refusal(array)}; those axes are {call.source.axes}")
        if not np.isfinite(array).all():
            raise ValueError(f"{self.name} must be finite, but it holds NaN or infinity")
        return array.astype(np.float64, order="C")


class TableInput(Input[Any]):
    """A pandas table that is used whole. `RowsByFrame` finds the rows that a tile needs.

    Parameters
    ----------
    columns
        Those that it must have.
    may_have_more_axes
        Accept rows along looped axes that the images lack, such as spots of each channel.
    """

    form = "rows"
    annotation = "DataFrame"

    def __init__(
        self,
        default: Any,
        doc: str,
        *,
        columns: Sequence[str] = (),
        may_have_more_axes: bool = False,
    ) -> None:
        super().__init__(default, doc)
        self.columns, self.may_have_more_axes = list(columns), may_have_more_axes

    @property
    def allowed(self) -> str:
        return "a pandas table"

    def check(self, value: Any, call: Context) -> Any:
        if not is_from(value, "pandas", "DataFrame"):
            raise self.refusal(value, TypeError)
        if not value.columns.is_unique:
            twice = value.columns[value.columns.duplicated()][0]
            raise ValueError(f"{self.name} must not have two columns named {twice!r}")
        check_columns(self.name, value, self.columns)
        return value


class Column(Parameter[str]):
    """The name of a column of numbers in the operation's `table`, which is declared before it."""

    annotation = "str"

    def __init__(self, default: Any, doc: str, *, unset: str = "") -> None:
        super().__init__(default, doc)
        self.hint = unset  # what None means

    @property
    def allowed(self) -> str:
        return "the name of a column of numbers"

    def check(self, value: Any, call: Any) -> str:
        if not isinstance(value, str):
            raise self.refusal(value, TypeError)
        if value not in (names := self.choices(call.table)):
            raise ValueError(f"{self.refusal(value)}; those are {', '.join(map(repr, names))}")
        return value

    @staticmethod
    def choices(table: Any) -> list[str]:
        return [name for name, dtype in table.dtypes.items() if dtype.kind in "biuf"]
