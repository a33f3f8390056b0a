"""What OME-XML says of an image, in a TIFF or beside a zarr."""

from xml.etree.ElementTree import Element

import numpy as np

from ..stored import Stored
from ..units import MICROMETRE, seconds_in


def describe(stored: Stored, image: Element) -> None:
    """Take the voxel size, channel names and interval, where this `Image` element has them."""
    pixels = image.findall("{*}Pixels")[0]
    sizes = {letter: pixels.get(f"PhysicalSize{letter}") for letter in "ZYX"}
    if any(sizes.values()):
        units = {letter: pixels.get(f"PhysicalSize{letter}Unit", MICROMETRE) for letter in "ZYX"}
        stored.calibrate(sizes, units)
    stored.name_channels([channel.get("Name") for channel in pixels.iterfind("{*}Channel")])
    stored.set_interval(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    if stored.interval is None:
        starts: dict[int, float] = {}
        for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
            time = float(plane.attrib["DeltaT"]) * (seconds_in(plane.get("DeltaTUnit", "s")) or 0)
            frame = int(plane.get("TheT", 0))
            starts[frame] = min(time, starts.get(frame, np.inf))
        if sorted(starts) == list(range(len(starts))):
            stored.set_times([starts[frame] for frame in sorted(starts)])
