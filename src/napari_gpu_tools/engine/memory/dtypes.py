"""How host dtypes become device dtypes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

C_TYPES: dict[str, np.dtype[Any]] = {
    "char": np.dtype("i1"),
    "uchar": np.dtype("u1"),
    "short": np.dtype("i2"),
    "ushort": np.dtype("u2"),
    "int": np.dtype("i4"),
    "uint": np.dtype("u4"),
    "long": np.dtype("i8"),
    "ulong": np.dtype("u8"),
    "float": np.dtype("f4"),
}
_C_NAMES = {dtype: name for name, dtype in C_TYPES.items()} | {np.dtype(bool): "uchar"}
_DEVICE_DTYPES = {dtype: dtype for dtype in _C_NAMES}
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}

Index = tuple[int | slice, ...]


def device_dtype(dtype: DTypeLike, argument: str = "image") -> np.dtype[Any]:
    """Integers and bool in native byte order, and float32 for every float."""
    given = np.dtype(dtype)
    if (same := _DEVICE_DTYPES.get(given)) is not None:
        return same
    if given.kind not in "biuf":
        raise TypeError(f"{argument} must have a bool, integer or float dtype, not {given}")
    return np.dtype("f4" if given.kind == "f" else f"{given.kind}{given.itemsize}")


def c_name(dtype: np.dtype[Any]) -> str:
    """The OpenCL C type of a device dtype. A bool is a uchar that holds 0 or 1."""
    return _C_NAMES[dtype]


def bits_of(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The unsigned type of the same width, for kernels that only move values."""
    return _UNSIGNED[dtype.itemsize]


def convert_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Copy host data into its device dtype."""
    if source.dtype == bool:  # Pillow and others store True as 255
        np.not_equal(source.view(np.uint8), 0, out=target)
        return
    try:
        with np.errstate(over="raise", under="ignore", invalid="ignore"):
            np.copyto(target, source, casting="same_kind")
    except FloatingPointError:
        raise ValueError(
            f"This {source.dtype.name} array holds finite values beyond ±3.4e38, which become "
            "infinite in float32, the device's precision. Scale it down first."
        ) from None


def check_survives_rounding(array: Any) -> None:
    """Refuse wide floats that vary, but are all one value in float32."""
    dtype = np.dtype(array.dtype)
    if dtype.kind != "f" or dtype.itemsize <= 4:
        return
    low, high = np.inf, -np.inf
    # The first piece nearly always shows two values. Each read of a lazy array is slow, so its
    # pieces are larger.
    for index, _ in pieces(array.shape, 2**14 if isinstance(array, np.ndarray) else 2**22):
        values = np.asarray(array[index])
        finite = np.isfinite(values)
        low = min(low, values.min(where=finite, initial=np.inf))
        high = max(high, values.max(where=finite, initial=-np.inf))
        rounded = np.empty(2, np.float32)
        convert_into(rounded, np.array([low, high], dtype))
        if rounded[0] < rounded[1]:
            return
    if low < high:
        raise ValueError(
            f"This {dtype.name} array varies from {low} to {high}, which is one value in "
            "float32, the device's precision. Subtract its minimum or scale it up first."
        )


def pieces(shape: tuple[int, ...], most: int) -> Iterator[tuple[Index, int]]:
    """Cut an array into runs of at most `most` elements in C order: (index, first element)."""
    if math.prod(shape) <= most:
        yield (slice(None),) * len(shape), 0
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    inner = math.prod(shape[axis + 1 :])
    step = most // inner
    for count, outer in enumerate(np.ndindex(shape[:axis])):
        for start in range(0, shape[axis], step):
            yield (*outer, slice(start, start + step)), (count * shape[axis] + start) * inner
