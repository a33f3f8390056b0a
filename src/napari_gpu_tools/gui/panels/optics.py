"""Common objectives, and only those of a theoretical PSF's rows that suit the microscope."""

from magicgui.widgets import Container

from ...ops.restoration.theoretical_psf import KINDS_OF
from ...workflow.optics import USUAL_PINHOLE
from ..editor.controls import ChoiceControl, set_row_hidden
from ..editor.editor import Editor, Panel
from ..editor.status import WARNING_STYLE, text_label
from ..private import labelled_row

_MEDIA = {"air": 1.0, "water": 1.33, "silicone": 1.406, "glycerol": 1.46, "oil": 1.515}
# Magnification, NA and medium. The first only helps to recognise it: the voxel size covers that.
_OBJECTIVES = [
    (10, 0.3, "air"),
    (10, 0.45, "air"),
    (20, 0.75, "air"),
    (20, 0.8, "air"),
    (40, 0.95, "air"),
    (20, 1.0, "water"),
    (25, 1.1, "water"),
    (60, 1.2, "water"),
    (60, 1.3, "silicone"),
    (63, 1.3, "glycerol"),
    (40, 1.3, "oil"),
    (63, 1.4, "oil"),
    (100, 1.45, "oil"),
    (100, 1.49, "oil"),
]


class OpticsPanel(Panel):
    operations = ("theoretical_psf",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        choices = [(f"{m}×/{na} {medium}", (na, _MEDIA[medium])) for m, na, medium in _OBJECTIVES]
        self.objective = ChoiceControl(
            choices, label="objective", tooltip="Fills in the NA and the immersion index"
        )
        self._row = Container(widgets=[self.objective])
        self._row.margins = (0, 0, 0, 0)
        own, other = labelled_row(self.objective), labelled_row(editor.controls["na"])
        own[0].native.setStyleSheet(other[0].native.styleSheet())  # to line up with those above
        own[0].native.setIndent(0)
        self.warning = text_label(style=WARNING_STYLE)
        self.column.addWidget(self._row.native)
        self.column.addWidget(self.warning)
        self.objective.changed.connect(self._on_objective)
        editor.controls["kind"].changed.connect(self._on_kind)

    def refresh(self) -> None:
        controls, source = self.editor.controls, self.editor.source
        lens = (controls["na"].value, controls["refractive_index"].value)
        self.objective.show_value(None if None in lens else lens)
        for name, kinds in KINDS_OF.items():
            is_unused = controls["kind"].value not in kinds and controls[name].value is None
            set_row_hidden(controls[name], is_unused)
        is_bare = source is not None and source.plan is not None and not source.is_calibrated
        self.warning.setText(
            "The image has no voxel size, so 1 µm is assumed. Enter it in the Workflow dock."
            * is_bare
        )
        self.warning.setHidden(not is_bare)

    def _on_objective(self, lens: tuple[float, float]) -> None:
        self.editor.set_values(na=lens[0], refractive_index=lens[1])

    def _on_kind(self, kind: str) -> None:
        controls = self.editor.controls
        for name, kinds in KINDS_OF.items():
            if kind not in kinds:
                controls[name].show_value(None)
        if kind == "confocal" and controls["pinhole"].value is None:
            controls["pinhole"].show_value(USUAL_PINHOLE)
