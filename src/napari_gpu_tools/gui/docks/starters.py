"""The workflow files that come with the plugin, each of which sets up a common job."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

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


class StarterButtons(QWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        self.buttons = {QPushButton(starter.title): starter for starter in list_starters()}
        for button, starter in self.buttons.items():
            button.setToolTip(f"<p>{starter.steps}</p>")
            button.clicked.connect(self._on_clicked)
            column.addWidget(button)

    def _on_clicked(self) -> None:
        button: Any = self.sender()
        self.chosen.emit(self.buttons[button].path)


def _title(path: Path) -> str:
    words = path.stem.replace("_", " ").replace("-", " ").lstrip("0123456789 ")
    return words[:1].upper() + words[1:]


def _steps(path: Path) -> str:
    steps = json.loads(path.read_bytes())["steps"]
    return " → ".join(DECLARATIONS[step["operation"]].title for step in steps)
