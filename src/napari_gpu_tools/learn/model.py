"""What was learnt, as numbers on the host, and the kind of image that it was learnt from."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from . import _model_file as model_file
from ._model_file import Arrays

SUFFIX = ".gtmodel"
MOST_CHANNELS = 64


class Model:
    """What a training gives. It never changes, and holds no device memory.

    `train_denoiser`, `train_classifier`, `train_nuclei` and `load_model` make one, and
    ``model.save(path)`` keeps it. Models with the same content are equal.

    Attributes
    ----------
    kind
        ``"denoiser"``, ``"classifier"`` or ``"nuclei"``.
    axes
        The spatial axes that it takes together.
    channel_count, channels
        How many channels it takes, and their names where those were known.
    spacing, unit
        The voxel size that it was trained at, or None.
    digest
        The SHA-256 of its content.
    """

    kind: ClassVar[str]
    noun: ClassVar[str]  # as messages call it

    def __init__(self, settings: Mapping[str, Any], arrays: Arrays) -> None:
        self._settings = dict(settings)
        self._arrays = {name: np.array(array) for name, array in arrays.items()}
        self.axes: str = self._setting("axes", _are_spatial_axes)
        self.channel_count: int = self._setting("channel_count", whole(1, MOST_CHANNELS))
        names = self._setting("channels", or_none(list_of(_is_text, self.channel_count)))
        spacing = self._setting("spacing", or_none(list_of(is_positive, len(self.axes))))
        self.channels: tuple[str, ...] | None = names and tuple(names)
        self.spacing: tuple[float, ...] | None = spacing and tuple(spacing)
        self.unit: str | None = self._setting("unit", or_none(_is_text))
        self._check()
        self.digest = self._encoded()[-32:].hex()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as one file, whose usual ending is ``.gtmodel``."""
        from ..io.atomic import replacing

        path = Path(path).expanduser()
        if not path.parent.is_dir():
            raise FileNotFoundError(f"Cannot save {path}: there is no folder {path.parent}")
        with replacing(path) as draft:
            draft.write_bytes(self._encoded())

    def _encoded(self) -> bytes:
        return model_file.encode(self.kind, self._settings, self._arrays)

    def _check(self) -> None:
        """Take the kind's own settings, and refuse numbers that its kernels could not run on."""
        raise NotImplementedError

    def _setting(self, name: str, is_valid: Callable[[Any], bool]) -> Any:
        if not is_valid(value := self._settings.get(name)):
            raise ValueError(f"its setting {name!r} cannot be {value!r:.80}")
        return value

    def _array(self, name: str, dtype: Any, shape: tuple[int, ...] | None = None) -> Any:
        """A finite array of this shape, or else of one axis."""
        array = self._arrays.get(name)
        if array is None or array.dtype != dtype or array.shape != (shape or (array.size,)):
            raise ValueError(f"its array {name!r} does not fit its settings")
        if not np.isfinite(array).all():
            raise ValueError(f"its array {name!r} holds NaN or infinity")
        return array

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def _summary(self) -> str:
        channels = f"{self.channel_count} channel{'s' * (self.channel_count > 1)}"
        return f"{self.kind}, {self.axes}, {channels}, {self.digest[:8]}"

    def __repr__(self) -> str:
        return f"Model({self._summary})"


def whole(lowest: int, highest: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is int and lowest <= value <= highest


def list_of(is_item: Callable[[Any], bool], fewest: int, most: int = 0) -> Callable[[Any], bool]:
    lengths = range(fewest, max(fewest, most) + 1)
    return lambda value: type(value) is list and len(value) in lengths and all(map(is_item, value))


def or_none(is_valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: value is None or is_valid(value)


def is_positive(value: Any) -> bool:
    return type(value) is float and 0 < value < math.inf


def _is_text(value: Any) -> bool:
    return type(value) is str


def _are_spatial_axes(value: Any) -> bool:
    return type(value) is str and 0 < len(value) == len(set(value) & set("ZYX"))
