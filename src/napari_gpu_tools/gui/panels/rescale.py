"""A factor or a voxel size, whichever was touched last, and a button for neither."""

from qtpy.QtWidgets import QPushButton

from ..editor.editor import Editor, Panel


class RescalePanel(Panel):
    operations = ("rescale",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.isotropic_button = QPushButton("Make isotropic")
        self.isotropic_button.setToolTip("Give every axis the finest voxel size of the input")
        self.column.addWidget(self.isotropic_button)
        self.isotropic_button.clicked.connect(self._make_isotropic)
        editor.controls["factor"].changed.connect(self._drop_voxel_size)
        editor.controls["to_spacing"].changed.connect(self._drop_factor)

    def _make_isotropic(self) -> None:
        self.editor.set_values(factor=None, to_spacing=None)

    def _drop_voxel_size(self) -> None:
        self.editor.controls["to_spacing"].show_value(None)

    def _drop_factor(self) -> None:
        self.editor.controls["factor"].show_value(None)
