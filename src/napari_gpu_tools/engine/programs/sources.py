"""Reads the kernel files, and the argument lists of their kernels."""

import re
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from ..memory.dtypes import c_name

Define = int | bool | str | np.dtype[Any]

_FOLDER = files("napari_gpu_tools") / "kernels"
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_KERNEL = re.compile(r"^KERNEL\s+(\w+)\s*\(([^)]*)\)", re.MULTILINE)
_WHOLE_KERNEL = re.compile(
    _KERNEL.pattern + r"(?: \{[^\n]*\}$|\n\{.*?^\})", re.MULTILINE | re.DOTALL
)


def families() -> list[str]:
    """The kernel files, as ``topic/name``."""
    topics = [folder for folder in _FOLDER.iterdir() if folder.is_dir()]
    names = [f"{topic.name}/{file.name}" for topic in topics for file in topic.iterdir()]
    return sorted(name.removesuffix(".cl") for name in names if name.endswith(".cl"))


def program_text(family: str, defines: dict[str, Define], only: str | None = None) -> str:
    """The source of one variant of a family, with all of its kernels or `only` one."""

    def kept(kernel: re.Match[str]) -> str:
        return kernel[0] if only in (None, kernel[1]) else "\n" * kernel[0].count("\n")

    lines = [line for name, value in defines.items() for line in _define(name, value)]
    return "\n".join([*lines, _WHOLE_KERNEL.sub(kept, _read(f"{family}.cl"))])


def is_slow_to_build(family: str) -> bool:
    return "\n#define SLOW_TO_BUILD" in _read(f"{family}.cl")


def depends_on_group(family: str) -> bool:
    """Whether the work-group size matters to a file's kernels, and so to their launches."""
    code = _COMMENT.sub("", _read(f"{family}.cl"))
    own = re.sub(r"#ifndef COMMON_H.*?#endif", "", code, flags=re.DOTALL)
    return re.search(r"GROUP|local_index|group_index", own) is not None


class Argument(NamedTuple):
    """One argument of a kernel."""

    name: str
    c_type: str | None  # None for a pointer
    is_written: bool

    @classmethod
    def of(cls, declaration: str) -> "Argument":
        *words, name = re.findall(r"\w+", declaration)
        if "*" in declaration:
            return cls(name, None, "const" not in words)
        return cls(name, words[-1], False)


@cache
def signatures(family: str) -> dict[str, list[Argument]]:
    """The arguments of each kernel in a file."""
    code = _COMMENT.sub("", _read(f"{family}.cl"))
    return {
        name: [Argument.of(part) for part in arguments.split(",")]
        for name, arguments in _KERNEL.findall(code)
    }


@cache
def _read(name: str) -> str:
    text = (_FOLDER / name).read_text(encoding="utf-8")
    text = _KERNEL.sub(r"KERNEL \1(int first_group, \2)", text)

    # Drivers disagree on include paths, and their caches miss changes to included files.
    def paste(include: re.Match[str]) -> str:
        next_line = text.count("\n", 0, include.end()) + 2
        return f'{_read(include[1])}\n#line {next_line} "{name}"'

    return f'#line 1 "{name}"\n{_INCLUDE.sub(paste, text)}'


def _define(name: str, value: Define) -> list[str]:
    if not isinstance(value, np.dtype):
        return [f"#define {name} {value if isinstance(value, str) else int(value)}"]
    c_type = c_name(value)
    limit = c_type.upper().replace("SHORT", "SHRT")
    if value.kind == "f":
        lowest, highest = "(-INFINITY)", "INFINITY"
    elif value.kind == "i":
        lowest, highest = f"{limit}_MIN", f"{limit}_MAX"
    else:
        lowest, highest = "0", f"{limit}_MAX"
    facts = {
        "": c_type,
        "_BYTES": value.itemsize,
        "_IS_FLOAT": int(value.kind == "f"),
        "_LOWEST": f"(({c_type}){lowest})",
        "_HIGHEST": f"(({c_type}){highest})",
    }
    return [f"#define {name}{suffix} {fact}" for suffix, fact in facts.items()]
