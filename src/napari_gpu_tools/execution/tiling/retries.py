"""Trying smaller tiles when memory that was planned on has gone to another thread or program."""

import traceback
from collections.abc import Callable
from typing import TypeVar

from ...engine import DeviceMemoryError, current_runtime
from .planning import Allowance, NoTileFitsError, planning_within

_MOST_TRIES = 12
Result = TypeVar("Result")


def with_retries(work: Callable[[], Result], make_room: Callable[[], None] | None = None) -> Result:
    """After a shortage, run `work` again with the cache freed, then in half as much each time."""
    allowance, errors = Allowance(), list[DeviceMemoryError]()
    while True:
        try:
            with planning_within(allowance):
                return work()
        except DeviceMemoryError as error:
            traceback.clear_frames(error.__traceback__)
            errors.append(error)
            is_hopeless = isinstance(error, NoTileFitsError) and (len(errors) > 1 or not make_room)
            if is_hopeless or len(errors) == _MOST_TRIES:
                raise errors[0] from errors[0].__cause__
        if make_room is not None:
            make_room()
        current_runtime().release()
        if len(errors) > 1:
            allowance = Allowance(allowance.planned // 2)
