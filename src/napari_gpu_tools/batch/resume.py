"""Which of a folder's results still hold. When that is unsure, the run is refused."""

import os
from pathlib import Path

from ..execution.axes import without
from .datasets import Images, stamps_now
from .fingerprint import Fingerprint, changed_file, changed_parameter
from .folder import Folder
from .inputs import some_of
from .kept_rows import are_rows_whole
from .migration import changed_since_format_1, migrate
from .moves import follow_inputs, follow_used_files
from .outcome import MixedResultsError, Outcome
from .record import Record
from .stamps import digest
from .stems import give_stems


def refuse_to_mix(record: Record, now: Fingerprint, axes: str | None) -> None:
    if not record.done:
        return
    follow_used_files(record)
    if record.is_format_1:
        difference = changed_since_format_1(record, now)
    else:
        difference = changed_parameter(record.heading["parameters"], now.parameters)
        difference = difference or changed_file(record.read, now.images)
    # --axes may be added for the files that asked for it, if it changes none that is done.
    others = [outcome.axes for outcome in record.done if axes and _would_change(outcome, axes)]
    if record.heading["axes"] is not None:
        others = [record.heading["axes"]] * (record.heading["axes"] != axes)
    if others and not difference:
        difference = f"the axes were {others[0]}"
    if difference:
        raise MixedResultsError(record.out, f"results made with other parameters ({difference})")


def enrol(
    folder: Folder, images: Images, now: Fingerprint, results: set[Path], overwrite: bool
) -> list[Outcome]:
    """Enter the images in the record, withdraw what no longer holds, and return their outcomes.

    `results` are files that were passed over because a run wrote them.
    """
    record, current = folder.record, {image.key: image for image in images.outcomes}
    doubles = follow_inputs(record, images.outcomes, must_be_sure=not overwrite)
    others = [outcome for key, outcome in record.outcomes.items() if key not in current]
    stamps = dict(zip([outcome.key for outcome in others], stamps_now(others), strict=True))
    # The files of these are read as other images now, or are no inputs after all.
    replaced = images.files | results | set(map(Path, doubles))
    gone = []
    for key, old in list(record.outcomes.items()):
        new = current.get(key) or old.afresh()
        is_dropped = key not in current and (overwrite or not replaced.isdisjoint(old.files))
        is_gone = key not in current and not any(map(os.path.exists, old.files))
        new.stem, new.stamp = old.stem, old.stamp if is_gone else stamps.get(key, new.stamp)
        if not (overwrite or is_dropped) and _holds(old, new, record):
            gone += [Path(old.path).name] * is_gone
        elif key in current or is_dropped or is_gone or old.status == "done" or old.outputs:
            folder.withdraw(old, new)
            record.outcomes[key] = new
            if (is_dropped or is_gone) and not new.outputs:
                del record.outcomes[key]
    if gone:
        names = some_of(list(dict.fromkeys(gone)))
        folder.warnings.append(f"{names} can no longer be found; their earlier results are kept")
    if not record.done:
        record.read = {}
    record.read = {str(path): digest(path) for path in sorted(now.images)} | record.read
    record.outcomes |= {key: new for key, new in current.items() if key not in record.outcomes}
    give_stems(list(record.outcomes.values()), record.out)
    return [record.outcomes[key] for key in current]


def _holds(old: Outcome, new: Outcome, record: Record) -> bool:
    """Whether `old` is a whole result of the image that `new` stands for."""
    files = [record.out / name for name in old.outputs.values()]
    if old.status != "done" or new.error or not all(map(Path.exists, files)):
        return False
    if old.stamp != new.stamp or list(old.joined) != list(new.joined):
        return False
    if old.tables and not are_rows_whole(old, record.out):
        return False
    old.joined, old.fields = new.joined, new.fields  # a folder in the pattern may be renamed
    if record.is_format_1:
        if not migrate(old, record.out, record.heading["axes"]):
            return False
        record.rows.take(old)
    return True


def _would_change(outcome: Outcome, axes: str) -> bool:
    used = outcome.axes or ""
    if outcome.joined:  # the axes may be given with or without the C that joining adds
        used, axes = without(used, "C"), without(axes, "C")
    return len(used) == len(axes) and used != axes
