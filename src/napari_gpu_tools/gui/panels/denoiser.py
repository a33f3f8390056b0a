"""Training a denoiser on the step's input."""

from collections.abc import Callable
from functools import partial

from ...learn.model import Model
from ...learn.train_denoiser import STEPS, train_denoiser
from ...workflow.nodes import Step
from ..editor.editor import Editor
from .network import NetworkPanel, NetworkTraining


class DenoiserTraining(NetworkTraining):
    def _trainer(self, step: Step) -> Callable[..., Model] | None:
        settings = step.settings.in_effect()
        image = self._image_of(settings.source, settings.channel)
        return None if image is None else partial(train_denoiser, image)


class DenoiserPanel(NetworkPanel[DenoiserTraining]):
    operations = ("denoise",)
    trains = DenoiserTraining
    usual_steps = STEPS

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.train_button.setToolTip(
            "<p>Learn from the input itself, which should be raw: not blurred or resampled.</p>"
        )
        self.plot.setToolTip(
            "<p>The error at hidden pixels, on a log scale. It levels off at the noise's share, "
            "and the picture goes on improving for a while after that.</p>"
        )
