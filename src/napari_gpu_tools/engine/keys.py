"""When two values count as the same, for every cache."""

import hashlib
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

_PLAIN = {int, float, str, bool, type(None)}
_MOST_COPIED_BYTES = 2048  # a larger array is known by its hash


def cache_key(value: Any) -> Hashable:
    """Equal for values that no operation can tell apart.

    Python's own equality will not do: 2, 2.0 and True give results of different dtypes, and NaN
    must equal itself. A value that is no number, text, array or container of them is known by its
    identity, or by its own equality if it has one.
    """
    kind = type(value)
    if kind in _PLAIN:
        return repr(value)
    if kind is tuple or kind is list:
        return tuple(map(repr if _PLAIN.issuperset(map(type, value)) else cache_key, value))
    if kind is dict or (kind is not np.ndarray and isinstance(value, Mapping)):
        keys = [repr(item) if type(item) in _PLAIN else cache_key(item) for item in value.values()]
        return frozenset(zip(value, keys, strict=True))
    if isinstance(value, np.ndarray | np.generic):
        data = value.tobytes()
        is_small = len(data) <= _MOST_COPIED_BYTES
        return value.dtype, value.shape, data if is_small else hashlib.sha256(data).digest()
    return kind.__name__, value if isinstance(value, Hashable) else repr(value)
