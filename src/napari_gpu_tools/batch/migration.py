"""Going on with a folder whose record has format 1, which the first release wrote."""

import json
import re
from pathlib import Path

import numpy as np

from ..execution.axes import spatial_axes
from ..io.formats import TIFF_SUFFIXES, read_stored, series
from ..io.stored import Stored
from .fingerprint import Fingerprint, changed_parameter
from .kept_rows import pack_rows
from .outcome import Outcome
from .record import Record
from .stamps import stamp
from .summary import summarize
from .tables import NUMBERS, Lengths, Number, Table, looped_columns, looped_lengths

_LACKED_SIZES = re.compile("it has (no calibration|no voxel size|a voxel size only)")


def changed_since_format_1(record: Record, now: Fingerprint) -> str:
    """What differs, or may. Such a record has no digests, so files go by when they were saved."""
    if difference := changed_parameter(
        now.parameters | record.heading["parameters"], now.parameters
    ):
        return difference
    if now.parameters["pattern"] is not None:
        return "they were made without --pattern"
    if now.unrecorded is None:
        return "an older version made them, and did not record all that process uses"
    results = [record.out / name for outcome in record.done for name in outcome.outputs.values()]
    results += [outcome.rows_path(record.out) for outcome in record.done]
    times = [found[1] for found in map(stamp, results) if found]
    for path in now.unrecorded:
        if times and stamp(path)[1:] > [min(times)]:
            return f"{path.name} was saved after an older version made them, and may have changed"
    return ""


def migrate(outcome: Outcome, out: Path, asked_axes: str | None) -> bool:
    """Add what summary.csv needs to a finished outcome. Returns False if it must be done again."""
    path, lengths = Path(outcome.path), None
    try:
        if stamp(path):
            stored = read_stored(path)
            if _was_misread(outcome, stored, asked_axes):
                return False
            lengths = looped_lengths(outcome.axes, stored.data.shape)
        if outcome.tables:
            _add_summary(outcome, out, lengths)
    except (OSError, ValueError, ImportError):
        return False
    outcome.frames = None if outcome.tables else (lengths or {}).get("t")
    return True


def _was_misread(outcome: Outcome, stored: Stored, asked_axes: str | None) -> bool:
    """Whether the first release read other pixels, axes or voxel sizes from the file."""
    path = Path(outcome.path)
    lacked_sizes = any(map(_LACKED_SIZES.match, outcome.warnings))
    has_sizes = stored.sizes.keys() >= set(spatial_axes(outcome.axes or "YX"))
    has_bare_sizes = stored.sizes and not (stored.unit or stored.record)  # which it dropped
    has_other_axes = not asked_axes and outcome.axes and not stored.fits(outcome.axes)
    if has_other_axes or re.search("X.*Y", stored.axes) or len(series(path)) > 1:
        return True
    if (lacked_sizes and has_sizes and stored.unit) or has_bare_sizes:
        return True
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return False
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        return bool(tiff.flags & {"micromanager", "mmstack", "metaseries", "stk", "lsm", "svs"})


def _add_summary(outcome: Outcome, out: Path, lengths: Lengths | None) -> None:
    saved = json.loads(outcome.rows_path(out).read_bytes())
    saved = saved[0] if isinstance(saved, list) else saved  # a migration that was killed
    tables = {}
    for name, columns in outcome.tables.items():
        rows = saved[name]
        known = _seen_lengths(outcome.axes, columns, rows) if lengths is None else lengths
        tables[name] = Table(columns, rows, looped_columns(columns, rows, [known]), unit="")
    counted, numbers, last = dict(tables), {}, list(tables)[-1]
    if re.fullmatch(rf"{NUMBERS}( \d+)?", last) and "label" not in tables[last].columns:
        table = tables[last] = counted.pop(last)._replace(unit=None)
        shape = tuple(table.looped.values())
        for name, values in zip(table.columns, np.array(table.rows, object).T, strict=True):
            if name not in table.looped:
                numbers[name] = Number(values.reshape(shape), table.looped)
    pack_rows(outcome, tables, summarize(counted, numbers))


def _seen_lengths(axes: str | None, columns: list[str], rows: list[list[object]]) -> Lengths:
    """For an input that is gone: as many frames as its rows show."""
    lengths = looped_lengths(axes, [1] * len(axes or ""))
    for row in rows:
        for name, value in zip(columns, row, strict=True):
            if name in lengths and isinstance(value, int):
                lengths[name] = max(lengths[name], value + 1)
    return lengths
