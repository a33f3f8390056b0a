"""Sliders that span the chosen measurement, for keeping objects by it."""

from typing import Any

import numpy as np

from ...workflow.evaluation import Inspection
from ..editor.editor import Editor, Panel
from ..editor.status import text_label


class MeasuredRange(Panel):
    operations = ("filter_by",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.summary, self._span = text_label(), (0.0, 0.0)
        self.column.addWidget(self.summary)
        self._limits: list[Any] = [editor.controls["low"], editor.controls["high"]]
        for control in self._limits:
            control.field.native.setPlaceholderText("any")
        self._limits[1].rests_high = True
        editor.controls["column"].changed.connect(self._forget_limits)

    def ask(self, inspection: Inspection) -> Any:
        operation: Any = inspection.operation()
        values = operation.table[operation.column].to_numpy(float, na_value=np.nan)
        known = values[np.isfinite(values)]
        span = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
        return span, int(np.count_nonzero(operation.kept)), len(values)

    def tell(self, answer: Any) -> None:
        (low, high), kept, count = answer
        self.summary.setText(
            f"{kept:,} of {count:,} rows are in range. Values run from {low:.4g} to {high:.4g}."
        )
        if low < high and (low, high) != self._span:
            self._span, margin = (low, high), (high - low) / 50
            for control in self._limits:
                control.set_span(low - margin, high + margin)

    def _forget_limits(self) -> None:
        """Those of one measurement mean nothing for another."""
        for control in self._limits:
            control.show_value(None)
