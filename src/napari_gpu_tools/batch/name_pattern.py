"""Patterns such as ``{well}_s{site}_w{channel}.tif``, which pick out the parts of a name."""

import re
from pathlib import Path

CHANNEL = "channel"  # files that differ only in this part are one image
_TAKEN = ("file", "result", "series", "status", "unit")
_TOKEN = re.compile(r"(\{[^{}]*\}|\*)")
_EXAMPLE = "such as '{well}_w{channel}.tif'"


class NamePattern:
    """``{name}`` is a part, ``{name:3}`` one of three characters, and ``*`` is ignored text.

    A pattern with slashes also covers the names of the folders that a file is in.
    """

    def __init__(self, text: str) -> None:
        self.text, self.names = text, list[str]()
        text = text.replace("\\", "/")
        self._depth = text.count("/") + 1
        self._expression = re.compile("".join(map(self._translate, _TOKEN.split(text))), re.I)
        if not self.names:
            raise ValueError(f"must name a part in braces, {_EXAMPLE}, not {self.text!r}")

    def fields(self, path: Path) -> dict[str, str] | None:
        """The parts of the name, or None if it does not match."""
        match = self._expression.fullmatch("/".join(path.parts[-self._depth :]))
        return match and dict(zip(self.names, match.groups(), strict=True))

    def folder(self, path: Path) -> tuple[str, ...]:
        """What lies above the part of the path that the pattern covers."""
        return path.parts[: -self._depth]

    def _translate(self, token: str) -> str:
        if token == "*":
            return "[^/]*"
        if "{" not in token and "}" not in token:
            return re.escape(token)
        if not (part := re.fullmatch(r"\{(\w+)(?::([1-9]\d?))?\}", token)):
            raise ValueError(f"must have one word in each pair of braces, {_EXAMPLE}: {token!r}")
        name = CHANNEL if part[1].lower() == CHANNEL else part[1]
        if name in self.names or name in _TAKEN:
            raise ValueError(f"cannot name a part {name!r}, since another column has that name")
        self.names.append(name)
        return f"([^/]{{{part[2]}}})" if part[2] else "([^/]+?)"
