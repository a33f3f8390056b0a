"""Controls that a few operations need beyond the generated ones: one module each."""

from ...execution import DECLARATIONS, Operation
from ..editor.editor import Panel
from .affine import AffinePanel
from .automatic import AutomaticValues
from .brush import BrushPanel
from .convergence import ConvergencePanel
from .count import CountPanel
from .denoiser import DenoiserPanel
from .measured_range import MeasuredRange
from .nuclei import NucleiPanel
from .optics import OpticsPanel
from .psf_steps import PsfSteps
from .psf_warning import PsfWarning
from .psf_widths import PsfWidths
from .rescale import RescalePanel
from .rows import RowsPanel
from .strength import StrengthSliders
from .threshold import ThresholdPanel

# In the order in which an editor shows them.
_PANELS: list[type[Panel]] = [
    AffinePanel,
    BrushPanel,
    ConvergencePanel,
    CountPanel,
    DenoiserPanel,
    MeasuredRange,
    NucleiPanel,
    OpticsPanel,
    PsfWarning,
    PsfSteps,
    PsfWidths,
    RescalePanel,
    StrengthSliders,
    ThresholdPanel,
]


def panels_for(operation: str) -> list[type[Panel]]:
    chooses = DECLARATIONS[operation].chosen is not Operation.chosen
    general: list[type[Panel]] = [AutomaticValues] if chooses else []
    has_rows = any(kind.form == "rows" for kind in DECLARATIONS[operation].outputs.values())
    general += [RowsPanel] * has_rows
    return general + [panel for panel in _PANELS if operation in panel.operations]
