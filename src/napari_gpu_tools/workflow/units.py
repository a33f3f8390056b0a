"""Whether a step's sizes are in pixels or in its input's units, and going from one to the other."""

import math
from collections.abc import Iterable
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from itertools import repeat
from typing import Any

from ..execution import Operation
from ..execution.axes import is_number
from .nodes import Node, Settings


def starts_in_units(declaration: type[Operation], node: Node | None) -> bool:
    return node is not None and node.is_calibrated and declaration.depends_on_spacing()


def has_sizes(declaration: type[Operation]) -> bool:
    return any(one.is_length or one.is_extent for one in declaration.parameters.values())


def converted(
    declaration: type[Operation], settings: Settings, is_rounded: bool = False
) -> Settings:
    """`settings` whose `in_units` was just switched, with sizes that are as long as they were.

    One number for all axes keeps its length along the last. With `is_rounded`, sizes have three
    digits, and are never shorter: a radius of just under a pixel would reach no neighbour.
    """
    plan = None if settings.source is None else settings.source.plan
    spacing = (plan and plan.image.spacing) or (1.0,)
    factors = [step if settings.in_units else 1 / step for step in spacing]
    sizes = {}
    for name, parameter in declaration.parameters.items():
        size = settings.values.get(name)
        if parameter.is_extent:
            sizes[name] = _scaled(size, math.prod(factors))
        elif parameter.is_length:
            each = factors if parameter.is_per_axis else repeat(factors[-1])
            sizes[name] = _scaled(size, factors[-1], each)
    if is_rounded:
        sizes = {name: _rounded_up(size) for name, size in sizes.items()}
    return replace(settings, values={**settings.values, **sizes})


def _scaled(size: Any, factor: float, each: Iterable[float] = ()) -> Any:
    if isinstance(size, tuple | list):
        return tuple(map(_scaled, size, each))
    return float(f"{size * factor:.12g}") if is_number(size) else size


def _rounded_up(size: Any) -> Any:
    if isinstance(size, tuple):
        return tuple(map(_rounded_up, size))
    return size and float(Context(3, ROUND_CEILING).create_decimal(repr(size)))
