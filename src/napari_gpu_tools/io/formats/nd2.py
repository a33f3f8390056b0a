"""Nikon ND2, through nd2. Each stage position is a series."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ..optics import channel_optics
from ..stored import Stored
from .pixels import Planes, Position, Window, recorded_part
from .reader import Reader

_FRAME = "CYXS"  # what the file stores together
_MOST_STAMPS = 100  # each is a separate read


class Nd2Reader(Reader):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        import nd2

        super().__init__(path, stack)
        self._file: Any = stack.enter_context(nd2.ND2File(path))
        self._loops = {a: n for a, n in self._file.sizes.items() if a not in _FRAME}
        self._settings = {loop.type: loop.parameters for loop in self._file.experiment}

    def names(self) -> list[str | None]:
        points = getattr(self._settings.get("XYPosLoop"), "points", [])
        count = self._loops.get("P", 1)
        return [point.name for point in points] if len(points) == count else [None] * count

    def read(self, index: int) -> Stored:
        file, loops = self._file, self._loops
        numbers = np.arange(math.prod(loops.values())).reshape(list(loops.values()))
        if "P" in loops:
            numbers = np.take(numbers, index, list(loops).index("P"))
        outer = "".join(loops).replace("P", "")
        lengths, notes = recorded_part(np.asarray(numbers < file.attributes.sequenceCount), outer)
        frame = {letter: file.sizes.get(letter, 1) for letter in _FRAME}

        def fetch(at: Position, window: Window) -> Any:
            number = numbers[tuple(at.values())]
            shape = list(frame.values())
            if number >= file.attributes.sequenceCount:
                return np.zeros(shape, file.dtype)[tuple(window.values())]
            return file.read_frame(number).reshape(shape)[tuple(window.values())]

        stored = Planes(lengths | frame, file.dtype, _FRAME, fetch).stored()
        stored.notes += notes
        self._describe(stored)
        if lengths.get("T", 1) > 1:
            starts = np.moveaxis(numbers, outer.index("T"), 0).reshape(loops["T"], -1)[:, 0]
            planned = getattr(self._settings.get("TimeLoop"), "periodMs", 0) / 1000
            stored.set_times(self._times(starts[: min(lengths["T"], _MOST_STAMPS)]), planned)
        return stored

    def _describe(self, stored: Stored) -> None:
        channels = getattr(self._file.metadata, "channels", None) or []
        stored.name_channels([channel.channel.name for channel in channels])
        stored.optics = [
            channel_optics(
                na=one.microscope.objectiveNumericalAperture,
                index=one.microscope.immersionRefractiveIndex,
                objective=one.microscope.objectiveName,
                emission=one.channel.emissionLambdaNm,
                excitation=one.channel.excitationLambdaNm,
                mode=" ".join(one.microscope.modalityFlags or ()),
            )
            for one in channels
        ]
        if channels:  # an axis that is not calibrated has a size of 1
            volume = channels[0].volume
            sizes = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
            stored.calibrate({a: size for a, size, is_known in sizes if is_known}, "um")

    def _times(self, numbers: Any) -> list[float]:
        if self._file.is_legacy:  # whose frames have no metadata in this form
            return []
        frames = [self._file.frame_metadata(int(number)) for number in numbers]
        return [frame.channels[0].time.relativeTimeMs / 1000 for frame in frames]
