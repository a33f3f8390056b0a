"""From the files, folders and patterns that were named, to a list of images."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ..io.formats import SUFFIXES, is_zarr
from ..workflow.recording.recipe_file import FIXED_SUFFIX

_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")


class BatchError(Exception):
    """The run cannot start. The message says what to do."""


def find_inputs(
    arguments: Sequence[str], recursive: bool, is_output: Callable[[Path], bool]
) -> tuple[list[Path], list[Path]]:
    """Each image once, as an absolute path, and what else was found and passed over.

    A file that is named outright is an input whatever it holds, unless it is one of several and
    no image by its name, as when the shell expands ``*``.
    """
    images: dict[Path, Path] = {}
    passed_over = []
    for argument in arguments:
        for path in _expand(argument, recursive):
            is_named = path == Path(argument).expanduser()
            if is_output(path.resolve()):
                passed_over.append(path)
            elif _is_image(path) or (is_named and len(arguments) == 1):
                images.setdefault(path.resolve(), Path(os.path.normpath(path.absolute())))
            elif not _is_litter(path):
                passed_over.append(path)
    if not images:
        advice = " Add --recursive to look in subfolders." * any(map(Path.is_dir, passed_over))
        raise BatchError(
            f"No images were found in {', '.join(arguments)}. Their names must end in one of "
            f"{', '.join(SUFFIXES)}, and they must not be this run's results.{advice}"
        )
    return [path if path.exists() else real for real, path in images.items()], passed_over


def stamp(path: Path) -> list[int]:
    """Changes when an input does."""
    try:
        files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
        found = [file.stat() for file in files]
    except OSError:
        return []
    return [sum(s.st_size for s in found), max((s.st_mtime_ns for s in found), default=0)]


def _expand(argument: str, recursive: bool) -> Iterator[Path]:
    # A name such as "cells [2].tif" is a file before it is a pattern.
    path = Path(argument).expanduser()
    matches = [path]
    if not (argument and os.path.lexists(path)):
        found = glob.glob(os.path.expanduser(argument), recursive=True)  # noqa: PTH111, PTH207
        matches = sorted(map(Path, found), key=_natural_order)
        matches = [match for match in matches if not _is_inside_zarr(match, argument)]
    if not matches:
        raise BatchError(f"{argument!r} is no file or folder, and matches none.")
    for match in matches:
        yield from _contents(match, recursive) if _is_folder(match) else [match]


def _contents(folder: Path, recursive: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=_natural_order):
        if recursive and _is_folder(path) and not (_is_litter(path) or path.is_symlink()):
            yield from _contents(path, recursive)
        else:
            yield path


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def _is_inside_zarr(path: Path, pattern: str) -> bool:
    """``**`` also matches an image's own levels and chunks."""
    return "**" in pattern and any(map(is_zarr, path.parents))


def _is_image(path: Path) -> bool:
    if _is_litter(path) or path.name.endswith(FIXED_SUFFIX):
        return False
    return is_zarr(path) if path.is_dir() else path.suffix.lower() in SUFFIXES


def _is_litter(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in _LITTER


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """Puts "well 2" before "well 10"."""
    runs = re.findall(r"(\D*)(\d*)", str(path).casefold())
    return [(text, int(digits or -1)) for text, digits in runs]
