"""The workflow dock: find an operation, add it, and see and edit the steps."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import (
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...execution import DECLARATIONS, Operation
from ...workflow.advice import input_for
from ...workflow.graph import Event
from ...workflow.nodes import Node, Step
from ..editor.editor import Editor, dispose_with
from ..editor.status import state_of, text_label
from ..panels import panels_for
from ..session import session_of
from .device import DeviceLine
from .picker import Picker

_VISIBLE_STEPS = 8


class WorkflowDock(QWidget):
    """All steps of a viewer, whichever widget made them."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session_of(napari_viewer)
        self.workflow = self.session.workflow
        self.current: Node | None = None  # what a new step is added to
        self.editor: Editor | None = None
        self._editors: dict[str, Editor] = {}
        self._is_open = self._is_adding = False
        self.picker, self.steps = Picker(), QTreeWidget()
        self.search = self.picker.search
        self.undo_button, self.redo_button = QPushButton("Undo"), QPushButton("Redo")
        self.remove_button = QPushButton("Remove")
        self.hint, self.device_line, self.tabs = text_label(), DeviceLine(), QTabWidget()
        self._lay_out()
        self.picker.chosen.connect(self._on_picked)
        self.picker.searching.connect(self._body.setHidden)
        self.steps.currentItemChanged.connect(self._on_row_chosen)
        self.undo_button.clicked.connect(self.workflow.undo)
        self.redo_button.clicked.connect(self.workflow.redo)
        self.remove_button.clicked.connect(self._remove)
        dispose_with(self, self._close)
        self._open()

    def add(self, name: str) -> Editor | None:
        """Add an operation to the selected layer or step, and edit it."""
        if self.current is None:
            return None
        if stale := self._editors.pop(name, None):  # a new step starts from the defaults
            self._discard(stale)
        editor = self._editor_for(DECLARATIONS[name])
        editor.choose_input(input_for(editor.declaration, self.current))
        self._is_adding = True
        editor.apply(editor.settings())
        self._is_adding = False
        self.select(editor.step)
        return editor

    def select(self, node: Node | None) -> None:
        """Edit a step, or for a source, just make it what the next step is added to."""
        self.current = node
        editor = self._editor_for(node.declaration) if isinstance(node, Step) else None
        if self.editor is not None and self.editor is not editor:
            self.editor.bind(None)
            self.editor.dispose()
            self.editor.native.hide()
            self.editor.run_bar.hide()
        self.editor = editor
        if editor is not None and isinstance(node, Step):
            editor.open()
            if editor.step is not node:
                editor.bind(node)
            editor.native.show()
            editor.run_bar.show()
        self._refresh()

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            (self._close if self.parent() is None else self._open)()  # napari sends no closeEvent
        return super().event(event)

    def _lay_out(self) -> None:
        self.steps.setColumnCount(2)
        self.steps.setHeaderHidden(True)
        self.steps.setRootIsDecorated(False)
        self.steps.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if header := self.steps.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, header.ResizeMode.Stretch)
            header.setSectionResizeMode(1, header.ResizeMode.ResizeToContents)
        self.remove_button.setToolTip("Remove this step. Those below it then read its input.")
        buttons = QHBoxLayout()
        for button in (self.undo_button, self.redo_button, self.remove_button):
            buttons.addWidget(button)
        page, scroll = QWidget(), QScrollArea()
        self._page = QVBoxLayout(page)
        self._page.setContentsMargins(0, 0, 0, 0)
        self._page.addWidget(self.hint)
        self._page.addStretch()
        scroll.setWidget(page)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._body = QWidget()
        body = QVBoxLayout(self._body)
        body.setContentsMargins(0, 0, 0, 0)
        body.addWidget(self.steps)
        body.addLayout(buttons)
        body.addWidget(scroll, 1)
        self._run_bars = QVBoxLayout()  # outside the scroll area, so that errors stay in view
        body.addLayout(self._run_bars)
        steps_page = QWidget()
        steps_column = QVBoxLayout(steps_page)
        steps_column.setContentsMargins(0, 4, 0, 0)
        steps_column.addWidget(self.picker)
        steps_column.addWidget(self._body, 1)
        self.tabs.addTab(steps_page, "Steps")
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 4)
        column.addWidget(self.tabs, 1)
        column.addWidget(self.device_line)
        self.setMinimumWidth(290)

    def _open(self) -> None:
        if not self._is_open:
            self._is_open = True
            self.session.views.add(self)
            self.workflow.observe(self._on_event)
            self.session.layers.selection.events.active.connect(self._follow_selection)
            self.select(self.session.node_of(self.session.layers.selection.active))

    def _close(self) -> None:
        self._is_open = False
        self.workflow.stop_observing(self._on_event)
        self.session.layers.selection.events.active.disconnect(self._follow_selection)
        for editor in self._editors.values():
            editor.dispose()
        self.session.close_view(self)

    def _editor_for(self, declaration: type[Operation]) -> Editor:
        if declaration.name not in self._editors:
            editor = Editor(self.session, declaration, panels_for(declaration.name))
            self._editors[declaration.name] = editor
            self._page.insertWidget(0, editor.native)
            self._run_bars.addWidget(editor.run_bar)
        return self._editors[declaration.name]

    def _discard(self, editor: Editor) -> None:
        editor.dispose()
        for part in (editor.native, editor.run_bar):
            part.hide()
            part.deleteLater()
        self.editor = None if self.editor is editor else self.editor

    def _refresh(self) -> None:
        steps, node = self.workflow.steps, self.current
        self.steps.blockSignals(True)
        while self.steps.topLevelItemCount() > len(steps):
            self.steps.takeTopLevelItem(len(steps))
        for row, step in enumerate(steps):
            item = self.steps.topLevelItem(row) or QTreeWidgetItem(self.steps)
            source = step.settings.source
            is_next = row > 0 and source is steps[row - 1]
            origin = "" if is_next or source is None else f"  ← {source.name}"
            if (channel := step.settings.channel) is not None:
                origin = (
                    f" ({channel if isinstance(channel, str) else f'channel {channel}'}){origin}"
                )
            item.setText(0, " ".join(f"{row + 1}. {step.name}{origin}".splitlines()))
            item.setText(1, state_of(step, self.session.live))
        chosen = steps.index(self.current) if self.current in steps else -1
        self.steps.setCurrentItem(self.steps.topLevelItem(chosen))
        self.steps.blockSignals(False)
        row_height = max(self.steps.sizeHintForRow(0), self.fontMetrics().height())
        self.steps.setFixedHeight(row_height * min(max(len(steps), 2), _VISIBLE_STEPS) + 6)
        self.search.setEnabled(node is not None)
        self.search.setPlaceholderText(f"Add a step to {node.name}…" if node else "Select a layer")
        self.hint.setHidden(self.editor is not None)
        self.hint.setText(
            "Click above to add a step, or click a step to edit it."
            if node
            else "Open an image and select its layer. File ▸ Open Sample ▸ GPU Tools has some."
        )
        self.undo_button.setEnabled(self.workflow.can_undo)
        self.redo_button.setEnabled(self.workflow.can_redo)
        self.remove_button.setEnabled(isinstance(self.current, Step))

    def _on_picked(self, choice: str | Path) -> None:
        if isinstance(choice, str):
            self.add(choice)

    def _remove(self) -> None:
        if isinstance(self.current, Step):
            self.workflow.remove_step(self.current)

    def _on_row_chosen(self, item: QTreeWidgetItem | None) -> None:
        if item is not None:
            self.select(self.workflow.steps[self.steps.indexOfTopLevelItem(item)])
            if (layer := self.session.layer_of(self.current)) is not None:
                self.session.layers.selection.active = layer

    def _follow_selection(self) -> None:
        layer = self.session.layers.selection.active
        node = self.session.node_of(layer)
        if node is not None and node is not self.current and not self.session.is_rearranging:
            self.select(node)

    def _on_event(self, event: Event, node: Node) -> None:
        if event == "removed" and node is self.current:
            above = node.settings.source if isinstance(node, Step) else None
            self.select(above if above in (*self.workflow.sources, *self.workflow.steps) else None)
        elif event == "added" and (isinstance(node, Step) or self.current is None):
            if not self._is_adding:
                self.select(node)
        else:
            self._refresh()
