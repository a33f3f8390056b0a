"""Following the inputs that were moved, copied or renamed, so that none is counted twice."""

import filecmp
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from .outcome import MixedResultsError, Outcome
from .record import Record
from .stamps import moved_along

_SECOND = 10**9


def follow_used_files(record: Record) -> None:
    """Point the record at a moved project's own PSFs and settings."""
    folder = record.heading.get("folder")
    now = {path: moved_along(path, folder, record.out) for path in record.read}
    record.read = {now[p] if _exists(now[p]) else p: digest for p, digest in record.read.items()}


def follow_inputs(record: Record, inputs: Sequence[Outcome], must_be_sure: bool) -> set[str]:
    """Give the record's outcomes their present paths.

    Returns
    -------
    doubles
        The paths in the record whose image is among the `inputs` under another path, and which
        cannot pass their results on to it.
    """
    present = {image.path: image for image in inputs}
    known = {outcome.path: outcome for outcome in record.outcomes.values()}
    absent = {path: outcome for path, outcome in known.items() if path not in present}
    if not absent:
        return set()
    moves, doubles, finder = dict[str, str](), set[str](), _Finder(present, known)
    for path, outcome in absent.items():
        along = moved_along(path, record.heading.get("folder"), record.out)
        if along in present or (_exists(along) and not _exists(path)):
            moves[path] = along
        elif twin := finder.twin_of(outcome):
            moves[path] = twin.path
            if not _is_surely_the_same(outcome, twin):
                doubles.add(path)
    moves |= {old: new for old, new in _with_neighbours(absent, moves).items() if new in present}
    taken = set(known)
    for old, new in moves.items():
        if new in taken:
            doubles.add(old)
        taken.add(new)
    lost = [path for path in absent if path not in moves and not _exists(path)]
    for path in lost if must_be_sure else []:
        namesakes = [i.path for i in finder.named[Path(path).name] if i.path not in taken]
        if namesakes and absent[path].status == "done":
            what = f"results of {path}, which is gone, and {namesakes[0]} may be that image"
            raise MixedResultsError(record.out, what)
    for outcome in record.outcomes.values():
        if outcome.path not in doubles:
            outcome.path = moves.get(outcome.path, outcome.path)
    record.outcomes = {outcome.key: outcome for outcome in record.outcomes.values()}
    return doubles


def _with_neighbours(absent: Collection[str], moves: dict[str, str]) -> dict[str, str]:
    """A file that has changed as well is taken to have gone where most of its folder went."""
    sizes = Counter(Path(path).parent for path in absent)
    went = Counter((Path(old).parent, Path(new).parent) for old, new in moves.items())
    folders = {old: new for (old, new), count in went.items() if 2 * count >= sizes[old]}
    left = [Path(path) for path in absent if path not in moves]
    return {str(p): str(folders[p.parent] / p.name) for p in left if p.parent in folders}


class _Finder:
    """The present inputs by name, and those that are new or changed by their stamps."""

    def __init__(self, present: dict[str, Outcome], known: dict[str, Outcome]) -> None:
        self.named: dict[str, list[Outcome]] = defaultdict(list)
        self._new: dict[tuple[int, ...], list[Outcome]] = defaultdict(list)
        for path, image in present.items():
            self.named[Path(path).name].append(image)
            if path not in known or known[path].stamp != image.stamp:
                self._new[tuple(image.stamp)].append(image)

    def twin_of(self, outcome: Outcome) -> Outcome | None:
        """The input that is the same file: a link to it, a copy, or itself under a new path."""
        path, stamp = Path(outcome.path), outcome.stamp
        namesakes, renamed = self.named[path.name], self._new[tuple(stamp)] if stamp else []
        if _exists(outcome.path):
            with suppress(OSError):
                twins = [image for image in renamed if path.samefile(image.path)]
                twins += [image for image in namesakes if _is_copy(path, image, stamp)]
                return next(iter(twins), None)
            return None
        twins = [image for image in namesakes if stamp and image.stamp == stamp] or renamed
        return max(twins, key=lambda image: _shared_ending(path, Path(image.path)), default=None)


def _is_copy(path: Path, image: Outcome, stamp: list[int]) -> bool:
    if path.is_dir():
        return image.stamp == stamp
    return filecmp.cmp(path, image.path, shallow=False)


def _is_surely_the_same(outcome: Outcome, twin: Outcome) -> bool:
    """Archives round times to seconds, so two plates' files may share a name, size and time."""
    shared = _shared_ending(Path(outcome.path), Path(twin.path))
    return shared > 1 or (shared == 1 and any(time % _SECOND for time in outcome.stamp[1:]))


def _shared_ending(first: Path, second: Path) -> int:
    """How many of their last parts are equal."""
    pairs = list(zip(reversed(first.parts), reversed(second.parts), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises in an unreadable folder)
