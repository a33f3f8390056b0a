"""The files that `process` reads beside its input, such as a PSF or a table of settings."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from ..io.formats import SUFFIXES
from ..learn.model import SUFFIX as MODEL_SUFFIX
from .stamps import digest
from .user_code import is_library

# Other endings are left out, since libraries and drivers read caches and system files of their own.
_SETTINGS = (".cfg", ".csv", ".ini", ".json", ".npz", ".toml", ".tsv", ".txt", ".xlsx", ".yaml",
             ".yml")  # fmt: skip

_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened files", default=None)


@contextmanager
def noting_files(used: dict[str, str | None], own: Iterable[Path]) -> Iterator[None]:
    """Put a digest in `used` for each file that is read, and None for each that is written.

    A file that `process` writes, such as a log, is no parameter. Nor are the input's `own` files.
    """
    _listen()
    opened: dict[str, bool] = {}
    token = _opened.set(opened)
    try:
        yield
    finally:
        _opened.reset(token)
        for name, is_written in list(opened.items()):
            path = _whole(Path(os.path.abspath(name)))  # noqa: PTH100
            if path.suffix.lower() not in (*SUFFIXES, *_SETTINGS, MODEL_SUFFIX) or is_library(path):
                continue
            if is_written:
                used[str(path)] = None
            elif (found := _digest_unless_own(path, own)) and str(path) not in used:
                used[str(path)] = found


def named_images(names: Iterable[str], folders: Iterable[Path]) -> set[Path]:
    """The images that these strings are the paths of, from any of the folders."""
    images = [name for name in names if name.lower().endswith(SUFFIXES)]
    paths = [folder / os.path.expanduser(name) for folder in folders for name in images]  # noqa: PTH111
    return {Path(os.path.normpath(path)) for path in paths if os.path.exists(path)}  # noqa: PTH110


def _digest_unless_own(path: Path, own: Iterable[Path]) -> str:
    real = path.resolve()
    return "" if any(real.is_relative_to(file.resolve()) for file in own) else digest(path)


def _whole(path: Path) -> Path:
    """The zarr image that a chunk is in, or else the path itself."""
    return next((above for above in reversed(path.parents) if above.suffix == ".zarr"), path)


@cache
def _listen() -> None:
    """Python's audit events show the files that any library opens. A hook stays for good."""
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, is_written = arguments[0], bool(arguments[2] & (os.O_WRONLY | os.O_CREAT))
    elif event == "os.rename":
        path, is_written = arguments[1], True
    else:
        return
    if (opened := _opened.get()) is not None and not isinstance(path, int):
        name = os.fsdecode(path)
        opened[name] = is_written or opened.get(name, False)
