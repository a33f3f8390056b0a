"""Whether a step's sizes are in pixels or in its input's units, and going from one to the other."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat
from typing import Any

from ..execution import Operation
from ..execution.axes import is_number
from .nodes import Node, Settings


def starts_in_units(declaration: type[Operation], node: Node | None) -> bool:
    """Default sizes are in pixels, while measurements and angles are best physical."""
    is_calibrated = node is not None and node.is_calibrated
    return is_calibrated and declaration.uses_spacing and not declaration.sizes()


def converted(declaration: type[Operation], settings: Settings) -> Settings:
    """`settings` whose `in_units` was just switched, with sizes that are as long as they were.

    One number for all axes keeps its length along the last.
    """
    plan = None if settings.source is None else settings.source.plan
    spacing = (plan and plan.image.spacing) or (1.0,)
    factors = [step if settings.in_units else 1 / step for step in spacing]
    sizes = {}
    for name in declaration.sizes():
        size, is_per_axis = settings.values.get(name), declaration.parameters[name].is_per_axis
        sizes[name] = _scaled(size, factors[-1], factors if is_per_axis else repeat(factors[-1]))
    return replace(settings, values={**settings.values, **sizes})


def _scaled(size: Any, factor: float, each: Iterable[float] = ()) -> Any:
    if isinstance(size, tuple | list):
        return tuple(map(_scaled, size, each))
    return float(f"{size * factor:.12g}") if is_number(size) else size
