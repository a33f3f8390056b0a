"""Columns of numbers as lines of CSV, with the digits of `repr`.

`repr` takes a microsecond for each float and stops all other threads meanwhile, which for a plate
is longer than finding the objects. Here each cell gets a row of bytes of a fixed width, in which
zero bytes stand for nothing and are dropped at the end.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..engine import ceil_div

Text = NDArray[np.uint8]

_MISSING = b'""'
_PLACES = 18  # after the point; as many as an int64 holds
_SMALLEST, _LARGEST = 1e-2, 1e15  # floats beyond these are left to `repr`
_POWERS = 10 ** np.arange(_PLACES + 1, dtype=np.int64)
_DECADES = np.array([float(f"1e{exponent}") for exponent in range(-1, 15)])

# The text of 0000 to 9999, and then the same without leading or trailing zeros.
_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8)
_IS_SIGNIFICANT = np.logical_or.accumulate(ord("0") != _DIGITS, axis=1)
_IS_NEEDED = np.logical_or.accumulate(_DIGITS[:, ::-1] != ord("0"), axis=1)[:, ::-1]
_WHOLE_GROUPS = np.vstack([_DIGITS, _DIGITS * _IS_SIGNIFICANT]).view(np.uint32).ravel()
_FRACTION_GROUPS = np.vstack([_DIGITS, _DIGITS * _IS_NEEDED]).view(np.uint32).ravel()


def csv_lines(columns: Sequence[tuple[NDArray[np.float64], str] | None], length: int) -> Text:
    """A line for each row, with a comma before each cell.

    Each column comes with NumPy's letter for what it stands for: ``f``, ``i`` or ``b``. A float
    that is NaN is missing, and so is all of a column that is None.
    """
    parts = []
    for column in columns:
        parts.append(_repeated(b",", length))
        parts += [_repeated(_MISSING, length)] if column is None else _cells(*column)
    text = np.hstack([*parts, _repeated(b"\n", length)]).ravel()
    lines: Text = text[text != 0]
    return lines


def _cells(values: NDArray[np.float64], kind: str) -> list[Text]:
    if kind == "b":
        return [_as_text(np.where(values, b"True", b"False"))]
    if kind == "i":
        return [_signs(values < 0), _whole(np.abs(values).astype(np.int64))]
    return [_floats(values)]


def _floats(values: NDArray[np.float64]) -> Text:
    size = np.abs(values)
    is_usual = (size >= _SMALLEST) & (size < _LARGEST)
    size = np.where(is_usual, size, 1)
    places = _PLACES - np.searchsorted(_DECADES, size, "right")  # which give 17 digits
    whole, scale = size.astype(np.int64), _POWERS[places]
    fraction = (_shortest(size, scale.astype(float)) - whole * scale) * _POWERS[_PLACES - places]
    text = np.hstack([_signs(np.signbit(values)), _whole(whole * is_usual), _fraction(fraction)])
    is_missing, layout = np.isnan(values), f"S{text.shape[1]}"  # at least 24, as any `repr`
    is_other = ~(is_usual | is_missing) & (values != 0)
    text[is_missing] = _as_text(np.array([_MISSING], layout))
    text[is_other] = _as_text(np.array(list(map(repr, values[is_other].tolist())), layout))
    return text


def _shortest(size: NDArray[np.float64], scale: NDArray[np.float64]) -> NDArray[np.int64]:
    """`size * scale`, rounded to the fewest of its 17 digits that still read back as `size`.

    A float has at most one such decimal of 15 digits, so any shorter one is that less its zeros.
    """
    product, error = _exact_product(size, scale)
    rounded = np.rint(error)
    best = nearest = product.astype(np.int64) + rounded.astype(np.int64)
    error -= rounded
    reach = np.spacing(size) / 2 * scale
    for step in (10, 100):
        steps = nearest // step
        beyond_half = (nearest - steps * step - step // 2) + error
        steps += (beyond_half > 0) | ((beyond_half == 0) & (steps & 1 == 1))  # a tie goes to even
        best = np.where(np.abs((steps * step - nearest) - error) < reach, steps * step, best)
    return best


def _exact_product(
    a: NDArray[np.float64], b: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rounded product, and exactly what it lacks, by Dekker's split into halves of 26 bits."""
    a_high, b_high = [(spread := x * (2.0**27 + 1)) - (spread - x) for x in (a, b)]
    a_low, b_low, product = a - a_high, b - b_high, a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _whole(numbers: NDArray[np.int64]) -> Text:
    width = len(str(numbers.max(initial=0)))
    groups = np.empty((len(numbers), ceil_div(width, 4)), np.uint32)
    for group in groups.T[::-1]:
        higher = numbers // 10_000
        group[:] = _WHOLE_GROUPS[numbers - 10_000 * (higher - (higher == 0))]
        numbers = higher
    text = groups.view(np.uint8)
    text[:, -1] |= ord("0")  # 0 keeps a digit
    return text


def _fraction(numbers: NDArray[np.int64]) -> Text:
    """The point and `_PLACES` digits, less their trailing zeros."""
    groups = np.empty((len(numbers), 5), np.uint32)
    is_last = np.ones(len(numbers), bool)
    for group in groups.T[::-1]:
        higher = numbers // 10_000
        part = numbers - 10_000 * higher
        group[:] = _FRACTION_GROUPS[part + 10_000 * is_last]
        is_last &= part == 0
        numbers = higher
    text = groups.view(np.uint8)[:, -_PLACES - 1 :]
    text[:, 0] = ord(".")
    text[:, 1] |= ord("0")  # a whole number ends in .0
    return text


def _signs(is_negative: NDArray[np.bool_]) -> Text:
    return is_negative.view(np.uint8)[:, None] * np.uint8(ord("-"))


def _repeated(text: bytes, length: int) -> Text:
    return np.broadcast_to(np.frombuffer(text, np.uint8), (length, len(text)))


def _as_text(strings: NDArray[np.bytes_]) -> Text:
    return strings.view(np.uint8).reshape(len(strings), strings.itemsize)
