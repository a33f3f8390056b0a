"""The macro recorder dock: the recorded steps as a script, and what can be done with them."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtGui import QFontDatabase, QGuiApplication
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)
from superqt.utils import CodeSyntaxHighlight

from ...workflow.graph import Event
from ...workflow.nodes import Node
from ...workflow.recording.recipe import Recipe
from ...workflow.recording.recipe_file import load_recipe, save_recipe
from ...workflow.recording.recording import Recording
from ...workflow.recording.script import save_script, script_of
from ..editor.status import PROBLEM_STYLE, WARNING_STYLE, text_label
from ..session import Session, session_of, unwrapped
from .batch import BatchPage
from .batch.offer import Offer, offer_of, warnings_of
from .recorder_replay import apply_recipe

_REFRESH_MILLISECONDS = 50
_VISIBLE_STEPS = 8
_SCRIPTS, _WORKFLOWS = "Python script (*.py)", "Workflow (*.json)"
_HINT = "Press Record and use any GPU Tools operation, or take in the steps that you made already."

# A recording outlives its dock, so that closing the dock loses nothing.
_recordings: "weakref.WeakKeyDictionary[Session, Recording]" = weakref.WeakKeyDictionary()


class RecorderDock(QWidget):
    """The Macro and Batch tabs, in a dock of their own or among the `tabs` of another.

    They show the recording, or a loaded workflow until recording goes on.
    """

    def __init__(self, napari_viewer: Any, tabs: QTabWidget | None = None) -> None:
        super().__init__()
        self.page, self.tabs = QWidget(), QTabWidget() if tabs is None else tabs
        if tabs is None:
            QVBoxLayout(self).addWidget(self.tabs)
        self._theme_changed = unwrapped(napari_viewer).events.theme
        self.session = session_of(napari_viewer)
        if self.session not in _recordings:
            _recordings[self.session] = Recording(self.session.workflow)
        self.recording = _recordings[self.session]
        self.loaded: Recipe | None = None
        self._folder = Path.cwd()
        self._highlighter: Any = None
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.refresh)
        self._make_controls()
        self._lay_out()
        self.tabs.addTab(self.page, "Macro")
        self.tabs.addTab(self.batch, "Batch")
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self._use_theme(napari_viewer.theme)
        self._theme_changed.connect(self._on_theme)
        self.session.workflow.observe(self._on_event)
        self.refresh()

    @property
    def recipe(self) -> Recipe | None:
        return self.loaded or self.recording.recipe()

    @property
    def _is_in_front(self) -> bool:
        return self.tabs.currentWidget() in (self.page, self.batch)

    def set_recording(self, is_on: bool) -> None:
        self.recording.is_recording = is_on
        self._show(None if is_on else self.loaded)

    def take_existing(self) -> None:
        self.recording.take_existing()
        self._show(None)

    def clear(self) -> None:
        if self.loaded is None:
            self.recording.clear()
        self._show(None)

    def copy(self) -> None:
        self.refresh()
        if (recipe := self.recipe) and (clipboard := QGuiApplication.clipboard()):
            clipboard.setText(script_of(recipe))
            needed = recipe.needed()
            names = ", ".join([*map(repr, needed.fixed), *[f"a {m.kind}" for m in needed.models]])
            self._tell(f"Copied. It reads {names}, which only Save writes." if names else "Copied.")

    def save(self, path: Path) -> None:
        """Save a workflow if the name ends in .json, and otherwise a script."""
        if recipe := self.recipe:
            with self._reporting_errors():
                is_workflow = path.suffix.lower() == ".json"
                (save_recipe if is_workflow else save_script)(recipe, path)
                runner = "napari-gpu-tools run" if is_workflow else "python"
                self._tell(f'Saved. Run it with: {runner} "{path.name}" INPUT --out DIR')

    def load(self, path: Path) -> None:
        with self._reporting_errors():
            recipe = load_recipe(path)
            self.recording.is_recording = False
            self._show(recipe)
            self._tell(f"Loaded {path.name}.")

    def apply(self) -> None:
        """Add the steps to the selected layer. Recording pauses, or it would take them twice."""
        recipe, node = self.recipe, self.session.node_of(self.session.layers.selection.active)
        with self._reporting_errors():
            if recipe is None or node is None:
                raise ValueError("Select one image or labels layer to apply the workflow to.")
            self.set_recording(False)
            notes = apply_recipe(self.session, recipe, node)
            self._tell(
                "\n".join([f"Applied to {node.name!r}.", *notes]), bool(notes) * WARNING_STYLE
            )

    def run_folder(self, folder: Path, out: Path) -> None:
        if not self.batch.bar.is_running:
            self.batch.form.folder.setText(str(folder))
            self.batch.form.out.setText(str(out))
            self._show_batch()
            self.batch.run()

    def stop(self) -> None:
        """The dock was closed."""
        self.batch.bar.cancel()
        self.batch.review.open(None)

    def refresh(self) -> None:
        recipe, is_on = self.recipe, self.recording.is_recording
        self.tabs.setTabText(self.tabs.indexOf(self.page), "Macro ●" if is_on else "Macro")
        self.record_button.setText("Pause" if is_on else "Record")
        self.record_button.setStyleSheet(PROBLEM_STYLE if is_on else "")
        self.clear_button.setText("Unload" if self.loaded else "Clear")
        self._list_steps(recipe)
        self._list_inputs()
        script = script_of(recipe) if recipe else ""
        if script != self.script.toPlainText():
            bars = filter(
                None, (self.script.horizontalScrollBar(), self.script.verticalScrollBar())
            )
            places = {bar: bar.value() for bar in bars}
            self.script.setPlainText(script)
            for bar, place in places.items():
                bar.setValue(place)
        saves_any = bool(recipe and recipe.needed().calls)
        warnings = [] if self.loaded else warnings_of(self.session, self.recording)
        warnings += ["Tick at least one result to save."] if recipe and not saves_any else []
        self.warnings.setText("\n".join(warnings))
        self.warnings.setHidden(not warnings)
        for button in (self.copy_button, self.save_script_button, self.save_workflow_button):
            button.setEnabled(saves_any)
        self.batch.refresh()
        self.apply_button.setEnabled(recipe is not None)
        self.clear_button.setEnabled(recipe is not None)
        self.existing_button.setEnabled(bool(self.session.workflow.steps))

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.stop()  # napari sends no closeEvent
        return super().event(event)

    def _make_controls(self) -> None:
        self.record_button = _button(
            "Record", "Record steps as you add or tune them.", self._toggle
        )
        self.existing_button = _button(
            "Take existing", "Take in all steps that the viewer has now.", self.take_existing
        )
        self.clear_button = _button("Clear", "Forget these steps. Layers are kept.", self.clear)
        self.copy_button = _button("Copy", "Copy the script.", self.copy)
        self.save_script_button = _button(
            "Save script…", "As Python, which runs with no display.", self._ask_for_script
        )
        self.save_workflow_button = _button(
            "Save workflow…", "As JSON, which can be loaded here again.", self._ask_for_workflow
        )
        self.load_button = _button("Load…", "Open a saved workflow.", self._ask_to_load)
        self.apply_button = _button(
            "Apply to layer", "Add these steps to the selected layer.", self.apply
        )
        self.run_button = _button(
            "Run on folder…", "Process every image in a folder.", self._show_batch
        )
        self.inputs, self.steps, self.script = QComboBox(), QListWidget(), QPlainTextEdit()
        self.steps_label = text_label()
        self.warnings, self.message = text_label(style=WARNING_STYLE), text_label()
        self.batch = BatchPage(self.session, self._offer)
        self.inputs.setToolTip("The layer that stands for each file.")
        self.inputs.setMinimumWidth(1)
        self.inputs.activated.connect(self._on_input_chosen)
        self.steps.itemChanged.connect(self._on_ticked)

    def _lay_out(self) -> None:
        self.steps.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.steps.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        # An empty box is hard to see in the dark theme.
        self.steps.setStyleSheet("QListWidget::indicator:unchecked { border: 1px solid gray; }")
        self.script.setReadOnly(True)
        self.script.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.script.setPlaceholderText(_HINT)
        self.message.hide()
        column = QVBoxLayout(self.page)
        column.setContentsMargins(0, 4, 0, 0)
        column.addLayout(_row(self.record_button, self.existing_button, self.clear_button))
        for widget in (self.inputs, self.steps_label, self.steps, self.warnings):
            column.addWidget(widget)
        column.addWidget(self.script, 1)
        column.addLayout(_row(self.copy_button, self.save_script_button, self.save_workflow_button))
        column.addLayout(_row(self.load_button, self.apply_button, self.run_button))
        column.addWidget(self.message)

    def _use_theme(self, name: str) -> None:
        theme = get_theme(name)
        family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.script.setStyleSheet(
            f"QPlainTextEdit {{ font-family: '{family}'; background: {theme.console.as_hex()}; }}"
        )
        if self._highlighter is not None:
            self._highlighter.setDocument(None)
        document = self.script.document()
        self._highlighter = CodeSyntaxHighlight(document, "python", theme.syntax_style)

    def _list_steps(self, recipe: Recipe | None) -> None:
        calls = recipe.calls if recipe else ()
        self.steps.blockSignals(True)
        while self.steps.count() > len(calls):
            self.steps.takeItem(len(calls))
        for row, call in enumerate(calls):
            item = self.steps.item(row) or QListWidgetItem(self.steps)
            item.setText(" ".join(call.name.splitlines()))
            item.setCheckState(Qt.CheckState.Checked if call.saved else Qt.CheckState.Unchecked)
        self.steps.blockSignals(False)
        self.steps.setFixedHeight(
            self.steps.sizeHintForRow(0) * min(len(calls), _VISIBLE_STEPS) + 8
        )
        self.steps.setHidden(not calls)
        saved = ", ".join([call.name for call in calls if call.saved])
        self.steps_label.setText(f"Ticked results are saved: {saved or 'none yet'}")
        self.steps_label.setHidden(not calls)

    def _list_inputs(self) -> None:
        sources = [] if self.loaded else self.recording.possible_inputs
        self.inputs.clear()
        for index, source in enumerate(sources):
            self.inputs.addItem(f"Input: {source.name}")
            if source is self.recording.input:
                self.inputs.setCurrentIndex(index)
        self.inputs.setHidden(len(sources) < 2)

    def _offer(self) -> Offer:
        return offer_of(self.session, self.loaded, self.recording)

    def _show(self, loaded: Recipe | None) -> None:
        self.loaded = loaded
        self._tell("")
        self.refresh()

    def _tell(self, text: str, style: str = "") -> None:
        self.message.setText(text)
        self.message.setStyleSheet(style)
        self.message.setHidden(not text)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, TypeError, ValueError) as error:
            self._tell(str(error), PROBLEM_STYLE)

    def _toggle(self) -> None:
        self.set_recording(not self.recording.is_recording)

    def _ask_for_script(self) -> None:
        self._ask_to_save("macro.py", _SCRIPTS)

    def _ask_for_workflow(self) -> None:
        self._ask_to_save("workflow.json", _WORKFLOWS)

    def _ask_to_save(self, name: str, kind: str) -> None:
        dialog = QFileDialog(self.page, "Save", str(self._folder / name), kind)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(name).suffix)  # before it asks about replacing a file
        if dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            self._folder = path.parent
            self.save(path)
        dialog.deleteLater()

    def _ask_to_load(self) -> None:
        ask = QFileDialog.getOpenFileName
        if name := ask(self.page, "Load", str(self._folder), _WORKFLOWS)[0]:
            self._folder = Path(name).parent
            self.load(Path(name))

    def _show_batch(self) -> None:
        self.tabs.setCurrentWidget(self.batch)

    def _on_ticked(self, item: QListWidgetItem) -> None:
        row, is_saved = self.steps.row(item), item.checkState() == Qt.CheckState.Checked
        if self.loaded is None:
            self.recording.tick(row, is_saved)
        else:
            calls = list(self.loaded.calls)
            calls[row] = replace(calls[row], saved=is_saved)
            self.loaded = replace(self.loaded, calls=tuple(calls))
        self.refresh()

    def _on_input_chosen(self, index: int) -> None:
        self.recording.chosen_input = self.recording.possible_inputs[index]
        self.refresh()

    def _on_tab_changed(self) -> None:
        if self.tabs.currentWidget() is not self.batch:
            self.batch.review.leave()
        if self._is_in_front:
            self.refresh()

    def _on_event(self, event: Event, node: Node) -> None:
        if event not in ("preview", "status") and self._is_in_front and not self._timer.isActive():
            self._timer.start(_REFRESH_MILLISECONDS)

    def _on_theme(self, event: Any) -> None:
        self._use_theme(event.value)


def _button(text: str, tooltip: str, action: Callable[[], None]) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tooltip)
    button.clicked.connect(action)
    return button


def _row(*buttons: QPushButton) -> QHBoxLayout:
    row = QHBoxLayout()
    for button in buttons:
        row.addWidget(button)
    return row
