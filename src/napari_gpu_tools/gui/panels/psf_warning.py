"""Python's warnings about a PSF, shown before the step is run."""

from ...workflow.nodes import Node
from ...workflow.plans import Plan
from ..editor.editor import Editor, Panel
from ..editor.status import WARNING_STYLE, text_label


class PsfWarning(Panel):
    operations = ("richardson_lucy",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.label = text_label(style=WARNING_STYLE)
        self.column.addWidget(self.label)

    def refresh(self) -> None:
        editor, texts = self.editor, []
        plan = editor.step.wanted if editor.step else self._first_plan()
        if plan is not None and plan.job is not None:
            texts = plan.job.cautions()
            psf, source = editor.controls["psf"].value, editor.source
            if isinstance(psf, Node) and source and source.is_calibrated and not psf.is_calibrated:
                texts.append("The PSF has no voxel size. It is used as if it had the image's.")
        self.label.setText("\n".join(texts))
        self.setHidden(not texts)

    def _first_plan(self) -> Plan | None:
        """What Run would compute, while there is no step yet."""
        try:
            return self.editor.session.workflow.check(
                self.editor.declaration, self.editor.settings()
            )
        except (TypeError, ValueError):
            return None
