"""Turning an image."""

from dataclasses import replace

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


class Rotate(Recalibrated):
    """Turn an image about its centre, in the direction of `scipy.ndimage.rotate`.

    With `spacing`, or for a calibrated `Image`, the turn is rigid in physical space. Each axis
    keeps its voxel size, so `rescale` a stack to isotropic first if fine detail will turn into
    Z. The centre stays where it was, and the corners are filled with 0.

    Returns
    -------
    rotated
        The input's dtype at order 0, and otherwise float32 in the input's units.

    Examples
    --------
    >>> gt.rotate(np.array([[1, 2, 3], [4, 5, 6]]), 90, order=0)
    array([[3, 6],
           [2, 5],
           [1, 4]])
    """

    name = "rotate"
    title = "Rotate"
    synonyms = ("turn",)
    positional = ("angle",)
    sized_by = "spacing"
    outputs = {"rotated": Kind.IMAGE}

    angle = Number(REQUIRED, "In degrees; positive is anticlockwise.", usual=(-180, 180))
    plane = Choice("YX", "The two axes that turn.", ("YX", "ZX", "ZY"))
    resize = Flag(True, "Make the result large enough to hold the turned image.").shown(
        "keep corners"
    )
    order = Interpolation()

    def plan(self) -> tuple[Sampler, Layout]:
        axes = self.source.axes
        if not set(self.plane) <= set(axes):
            raise ValueError(f"plane must be two of the spatial axes {axes}, not {self.plane!r}")
        turning = sorted(map(axes.index, self.plane))
        cos, sin = cos_and_sin(self.angle)
        turn = np.eye(len(axes))
        turn[np.ix_(turning, turning)] = [[cos, sin], [-sin, cos]]
        size = np.array(self.voxel_size or self.spacing)
        ratios = size / size[:, None]
        shape = self.source.shape
        if self.resize:
            lengths = np.floor((np.abs(turn) * ratios) @ shape + 0.5)
            shape = self.whole_shape(np.maximum(lengths, min(self.source.size, 1)))
        layout = self.centred(shape, self.shown_spacing)
        if self.voxel_size is None:
            layout = replace(layout, spacing=None)
        return self.about_centres(turn * ratios, shape, self.order), layout


rotate = declare(Rotate)
