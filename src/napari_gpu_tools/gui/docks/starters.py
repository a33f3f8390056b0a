"""The workflow files that come with the plugin, each of which sets up a common job."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ...execution import DECLARATIONS

FOLDER = Path(__file__).parent.parent / "starters"

_HELP = {
    "Nuclei and cytoplasm": "Nuclei from the first channel, cells from the second, and each "
    "channel's mean in both.",
    "Foci in each cell": "Nuclei from the first channel, and the second channel's spots in each.",
    "Keep and colour objects": "Keep the large, round objects, and colour them by brightness.",
    "Track nuclei": "Correct drift and bleaching, and get each frame's count and each speed.",
    "Flatten and threshold": "Remove an uneven background, and find what is bright.",
}


class Starter(NamedTuple):
    title: str
    help: str
    path: Path


@cache
def list_starters() -> list[Starter]:
    """In the order of their files' names. A leading number only gives that order."""
    return [Starter(_title(path), _help(path), path) for path in sorted(FOLDER.glob("*.json"))]


class StarterButtons(QWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        self.buttons = {QPushButton(starter.title): starter for starter in list_starters()}
        for button, starter in self.buttons.items():
            button.setToolTip(f"<p>{starter.help}</p>")
            button.clicked.connect(self._on_clicked)
            column.addWidget(button)

    def _on_clicked(self) -> None:
        button: Any = self.sender()
        self.chosen.emit(self.buttons[button].path)


def _title(path: Path) -> str:
    words = path.stem.replace("_", " ").replace("-", " ").lstrip("0123456789 ")
    return words[:1].upper() + words[1:]


def _help(path: Path) -> str:
    steps = json.loads(path.read_bytes())["steps"]
    titles = [DECLARATIONS[step["operation"]].title for step in steps]
    return _HELP.get(_title(path), " → ".join(titles))
