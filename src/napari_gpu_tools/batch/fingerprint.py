"""All that a run's results depend on beside its inputs, to tell whether a folder may be resumed."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..workflow.recording.recipe import Recipe
from .stamps import digest
from .used_files import named_images
from .user_code import assigned_strings, parse_modules, source_digests
from .values import Description


@dataclass(frozen=True)
class Fingerprint:
    """What is compared with a folder's record.

    Attributes
    ----------
    parameters
        JSON data for the record.
    images
        Those that the user's code names.
    unrecorded
        The files that could change without changing the parameters of a format 1 record, or None
        if that is true of code that has no file.
    """

    parameters: dict[str, Any]
    images: set[Path]
    unrecorded: list[Path] | None


def fingerprint(
    process: Any, options: Mapping[str, Any], is_data: Callable[[Path], bool]
) -> Fingerprint:
    """A workflow goes by its steps. A script goes by its source, and the values that it uses.

    `is_data` tells the inputs and results of runs, which a script may name too.
    """
    described = Description(process)
    trees = {} if isinstance(process, Recipe) else parse_modules(described.namespaces)
    folders = {Path.cwd(), *[path.parent for path in trees]}
    assigned = [string for tree in trees.values() for string in assigned_strings(tree)]
    used, others = [
        {path for path in named_images(strings, folders) if not is_data(path)}
        for strings in (described.strings, assigned)
    ]
    unrecorded = [*used] if described.is_complete else [*used, *others, *trees] if trees else None
    parameters = {"process": described.main, **options, "values": described.more}
    parameters = json.loads(json.dumps(parameters | {"source": source_digests(trees)}))
    return Fingerprint(parameters, used | others, unrecorded)


def changed_parameter(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """The first difference in words, or "" if there is none."""
    for key in {**old, **new}:
        if key != "source" and (difference := _first_difference(old.get(key), new.get(key), key)):
            return difference
    # By digest, so that a script may be renamed.
    changed = old["source"].keys() ^ new["source"].keys()
    names = sorted({(old["source"] | new["source"])[key] for key in changed})
    return f"the code of {', '.join(names)} has changed" if names else ""


def changed_file(read: Mapping[str, str | None], images: set[Path]) -> str:
    """The same for the files that were `read`, and the `images` that are named now."""
    digests: dict[str, set[str]] = {}
    for path, before in read.items():
        if before is not None:
            digests.setdefault(Path(path).name, set()).add(before)
            if (now := digest(Path(path))) != before:
                return f"{path} has changed" if now else f"{path} is gone"
    for image in images:  # from another working folder, a name is that of another file
        namesakes = digests.get(image.name)
        if namesakes and str(image) not in read and digest(image) not in namesakes:
            return f"{image} is not the {image.name} that was read before"
    return ""


def _first_difference(old: Any, new: Any, place: str) -> str:
    if old == new:
        return ""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(old.get(key), new.get(key), key) for key in old | new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(a, b, place) for a, b in zip(old, new, strict=True)]
    else:
        old, new = [value.strip() if isinstance(value, str) else value for value in (old, new)]
        return f"{place} was {old!r:.120}, and is now {new!r:.120}"
    return next(filter(None, (_first_difference(*pair) for pair in pairs)), "they differ")
