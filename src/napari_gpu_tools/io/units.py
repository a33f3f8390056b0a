"""Units of length and time, as files and people spell them."""

from ..execution.units import micrometres_in as micrometres_in
from ..execution.units import plain_unit

MICROMETRE = "µm"

_SECONDS = {
    "ns": 1e-9, "nanosecond": 1e-9, "us": 1e-6, "μs": 1e-6, "microsecond": 1e-6,
    "ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3, "s": 1.0, "sec": 1.0, "second": 1.0,
    "min": 60.0, "minute": 60.0, "h": 3600.0, "hr": 3600.0, "hour": 3600.0,
    "d": 86400.0, "day": 86400.0,
}  # fmt: skip


def scaled(length: float, factor: float) -> float:
    """`length` in another unit, without the noise that would turn 260 nm into 0.26000000001 µm."""
    return length if factor == 1 else float(f"{length * factor:.14g}")


def seconds_in(unit: str | None) -> float | None:
    """How many seconds one `unit` is, or None if it is no unit of time."""
    return _SECONDS.get(plain_unit(unit))
