"""Trying again when the device falls short: alone, in smaller tiles or in smaller work-groups."""

import math
import traceback
from collections.abc import Callable
from typing import TypeVar

from ...engine import DeviceError, DeviceMemoryError, current_runtime
from ...engine.device.selection import group_limit, groups_of_at_most, reopen
from ...engine.errors import DeviceResetError, GroupTooLargeError
from .planning import Allowance, NoTileFitsError, planning_within
from .turns import Turn

_MOST_TRIES = 12
_MOST_RESETS = 3  # each builds all programs again, and a true fault comes back at any size
Result = TypeVar("Result")


def with_retries(work: Callable[[], Result], make_room: Callable[[], None] | None = None) -> Result:
    """Run `work`. After a shortage, wait for other threads, free the cache and run it again.

    From then on, each try plans with half as much memory as the one before.
    """
    allowance, errors = Allowance(), list[DeviceError]()
    while True:
        try:
            with Turn(alone=bool(errors)), planning_within(allowance):
                if errors:
                    if make_room is not None:
                        make_room()
                    current_runtime().release()
                return _in_groups_that_fit(work)
        except DeviceError as error:
            traceback.clear_frames(error.__traceback__)
            errors.append(error)
            resets = sum(isinstance(each, DeviceResetError) for each in errors)
            if not isinstance(error, DeviceMemoryError | DeviceResetError):
                if not resets:
                    raise
                raise errors[0] from errors[0].__cause__  # the reset took this work's input
            # The first try may have lacked only what other threads held.
            is_hopeless = isinstance(error, NoTileFitsError | GroupTooLargeError) and errors[1:]
            if is_hopeless or len(errors) == _MOST_TRIES or resets == _MOST_RESETS:
                raise errors[0] from errors[0].__cause__
            if is_reset := isinstance(error, DeviceResetError):
                reopen()
        # A reset is slow, so the tiles shrink faster after one.
        if len(errors) > 1 or is_reset:
            allowance = Allowance(allowance.planned // (8 if is_reset else 2) or allowance.most)


def in_turn(work: Callable[[], Result]) -> Result:
    """Run work that holds device memory between its own retries; after a shortage, again alone."""
    try:
        with Turn():
            return work()
    except DeviceMemoryError as error:
        traceback.clear_frames(error.__traceback__)
    with Turn(alone=True):
        return work()


def _in_groups_that_fit(work: Callable[[], Result]) -> Result:
    try:
        return work()
    except GroupTooLargeError as error:
        traceback.clear_frames(error.__traceback__)
        if error.limit >= (group_limit() or math.inf):
            raise
        limit = error.limit
    with groups_of_at_most(limit):
        return _in_groups_that_fit(work)
