"""Python source for plain values and calls, laid out as Black and Ruff would."""

import math
from dataclasses import dataclass
from typing import Any

_WIDTH = 88
_INDENT = "    "


@dataclass(frozen=True)
class Brackets:
    """Items between two brackets. Each has a label, such as ``sigma=``, which may be empty."""

    opening: str
    items: list[tuple[str, "Expression"]]
    closing: str

    @property
    def inside(self) -> str:
        text = ", ".join(f"{label}{item}" for label, item in self.items)
        return f"{text}," if self.opening == "(" and len(self.items) == 1 else text

    def __str__(self) -> str:
        return f"{self.opening}{self.inside}{self.closing}"


Expression = str | Brackets


def call(function: str, /, *arguments: Expression, **keywords: Expression) -> Brackets:
    named = [(f"{name}=", value) for name, value in keywords.items()]
    return Brackets(f"{function}(", [("", value) for value in arguments] + named, ")")


def literal(value: Any) -> Expression:
    """Source that gives back exactly this value. A flat list of numbers becomes a tuple."""
    if isinstance(value, list | tuple):
        is_matrix = any(isinstance(item, list | tuple) for item in value)
        return _list(value) if is_matrix else Brackets("(", [("", literal(n)) for n in value], ")")
    if isinstance(value, slice):
        ends = (value.start, value.stop) + (() if value.step is None else (value.step,))
        return call("slice", *map(literal, ends))
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    if value is None or isinstance(value, int):
        return repr(value)
    raise TypeError(f"A script cannot hold {value!r}")


def quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    escaped = [f"\\{quote}" if letter == quote else repr(letter)[1:-1] for letter in text]
    return f"{quote}{''.join(escaped)}{quote}"


def statement(start: str, value: Expression, depth: int = 0, end: str = "") -> list[str]:
    """The lines of `start` and `value`, broken at the outermost brackets where they are long."""
    margin = _INDENT * depth
    line = f"{margin}{start}{value}{end}"
    if len(line) <= _WIDTH or isinstance(value, str):
        return [line]
    inside = [f"{margin}{_INDENT}{value.inside}"]
    if len(inside[0]) > _WIDTH or value.opening in "([{":
        inside = [line for item in value.items for line in statement(*item, depth + 1, ",")]
    return [f"{margin}{start}{value.opening}", *inside, f"{margin}{value.closing}{end}"]


def _list(value: Any) -> Expression:
    if isinstance(value, list | tuple):
        return Brackets("[", [("", _list(item)) for item in value], "]")
    return literal(value)
