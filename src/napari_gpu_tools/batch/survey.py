"""What a run would find, going by names alone, and a guess at how channels' files are named."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .datasets import by_pattern
from .inputs import describe_passed_over, find_inputs
from .name_pattern import CHANNEL, NamePattern
from .record import result_finder
from .runner import Batch

_SEPARATOR = re.compile(r"([-_ ]+)")
_NUMBERED_CHANNEL = re.compile(r"(channel|ch|c|w)(\d{1,2})", re.IGNORECASE)
_GUID = re.compile(r"[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}$")  # ImageXpress adds one


class Survey(NamedTuple):
    """`images` counts a group of channels' files once, and `incomplete` those that would fail."""

    files: list[Path]
    images: int
    channels: list[str]
    incomplete: int
    passed_over: list[str]

    def __str__(self) -> str:
        text = f"{len(self.files):,} file{'s' * (len(self.files) != 1)} found"
        if self.channels:
            text += f": {self.images:,} image{'s' * (self.images != 1)} with the channels "
            text += ", ".join(self.channels[:8]) + ", …" * (len(self.channels) > 8)
        lack = f" {self.incomplete:,} would fail, for a missing or doubled channel."
        return f"{text}.{lack * bool(self.incomplete)}"


def survey(batch: Batch) -> Survey:
    """No file is opened, so one that holds several series counts once. Raises `BatchError`."""
    out = batch.out.expanduser().resolve()
    found = find_inputs(batch.inputs, batch.recursive, batch.pattern, out, result_finder())
    groups = list(by_pattern(found.files, batch.pattern)) if batch.pattern else []
    channels = list(dict.fromkeys(name for group in groups for name in group.joined))
    incomplete = sum(group.error is not None for group in groups)
    passed_over = describe_passed_over(found.passed_over)
    return Survey(found.files, len(groups or found.files), channels, incomplete, passed_over)


def guess_channel_pattern(files: Sequence[Path]) -> str | None:
    """A pattern that joins most of the files in groups, by a part such as ``w2`` or ``GFP``."""
    for text in _candidates(files):
        try:
            pattern = NamePattern(text)
        except ValueError:  # the names have braces of their own
            continue
        groups = list(by_pattern(filter(pattern.fields, files), pattern))
        joined = sum(len(one.joined) for one in groups if len(one.joined) > 1 and not one.error)
        if joined > len(files) / 2:
            return text
    return None


def _candidates(files: Sequence[Path]) -> Iterator[str]:
    """For the commonest form of name: each varying part as the channel, likeliest first."""
    stems = [re.sub(r"(\.ome)?\.\w+$", "", file.name) for file in files]
    endings = [file.name[len(stem) :] for file, stem in zip(files, stems, strict=True)]
    endings = [
        "*" * bool(_GUID.search(stem)) + end for stem, end in zip(stems, endings, strict=True)
    ]
    names = [_SEPARATOR.split(_GUID.sub("", stem)) for stem in stems]
    forms = [(*name[1::2], ending) for name, ending in zip(names, endings, strict=True)]
    for form, _ in Counter(forms).most_common(1):
        alike = [name for name, own in zip(names, forms, strict=True) if own == form]
        parts = [set(words) for words in zip(*alike, strict=True)]
        varying = [at for at, words in enumerate(parts) if len(words) > 1]
        numbered, named = [], []
        for at in reversed(varying):
            others = [other for other in varying if other != at]
            fields = {other: f"{{part{n}}}" for n, other in enumerate(others, 1)}
            words = [fields.get(place, min(words)) for place, words in enumerate(parts)]
            matches = [_NUMBERED_CHANNEL.fullmatch(word) for word in parts[at]]
            if all(matches) and (match := matches[0]):
                length = f":{len(match[2])}" * form[-1].startswith("*")
                words[at] = f"{match[1]}{{{CHANNEL}{length}}}"
                numbered.append("".join([*words, form[-1]]))
            elif len({re.sub(r"\d", "", word) for word in parts[at]}) == len(parts[at]):
                words[at] = f"{{{CHANNEL}}}"  # words, not counts such as s1 and s2
                named.append("".join([*words, form[-1]]))
        yield from numbered + named
