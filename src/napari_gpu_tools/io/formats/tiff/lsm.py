"""Zeiss LSM. Each stage position and tile is a series."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ...optics import channel_optics
from ...stored import Stored
from ..pixels import Planes, Position, Window, recorded_part
from ..reader import Reader
from .checks import check_chain, check_page

_POSITIONS = "MP"  # tiles of a mosaic, and stage positions


class LsmReader(Reader):
    def __init__(self, path: Path, stack: ExitStack, tiff: Any) -> None:
        super().__init__(path, stack)
        check_chain(tiff)
        self._info, self._series = tiff.lsm_metadata, tiff.series[0]  # the other is thumbnails
        axes, shape = self._series.get_axes(False), self._series.get_shape(False)
        # Each page holds the last axes.
        split = next(
            at for at in range(len(axes)) if math.prod(shape[at:]) == self._series.keyframe.size
        )
        split = max(split, len(axes) - len(axes.lstrip(_POSITIONS)))
        self._outer = dict(zip(axes[:split], shape, strict=False))
        self._inner = dict(zip(axes[split:], shape[split:], strict=True))

    def names(self) -> list[None]:
        return [None] * math.prod([self._outer.get(letter, 1) for letter in _POSITIONS])

    def read(self, index: int) -> Stored:
        lengths = {a: n for a, n in self._outer.items() if a not in _POSITIONS}
        return self._read(lengths, index * math.prod(lengths.values()))

    def read_positions(self) -> Stored | None:
        return None if self.path.suffix.lower() == ".lsm" else self._read(self._outer, 0)

    def _read(self, outer: dict[str, int], first: int) -> Stored:
        pages, info = list(self._series.pages), self._info
        numbers = first + np.arange(math.prod(outer.values())).reshape(list(outer.values()))
        lengths, notes = recorded_part(np.asarray(numbers < len(pages)), "".join(outer))
        for page in pages:
            check_page(page)

        def fetch(at: Position, window: Window) -> Any:
            number, shape = numbers[tuple(at.values())], list(self._inner.values())
            block = pages[number].asarray() if number < len(pages) else np.zeros(shape)
            return block.reshape(shape)[tuple(window.values())]

        planes = Planes(lengths | self._inner, self._series.dtype, "".join(self._inner), fetch)
        stored = planes.stored()
        stored.notes += notes
        stored.calibrate({a: info[f"VoxelSize{a}"] for a in "ZYX" if a in stored.axes}, "m")
        stored.name_channels(info.get("ChannelColors", {}).get("ColorNames", []))
        lens = info.get("ScanInformation", {}).get("Objective")
        stored.optics = [
            channel_optics(objective=lens, emission=1e9 * np.mean(band), mode="confocal")
            for band in info.get("ChannelWavelength", [0])
        ]
        stamps = info.get("TimeStamps", [])
        is_one_each = len(stamps) == info["DimensionTime"]
        stored.set_times(stamps if is_one_each else [], info.get("TimeIntervall"))
        return stored
