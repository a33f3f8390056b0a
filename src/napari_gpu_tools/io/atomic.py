"""Files and folders that appear whole or not at all."""

import errno
import itertools
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_PREFIX, _SUFFIX = ".gpu-tools-", ".partial"
_held_back: ContextVar[ExitStack | None] = ContextVar("held back", default=None)


@contextmanager
def replacing(path: Path, *, rescue: bool = False) -> Iterator[Path]:
    """A hidden path beside `path`. What is written there takes its place if all goes well.

    A symbolic link is written through, and what is replaced passes on its permissions. Windows
    cannot replace a file that is open or mapped: with `rescue`, the new one is then kept under
    another name, which the `PermissionError` gives.
    """
    with ExitStack() as stack:
        yield (draft := stack.enter_context(_draft_of(target_of(path), rescue)))
        if draft.is_file():
            with draft.open("r+b", buffering=0) as file:
                os.fsync(file.fileno())
        if (held := _held_back.get()) is not None:
            held.enter_context(stack.pop_all())


def target_of(path: Path) -> Path:
    """The absolute path that is written, which for a symbolic link is where it leads."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path.absolute()


@contextmanager
def holding_back() -> Iterator[None]:
    """What this thread writes by `replacing` takes its place only when this block ends well."""
    with ExitStack() as held:
        token = _held_back.set(held)
        try:
            yield
        finally:
            _held_back.reset(token)


@contextmanager
def _draft_of(path: Path, rescue: bool) -> Iterator[Path]:
    draft = _hidden_beside(path)
    try:
        yield draft
        _inherit_permissions(draft, path)
        try:
            _swap(draft, path)
        except PermissionError as error:
            reason = "It cannot be replaced: it is read-only, or open in this or another program"
            if rescue:
                reason += f". The new one is saved as {draft.rename(_free_beside(path)).name}"
            raise PermissionError(errno.EACCES, reason, str(path)) from error
    except BaseException:
        with suppress(OSError):  # a draft that is still mapped must not hide the real error
            remove(draft)
        raise


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed process left in a folder that nothing is writing to."""
    for draft in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(PermissionError):  # open in another program; the next run tries again
            remove(draft)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _swap(draft: Path, path: Path) -> None:
    if not (draft.is_dir() and path.is_dir()):
        draft.replace(path)
        return
    # Not named as a draft: if the process dies here, it is the only copy.
    old = path.rename(_hidden_beside(path).with_suffix(".old"))
    try:
        draft.rename(path)
    except BaseException:
        old.rename(path)
        raise
    shutil.rmtree(old, ignore_errors=True)


def _inherit_permissions(draft: Path, path: Path) -> None:
    if not path.exists() or draft.is_dir() != path.is_dir():
        return
    old = path.stat()
    if hasattr(os, "chown"):
        for owner in (-1, old.st_uid):  # anyone may keep the group, and only root the owner
            with suppress(OSError):
                os.chown(draft, owner, old.st_gid)
    with suppress(OSError):  # FAT and some network drives have no permissions
        shutil.copymode(path, draft)


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f"{_PREFIX}{secrets.token_hex(6)}{_SUFFIX}")


def _free_beside(path: Path) -> Path:
    stem, dot, endings = path.name.partition(".")
    names = (path.with_name(f"{stem} ({n}){dot}{endings}") for n in itertools.count(2))
    return next(name for name in names if not os.path.lexists(name))
