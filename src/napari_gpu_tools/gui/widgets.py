"""A dock widget for each declared operation, as an attribute with the operation's name."""

from functools import cache
from typing import Any

from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ..execution import DECLARATIONS, Operation
from ..workflow.nodes import Node
from ..workflow.plans import among
from .editor.editor import Editor
from .editor.scrolling import ScrollingPage
from .panels import panels_for
from .session import session_of


class OperationWidget(Editor):
    """An editor that makes its own step, and until then takes the selected layer as its input."""

    operation: type[Operation]

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(session_of(napari_viewer), self.operation, panels_for(self.operation.name))
        self.new_button = QPushButton("New")
        self.new_button.setToolTip("Keep this result, and start another on the selected layer")
        self.new_button.clicked.connect(self.start_another)
        self.run_bar.buttons.addWidget(self.new_button)
        page = QWidget()
        page.setLayout(form := self.native.layout())
        form.addStretch()
        column = QVBoxLayout(self.native)
        column.setContentsMargins(4, 0, 4, 4)
        column.addWidget(ScrollingPage(page), 1)
        column.addWidget(self.run_bar)
        self.native_parent_changed.connect(self._on_parent_changed)
        self._follow_selection()

    def open(self) -> None:
        super().open()
        self.session.views.add(self)
        self.session.layers.selection.events.active.connect(self._follow_selection)

    def dispose(self) -> None:
        super().dispose()
        self.session.layers.selection.events.active.disconnect(self._follow_selection)
        self.session.close_view(self)

    def start_another(self) -> None:
        self.bind(None)
        self._follow_selection()

    def _follow_selection(self) -> None:
        if self.step is None:
            usable = self.usable_inputs()
            node = self.session.node_of(self.session.layers.selection.active)
            is_second_input = node in among(self.settings().values, Node)
            if node in usable and not is_second_input:
                self.choose_input(node)
            elif self.source is None and usable:
                self.choose_input(usable[0])

    def _on_parent_changed(self, parent: Any) -> None:
        if parent is None:  # how napari closes a dock
            self.dispose()
        else:
            self.open()


@cache
def widget_class(name: str) -> type[OperationWidget]:
    declaration = DECLARATIONS[name]
    members = {"operation": declaration, "__doc__": declaration.__doc__, "__module__": __name__}
    return type(f"{declaration.__name__}Widget", (OperationWidget,), members)


def __getattr__(name: str) -> type[OperationWidget]:
    if name not in DECLARATIONS:
        raise AttributeError(f"There is no operation {name!r}")
    return widget_class(name)
