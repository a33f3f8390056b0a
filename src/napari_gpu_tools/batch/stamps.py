"""Telling whether a file, or a folder such as a zarr image, has changed or moved."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from stat import S_ISDIR

_LARGEST_DIGESTED = 2**28


def stamp(path: Path) -> list[int]:
    """The size and the time of the last change. Empty if the file cannot be reached."""
    try:
        found = [path.stat()]
        if S_ISDIR(found[0].st_mode):
            found = [file.stat() for file in _files_in(path)]
    except OSError:
        return []
    return [sum(s.st_size for s in found), max((s.st_mtime_ns for s in found), default=0)]


def joint_stamp(paths: Sequence[Path]) -> list[int]:
    """One stamp for several files, which also changes when two of them trade places."""
    stamps = list(map(stamp, paths))
    if len(stamps) == 1:
        return stamps[0]
    mixed = hashlib.sha256(str(stamps).encode()).digest()
    return [sum(one[0] for one in stamps if one), int.from_bytes(mixed[:6])]


def digest(path: Path) -> str:
    """Stands for the contents, so it survives a copy. Empty if the file cannot be read."""
    stamped = stamp(path)
    if stamped and stamped[0] > _LARGEST_DIGESTED:
        return str(stamped)  # reading it all would take too long
    try:
        return _digest(path, (*stamped, path.stat().st_ctime_ns))
    except OSError:
        return ""


def moved_along(path: str, old_folder: str | None, new_folder: Path) -> str:
    """Where `path` is now, if it was moved or copied together with a folder."""
    try:
        return os.path.normpath(new_folder / os.path.relpath(path, old_folder or new_folder))
    except ValueError:  # on another drive
        return path


@lru_cache(maxsize=256)
def _digest(path: Path, version: tuple[int, ...]) -> str:
    whole = hashlib.sha256()
    for name in _files_in(path):
        with name.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{whole.hexdigest()[:16]}"


def _files_in(path: Path) -> list[Path]:
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
