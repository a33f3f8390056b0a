"""Imaris 5.5 and later, which is HDF5, through h5py."""

from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..stored import Stored
from .pixels import Planes, Position, Window
from .reader import Reader

_TILE = {"Z": 16, "Y": 1024, "X": 1024}  # whole numbers of the chunks that Imaris writes


class ImarisReader(Reader):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        import h5py

        super().__init__(path, stack)
        self._file = stack.enter_context(h5py.File(path, "r", locking=False))
        if "DataSet" not in self._file:
            raise ValueError("it is HDF5, but holds no Imaris image")
        self._endings = [""]  # further images are DataSet1, DataSet2 and so on
        while f"DataSet{len(self._endings)}" in self._file:
            self._endings.append(str(len(self._endings)))

    def names(self) -> list[None]:
        return [None] * len(self._endings)

    def read(self, index: int) -> Stored:
        levels = _numbered(self._file[f"DataSet{self._endings[index]}"], "ResolutionLevel")
        info = self._file[f"DataSetInfo{self._endings[index]}"]
        finest = _planes(levels[0], "YX")
        stored = finest.stored()
        stored.levels = [_planes(level, finest.axes) for level in levels[1:]]
        lengths = dict(zip(finest.axes, finest.shape, strict=True))
        image = info["Image"]
        # The extents run from edge to edge.
        sizes = {
            letter: (
                float(_text(image, f"ExtMax{n}") or 0) - float(_text(image, f"ExtMin{n}") or 0)
            )
            / lengths[letter]
            for n, letter in enumerate("XYZ")
            if letter in lengths
        }
        stored.calibrate(sizes, _text(image, "Unit") or "um")
        names = [_text(info.get(f"Channel {c}"), "Name") for c in range(lengths.get("C", 1))]
        stored.name_channels([name.replace("(name not specified)", "") for name in names])
        frames = range(lengths.get("T", 0))
        stamps = [_text(info.get("TimeInfo"), f"TimePoint{t + 1}") for t in frames]
        if all(stamps):
            times = [datetime.fromisoformat(stamp) for stamp in stamps]
            stored.set_times([(time - times[0]).total_seconds() for time in times])
        return stored


def _planes(level: Any, keep: str) -> Planes:
    frames = _numbered(level, "TimePoint")
    channels = _numbered(frames[0], "Channel")
    # The arrays are padded to whole chunks.
    volume = {letter: int(_text(channels[0], f"ImageSize{letter}")) for letter in "ZYX"}

    def fetch(at: Position, window: Window) -> Any:
        return frames[at["T"]][f"Channel {at['C']}/Data"][tuple(window.values())]

    lengths = {"T": len(frames), "C": len(channels)} | volume
    dtype = np.result_type(*[channel["Data"].dtype for channel in channels])
    return Planes(lengths, dtype, "ZYX", fetch, _TILE, keep)


def _numbered(group: Any, word: str) -> list[Any]:
    return [group[f"{word} {n}"] for n in range(sum(name.startswith(word) for name in group))]


def _text(group: Any, name: str) -> str:
    """An attribute, which Imaris stores as an array of single characters."""
    value = "" if group is None else group.attrs.get(name, "")
    text = value if isinstance(value, str) else np.asarray(value).tobytes().decode(errors="replace")
    return text.strip("\0 ")
