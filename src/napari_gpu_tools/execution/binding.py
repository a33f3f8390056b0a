"""Reuses checked operations, since checking a call can cost more than running it."""

import threading
from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from ..engine import cache_key
from .declaration.layout import Layout
from .declaration.operation import Operation

_MOST_REMEMBERED = 32
_MOST_ELEMENTS = 256  # a matrix, or a small kernel
_PLAIN = {int, float, str, bool, type(None), Layout}

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The last few values that were added."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Value] = {}
        self._lock = threading.Lock()
        self.get = self._values.get

    def add(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._values[key] = value
            if len(self._values) > _MOST_REMEMBERED:
                del self._values[next(iter(self._values))]


_bound: Recent[Operation] = Recent()


def bind(
    declaration: type[Operation],
    source: Layout,
    values: Mapping[str, Any],
    spacing: tuple[float, ...] | None,
) -> Operation:
    """``declaration(source, values, spacing)``, or an equal one that was made before."""
    if not are_small(values):
        return declaration(source, values, spacing)
    key: Any = (declaration, source, spacing, cache_key(values))
    operation = _bound.get(key)
    if operation is None:
        operation = declaration(source, values, spacing)
        _bound.add(key, operation)
    return operation


def are_small(values: Mapping[str, Any]) -> bool:
    """Whether a call is worth remembering: its key is quick to make, and keeps nothing alive."""
    items = values.values()
    return _PLAIN.issuperset(map(type, items)) or all(map(_is_small, items))


def _is_small(value: Any) -> bool:
    kind = type(value)
    if kind in _PLAIN or (kind is tuple and _PLAIN.issuperset(map(type, value))):
        return True
    return kind is np.ndarray and value.size <= _MOST_ELEMENTS and value.dtype.kind in "biuf"
