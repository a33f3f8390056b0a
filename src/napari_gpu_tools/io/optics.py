"""What a file says of the microscope, as arguments of `theoretical_psf`."""

import re
from collections.abc import Iterable
from typing import Any

from .units import scaled

ChannelOptics = dict[str, float | str]

_INDICES = {"air": 1.0, "dry": 1.0, "water": 1.33, "sil": 1.406, "glyc": 1.46, "oil": 1.515}
_CONFOCAL = re.compile(r"confocal|spinning", re.IGNORECASE)


def channel_optics(
    *,
    na: Any = None,
    index: Any = None,
    objective: str | None = None,
    emission: Any = None,
    excitation: Any = None,
    mode: str | None = None,
    pinhole: Any = None,
) -> ChannelOptics:
    """The values that are plausible, since programs write 0, -1 or 1 for those they do not know.

    Wavelengths come in nm and go out in µm. `objective` is any text that names the lens or its
    medium, such as "63x/1.4 Oil". `pinhole` is in Airy units.
    """
    named = re.search(r"\dx\s*/\s*(\d\.\d+)", objective or "", re.IGNORECASE)
    medium = re.search(rf"\b({'|'.join(_INDICES)})", (objective or "").lower())
    na = number_within(na, 0.01, 1.8) or (named and number_within(named[1], 0.01, 1.8))
    indices = (number_within(index, 1, 2), medium and _INDICES[medium[1]])
    found: dict[str, Any] = {
        "wavelength": _in_micrometres(emission),
        "na": na,
        "refractive_index": next((n for n in indices if n and n >= (na or 0)), None),
    }
    if _CONFOCAL.search(mode or ""):
        found |= {"kind": "confocal", "excitation": _in_micrometres(excitation)}
        found["pinhole"] = (size := number_within(pinhole, 0.05, 20)) and round(size, 2)
    return {name: value for name, value in found.items() if value}


def shared_optics(channels: Iterable[ChannelOptics]) -> ChannelOptics:
    """What all of them agree on."""
    first, *others = list(channels) or [{}]
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


def number_within(value: Any, low: float, high: float) -> float | None:
    try:
        return float(value) if low <= float(value) <= high else None
    except (TypeError, ValueError):
        return None


def _in_micrometres(nanometres: Any) -> float | None:
    wavelength = number_within(nanometres, 200, 2000)
    return wavelength and scaled(round(wavelength, 1), 1e-3)
