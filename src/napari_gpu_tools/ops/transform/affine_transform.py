"""Affine transforms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.array.foreign import to_host
from ...execution import Kind, Layout, declare
from ...execution.declaration.parameters import (
    REQUIRED,
    Choice,
    Context,
    Interpolation,
    Parameter,
    PixelValue,
    Shape,
    optional,
)
from ._resampling import Resampling
from ._sampler import BORDER_OF_MODE, Sampler


class Matrix(Parameter[NDArray[np.float64]]):
    """A homogeneous matrix over the spatial axes. Its last row may be left out."""

    annotation = "ArrayLike"

    @property
    def allowed(self) -> str:
        return (
            "a homogeneous matrix of finite numbers: 3×3 for two spatial axes and 4×4 for three, "
            "with the last row 0, …, 0, 1"
        )

    def check(self, value: Any, call: Context) -> NDArray[np.float64]:
        try:
            given = to_host(value)
        except ValueError:  # rows of different lengths
            raise self.refusal(value) from None
        if given.dtype.kind not in "biuf":
            raise self.refusal(value, TypeError)
        ndim = call.source.ndim
        if given.shape not in ((ndim + 1, ndim + 1), (ndim, ndim + 1)):
            raise ValueError(f"{self.refusal(given)}; the spatial axes are {call.source.axes}")
        matrix = np.eye(ndim + 1)
        matrix[: len(given)] = given
        *zeros, one = matrix[-1].tolist()
        # An inverted matrix has rounding errors in its last row.
        if not np.isfinite(matrix).all() or max(*map(abs, zeros), abs(one - 1)) > 1e-9:
            raise self.refusal(given.tolist())
        return matrix


class AffineTransform(Resampling):
    """Move, turn, scale or shear an image by a matrix, as `scipy.ndimage.affine_transform` does.

    The matrix is always in pixels, and an `Image` keeps its spacing and origin. Orders 1 and 3
    are within 1e-4 of SciPy, relative to the largest value. Order 0 picks SciPy's pixel; where
    the matrix turns or shears, a coordinate within 1e-6 of a tie may go to either neighbour.
    At order 3 a NaN spoils the result for 12 pixels around it. Coordinates may reach 5e8.

    Returns
    -------
    transformed
        The input's dtype at order 0, and otherwise float32 in the input's units.

    Examples
    --------
    >>> half_a_pixel_left = [[1, 0, 0], [0, 1, 0.5], [0, 0, 1]]
    >>> gt.affine_transform(np.array([[0, 10, 20]]), half_a_pixel_left, mode="nearest")
    array([[ 5., 15., 20.]], dtype=float32)
    """

    name = "affine_transform"
    title = "Affine transform"
    synonyms = ("shift", "translate", "align", "resample")
    positional = ("matrix",)
    sized_by = "output_shape"
    outputs = {"transformed": Kind.IMAGE}

    matrix = Matrix(
        REQUIRED, "Takes each output pixel to its place in the input, in the array's axis order."
    )
    output_shape = optional(Shape(None, "The result's shape. By default, the input's.")).shown(
        "result shape", advanced=True
    )
    order = Interpolation()
    mode = Choice(
        "grid-constant", "How the image continues past its edges, as in SciPy.", [*BORDER_OF_MODE]
    ).shown("past the edge", advanced=True)
    cval = PixelValue(0, "The value past the edges in the two constant modes.").shown(
        "outside value", advanced=True
    )

    def plan(self) -> tuple[Sampler, Layout]:
        source, shape = self.source, self.output_shape or self.source.shape
        return Sampler(source, self.matrix, shape, self.order, self.mode, self.cval), source


affine_transform = declare(AffineTransform)
