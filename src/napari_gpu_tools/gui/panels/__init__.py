"""Controls that a few operations need beyond the generated ones: one module each.

A module here is found by itself. It subclasses `Panel`, and names its operations.
"""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from qtpy.QtWidgets import QVBoxLayout, QWidget

from ...workflow.evaluation import Inspection

if TYPE_CHECKING:
    from ..editor.editor import Editor


class Panel(QWidget):
    """Sits below an editor's generated controls, and edits through ``editor.set_values``."""

    operations: ClassVar[tuple[str, ...]]
    replaces: ClassVar[tuple[str, ...]] = ()  # parameters whose own rows are hidden

    def __init__(self, editor: "Editor") -> None:
        super().__init__()
        self.editor = editor
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(3)

    @property
    def asks(self) -> bool:
        return type(self).ask is not Panel.ask

    def refresh(self) -> None:
        """The editor's step, input, values or result have changed."""

    def ask(self, inspection: Inspection) -> Any:
        """Find something out about the frame in view. This runs on the worker's thread."""

    def tell(self, answer: Any) -> None:
        """Show what `ask` returned."""

    def callbacks(self) -> dict[str, Any]:
        """Bound methods for the `Callback` parameters, while the editor has the step."""
        return {}


def panels_for(operation: str) -> list[type[Panel]]:
    return [panel for panel in _all_panels() if operation in panel.operations]


@cache
def _all_panels() -> list[type[Panel]]:
    for found in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{found.name}")
    return Panel.__subclasses__()
