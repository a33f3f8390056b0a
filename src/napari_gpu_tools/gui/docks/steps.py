"""The list of a workflow's steps, which can be ticked off and dragged."""

from typing import Any

from qtpy.QtCore import Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QTreeWidget, QTreeWidgetItem

from ...workflow.advice import channel_read
from ...workflow.live import Live
from ...workflow.nodes import Node, Step
from ..editor.status import state_of

_ROWS_IN_VIEW, _LAPTOP_HEIGHT = 6, 700
# napari's own style draws nothing to click on once a step is off.
_STYLE = """
QTreeView::item { padding: 2px 0; }
QTreeView::indicator { border: 1px solid gray; border-radius: 2px; }
QTreeView::indicator:checked { background: #1e90ff; }
"""
_Flag = Qt.ItemFlag
_FLAGS = (
    _Flag.ItemIsEnabled
    | _Flag.ItemIsSelectable
    | _Flag.ItemIsUserCheckable
    | _Flag.ItemIsDragEnabled
)


class StepList(QTreeWidget):
    """It only asks for changes: its rows are whatever `show_steps` was last given."""

    chosen = Signal(object)
    switched = Signal(object, bool)
    moved = Signal(object, int)

    def __init__(self) -> None:
        super().__init__()
        self._steps: list[Step] = []
        self._spare_height = 0
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setDragDropMode(QTreeWidget.DragDropMode.InternalMove)
        self.setStyleSheet(_STYLE)
        self.setToolTip("Drag a step to move it. Click its box to switch it off.")
        if header := self.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, header.ResizeMode.Stretch)
            header.setSectionResizeMode(1, header.ResizeMode.ResizeToContents)
        self.currentItemChanged.connect(self._on_row_chosen)
        self.itemChanged.connect(self._on_ticked)

    def show_steps(self, live: Live, current: Node | None) -> None:
        self._steps = steps = list(live.workflow.steps)
        self.blockSignals(True)
        while self.topLevelItemCount() > len(steps):
            self.takeTopLevelItem(len(steps))
        for row, step in enumerate(steps):
            item = self.topLevelItem(row) or QTreeWidgetItem(self)
            item.setFlags(_FLAGS)
            item.setCheckState(0, Qt.CheckState(2 * step.settings.is_on))
            item.setText(0, _title(steps, row))
            item.setText(1, state_of(step, live))
        chosen = self.topLevelItem(steps.index(current) if current in steps else -1)
        if chosen is not self.currentItem():
            self.setCurrentItem(chosen)
        self.blockSignals(False)
        self._fit_rows()
        self.setHidden(not steps)

    def fit_into(self, dock_height: int) -> None:
        """On a tall screen, share the further room with the editor."""
        self._spare_height = max(dock_height - _LAPTOP_HEIGHT, 0) // 2
        self._fit_rows()

    def dropEvent(self, event: Any) -> None:  # noqa: N802
        point = event.position().toPoint()
        row, item = len(self._steps), self.itemAt(point)
        if item is not None:
            is_below = point.y() > self.visualItemRect(item).center().y()
            row = self.indexOfTopLevelItem(item) + is_below
        event.setDropAction(Qt.DropAction.IgnoreAction)  # or Qt would move the rows too
        event.accept()
        self.setState(QTreeWidget.State.NoState)
        self.moved.emit(self._steps[self.currentIndex().row()], row)

    def keyPressEvent(self, event: Any) -> None:  # noqa: N802
        if event.text().isalpha():
            event.ignore()  # a shortcut for the dock, not the start of a step's name
        else:
            super().keyPressEvent(event)

    def _fit_rows(self) -> None:
        row = max(self.sizeHintForRow(0), 1)
        count = min(len(self._steps), _ROWS_IN_VIEW + self._spare_height // row)
        self.setFixedHeight(row * count + 2 * self.frameWidth() + 2)

    def _on_row_chosen(self, item: QTreeWidgetItem | None) -> None:
        if item is not None:
            self.chosen.emit(self._steps[self.indexOfTopLevelItem(item)])

    def _on_ticked(self, item: QTreeWidgetItem) -> None:
        is_on = item.checkState(0) == Qt.CheckState.Checked
        self.switched.emit(self._steps[self.indexOfTopLevelItem(item)], is_on)


def _title(steps: list[Step], row: int) -> str:
    step = steps[row]
    source, channel = step.settings.source, channel_read(step)
    is_next = row > 0 and source is steps[row - 1]
    origin = "" if is_next or source is None else f"  ← {source.name}"
    if channel is not None:
        origin = f" ({channel if isinstance(channel, str) else f'channel {channel}'}){origin}"
    return " ".join(f"{row + 1}. {step.name}{origin}".splitlines())
