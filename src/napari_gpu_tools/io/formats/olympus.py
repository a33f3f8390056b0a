"""Olympus FluoView's OIB and OIF, through oiffile. Both are settings and a TIFF for each plane."""

import re
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from ..stored import Stored
from .pixels import Planes, Position, Window, recorded_part
from .reader import Reader

_FOLDER_SUFFIX = ".files"
_PLANE_NAME = re.compile(r"s_((?:[A-Z]\d+)+)\.tif")  # such as s_C001Z003T002.tif


def main_file_of(path: Path) -> Path:
    """The OIF whose folder of planes holds `path`, or else `path`."""
    if not path.parent.name.lower().endswith(f".oif{_FOLDER_SUFFIX}"):
        return path
    main = path.parent.with_suffix("")
    return main if main.is_file() else path


class OlympusReader(Reader):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        import oiffile

        super().__init__(path, stack)
        self._file: Any = stack.enter_context(oiffile.OifFile(path))
        self._settings = self._file.mainfile
        axes = [self._settings.get(f"Axis {n} Parameters Common", {}) for n in range(9)]
        self._axes = {axis.get("AxisCode"): axis for axis in reversed(axes)}

    def files(self) -> list[Path]:
        return [self.path] if self._file.is_oib else [self.path, *self._parts()]

    def read(self, index: int) -> Stored:
        outer, names = self._plane_names()
        numbers = np.array(list(names))
        counts = [int(self._axes.get(a, {}).get("MaxSize") or 0) * (a != "C") for a in outer]
        present = np.zeros(np.maximum(numbers.max(axis=0) + 1, counts), bool)
        present[tuple(numbers.T)] = True
        lengths, notes = recorded_part(present, outer)
        first = self._file.asarray(next(iter(names.values())))

        def fetch(at: Position, window: Window) -> Any:
            name = names.get(tuple(at.values()))
            plane = np.zeros_like(first) if name is None else self._file.asarray(name)
            return plane[tuple(window.values())]

        # The rows of a line scan are times or depths.
        rows = str(self._settings.get("Axis Parameter Common", {}).get("AxisOrder", "XY"))[1:2]
        inner = (rows if rows in ("T", "Z") and rows not in outer else "Y") + "X"
        lengths |= dict(zip(inner, first.shape, strict=True))
        stored = Planes(lengths, first.dtype, inner, fetch).stored()
        stored.notes += notes
        self._describe(stored, lengths)
        return stored

    def _parts(self) -> list[Path]:
        return list(self.path.with_name(self.path.name + _FOLDER_SUFFIX).glob("*.tif"))

    def _plane_names(self) -> tuple[str, dict[tuple[int, ...], str]]:
        """The letters in the planes' names, and the name at each position along them."""
        # oiffile's own list takes the folder's name for a pattern, and misses "cells [2].oif".
        held = (
            self._file.glob() if self._file.is_oib else [str(p.absolute()) for p in self._parts()]
        )
        found = {
            name: {letter: int(n) - 1 for letter, n in re.findall(r"([A-Z])(\d+)", match[1])}
            for name in held
            if (match := _PLANE_NAME.fullmatch(PurePath(name).name))
        }
        if not found:
            raise ValueError("it holds no planes")
        letters = sorted({letter for at in found.values() for letter in at})
        outer = "".join(sorted(letters, key="TCZ".find))
        return outer, {
            tuple([at[letter] for letter in outer]): name
            for name, at in found.items()
            if len(at) == len(outer)
        }

    def _describe(self, stored: Stored, lengths: dict[str, int]) -> None:
        plane = self._settings.get("Reference Image Parameter", {})
        depth, time = self._axes.get("Z", {}), self._axes.get("T", {})
        sizes = {"Z": depth.get("Interval")} if "Z" in stored.axes else {}
        units = {"Z": depth.get("PixUnit", "nm")}
        for letter, side in (("Y", "Height"), ("X", "Width")):
            if letter in stored.axes:
                sizes[letter] = plane.get(f"{side}ConvertValue")
                units[letter] = plane.get(f"{side}Unit", "um")
        stored.calibrate(sizes, units)
        if lengths.get("T", 1) > 1:
            # A free-running series has no interval set, but its first and last times are kept.
            span = float(time.get("EndPosition") or 0) - float(time.get("StartPosition") or 0)
            steps = max(int(time.get("MaxSize") or 0), lengths["T"]) - 1
            stored.set_interval(time.get("Interval") or span / steps, time.get("PixUnit", "ms"))
        count = lengths.get("C", 1)
        channels = [self._settings.get(f"Channel {n + 1} Parameters", {}) for n in range(count)]
        stored.name_channels(map(_channel_name, channels))


def _channel_name(channel: dict[str, Any]) -> Any:
    dye = channel.get("DyeName")
    return channel.get("CH Name") if dye in (None, "", "None", "(null)") else dye
