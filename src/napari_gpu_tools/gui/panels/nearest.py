"""Labels and masks are resampled by nearest neighbour, since blending them invents labels."""

from typing import TYPE_CHECKING

from . import Panel

if TYPE_CHECKING:
    from ..editor.editor import Editor


class NearestForLabels(Panel):
    operations = ("affine_transform", "rotate", "rescale", "deskew")

    def __init__(self, editor: "Editor") -> None:
        super().__init__(editor)
        self._has_labels = False
        self.hide()
        editor.rows.input.changed.connect(self._choose_order)

    def refresh(self) -> None:
        if self.editor.step is None:
            self._choose_order()
        order = self.editor.controls["order"]
        self._has_labels = self._is_input_labels()
        order.enabled = not (self._has_labels and order.value == 0)

    def _is_input_labels(self) -> bool:
        plan = getattr(self.editor.source, "plan", None)
        return plan is not None and plan.kind != "image"

    def _choose_order(self) -> None:
        if self._is_input_labels():
            self.editor.controls["order"].show_value(0)
        elif self._has_labels:
            self.editor.controls["order"].show_value(
                self.editor.declaration.parameters["order"].default
            )
