"""The pixel size in a TIFF's resolution tags, and what ImageJ's description adds to it."""

from typing import Any

from ...stored import Stored
from ...units import micrometres_in

_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_PRINT_PIXEL = 21.0  # µm. At 1200 dpi or fewer, a resolution is a printer's, not a microscope's.


def calibrate_from_tags(stored: Stored, page: Any, imagej: dict[str, Any]) -> None:
    sizes: dict[str, Any] = {}
    for letter in "YX":
        pixels, length = page.tags.valueof(f"{letter}Resolution", (0, 0))[:2]
        sizes[letter] = length / pixels if pixels else 0
    tagged = _UNITS.get(page.tags.valueof("ResolutionUnit"))
    unit = imagej.get("unit", tagged)
    units = {letter: imagej.get(f"{letter.lower()}unit", unit) for letter in "ZYX"}
    if tagged == "cm" and (page.is_micromanager or sizes["X"] * 1e4 < _PRINT_PIXEL):
        # Micro-Manager's tags are in centimetres, though its ImageJ description says µm.
        units |= {"Y": tagged, "X": tagged}
    factor = micrometres_in(units["X"]) or 0
    largest = 1e4 if page.is_micromanager else _PRINT_PIXEL  # it writes 1 cm when it knows no size
    is_printers = factor >= 1e4 and sizes["X"] * factor >= largest
    if not is_printers and (factor or imagej):
        stored.calibrate({"Z": imagej.get("spacing")} | sizes, units)


def describe_imagej(stored: Stored, imagej: dict[str, Any]) -> None:
    stored.set_interval(imagej.get("finterval"), imagej.get("tunit", "s"))
    # Each plane has a label, which names its channel if it is the same all through the stack.
    labels, count = imagej.get("Labels"), imagej.get("channels", 1)
    if count > 1 and isinstance(labels, list) and labels == labels[:count] * (len(labels) // count):
        stored.name_channels(labels[:count])
