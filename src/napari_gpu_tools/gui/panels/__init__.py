"""Controls that a few operations need beyond the generated ones: one module each."""

from ..editor.editor import Panel
from .affine import AffinePanel
from .convergence import ConvergencePanel
from .count import CountPanel
from .measure import MeasurePanel
from .psf_steps import PsfSteps
from .psf_warning import VoxelSizeWarning
from .rescale import RescalePanel
from .strength import StrengthSliders
from .threshold import ThresholdPanel

# In the order in which an editor shows them.
_PANELS: list[type[Panel]] = [
    AffinePanel,
    ConvergencePanel,
    CountPanel,
    MeasurePanel,
    VoxelSizeWarning,
    PsfSteps,
    RescalePanel,
    StrengthSliders,
    ThresholdPanel,
]


def panels_for(operation: str) -> list[type[Panel]]:
    return [panel for panel in _PANELS if operation in panel.operations]
