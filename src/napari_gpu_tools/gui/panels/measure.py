"""The table of measurements, in which a click shows the row's object."""

import re
import weakref
from typing import Any

from qtpy.QtWidgets import QCheckBox, QSizePolicy

from ..editor.editor import Editor, Panel
from ..editor.status import text_label
from ..session.features import labels_layer, show_object
from .table import TableWidget


class MeasurePanel(Panel):
    operations = ("measure",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.summary, self.table = text_label(style="font-weight: bold;"), TableWidget()
        self.alone = QCheckBox("Show alone")
        self.alone.setToolTip("Hide the other objects while a row is selected")
        self.alone.setChecked(True)
        self._chosen_in: weakref.ref[Any] | None = None  # the layer of the selected row's object
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.table.buttons.addWidget(self.alone)
        self.column.addWidget(self.summary)
        self.column.addWidget(self.table, 1)
        self.table.row_chosen.connect(self._on_row_chosen)
        self.alone.toggled.connect(self._show_alone)

    def refresh(self) -> None:
        step = self.editor.step
        table = step.result.value if step and step.result else None
        is_current = step is not None and step.is_complete
        if table is not self.table.model.table:
            self.table.show_table(table, _units(table) if is_current else {})
        if not is_current:
            self._let_go()
        self.table.setEnabled(is_current)
        for part in (self.summary, self.table):
            part.setHidden(table is None)
        if table is not None:
            count = f"{len(table):,} object{'' if len(table) == 1 else 's'}"
            self.summary.setText(count if is_current else f"{count} (out of date)")
        if self.editor.source is not None:
            self.table.file_name = re.sub(r"[^\w.-]+", "_", self.editor.source.name) + ".csv"

    def hideEvent(self, event: Any) -> None:  # noqa: N802
        self._let_go()  # or a closed widget would leave the other objects hidden
        super().hideEvent(event)

    def _on_row_chosen(self, row: int) -> None:
        session, step = self.editor.session, self.editor.step
        if row < 0 or step is None or not step.is_complete:
            self._let_go()
            return
        show_object(session, step, row)
        if (layer := labels_layer(session, step)) is not None:
            layer.selected_label = int(self.table.model.table["label"].iloc[row])
            layer.visible, self._chosen_in = True, weakref.ref(layer)
            self._show_alone(self.alone.isChecked())

    def _show_alone(self, is_alone: bool) -> None:
        layer = self._chosen_in() if self._chosen_in else None
        if layer is not None and layer.show_selected_label != is_alone:
            layer.show_selected_label = is_alone

    def _let_go(self) -> None:
        self._show_alone(False)
        self._chosen_in = None
        self.table.view.clearSelection()


def _units(table: Any) -> dict[str, str]:
    """The units worth a place in the headings."""
    return {name: unit for name, unit in table.attrs["units"].items() if unit and "px" not in unit}
