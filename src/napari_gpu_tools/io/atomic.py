"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PREFIX, _SUFFIX = ".gpu-tools-", ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path beside `path`. What is written there takes its place if all goes well."""
    draft = _hidden_beside(path)
    try:
        yield draft
        if draft.is_file():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        if draft.is_dir() and path.is_dir():
            old = path.rename(_hidden_beside(path))
            draft.rename(path)
            remove(old)
        else:
            draft.replace(path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed process left in a folder that nothing is writing to."""
    for draft in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f"{_PREFIX}{secrets.token_hex(6)}{_SUFFIX}")
