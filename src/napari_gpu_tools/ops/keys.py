"""The host's side of keys.h and lanes.h."""

from typing import Any

import numpy as np

from ..engine import bits_of, traits

CPU_LANES = 16


def key_macros(dtype: np.dtype[Any]) -> dict[str, Any]:
    return {"T": bits_of(dtype), "FLOAT_KEYS": dtype.kind == "f"}


def lane_macros() -> dict[str, int]:
    device = traits()
    if device.is_cpu:
        return {"GROUP": 1, "LANES": CPU_LANES}
    return {"GROUP": min(device.group, 128), "LANES": 1}


def key_flip(dtype: np.dtype[Any], descending: bool = False) -> int:
    bits = 8 * dtype.itemsize
    flip = 1 << (bits - 1) if dtype.kind in "if" else 0
    return flip ^ ((1 << bits) - 1) if descending else flip
