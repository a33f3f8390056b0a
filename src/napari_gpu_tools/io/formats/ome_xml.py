"""What OME-XML says of an image, in a TIFF or beside a zarr."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from ..optics import ChannelOptics, channel_optics, number_within
from ..stored import Stored
from ..units import MICROMETRE, micrometres_in, seconds_in


def describe(stored: Stored, image: Element, root: Element | None = None) -> None:
    """Take what this `Image` element says. `root` holds the objective that it names."""
    pixels = image.findall("{*}Pixels")[0]
    sizes = {letter: pixels.get(f"PhysicalSize{letter}") for letter in "ZYX"}
    if any(sizes.values()):
        units = {letter: pixels.get(f"PhysicalSize{letter}Unit", MICROMETRE) for letter in "ZYX"}
        stored.calibrate(sizes, units)
    stored.name_channels([channel.get("Name") for channel in pixels.iterfind("{*}Channel")])
    stored.optics = _optics(image, root)
    stored.set_interval(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    if stored.interval is None:
        starts: dict[int, float] = {}
        for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
            time = float(plane.attrib["DeltaT"]) * (seconds_in(plane.get("DeltaTUnit", "s")) or 0)
            frame = int(plane.get("TheT", 0))
            starts[frame] = min(time, starts.get(frame, np.inf))
        if sorted(starts) == list(range(len(starts))):
            stored.set_times([starts[frame] for frame in sorted(starts)])


def _optics(image: Element, root: Element | None) -> list[ChannelOptics]:
    settings = next((one.attrib for one in image.iterfind("{*}ObjectiveSettings")), {})
    listed = [] if root is None else root.findall("{*}Instrument/{*}Objective")
    named = [one.attrib for one in listed if settings.get("ID") in (None, one.get("ID"))]
    lens = named[0] if len(named) == 1 else {}
    return [
        channel_optics(
            na=lens.get("LensNA"),
            index=settings.get("RefractiveIndex"),
            objective=f"{lens.get('Immersion')} {lens.get('Model')}",
            emission=_nanometres(channel, "EmissionWavelength"),
            excitation=_nanometres(channel, "ExcitationWavelength"),
            mode=channel.get("AcquisitionMode"),
        )
        for channel in image.iterfind("{*}Pixels/{*}Channel")
    ]


def _nanometres(channel: Element, name: str) -> float:
    length = number_within(channel.get(name), 0, math.inf) or 0
    return 1000 * length * (micrometres_in(channel.get(f"{name}Unit", "nm")) or 0)
