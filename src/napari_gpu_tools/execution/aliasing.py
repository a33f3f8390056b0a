"""Whether writing into one array would change what another one reads, in memory or on disk."""

import gc
import io
import mmap
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from ..engine import DeviceArray
from ..engine.array.foreign import is_from
from .tiling.boxes import Box

# Their lazy arrays, tasks and stores are searched for the arrays and files that they read.
_LAZY_LIBRARIES = {"dask", "xarray", "zarr", "tifffile", "napari_gpu_tools"}
_HOLD_NOTHING = {int, slice, Box}
_CONTAINERS = (tuple, list, dict, partial, MethodType)


def would_change(out: Any, source: Any) -> bool:
    if isinstance(out, DeviceArray):
        return any(map(out.shares_memory, _held_by(source)))
    path = _path_of(out)
    for held in _held_by(source):
        if held is out:
            return True
        if isinstance(out, np.ndarray) and isinstance(held, np.ndarray):
            if np.shares_memory(out, held) or _are_mapped_twice(out, held):
                return True
        elif _is_zarr(out) and _is_zarr(held) and str(out.store_path) == str(held.store_path):
            return True
        elif is_from(out, "h5py", "Dataset") and type(held) is type(out):
            if held == out:
                return True
        elif path is not None and _is_same_file(path, _path_of(held)):
            return True
    return False


def _held_by(source: Any) -> Iterator[Any]:
    """`source`, and all that it holds on to. A dask graph keeps its inputs among its tasks."""
    waiting, seen = [source], {}
    while waiting:
        item = waiting.pop()
        if type(item) in _HOLD_NOTHING or id(item) in seen:
            continue
        seen[id(item)] = item  # kept, so that its id is not used again
        if isinstance(item, FunctionType):
            names = [item.__globals__.get(name) for name in item.__code__.co_names]
            waiting += filter(_is_stored_array, names)
            waiting += [*gc.get_referents(*item.__closure__ or ()), item.__defaults__]
        elif isinstance(item, _CONTAINERS):
            waiting += gc.get_referents(item)
        else:
            yield item
            if type(item).__module__.partition(".")[0] in _LAZY_LIBRARIES:
                is_array = isinstance(item, DeviceArray)
                is_final = is_array or (_is_zarr(item) and _is_plain_store(item.store))
                waiting += [] if is_final else gc.get_referents(item)


def _is_zarr(item: Any) -> bool:
    return is_from(item, "zarr", "Array")


def _is_stored_array(item: Any) -> bool:
    return isinstance(item, np.ndarray) or _is_zarr(item)


def _is_plain_store(store: Any) -> bool:
    """As opposed to a view of another kind of file, such as tifffile's."""
    return type(store).__module__.startswith("zarr.")


def _path_of(item: Any) -> str | os.PathLike[str] | None:
    """The file or folder that an array, an open file or a name stands for."""
    if isinstance(item, np.ndarray):
        return getattr(_mapping_of(item), "filename", None)
    if isinstance(item, io.IOBase):
        item = getattr(item, "name", None)
    elif _is_zarr(item):
        store = item.store
        while is_from(store, "zarr.storage", "WrapperStore"):
            store = store._store
        is_local = "file" in getattr(getattr(store, "fs", None), "protocol", ())
        root = store.path if is_local else getattr(store, "root", None)
        return None if root is None else Path(root, item.path)
    # Dask's keys are strings too, but have no suffix or folder.
    is_name = isinstance(item, str) and ("." in item or os.sep in item)
    return item if is_name or isinstance(item, os.PathLike) else None


def _is_same_file(first: Any, second: Any) -> bool:
    try:
        return second is not None and Path(first).samefile(second)
    except (OSError, ValueError):  # it names no file
        return False


def _mapping_of(array: Any) -> np.memmap[Any, Any] | None:
    """The memory map that an array is a view of."""
    while isinstance(array, np.ndarray) and not isinstance(array.base, mmap.mmap):
        array = array.base
    return array if isinstance(array, np.memmap) else None


def _are_mapped_twice(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether they lie on the same bytes of a file, through two maps with different addresses."""
    maps, starts, stops = (_mapping_of(first), _mapping_of(second)), [], []
    for array, mapping in zip((first, second), maps, strict=True):
        if mapping is None or mapping.filename is None or maps[0] is maps[1]:
            return False
        start, stop = (at - mapping.ctypes.data + mapping.offset for at in byte_bounds(array))
        starts.append(start)
        stops.append(stop)
    return max(starts) < min(stops) and _is_same_file(_path_of(first), _path_of(second))
