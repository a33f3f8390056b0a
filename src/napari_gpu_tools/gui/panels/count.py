"""The number of objects in the frame in view."""

from ...ops.statistics._extent import finite_extent
from ...workflow.evaluation import Inspection
from ..editor.editor import Editor, Panel
from ..editor.status import text_label


class CountPanel(Panel):
    """For operations that number their objects from 1 without gaps."""

    operations = ("label", "segment_nuclei", "split_touching")

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.label = text_label(style="font-weight: bold;")
        self.column.addWidget(self.label)

    def refresh(self) -> None:
        if self.editor.step is None or self.editor.step.wanted is None:
            self.label.clear()

    def ask(self, inspection: Inspection) -> str:
        count = int(finite_extent(inspection.output()).high)
        frame = ", ".join(f"{letter} = {at}" for letter, at in inspection.frame.first.items())
        return f"{count:,} object{'' if count == 1 else 's'}{f' at {frame}' if frame else ''}"

    def tell(self, answer: str) -> None:
        self.label.setText(answer)
