"""From files to images: a file may hold several series, and an image may span several files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..execution.axes import example_axes, without
from ..io.formats import SUFFIXES, files_and_series, files_of, read_stored
from ..io.stored import Stored
from ..ops.transform.stack_channels import stack_channels
from .inputs import natural_order
from .name_pattern import CHANNEL, NamePattern
from .outcome import Outcome
from .stamps import joint_stamp


class Images(NamedTuple):
    """An outcome with nothing done for each image, and all the files that they are read from."""

    outcomes: list[Outcome]
    files: set[Path]


def list_images(files: Sequence[Path], pattern: NamePattern | None) -> Images:
    contents = cache(files_and_series)
    parts = _datasets(files, lambda file: contents(file)[0])
    outcomes = []
    for whole in by_pattern(parts, pattern) if pattern else [Outcome(str(p)) for p in parts]:
        whole.stamp = joint_stamp([part for file in whole.files for part in parts[file]])
        names = [contents(file)[1] for file in whole.files]
        if len(set(map(len, names))) > 1 and all(names):
            whole.error = "its channels' files do not hold the same number of series"
        if len(names[0]) > 1 and whole.error is None:
            for index, name in enumerate(names[0]):
                outcomes.append(replace(whole.afresh(), series=name, series_index=index))
        else:
            outcomes.append(whole)
    return Images(outcomes, {*files, *[part for some in parts.values() for part in some]})


def stamps_now(outcomes: Iterable[Outcome]) -> list[list[int]]:
    """The stamp that `list_images` would give each of these."""

    @cache  # a plate's series share their files
    def stamp_of(*files: Path) -> list[int]:
        return joint_stamp([part for file in files for part in files_of(file)])

    return [stamp_of(*outcome.files) for outcome in outcomes]


def read_image(outcome: Outcome, axes: str | None) -> Stored:
    """Its pixels and geometry. Files that are joined take `axes` first, where it fits them."""
    files = [read_stored(file, series=outcome.series_index) for file in outcome.files]
    if not outcome.joined:
        return files[0]
    images = [stored.image(_axes_of_channel(stored, axes)) for stored in files]
    try:
        joined = stack_channels(*images)
    except ValueError as error:
        names = ", ".join(outcome.joined.values())
        raise ValueError(f"{names} cannot be joined as channels: {error}") from None
    # The files' own names are used only if they tell all the channels apart.
    channels = [name for image in images for name in image.channels or ()]
    if len(set(channels)) < joined.shape[joined.axes.index("C")]:
        channels = []
        for name, image in zip(outcome.joined, images, strict=True):
            count = dict(zip(image.axes or "", image.shape, strict=True)).get("C", 1)
            channels += [name] if count == 1 else [f"{name}_c{c}" for c in range(count)]
    calibrated = max(files, key=lambda stored: len(stored.sizes))
    return replace(
        calibrated,
        data=joined.data,
        axes=joined.axes,
        channels=tuple(channels),
        interval=joined.interval,
        notes=list(dict.fromkeys(note for stored in files for note in stored.notes)),
    )


def _axes_of_channel(stored: Stored, asked: str | None) -> str:
    for axes in (asked, without(asked, "C")) if asked else ():
        if len(axes) == len(stored.axes) and ("C" not in axes or stored.fits(axes)):
            return axes
    if stored.is_ambiguous:
        raise ValueError(
            f"Its files do not name the axes of their shape {stored.data.shape}. Give them with "
            f"--axes, such as --axes {example_axes(len(stored.axes))}"
        )
    return stored.axes


def _datasets(
    files: Sequence[Path], parts_of: Callable[[Path], tuple[Path, ...]]
) -> dict[Path, tuple[Path, ...]]:
    """Each dataset's files, under the same one of them whichever were found."""

    def opens_the_whole(part: Path) -> bool:
        return part.suffix.lower() in SUFFIXES and len(parts_of(part)) > 1

    datasets: dict[Path, tuple[Path, ...]] = {}
    seen: set[Path] = set()
    for file in files:
        if file not in seen and len(parts := parts_of(file)) > 1:
            seen.update(parts)
            datasets[next(filter(opens_the_whole, parts), file)] = parts
        elif file not in seen:
            datasets[file] = (file,)
    # A plain TIFF may not know that it is a part, and have been listed before its dataset.
    return {file: parts for file, parts in datasets.items() if len(parts) > 1 or file not in seen}


def by_pattern(files: Iterable[Path], pattern: NamePattern) -> Iterator[Outcome]:
    named = {file: pattern.fields(file) or {} for file in files}
    if CHANNEL not in pattern.names:
        yield from (Outcome(str(file), fields=fields) for file, fields in named.items())
        return
    groups: dict[object, list[tuple[str, Path]]] = {}
    for file, fields in named.items():
        channel = fields.pop(CHANNEL, "")
        groups.setdefault((pattern.folder(file), *fields.values()), []).append((channel, file))
    expected = {channel for group in groups.values() for channel, _ in group}
    for group in groups.values():
        group.sort(key=lambda member: natural_order(member[0]))
        first = group[0][1]
        outcome = Outcome(str(first), fields=named[first])
        for channel, file in group:
            name = os.path.relpath(file, first.parent)
            if (other := outcome.joined.setdefault(channel, name)) != name:
                outcome.error = (
                    f"{other} and {name} are both its channel {channel}. Name the part that tells "
                    "them apart in the pattern"
                )
        # With one missing, the later channels would be measured under the wrong numbers.
        if missing := sorted(expected - outcome.joined.keys(), key=natural_order):
            outcome.error = f"it has no file for channel {', '.join(missing)}, as other images do"
        yield outcome
