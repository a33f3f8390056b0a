"""Arrays of other GPU libraries. OpenCL cannot read their memory, so they pass through the host."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_from(array: object, library: str, class_name: str) -> bool:
    """`isinstance` without an import: a library that is not loaded has made no arrays."""
    kind = getattr(sys.modules.get(library), class_name, None)
    return kind is not None and isinstance(array, kind)


def is_foreign(array: object) -> bool:
    """Whether it is another library's array that `np.asarray` may fail on, such as a GPU tensor."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return False
    is_known = is_from(array, "torch", "Tensor") or is_from(array, "cupy", "ndarray")
    return is_known or not hasattr(array, "__array__")


def refuse_masked(array: object, argument: str = "An input") -> None:
    """Converting a masked array would silently use the values under its mask."""
    if is_from(getattr(array, "_meta", array), "numpy.ma", "MaskedArray"):  # dask's has a _meta
        raise TypeError(
            f"{argument} must not be a masked array, since its mask would be ignored. Fill it "
            "first, as with array.filled(0)."
        )


def to_host(array: Any) -> NDArray[Any]:
    """A NumPy array of any array's values, without a copy where that can be."""
    if not is_foreign(array):
        refuse_masked(array)
        return np.asarray(array)
    if is_from(array, "torch", "Tensor"):
        tensor = array.detach().cpu()
        if tensor.is_floating_point() and tensor.element_size() < 4:
            tensor = tensor.float()  # NumPy has no bfloat16
        return np.asarray(tensor.numpy(force=True))
    if is_from(array, "cupy", "ndarray"):
        return np.asarray(array.get())
    is_on_host = array.__dlpack_device__()[0] == 1
    return np.from_dlpack(array) if is_on_host else np.from_dlpack(array, device="cpu")


def like(result: NDArray[Any], original: Any) -> Any:
    """A result as a tensor or CuPy array on the device of `original`, if that is one."""
    if is_from(original, "torch", "Tensor"):
        tensor = sys.modules["torch"].from_numpy(result)
        # Few of torch's functions take wide unsigned types, so those become int64, unless the
        # input had that type too.
        if result.dtype.kind == "u" and result.itemsize > 1 and tensor.dtype != original.dtype:
            tensor = tensor.long()
        return tensor.to(original.device)
    if is_from(original, "cupy", "ndarray"):
        with original.device:
            return sys.modules["cupy"].asarray(result)
    return result
