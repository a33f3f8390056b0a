"""Undoing the shear of a light-sheet stack."""

import math

import numpy as np

from ...execution import Kind, Layout, declare
from ...execution.declaration.parameters import (
    REQUIRED,
    Choice,
    Flag,
    Interpolation,
    Number,
)
from ._recalibrated import Recalibrated, cos_and_sin
from ._sampler import Sampler


class Deskew(Recalibrated):
    """Undo the shear of a stage-scanned light-sheet stack, so that a sphere comes out round.

    Z counts the camera's frames. `spacing` is needed, unless the image is calibrated: along Z
    it is the stage's step between frames, and along Y and X the pixel size in the sample. Each
    frame lies ``step·sin(angle)`` above the last, and ``step·cos(angle)`` further along `along`.
    If the result is more slanted than the input, negate the angle.

    Nothing is cut off or mirrored, the centre stays where it was, and the rest is filled with 0.

    Returns
    -------
    deskewed
        The input's dtype at order 0, and otherwise float32 in the input's units. With
        `coverslip`, Z is normal to the coverslip and has the spacing of `along`. Without, the
        frames stay the planes, ``step·sin(angle)`` apart.

    Examples
    --------
    >>> frames = gt.as_image(np.ones((100, 64, 32)), spacing=(0.4, 0.1, 0.1))
    >>> flat = gt.deskew(frames, 30)
    >>> flat.shape, flat.spacing
    ((32, 456, 32), (0.1, 0.1, 0.1))
    """

    name = "deskew"
    title = "Deskew"
    synonyms = ("lattice", "lightsheet", "shear")
    positional = ("angle",)
    sized_by = "angle or spacing"
    outputs = {"deskewed": Kind.IMAGE}

    angle = Number(
        REQUIRED,
        "Between the light sheet and the coverslip, in degrees. Negative if the stage ran the "
        "other way.",
        minimum=-179,
        maximum=179,
        usual=(10, 80),
    )
    along = Choice("Y", "The camera's axis along which the sample drifts.", ("Y", "X")).shown(
        "drifts along"
    )
    coverslip = Flag(
        True, "Also turn the result, so that its planes are parallel to the glass."
    ).shown("level it")
    order = Interpolation()

    def plan(self) -> tuple[Sampler, Layout]:
        axes = self.source.axes
        if not {"Z", self.along} <= set(axes):
            raise ValueError(f"deskew needs the axes Z and along={self.along!r}, not just {axes}")
        if self.voxel_size is None:
            raise ValueError(
                "deskew needs spacing, or a calibrated Image: the stage's step along Z, and the "
                "pixel size along the other axes"
            )
        if abs(self.angle) < 1:
            raise ValueError(f"angle must be from 1 to 179 degrees either way, not {self.angle}")
        scan, drift = axes.index("Z"), axes.index(self.along)
        step, pixel = self.voxel_size[scan], self.voxel_size[drift]
        cos, sin = cos_and_sin(self.angle)
        cos, sin = cos * math.copysign(1, sin), abs(sin)

        # From the input's indices to the result's.
        forward, lengths = np.eye(len(axes)), np.array(self.source.shape, float)
        spacing = np.array(self.voxel_size)
        if self.coverslip:
            way = 1 if cos >= 0 else -1  # the smaller of the two turns that make the scan level
            level = [[0, -way * sin], [way * step / pixel, abs(cos)]]
            forward[np.ix_([scan, drift], [scan, drift])] = level
            spacing[scan] = pixel
            lengths = np.abs(forward) @ lengths
        else:
            forward[drift, scan] = cos * step / pixel
            spacing[scan] = sin * step
            lengths[drift] += abs(forward[drift, scan]) * max(lengths[scan] - 1, 0)
        shape = self.whole_shape(np.ceil(lengths * (1 - 1e-12)) * (self.source.size > 0))
        backward = np.linalg.inv(forward).astype(np.float64)
        return self.about_centres(backward, shape, self.order), self.centred(shape, spacing)


deskew = declare(Deskew)
