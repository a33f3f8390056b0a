"""Zeiss CZI, through pylibCZIrw. Each scene is a series, with its tiles stitched."""

import struct
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..optics import channel_optics
from ..stored import Stored
from .pixels import Planes, Position, Window, recorded_part
from .reader import Reader

_OUTER = "BVIRHTCZ"  # block, view, illumination, rotation and phase, then the usual three
_DTYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4", "Bgr24": "u1", "Bgr48": "u2"}
_DTYPES |= {"Bgr96Float": "f4"}
_TILE = 2048
_OBJECTIVE = "Metadata/Information/Instrument/Objectives/Objective"
_IMAGE = "Metadata/Information/Image/Dimensions"


class CziReader(Reader):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        from pylibCZIrw import czi

        super().__init__(path, stack)
        self._file = stack.enter_context(czi.open_czi(str(path)))
        self._xml = ElementTree.fromstring(self._file.raw_metadata or "<none/>")
        whole = {None: self._file.total_bounding_rectangle_no_pyramid}
        self._scenes = list((self._file.scenes_bounding_rectangle_no_pyramid or whole).items())

    def names(self) -> list[str | None]:
        listed = self._xml.iterfind(f"{_IMAGE}/S/Scenes/Scene")
        names = {scene.get("Index"): scene.get("Name") for scene in listed}
        return [names.get(str(scene)) for scene, _ in self._scenes]

    def read(self, index: int) -> Stored:
        scene, box = self._scenes[index]
        held = self._planes_of(scene)
        starts = held.min(axis=0)
        present = np.zeros(held.max(axis=0) - starts + 1, bool)
        present[tuple((held - starts).T)] = True
        lengths, notes = recorded_part(present, _OUTER)
        first = dict(zip(_OUTER, starts.tolist(), strict=True))
        channels = range(first["C"], first["C"] + lengths["C"])
        types = {self._file.get_channel_pixel_type(channel) for channel in channels}
        if len({name.startswith("Bgr") for name in types}) > 1 or types - _DTYPES.keys():
            raise ValueError(f"its pixel types ({', '.join(sorted(types))}) make no single array")
        dtype = np.result_type(*[_DTYPES[name] for name in types])
        colours = 3 if min(types).startswith("Bgr") else 1

        def level(shrink: int) -> Planes:
            plane = {"Y": box.h // shrink, "X": box.w // shrink, "S": colours}
            fetch = partial(self._fetch, index, first, shrink)
            return Planes(lengths | plane, dtype, "YXS", fetch, {"Y": _TILE, "X": _TILE})

        stored = level(1).stored()
        # The library reads at any zoom, and uses the file's pyramid where there is one.
        count = min((max(box.h, box.w) // _TILE).bit_length(), min(box.h, box.w).bit_length() - 1)
        stored.levels = [level(2 ** (n + 1)) for n in range(count)]
        stored.notes += notes
        self._describe(stored, channels, lengths["T"])
        return stored

    def _planes_of(self, scene: int | None) -> Any:
        """The coordinates along `_OUTER` of each plane that the file holds."""
        held = set()

        def add(_: int, block: Any) -> bool:
            at = block.coordinate.to_dict()
            if at.get("S", scene) == scene or scene is None:
                held.add(tuple([at.get(letter, 0) for letter in _OUTER]))
            return True

        self._file.enumerate_subblocks(add)
        return np.array(sorted(held))

    def _fetch(self, index: int, first: Position, shrink: int, at: Position, window: Window) -> Any:
        scene, box = self._scenes[index]
        rows, columns = window["Y"], window["X"]
        height, width = rows.stop - rows.start, columns.stop - columns.start
        corner = (box.x + columns.start * shrink, box.y + rows.start * shrink)
        block = self._file.read(
            roi=(*corner, width * shrink, height * shrink),
            plane={letter: first[letter] + step for letter, step in at.items()},
            scene=scene,
            zoom=1 / shrink,
        )
        return block[..., ::-1][..., window["S"]]  # colours are stored as blue, green, red

    def _describe(self, stored: Stored, channels: range, frames: int) -> None:
        distances = self._xml.iterfind("Metadata/Scaling/Items/Distance")
        sizes = {distance.get("Id"): distance.findtext("Value") for distance in distances}
        stored.calibrate({letter: sizes.get(letter) for letter in "ZYX"}, "m")
        listed = self._xml.findall(f"{_IMAGE}/Channels/Channel")[channels.start : channels.stop]
        stored.name_channels([one.get("Name") for one in listed])
        stored.optics = [
            channel_optics(
                na=self._xml.findtext(f"{_OBJECTIVE}/LensNA"),
                index=self._xml.findtext(f"{_OBJECTIVE}/ImmersionRefractiveIndex"),
                objective=self._xml.findtext(f"{_OBJECTIVE}/Immersion"),
                emission=one.findtext("EmissionWavelength"),
                excitation=one.findtext("ExcitationWavelength"),
                mode=one.findtext("AcquisitionMode"),
                pinhole=one.findtext("PinholeSizeAiry"),
            )
            for one in listed
        ]
        if frames > 1:
            planned = self._xml.findtext(f"{_IMAGE}/T/Positions/Interval/Increment")
            stored.set_times(_time_stamps(self.path)[:frames], planned)


def _time_stamps(path: Path) -> tuple[float, ...]:
    """The attachment with each frame's time in seconds, which the library does not give."""
    with path.open("rb") as file:

        def unpack(layout: str, offset: int) -> tuple[Any, ...]:
            file.seek(offset)
            return struct.unpack(layout, file.read(struct.calcsize(layout)))

        header, entry_size = 32 + 256, 128  # of the directory, and of an attachment
        [directory] = unpack("<q", 104)
        [count] = unpack("<i", directory + 32) if directory else [0]
        for at in range(count):
            offset, name = unpack("<12xq28x80s", directory + header + at * entry_size)
            if name.rstrip(b"\0") == b"TimeStamps":
                [frames] = unpack("<4xi", offset + header)
                return unpack(f"<{frames}d", offset + header + 8)
    return ()
