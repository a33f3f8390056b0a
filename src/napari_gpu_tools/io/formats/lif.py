"""Leica LIF, through liffile. Each image, and each tile of an unmerged mosaic, is a series."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..optics import ChannelOptics, channel_optics
from ..stored import Stored
from .pixels import Planes, Position, Window
from .reader import Reader

_SPECTRAL = {"λ": "E", "Λ": "W"}  # emission and excitation wavelength, where C is taken
_DESCRIPTION = "Data/Image/ImageDescription"
_DIMENSIONS = {"1": "X", "2": "Y", "3": "Z", "4": "T"}


class LifReader(Reader):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        import liffile

        super().__init__(path, stack)
        file = stack.enter_context(liffile.LifFile(path))
        _tell_apart(file.xml_element)
        self._series: list[tuple[Any, int | None]] = []
        for image in file.images:
            tiles = 1 if image.is_flim else image.sizes.get("M", 1)
            self._series += [(image, tile if tiles > 1 else None) for tile in range(tiles)]

    def names(self) -> list[str]:
        return [one.path + ("" if tile is None else f"/{tile}") for one, tile in self._series]

    def read(self, index: int) -> Stored:
        image, tile = self._series[index]
        if image.is_flim:
            raise ValueError(f"{image.path!r} holds raw FLIM photons, which are no image")
        if any(len(dim) > 1 for dim in image.sizes):
            raise ValueError(f"{image.path!r} repeats an axis: {', '.join(image.sizes)}")
        block = image.memory_block
        if block.size < image.nbytes or block.offset + block.size > self.path.stat().st_size:
            raise ValueError("its last planes are missing. It was not copied completely")
        dims = [dim for dim in image.sizes if dim != "M"]
        spectral = next((dim for dim in dims if dim in _SPECTRAL and "C" not in dims), None)
        letters = {dim: "C" if dim == spectral else _SPECTRAL.get(dim, dim) for dim in dims}

        def fetch(at: Position, window: Window) -> Any:
            position = {dim: at[letter] for dim, letter in letters.items() if letter in at}
            position |= {} if tile is None else {"M": tile}
            return image.frame(**position)[tuple(window.values())]

        lengths = {letter: image.sizes[dim] for dim, letter in letters.items()}
        inner = "".join([letters[dim] for dim in image.frames.frame_sizes])
        stored = Planes(lengths, image.dtype, inner, fetch).stored()
        _calibrate(stored, image.xml_element)
        stored.optics = _optics(image.xml_element)
        if spectral:
            stored.name_channels([f"{metres * 1e9:g}" for metres in image.coords.get(spectral, [])])
        elif "S" not in dims:
            stored.name_channels(_channel_names(image.xml_element))
        return stored


def _tell_apart(xml: Any) -> None:
    """Number the images that share a name, of which liffile would list only the last."""
    for children in xml.iter("Children"):
        seen: Counter[str] = Counter()
        for element in children.iterfind("Element"):
            name = element.get("Name", "")
            seen[name] += 1
            if seen[name] > 1:
                element.set("Name", f"{name} ({seen[name]})")


def _calibrate(stored: Stored, xml: Any) -> None:
    steps, units = {}, {}
    for dimension in xml.iterfind(f"{_DESCRIPTION}/Dimensions/DimensionDescription"):
        letter, count = _DIMENSIONS.get(dimension.get("DimID")), dimension.get("NumberOfElements")
        if letter and int(count) > 1 and dimension.get("Unit"):
            # The length runs from the first centre to the last.
            steps[letter] = float(dimension.get("Length")) / (int(count) - 1)
            units[letter] = dimension.get("Unit")
    stored.set_interval(steps.pop("T", None), units.get("T"))
    stored.calibrate(steps, units)


def _channel_names(xml: Any) -> list[str | None]:
    """The dye where the file names one, else the colour that Leica's software shows."""
    channels = xml.findall(f"{_DESCRIPTION}/Channels/ChannelDescription")
    return [
        channel.findtext("ChannelProperty[Key='DyeName']/Value") or channel.get("LUTName")
        for channel in sorted(channels, key=lambda channel: int(channel.get("BytesInc")))
    ]


def _optics(xml: Any) -> list[ChannelOptics]:
    """Without wavelengths, since the file has only the bands of all detectors, used or not."""
    return [
        channel_optics(
            na=settings.get("NumericalAperture"),
            index=settings.get("RefractionIndex"),
            mode=settings.tag,
            pinhole=settings.get("PinholeAiry"),
        )
        for settings in xml.findall("Data/Image//*[@NumericalAperture]")[:1]
    ]
