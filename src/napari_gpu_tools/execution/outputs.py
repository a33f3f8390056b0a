"""Checks on the `out` argument."""

from typing import Any

import numpy as np

from ..engine import DeviceArray
from ..engine.array.foreign import is_foreign, is_from


def check_out(out: Any, source: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse an array that cannot take a result of this shape and dtype, made from `source`."""
    is_array = all(hasattr(out, name) for name in ("shape", "dtype", "__setitem__"))
    if not is_array or is_foreign(out) or is_from(out, "dask.array", "Array"):
        raise TypeError(
            f"out must be a NumPy, memory-mapped, zarr or device array, not {type(out).__name__}"
        )
    if tuple(out.shape) != shape:
        raise ValueError(f"out must have the result's shape {shape}, not {tuple(out.shape)}")
    if not np.can_cast(dtype, out.dtype):
        raise TypeError(f"out must have a dtype that holds {dtype} without loss, not {out.dtype}")
    is_numpy = isinstance(out, np.ndarray)
    if not out.flags.writeable if is_numpy else getattr(out, "read_only", False):
        raise ValueError("out must be writable, but it is read-only")
    if _overlaps(out, source):
        raise ValueError("out must be another array than the input, which is never modified")


def _overlaps(out: Any, source: Any) -> bool:
    if isinstance(out, DeviceArray):
        return out.shares_memory(source)
    if isinstance(out, np.memmap) and isinstance(source, np.memmap):
        is_one_file = out.filename is not None and out.filename == source.filename
        if is_one_file and out.offset == source.offset and out.base is not source.base:
            return True  # opened twice, so its addresses differ
    if isinstance(out, np.ndarray) and isinstance(source, np.ndarray):
        return bool(np.shares_memory(out, source))
    store = getattr(out, "store_path", None)  # zarr
    return out is source or (store is not None and store == getattr(source, "store_path", None))
