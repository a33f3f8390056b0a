"""Moving a file out of a result's way, so that nobody's work is ever replaced."""

import os
from pathlib import Path

from ..workflow.recording.recipe import numbered

ASIDE = "set-aside"


def set_aside(path: Path) -> Path:
    """Move it into a subfolder, under a free name that keeps its ending."""
    folder = path.parent / ASIDE
    folder.mkdir(exist_ok=True)
    names = numbered(path.name, "{1}-{0}")
    return path.rename(next(folder / n for n in names if not os.path.lexists(folder / n)))


def kept_as(path: Path, moved: Path) -> str:
    """The warning for a file that was set aside and is no longer as a run wrote it."""
    return f"{path.name} may hold someone's work, so it is kept as {ASIDE}/{moved.name}"


def in_use(path: Path, error: OSError) -> str:
    """Windows moves or replaces no file that a program has open or mapped."""
    reason = error.strerror or error
    return f"{path.name} cannot be replaced ({reason}). If a program has it open, close it there"
