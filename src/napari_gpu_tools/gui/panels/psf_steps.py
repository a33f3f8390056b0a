"""Making the PSF without leaving the deconvolution's widget: from the optics, or from a bead."""

from typing import Any

import pint
from qtpy.QtWidgets import QGroupBox, QHBoxLayout, QPushButton, QVBoxLayout

from ...execution import Operation
from ...ops.restoration.prepare_psf import PreparePsf
from ...ops.restoration.theoretical_psf import TheoreticalPsf
from ...workflow.nodes import Node, Settings, Step
from ...workflow.optics import starting_optics
from ..editor.controls import set_row_hidden
from ..editor.editor import Editor, Panel
from ..session.sources import unit_ratio
from .automatic import AutomaticValues
from .optics import OpticsPanel
from .psf_widths import PsfWidths


class PsfSteps(Panel):
    """Each button adds a step that makes the PSF, whose form is then shown here."""

    operations = ("richardson_lucy",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.form: Editor | None = None
        self.optics_button = QPushButton("PSF from optics")
        self.optics_button.setToolTip("Compute a PSF at the image's voxel size")
        self.optics_button.clicked.connect(self._from_optics)
        self.bead_button = QPushButton("PSF from bead")
        self.bead_button.setToolTip(
            "<p>Choose the image of a bead as the psf, then press this to remove its background, "
            "centre it, trim it and resample it to the image's voxel size.</p>"
        )
        self.bead_button.clicked.connect(self._from_bead)
        buttons = QHBoxLayout()
        buttons.addWidget(self.optics_button)
        buttons.addWidget(self.bead_button)
        self._box = QGroupBox()
        self._inside = QVBoxLayout(self._box)
        self._inside.setContentsMargins(0, 0, 0, 0)
        self.column.addLayout(buttons)
        self.column.addWidget(self._box)

    def refresh(self) -> None:
        psf, has_input = self.editor.controls["psf"].value, self.editor.source is not None
        is_made = isinstance(psf, Step) and psf.declaration in (TheoreticalPsf, PreparePsf)
        self.optics_button.setEnabled(
            has_input and not (is_made and psf.declaration is TheoreticalPsf)
        )
        self.bead_button.setEnabled(has_input and isinstance(psf, Node) and not is_made)
        self._box.setHidden(not is_made)
        if self.form is not None and self.form.step is not psf:
            self.form.dispose()
            self.form.native.hide()
            self.form.native.deleteLater()
            self.form = None
        if is_made and self.form is None:
            panels = [OpticsPanel, AutomaticValues] if psf.declaration is TheoreticalPsf else []
            self.form = Editor(self.editor.session, psf.declaration, [*panels, PsfWidths])
            self.form.bind(psf)
            set_row_hidden(self.form.rows.axes, True)
            self.form.native.destroyed.connect(self.form.dispose)
            self._box.setTitle(psf.declaration.title)
            self._inside.addWidget(self.form.native)

    def _from_optics(self) -> None:
        own = self.editor.settings()
        self._add(TheoreticalPsf, Settings(own.source, starting_optics(own.source, own.channel)))

    def _from_bead(self) -> None:
        bead, image = self.editor.controls["psf"].value, self.editor.source
        values: dict[str, Any] = {"beads": PreparePsf.beads.start}
        if image and image.plan and image.is_calibrated and bead.is_calibrated:
            own, wanted, ratio = bead.plan.image, image.plan.image, 1.0
            if own.unit and wanted.unit:
                unit = pint.get_application_registry().Unit
                ratio = unit_ratio(unit(wanted.unit), unit(own.unit))
            values["to_spacing"] = tuple([float(f"{n * ratio:.12g}") for n in wanted.spacing or ()])
        self._add(PreparePsf, Settings(bead, values))

    def _add(self, declaration: type[Operation], settings: Settings) -> None:
        editor, workflow = self.editor, self.editor.session.workflow
        if editor.step is None:
            editor.apply(editor.settings())
        # Taken first, since the Workflow dock turns its editor to each new step.
        if (step := editor.step) is not None:
            workflow.set_values(step, psf=workflow.add_step(declaration, settings))
