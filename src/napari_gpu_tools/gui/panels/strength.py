"""Sliders for parameters in the image's own units, whose usual span the image decides."""

from ..editor.controls import SliderControl
from ..editor.editor import Editor, Panel

_SHARE_OF_CONTRAST = 0.25


class StrengthSliders(Panel):
    operations = ("non_local_means",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._reach = 0.0
        self.hide()

    def refresh(self) -> None:
        layer = self.editor.session.layer_of(self.editor.source)
        low, high = getattr(layer, "contrast_limits", (0, 0))
        reach = (high - low) * _SHARE_OF_CONTRAST
        if reach > 0 and reach != self._reach:
            self._reach = reach
            for name, start in (("h", reach / 1000), ("sigma", 0)):
                if isinstance(control := self.editor.controls[name], SliderControl):
                    control.set_span(start, reach)
