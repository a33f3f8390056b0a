"""The host's side of sort_keys.h, paired_keys.h, lanes.h and padding.h."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, Program, bits_of, ceil_div, traits
from ...execution import Box
from ._borders import BORDER_MODES

CPU_LANES = 16
_PADDED_ROWS = 8


def key_macros(dtype: np.dtype[Any]) -> dict[str, Any]:
    return {"T": bits_of(dtype), "FLOAT_KEYS": dtype.kind == "f"}


def is_paired(dtype: np.dtype[Any]) -> bool:
    """The PAIRED of paired_keys.h."""
    return dtype.itemsize == 2 and traits().compares_pairs


def lane_macros() -> dict[str, int]:
    device = traits()
    if device.is_cpu:
        return {"GROUP": 1, "LANES": CPU_LANES}
    return {"GROUP": min(device.group, 128), "LANES": 1}


def key_flip(dtype: np.dtype[Any], descending: bool = False) -> int:
    """The bits to flip in a pixel, so that its key sorts correctly as an unsigned integer."""
    bits = 8 * dtype.itemsize
    flip = 1 << (bits - 1) if dtype.kind in "if" else 0
    return flip ^ ((1 << bits) - 1) if descending else flip


def values_of_keys(keys: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """As FROM_KEY in sort_keys.h."""
    bits = keys ^ keys.dtype.type(key_flip(dtype))
    if dtype.kind == "f":
        bits = np.where(bits >> 31, bits ^ 0x7FFFFFFF, bits)
    return np.asarray(bits.view(dtype))


def lane_count() -> int:
    return CPU_LANES if traits().is_cpu else 1


def padding_macros(dtype: np.dtype[Any]) -> dict[str, Any]:
    return {**key_macros(dtype), **lane_macros(), "PADDED_ROWS": _PADDED_ROWS}


def whole_vectors(box: Box, lanes: int) -> Box:
    """A 3D box, with its rows made a whole number of vectors long."""
    return box.grown((0, 0, 0), (0, 0, -box.shape[2] % lanes))


def pad_keys(
    program: Program,
    data: DeviceArray,
    keys: DeviceArray,
    padded: Box,
    mode: str,
    outside: float,
    flip: int,
) -> None:
    """Fill `keys` with the sort keys of the box `padded`, from `whole_vectors`, of each frame."""
    planes, rows, pitch = shape = padded.shape
    frames, *frame = data.shape
    items = frames * planes * ceil_div(rows, _PADDED_ROWS) * pitch // lane_count()
    program.launch(
        "pad_keys",
        items,
        source=data,
        target=keys,
        shape=(*frame, frames),
        corner=padded.start,
        padded=shape,
        mode=BORDER_MODES.index(mode),
        outside=_bits(outside, data.dtype) if mode == "constant" else 0,
        flip=flip,
        work=32 * _PADDED_ROWS,
    )


def _bits(value: float, dtype: np.dtype[Any]) -> int:
    return int.from_bytes(np.array(value, dtype).tobytes(), sys.byteorder)
