"""Writing rows as CSV. Numeric tables are turned into text many at a time, on several threads."""

import csv
import io
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..io.atomic import replacing
from .decimals import csv_lines
from .file_processes import elsewhere
from .tables import NumericRows, Rows

FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")  # noqa: RUF001
_THREADS = min(10, os.cpu_count() or 1)
_CELLS_AT_ONCE = 2**17  # enough for NumPy's calls to be long, and few enough to stay in a cache

Places = tuple[int | None, ...]


class Section(NamedTuple):
    """Rows that all have the cells of `start` before them, and those of `end` after.

    `places` has, for each column of the file in between, the rows' own column or None.
    """

    start: list[Any]
    rows: Rows
    places: Places
    end: list[Any]


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        _write_rows(file, rows)


def write_sections(path: Path, header: list[str], sections: Iterable[Section]) -> None:
    """The same file as `write_csv` makes of these rows."""
    texts: deque[Future[list[bytes]]] = deque()
    with replacing(path) as draft, draft.open("wb") as file, ThreadPoolExecutor(_THREADS) as pool:
        file.write(_encoded([header]))
        for block in _blocks(sections):
            if len(texts) > _THREADS:
                file.write(b"".join(texts.popleft().result()))
            try:
                texts.append(pool.submit(_texts_from_anywhere, block))
            except RuntimeError:  # a run that napari's closing stopped: Python starts no more work
                texts.append(Future())
                texts[-1].set_result(_texts_of(block))
        while texts:
            file.write(b"".join(texts.popleft().result()))


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _blocks(sections: Iterable[Section]) -> Iterator[list[Section]]:
    """Short sections together, and long ones in parts."""
    block, cells = [], 0
    for section in sections:
        width = len(section.start) + len(section.places)
        step = max(_CELLS_AT_ONCE // width, 1)
        for first in range(0, len(section.rows), step):
            block.append(part := section._replace(rows=section.rows[first : first + step]))
            if (cells := cells + width * len(part.rows)) >= _CELLS_AT_ONCE:
                yield block
                block, cells = [], 0
    yield block


def _texts_from_anywhere(block: list[Section]) -> list[bytes]:
    return elsewhere(_texts_of, block) or _texts_of(block)


def _texts_of(block: list[Section]) -> list[bytes]:
    texts = [b""] * len(block)
    alike: dict[tuple[str, Places], dict[int, Any]] = defaultdict(dict)
    for at, (start, rows, places, end) in enumerate(block):
        if isinstance(rows, NumericRows):
            alike[rows.kinds, places][at] = rows.values
        else:
            placed = ([None if place is None else row[place] for place in places] for row in rows)
            texts[at] = _encoded(start + row + end for row in placed)
    for (kinds, places), tables in alike.items():
        values = np.concatenate(list(tables.values()), axis=1)
        columns = [None if place is None else (values[place], kinds[place]) for place in places]
        text = csv_lines(columns, values.shape[1])
        last_rows = np.cumsum([table.shape[1] for table in tables.values()]) - 1
        ends = np.flatnonzero(text == ord("\n"))[last_rows] + 1
        for at, lines in zip(tables, np.split(text, ends[:-1]), strict=True):
            texts[at] = _framed(lines.tobytes(), block[at])
    return texts


def _framed(lines: bytes, section: Section) -> bytes:
    start = _encoded([section.start]).removesuffix(b"\r\n")
    end = b"," * bool(section.end) + _encoded([section.end])
    return start + lines[:-1].replace(b"\n", end + start) + end


def _encoded(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    _write_rows(text, rows)
    return text.getvalue().encode(errors="backslashreplace")


def _write_rows(file: Any, rows: Iterable[Sequence[Any]]) -> None:
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        # Nearly all cells are numbers, for which a call would double the time.
        [as_cell(cell) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
