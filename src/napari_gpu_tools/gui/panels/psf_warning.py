"""A warning for a PSF that was not sampled like the image."""

import numpy as np
import pint

from ...execution import Image
from ...workflow.nodes import Node
from ..editor.editor import Editor, Panel
from ..editor.status import WARNING_STYLE, text_label
from ..session.sources import unit_ratio

_TOLERANCE = 0.03  # files round their voxel sizes


class VoxelSizeWarning(Panel):
    operations = ("richardson_lucy",)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.label = text_label(style=WARNING_STYLE)
        self.column.addWidget(self.label)

    def refresh(self) -> None:
        source, psf = self.editor.source, self.editor.controls["psf"].value
        plans = [node.plan for node in (source, psf) if isinstance(node, Node) and node.plan]
        text = voxel_warning(plans[0].image, plans[1].image) if len(plans) == 2 else ""
        self.label.setText(text)
        self.setHidden(not text)


def voxel_warning(image: Image, psf: Image) -> str:
    wanted, given = np.array(image.spacing), np.array(psf.spacing)
    if image.unit and psf.unit:
        given = given * unit_ratio(
            *map(pint.get_application_registry().Unit, (psf.unit, image.unit))
        )
    if wanted.shape != given.shape or np.allclose(given, wanted, rtol=_TOLERANCE, atol=0):
        return ""
    if psf.unit is None and set(given) == {1}:
        return f"The PSF has no voxel size. It is used as if it had the image's, {_voxel(image)}."
    return (
        f"The PSF's voxels are {_voxel(psf)}, but the image's are {_voxel(image)}. "
        "Resample the PSF to the image's voxel size, or the result will be wrong."
    )


def _voxel(image: Image) -> str:
    return f"{' × '.join(f'{step:.3g}' for step in image.spacing or ())} {image.unit or ''}".strip()
