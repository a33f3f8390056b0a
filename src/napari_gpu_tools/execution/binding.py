"""Reuses checked operations, since checking a call can cost more than running it."""

import threading
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .declaration import Layout, Operation

_MOST_REMEMBERED = 32
_MOST_ELEMENTS = 16  # a matrix
_PLAIN = {int, float, str, bool, type(None)}

_bound: dict[tuple[Any, ...], Operation] = {}
_lock = threading.Lock()


def bind(
    declaration: type[Operation],
    source: Layout,
    values: Mapping[str, Any],
    spacing: tuple[float, ...] | None,
) -> Operation:
    """``declaration(source, values, spacing)``, or an equal one that was made before."""
    forms = tuple(map(_exact_form, values.values()))
    if None in forms:
        return declaration(source, values, spacing)
    key = (declaration, source, spacing, *values, forms)
    operation = _bound.get(key)
    if operation is None:
        operation = declaration(source, values, spacing)
        with _lock:
            _bound[key] = operation
            if len(_bound) > _MOST_REMEMBERED:
                del _bound[next(iter(_bound))]
    return operation


def _exact_form(value: Any) -> Hashable:
    """Something that tells 1, 1.0 and True apart; None for what is not worth remembering."""
    kind = type(value)
    if kind in _PLAIN or (kind is tuple and _PLAIN.issuperset(map(type, value))):
        return repr(value)
    if kind is np.ndarray and value.size <= _MOST_ELEMENTS and value.dtype.kind in "biuf":
        return value.dtype, value.shape, value.tobytes()
    return None
