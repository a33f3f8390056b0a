"""The workflow files that come with the plugin, each of which sets up a common job."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...execution import DECLARATIONS

FOLDER = Path(__file__).parent.parent / "starters"


class Starter(NamedTuple):
    title: str
    steps: str
    path: Path


@cache
def list_starters() -> list[Starter]:
    """In the order of their files' names. A leading number only gives that order."""
    return [Starter(_title(path), _steps(path), path) for path in sorted(FOLDER.glob("*.json"))]


def _title(path: Path) -> str:
    words = path.stem.replace("_", " ").replace("-", " ").lstrip("0123456789 ")
    return words[:1].upper() + words[1:]


def _steps(path: Path) -> str:
    steps = json.loads(path.read_bytes())["steps"]
    return " → ".join(DECLARATIONS[step["operation"]].title for step in steps)
