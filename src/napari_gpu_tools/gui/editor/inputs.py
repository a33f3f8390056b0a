"""The rows of an editor that say what its input is and how to read it."""

from magicgui.widgets import LineEdit

from ...execution import Operation
from ...workflow.nodes import Source
from ..session import Session
from ..session.corrections import correct_axes
from .controls import ChannelControl, ChoiceControl, LayerControl, set_row_hidden

_CHANNEL_HELP = "<p>Read only one channel of the input, such as the one that shows the nuclei.</p>"
_OUTPUT_HELP = "<p>Which result this step gives. For both, add the step twice.</p>"
AXES_HELP = (
    "<p>A letter for each axis of the source layer. Z, Y and X are processed together, and any "
    "other letter, such as T or C, one position at a time. Clear it to have it guessed.</p>"
)


def offers_channel(declaration: type[Operation]) -> bool:
    """Not where there is no input image, or the operation picks channels itself."""
    has_image = declaration.takes is not None and declaration.reads == "pixels"
    return has_image and "channel" not in declaration.parameters


class InputRows:
    """The input and its channel, its source's axes and level, and the unit of sizes."""

    def __init__(self, session: Session, declaration: type[Operation]) -> None:
        self._session, self._declaration = session, declaration
        self._root: Source | None = None
        self.input = LayerControl(name="input", label=declaration.takes or "voxels of")
        has_model = "model" in declaration.parameters  # which may take channels together
        self.channel = ChannelControl(
            "all" if has_model else "each on its own",
            name="input_channel",
            label="channel",
            tooltip=_CHANNEL_HELP,
        )
        self.axes = LineEdit(name="axes", tooltip=AXES_HELP)
        self.level = ChoiceControl(name="level", tooltip="Which level of the pyramid to process")
        self.in_units = ChoiceControl(name="in_units", label="sizes in", value=False)
        outputs = [(name, name) for name in declaration.outputs]
        self.output = ChoiceControl(outputs, name="output", label="gives", tooltip=_OUTPUT_HELP)
        self.widgets = [self.input, self.channel, self.axes, self.level, self.in_units, self.output]
        self.axes.native.editingFinished.connect(self._on_axes_typed)
        self.axes.changed.connect(self._on_axes_set)
        self.level.changed.connect(self._on_level_chosen)

    def refresh(self) -> None:
        session, node = self._session, self.input.value
        self._root = root = session.root_of(node)
        layer = session.layer_of(root)
        self.channel.adapt(node.plan.image if node is not None and node.plan else None)
        has_choice = len(self.channel.choices) > 1 or self.channel.value is not None
        set_row_hidden(self.channel, not (has_choice and offers_channel(self._declaration)))
        set_row_hidden(self.output, len(self._declaration.outputs) == 1)
        self.axes.enabled = root is not None
        if not (self.axes.native.hasFocus() and self.axes.native.isModified()):
            with self.axes.changed.blocked():
                self.axes.value = "" if root is None else session.axes_of(root)
        shapes = layer.data.shapes if layer is not None and layer.multiscale else []
        self.level.set_choices([("×".join(map(str, s)), at) for at, s in enumerate(shapes)])
        self.level.show_value(session.source_layers[root].level if root else 0)
        set_row_hidden(self.level, not shapes)
        is_offered = (
            self._declaration.depends_on_spacing() and node is not None and node.is_calibrated
        )
        if is_offered:
            image = node.plan.image
            voxel = " × ".join(f"{step:.3g}" for step in image.spacing)
            unit = image.unit or "layer units"
            self.in_units.set_choices([("pixels", False), (unit, True)])
            self.in_units.tooltip = f"A voxel is {voxel} {unit}"
        set_row_hidden(self.in_units, not is_offered or self._declaration.takes is None)

    def _on_axes_set(self) -> None:
        if not self.axes.native.isModified():  # typing counts once it is finished
            self._on_axes_typed()

    def _on_axes_typed(self) -> None:
        self.axes.native.setModified(False)
        if self._root is not None and self.axes.value != self._session.axes_of(self._root):
            correct_axes(self._session, self._root, self.axes.value)
        self.refresh()

    def _on_level_chosen(self, level: int) -> None:
        if self._root is not None:
            self._session.set_level(self._root, level)
