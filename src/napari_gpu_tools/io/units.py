"""Units of length and time, as files and people spell them."""

import re
import unicodedata

MICROMETRE = "µm"

_POWERS_OF_TEN = {  # of a micrometre
    "pm": -6, "picometer": -6, "å": -4, "angstrom": -4, "nm": -3, "nanometer": -3,
    "um": 0, "μm": 0, "micron": 0, "micrometer": 0,
    "mm": 3, "millimeter": 3, "cm": 4, "centimeter": 4, "m": 6, "meter": 6,
}  # fmt: skip
_INCH = 25400.0
_SECONDS = {
    "ns": 1e-9, "nanosecond": 1e-9, "us": 1e-6, "μs": 1e-6, "microsecond": 1e-6,
    "ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3, "s": 1.0, "sec": 1.0, "second": 1.0,
    "min": 60.0, "minute": 60.0, "h": 3600.0, "hr": 3600.0, "hour": 3600.0,
    "d": 86400.0, "day": 86400.0,
}  # fmt: skip


def micrometres_in(unit: str | None) -> float | None:
    """How many micrometres one `unit` is, or None if it is no unit of length."""
    if _plain(unit) in ("in", "inch", "inche"):
        return _INCH
    power = _POWERS_OF_TEN.get(_plain(unit))
    return None if power is None else 10.0**power


def scaled(length: float, factor: float) -> float:
    """`length` in another unit, without the noise that would turn 260 nm into 0.26000000001 µm."""
    return length if factor == 1 else float(f"{length * factor:.14g}")


def seconds_in(unit: str | None) -> float | None:
    """How many seconds one `unit` is, or None if it is no unit of time."""
    return _SECONDS.get(_plain(unit))


def _plain(unit: str | None) -> str:
    """In lower case and the singular."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit or "")
    text = text.replace("Âµ", "µ")  # UTF-8 that was read as Latin-1
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("metre", "meter")
    return text.removesuffix("s") if len(text) > 3 else text
