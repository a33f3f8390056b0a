"""From the files, folders and patterns that were named, to a list of image files."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..io.formats import SUFFIXES, is_zarr, missing_extra
from ..io.formats.olympus import main_file_of
from ..workflow.recording.recipe_file import FIXED_SUFFIX
from .aside import ASIDE
from .name_pattern import NamePattern
from .outcome import BatchError

RESULT = "results of a run"
_NO_IMAGE, _SUBFOLDER = "no input images", "subfolders, which need --recursive"
_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_MOST_NAMED = 5


@dataclass
class Found:
    """Each image file once, as an absolute path, and the reason for passing over the rest."""

    files: list[Path] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)

    def pass_over(self, reason_for: Callable[[Path], str | None]) -> None:
        reasons = {path: reason for path in self.files if (reason := reason_for(path))}
        self.files = [path for path in self.files if path not in reasons]
        self.passed_over |= reasons


def find_inputs(
    arguments: Sequence[str],
    recursive: bool,
    pattern: NamePattern | None,
    out: Path,
    is_result: Callable[[Path], bool],
) -> Found:
    """The files to work on. `is_result` tells whether any run wrote a resolved path."""
    found, real = Found(), dict[Path, Path]()
    for argument in arguments:
        # One file that is named outright is tried whatever its name. Several may be a shell's `*`.
        outright = Path(argument).expanduser() if len(arguments) == 1 else None
        for path, problem in _expand(argument, recursive):
            absolute = Path(os.path.normpath(path.absolute()))
            if problem is None and (path == outright or _is_image(path)):
                resolved = path.resolve()
                real.setdefault(resolved, absolute if absolute.exists() else resolved)
            elif not _is_litter(path):
                found.passed_over[absolute] = problem or _NO_IMAGE
    found.files = list(real.values())
    results = {path: resolved for resolved, path in real.items() if is_result(resolved)}
    if len(results) == len(real):  # only another run's results were named, so they are meant
        results = {path: at for path, at in results.items() if at.parent in (out, out / ASIDE)}
    found.pass_over(lambda path: RESULT if path in results else None)
    if pattern is not None:
        unmatched = f"names that do not match {pattern.text}"
        found.pass_over(lambda path: None if pattern.fields(path) else unmatched)
    found.pass_over(lambda path: missing_extra(main_file_of(path)))  # an OIF's planes are TIFFs
    if not found.files:
        problem = (
            f"No images were found in {', '.join(arguments)}. Their names must end in one of "
            f"{', '.join(SUFFIXES)}, and they must not be this run's results."
        )
        raise BatchError("\n".join([problem, *describe_passed_over(found.passed_over)]))
    return found


def describe_passed_over(passed_over: Mapping[Path, str]) -> list[str]:
    """A line for each reason."""
    names: dict[str, list[str]] = {}
    for path, reason in passed_over.items():
        names.setdefault(reason, []).append(path.name)
    return [f"Passed over {some_of(names[reason])}: {reason}" for reason in names]


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more


def natural_order(name: Path | str) -> list[tuple[str, int]]:
    """Puts "well 2" before "well 10"."""
    runs = re.findall(r"(\D*)(\d*)", str(name).casefold())
    return [(text, int(digits or -1)) for text, digits in runs]


def _expand(argument: str, recursive: bool) -> Iterator[tuple[Path, str | None]]:
    """Each path that an argument stands for, and what keeps it from being an input, if known."""
    # A name such as "cells [2].tif" is a file before it is a pattern.
    path = Path(argument).expanduser()
    matches = [path]
    if not (argument and os.path.lexists(path)):
        found = glob.glob(os.path.expanduser(argument), recursive=True)  # noqa: PTH111, PTH207
        matches = sorted(map(Path, found), key=natural_order)
        matches = [match for match in matches if not _is_inside_zarr(match, argument)]
    if not matches:
        raise BatchError(f"{argument!r} is no file or folder, and matches none.")
    for match in matches:
        yield from _contents(match, recursive, is_named=True)


def _contents(path: Path, recursive: bool, is_named: bool) -> Iterator[tuple[Path, str | None]]:
    try:
        if not path.is_dir() or is_zarr(path):
            yield path, None
        elif is_named or (recursive and not (_is_litter(path) or path.is_symlink())):
            for entry in sorted(path.iterdir(), key=natural_order):
                yield from _contents(entry, recursive, is_named=False)
        else:
            yield path, "links to folders" if recursive else _SUBFOLDER
    except OSError as error:
        yield path, f"cannot be read ({error.strerror})"


def _is_inside_zarr(path: Path, pattern: str) -> bool:
    """``**`` also matches an image's own levels and chunks."""
    try:
        return "**" in pattern and any(map(is_zarr, path.parents))
    except OSError:  # reported when the path itself is looked at
        return False


def _is_image(path: Path) -> bool:
    if _is_litter(path) or path.name.endswith(FIXED_SUFFIX):
        return False
    return path.is_dir() or path.suffix.lower() in SUFFIXES  # only zarr folders get this far


def _is_litter(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in _LITTER
