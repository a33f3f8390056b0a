"""How wide a PSF came out, which tells a wrong setting or a poor bead at a glance."""

import numpy as np

from ...ops.restoration._psf import line_widths
from ..editor.editor import Editor, Panel
from ..editor.status import text_label


class PsfWidths(Panel):
    operations = ("prepare_psf", "theoretical_psf")

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.label = text_label()
        self.label.setToolTip("The full width at half maximum, along each axis")
        self.column.addWidget(self.label)

    def refresh(self) -> None:
        step = self.editor.step
        result = step.result if step is not None and step.is_complete else None
        widths = np.array([np.nan])
        if result is not None and result.value.ndim == len(result.image.spacing or ()):
            middle = tuple([n // 2 for n in result.value.shape])
            widths = line_widths(result.value, middle) * np.array(result.image.spacing)
            unit = result.image.unit or ("" if step and step.is_calibrated else "pixels")
            self.label.setText(f"FWHM: {' × '.join(f'{w:.3g}' for w in widths)} {unit}")
        self.setHidden(bool(np.isnan(widths).any()))
