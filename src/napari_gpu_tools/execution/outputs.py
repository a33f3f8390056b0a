"""Where a result goes: checks on the `out` argument, and new arrays on the host."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import format_bytes, host_array
from ..engine.array.foreign import is_foreign, is_from, refuse_masked
from .aliasing import would_change
from .job import Job
from .rearrangement import Rearrangement

_SURELY_FITS = 2**30  # bytes; asking the system would slow small calls down


def check_out(out: Any, job: Job) -> None:
    """Refuse an array that cannot take the job's result."""
    is_array = all(hasattr(out, name) for name in ("shape", "dtype", "__setitem__"))
    if not is_array or is_foreign(out) or is_from(out, "dask.array", "Array"):
        raise TypeError(
            f"out must be a NumPy, memory-mapped, zarr or device array, not {type(out).__name__}"
        )
    refuse_masked(out, "out")
    if tuple(out.shape) != (shape := job.output_shape):
        raise ValueError(f"out must have the result's shape {shape}, not {tuple(out.shape)}")
    dtype = job.operation.output.dtype
    if isinstance(job.operation, Rearrangement):  # it copies float64 without rounding it
        dtype = np.result_type(*[array.dtype for array in job.arrays.values()])
    if not _holds_exactly(np.dtype(out.dtype), dtype):
        raise TypeError(f"out must have a dtype that holds {dtype} without loss, not {out.dtype}")
    is_numpy = isinstance(out, np.ndarray)
    if not out.flags.writeable if is_numpy else getattr(out, "read_only", False):
        raise ValueError("out must be writable, but it is read-only")
    if any(would_change(out, source) for source in job.arrays.values()):
        raise ValueError(
            "out must be another array than the input, which is never modified, and must not be "
            "stored where the input is read from"
        )


def new_host_array(job: Job) -> NDArray[Any]:
    """An array for the job's result. Some systems would promise any size, and fail much later."""
    operation, shape = job.operation, job.output_shape
    n_bytes = math.prod(shape) * operation.output.dtype.itemsize
    if n_bytes > _SURELY_FITS and n_bytes > (most := _host_memory()):
        values = {name: getattr(operation, name) for name in operation.parameters}
        sizes = ", ".join([f"{name}={v}" for name, v in values.items() if isinstance(v, tuple)])
        raise MemoryError(
            f"{operation.name}({sizes}) gives a result of shape {shape}, which takes "
            f"{format_bytes(n_bytes)}, but this computer has {format_bytes(most)}. Pass a zarr or "
            "memory-mapped array as out, or a dask array as the input."
        )
    return host_array(shape, operation.output.dtype)


def _host_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().total + psutil.swap_memory().total)


def _holds_exactly(target: np.dtype[Any], values: np.dtype[Any]) -> bool:
    # NumPy calls a cast from 64-bit integers to float64 safe, though it keeps only 53 bits.
    if values.kind in "iu" and target.kind in "fc":
        return np.finfo(target).nmant + 1 >= np.iinfo(values).max.bit_length()
    return target.kind in "biufcO" and np.can_cast(values, target)
