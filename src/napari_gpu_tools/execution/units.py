"""Units of length, as files and people spell them."""

import re
import unicodedata

_POWERS_OF_TEN = {  # of a micrometre
    "pm": -6, "picometer": -6, "å": -4, "angstrom": -4, "nm": -3, "nanometer": -3,
    "um": 0, "μm": 0, "micron": 0, "micrometer": 0,
    "mm": 3, "millimeter": 3, "cm": 4, "centimeter": 4, "m": 6, "meter": 6,
}  # fmt: skip
_INCH = 25400.0


def micrometres_in(unit: str | None) -> float | None:
    """How many micrometres one `unit` is, or None if it is no unit of length."""
    if plain_unit(unit) in ("in", "inch", "inche"):
        return _INCH
    power = _POWERS_OF_TEN.get(plain_unit(unit))
    return None if power is None else 10.0**power


def plain_unit(unit: str | None) -> str:
    """In lower case and the singular."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit or "")
    text = text.replace("Âµ", "µ")  # UTF-8 that was read as Latin-1
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("metre", "meter")
    return text.removesuffix("s") if len(text) > 3 else text
