"""What an operation chose for the values that were left to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...workflow.evaluation import Inspection
from ..editor.editor import Editor, Panel
from ..editor.status import text_label


class AutomaticValues(Panel):
    """For every operation that has a `chosen` of its own."""

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.label = text_label()
        self.column.addWidget(self.label)
        self.hide()

    def refresh(self) -> None:
        if self.editor.step is None or self.editor.step.wanted is None:
            self.tell({})

    def ask(self, inspection: Inspection) -> Mapping[str, Any]:
        operation = inspection.plan.operation
        return operation.chosen(inspection.statistics() if operation.has_statistics else None)

    def tell(self, answer: Mapping[str, Any]) -> None:
        parameters, controls = self.editor.declaration.parameters, self.editor.controls
        chosen = [
            f"{parameters[name].caption} {_briefly(value)}"
            for name, value in answer.items()
            if controls[name].value is None
        ]
        self.label.setText(f"Auto chose: {', '.join(chosen)}")
        self.setHidden(not chosen)


def _briefly(value: Any) -> str:
    parts = [f"{float(f'{number:.4g}'):g}" for number in np.ravel(value)]
    return parts[0] if len(set(parts)) == 1 else " × ".join(parts)
