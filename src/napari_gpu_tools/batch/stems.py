"""The names of a run's image results: ``STEM-RESULT.ome.tif``, with a stem for each image."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..workflow.recording.recipe import numbered
from .outcome import Outcome

_OUTPUT = re.compile(r"(.+)-\w+(\.ome\.tif|\.tif|\.ome\.zarr)", re.DOTALL | re.IGNORECASE)
_STEM_BYTES = 130  # leaves room for a result's name within the 255 that file systems allow


def give_stems(outcomes: Sequence[Outcome], out: Path) -> None:
    """Give a free stem to each outcome that has none. It keeps it in all later runs."""
    owned = {folded(outcome.stem) for outcome in outcomes}
    # Files that lie here already may be inputs, or anyone's, so their stems are not free.
    taken = owned | {stem_of_output(path) for path in out.iterdir()}
    folders: dict[str, set[Path]] = {}
    for outcome in outcomes:
        folders.setdefault(folded(_own_stem(outcome)), set()).add(Path(outcome.path).parent)
    for outcome in outcomes:
        if not outcome.stem:
            own = _own_stem(outcome)
            if len(folders[folded(own)]) > 1 or folded(own) in owned:
                own = _portable(f"{Path(outcome.path).parent.name}_{own}")
            outcome.stem = next(n for n in numbered(own, "{}_{}") if folded(n) not in taken)
            taken.add(folded(outcome.stem))


def stem_of_output(path: Path) -> str | None:
    """The folded stem, if the name has the form of a result's."""
    match = _OUTPUT.fullmatch(unicodedata.normalize("NFC", path.name))
    return match and folded(match[1])


def folded(name: str) -> str:
    """Equal for names that are one file on Windows or macOS."""
    return unicodedata.normalize("NFC", name).casefold()


def short_names(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """Each one's path, from the deepest folder that holds them all."""
    paths = [outcome.path for outcome in outcomes]
    try:
        root = os.path.commonpath([Path(path).parent for path in paths])
    except ValueError:  # on several drives
        return {path: path for path in paths}
    return {path: Path(path).relative_to(root).as_posix() for path in paths}


def _own_stem(outcome: Outcome) -> str:
    stem = re.sub(r"(\.ome)?\.\w+$", "", Path(outcome.path).name, flags=re.IGNORECASE)
    if outcome.joined and outcome.fields:  # the file's name is that of only one channel
        stem = "_".join(outcome.fields.values())
    return _portable(stem if outcome.series is None else f"{stem}_{outcome.series}")


def _portable(stem: str) -> str:
    """What every file system takes, and none hides."""
    stem = re.sub(r'^\.|[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", stem)
    return stem.encode()[:_STEM_BYTES].decode(errors="ignore") or "image"
