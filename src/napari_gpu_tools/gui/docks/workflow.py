"""The workflow dock: find an operation, add it, and see and edit the steps."""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QHBoxLayout,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ...execution import DECLARATIONS, Operation
from ...ops.measure.measure import Measure
from ...workflow.advice import input_for, pixels_above, within_labels
from ...workflow.graph import Event
from ...workflow.nodes import Node, Source, Step, chain_of
from ...workflow.recording.recipe_file import load_recipe
from ..editor.controls import align_labels, set_row_hidden
from ..editor.editor import Editor, dispose_with
from ..editor.inputs import offers_channel
from ..editor.scrolling import ScrollingPage
from ..editor.status import WARNING_STYLE, text_label
from ..panels import panels_for
from ..panels.training import step_painted_for
from ..session import regions_of, session_of, unwrapped
from .device import DeviceLine
from .picker import Picker
from .recorder import RecorderDock
from .recorder_replay import apply_starter
from .shapes import ShapeButtons
from .source import SourceHeader
from .starters import StarterButtons
from .steps import StepList

BEFORE_KEY = "W"  # for "was"; napari has taken B
_REFRESH_MILLISECONDS = 100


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
        self._viewer, self._regions = (
            weakref.ref(unwrapped(napari_viewer)),
            regions_of(napari_viewer),
        )
        self._insert_before: Step | None = None
        self.header, self.picker = SourceHeader(self.session, self.attempt), Picker()
        self.search, self.steps, self.starters = self.picker.search, StepList(), StarterButtons()
        self.shape_buttons, self.note = (
            ShapeButtons(self.session.layers),
            text_label("", WARNING_STYLE),
        )
        self.undo_button, self.redo_button = QPushButton("Undo"), QPushButton("Redo")
        self.insert_button, self.remove_button = QPushButton("Insert"), QPushButton("Remove")
        self.before_button = QPushButton("Before")
        self.hint, self.device_line, self.tabs = text_label(), DeviceLine(), QTabWidget()
        self._refresh_timer = QTimer(self)
        self._refresh_timer.setSingleShot(True)
        self._refresh_timer.timeout.connect(self._on_refresh_due)
        self._lay_out()
        self.recorder = RecorderDock(napari_viewer, self.tabs)
        self.picker.chosen.connect(self._on_picked)
        self.picker.searching.connect(self._on_searching)
        self.starters.chosen.connect(self._on_picked)
        self.header.chosen.connect(self._choose)
        self.steps.chosen.connect(self._choose)
        self.steps.switched.connect(self._switch)
        self.steps.moved.connect(self._move)
        self.shape_buttons.crop_button.clicked.connect(self._crop_to_shapes)
        self.shape_buttons.measure_button.clicked.connect(self._measure_in_shapes)
        self.insert_button.clicked.connect(self._begin_insert)
        self.before_button.pressed.connect(self._show_before)
        self.before_button.released.connect(self._show_after)
        self.undo_button.clicked.connect(self.workflow.undo)
        self.redo_button.clicked.connect(self.workflow.redo)
        self.remove_button.clicked.connect(self._remove)
        dispose_with(self, self._close)
        self._open()

    def add(self, name: str, before: Step | None = None) -> Editor | None:
        """Add an operation to the selected layer or step, or in front of a step, and edit it."""
        if self.current is None:
            return None
        if stale := self._editors.pop(name, None):  # a new step starts from the defaults
            self._discard(stale)
        editor = self._editor_for(DECLARATIONS[name])
        declaration = editor.declaration
        editor.choose_input(
            input_for(declaration, before.settings.source if before else self.current)
        )
        settings = editor.settings()
        if settings.source is self.header.source and offers_channel(declaration):
            settings = replace(settings, channel=self.header.picked_channel)
        settings = settings if before else within_labels(declaration, settings)
        self._is_adding = True
        step = self.workflow.add_step(declaration, settings, before)
        self._is_adding = False
        self.session.step_layers[step].is_passing = True
        self.select(step)
        return editor

    def start_from(self, path: Path) -> None:
        """Add a workflow file's steps to the selected layer or step."""
        if (node := pixels_above(self.current)) is not None:
            self.workflow.history.begin_drag()  # so that one Undo takes them all away
            try:
                channel = self.header.picked_channel if node is self.header.source else None
                self._tell("\n".join(apply_starter(self.session, load_recipe(path), node, channel)))
            finally:
                self.workflow.history.end_drag()

    def attempt(self, change: Callable[..., Any], *arguments: Any) -> None:
        """Make a change that the user asked for, or say why it is refused."""
        self._tell("")
        try:
            change(*arguments)
        except (TypeError, ValueError) as error:
            self._tell(str(error))
        self.header.refresh()

    def select(self, node: Node | None) -> None:
        """Show and edit a step. For a source, show it, and add the next step to it."""
        self.current = node
        self.session.look_at(node)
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

    def sizeHint(self) -> QSize:  # noqa: N802
        return QSize(340, 600)  # the fields would each ask for a long line, at the canvas's cost

    def resizeEvent(self, event: Any) -> None:  # noqa: N802
        super().resizeEvent(event)
        self.steps.fit_into(self.height())

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            (self._close if self.parent() is None else self._open)()  # napari sends no closeEvent
            if self.parent() is None:
                self.recorder.stop()
        return super().event(event)

    def keyPressEvent(self, event: Any) -> None:  # noqa: N802
        if event.text().upper() != BEFORE_KEY:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():
            self._show_before()

    def keyReleaseEvent(self, event: Any) -> None:  # noqa: N802
        if event.text().upper() != BEFORE_KEY:
            super().keyReleaseEvent(event)
        elif not event.isAutoRepeat():
            self._show_after()

    def _lay_out(self) -> None:
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.insert_button.setToolTip("Add a step in front of this one")
        self.remove_button.setToolTip("Remove this step. Those below it then read its input.")
        self.before_button.setToolTip(
            f"Hold this, or the key {BEFORE_KEY}, to see the step's input"
        )
        self._step_buttons = (self.insert_button, self.remove_button, self.before_button)
        buttons = QHBoxLayout()
        buttons.setSpacing(3)
        for button in (self.undo_button, self.redo_button, *self._step_buttons):
            buttons.addWidget(button)
        page = QWidget()
        self._page = QVBoxLayout(page)
        self._page.setContentsMargins(0, 0, 0, 0)
        self._page.addWidget(self.hint)
        self._page.addWidget(self.starters)
        self._page.addStretch()
        self._body = QWidget()
        body = QVBoxLayout(self._body)
        body.setContentsMargins(0, 0, 0, 0)
        body.setSpacing(4)
        body.addWidget(self.shape_buttons)
        body.addWidget(self.steps)
        body.addLayout(buttons)
        body.addWidget(self.note)
        body.addWidget(ScrollingPage(page), 1)
        self._run_bars = QVBoxLayout()  # outside the scroll area, so that errors stay in view
        body.addLayout(self._run_bars)
        self.note.hide()
        steps_page = QWidget()
        steps_column = QVBoxLayout(steps_page)
        steps_column.setContentsMargins(0, 4, 0, 0)
        steps_column.setSpacing(4)
        steps_column.addWidget(self.header)
        steps_column.addWidget(self.picker)
        steps_column.addWidget(self._body, 1)
        self.tabs.addTab(steps_page, "Steps")
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 4, 4, 4)
        column.addWidget(self.tabs, 1)
        column.addWidget(self.device_line)
        self.setMinimumWidth(330)

    def _open(self) -> None:
        if not self._is_open:
            self._is_open = True
            self.session.views.add(self)
            self.workflow.observe(self._on_event)
            self.session.layers.selection.events.active.connect(self._follow_selection)
            self.shape_buttons.follow_layers(True)
            self._bind_key(self._hold_before)
            self.select(self.session.node_of(self.session.layers.selection.active))

    def _close(self) -> None:
        self._is_open = False
        self.workflow.stop_observing(self._on_event)
        self.session.layers.selection.events.active.disconnect(self._follow_selection)
        for editor in self._editors.values():
            editor.dispose()
        self._bind_key(None)
        self.session.look_at(None)
        self.session.close_view(self)
        self.shape_buttons.follow_layers(False)

    def _bind_key(self, action: Any) -> None:
        """For when the canvas has the keyboard."""
        if (viewer := self._viewer()) is not None:
            viewer.bind_key(BEFORE_KEY, action, overwrite=True)

    def _editor_for(self, declaration: type[Operation]) -> Editor:
        if declaration.name not in self._editors:
            editor = Editor(self.session, declaration, panels_for(declaration.name))
            set_row_hidden(editor.rows.axes, True)  # the header has them
            self._editors[declaration.name] = editor
            self._page.insertWidget(0, editor.native)
            align_labels(editor)  # now that they have the dock's font
            self._run_bars.addWidget(editor.run_bar)
        return self._editors[declaration.name]

    def _discard(self, editor: Editor) -> None:
        editor.dispose()
        for part in (editor.native, editor.run_bar):
            part.hide()
            part.deleteLater()
        self.editor = None if self.editor is editor else self.editor

    def _refresh(self) -> None:
        node, is_empty = self.current, not self.workflow.steps
        self.steps.show_steps(self.session.live, node)
        self.header.show_chain(node)
        self.search.setEnabled(node is not None)
        prompt = f"Add a step to {node.name}…" if node else "Select a layer"
        before = self._insert_before
        self.search.setPlaceholderText(f"Insert before {before.name}…" if before else prompt)
        offers_starters = is_empty and node is not None and bool(self.starters.buttons)
        self.starters.setHidden(not offers_starters)
        self.hint.setHidden(self.editor is not None)
        if node is None:
            hint = "Open an image and select its layer. File ▸ Open Sample ▸ GPU Tools has some."
        elif offers_starters:
            hint = "Click above to add a step, or start from one of these:"
        else:
            hint = "Click above to add a step, or click a step to edit it."
        self.hint.setText(hint)
        self.undo_button.setEnabled(self.workflow.can_undo)
        self.redo_button.setEnabled(self.workflow.can_redo)
        for button in self._step_buttons:
            button.setEnabled(isinstance(node, Step))

    def _on_refresh_due(self) -> None:
        if self._is_open:
            self._refresh()

    def _tell(self, note: str) -> None:
        self.note.setText(note)
        self.note.setHidden(not note)

    def _on_searching(self, is_searching: bool) -> None:
        self._body.setHidden(is_searching)
        if not is_searching:
            self._insert_before = None
            self._refresh()

    def _begin_insert(self) -> None:
        self._insert_before = self.current if isinstance(self.current, Step) else None
        self.search.setFocus()
        self.picker.show_matches()
        self._refresh()

    def _on_picked(self, choice: str | Path) -> None:
        if isinstance(choice, str):
            self.attempt(self.add, choice, self._insert_before)
        else:
            self.attempt(self.start_from, choice)

    def _remove(self) -> None:
        if isinstance(self.current, Step):
            self.workflow.remove_step(self.current)

    def _switch(self, step: Step, is_on: bool) -> None:
        self.workflow.switch(step, is_on)
        self.session.focus.hidden.add(step)  # so that it comes back, if it is final

    def _move(self, step: Step, row: int) -> None:
        self.attempt(self.workflow.move_step, step, row)

    def _crop_to_shapes(self) -> None:
        if (node := pixels_above(self.current)) is not None:
            self.attempt(self._regions.crop, self.shape_buttons.shapes, node)

    def _measure_in_shapes(self) -> None:
        def measure(host: Source) -> None:
            self.select(self._regions.as_labels(self.shape_buttons.shapes, host))
            if (editor := self.add(Measure.name)) is not None:
                editor.run()

        if (root := self.session.root_of(self.current)) is not None:
            self.attempt(measure, root)

    def _show_before(self) -> None:
        self.session.look_at(self.current, is_before=True)

    def _show_after(self) -> None:
        self.session.look_at(self.current)

    def _hold_before(self, viewer: Any) -> Iterator[None]:
        self._show_before()
        yield  # napari goes on when the key is let go
        self._show_after()

    def _choose(self, node: Node) -> None:
        self._tell("")
        self.select(node)
        if (layer := self.session.layer_of(node)) is not None:
            self.session.layers.selection.active = layer

    def _follow_selection(self) -> None:
        layer = self.session.layers.selection.active
        node = step_painted_for(self.session.node_of(layer))
        if node is not None and node is not self.current and not self.session.is_rearranging:
            self.select(node)

    def _on_event(self, event: Event, node: Node) -> None:
        if event == "removed" and node is self.current:
            present = (*self.workflow.sources, *self.workflow.steps)
            self.select(next((above for above in chain_of(node) if above in present), None))
        elif event == "added" and (isinstance(node, Step) or self.current is None):
            if not self._is_adding:
                self.select(node)
        elif (
            event in ("added", "removed", "renamed")
            or isinstance(node, Source)
            or (event == "edited" and not self.session.is_dragging)
        ):
            self._refresh()
        elif not self._refresh_timer.isActive():  # a slider tick brings several events
            self._refresh_timer.start(_REFRESH_MILLISECONDS)
