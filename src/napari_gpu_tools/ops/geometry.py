"""Rotating, rescaling and deskewing: transforms whose results carry their own calibration."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..execution import Layout, Operation, declare
from ..execution.axes import check_spacing
from ..execution.parameters import REQUIRED, Choice, Flag, Number, Parameter, optional
from .blur import gaussian_weights
from .grids import FARTHEST
from .resampling import Resampling, order_parameter
from .sampler import Sampler

__all__ = ["deskew", "rescale", "rotate"]

Floats = NDArray[np.float64]
_MOST_SMOOTHED_SHRINK = 2000


class PositivePerAxis(Parameter[tuple[float, ...]]):
    """Unlike a `Size`, it is never converted to pixels. `usual` is the span of a slider."""

    def __init__(self, default: Any, doc: str, *, usual: tuple[float, float]) -> None:
        super().__init__(default, doc)
        self.usual = usual

    @property
    def allowed(self) -> str:
        return "a number above 0, or one for each spatial axis"

    def check(self, value: Any, operation: Operation) -> tuple[float, ...]:
        return check_spacing(value, operation.source.axes, self.name)


class _Recalibrated(Resampling):
    """The result has a grid of its own, centred on the input."""

    uses_spacing = True

    @property
    def voxel_size(self) -> tuple[float, ...] | None:
        """What shapes the result: the caller's spacing, or else the image's own."""
        return self.given_spacing or self.source.spacing

    @property
    def shown_spacing(self) -> Floats:
        """The input's spacing, in the units that its origin has."""
        return np.array(self.source.spacing or self.spacing)

    def centred(self, shape: tuple[int, ...], spacing: Floats) -> Layout:
        extent = np.subtract(self.source.shape, 1) * self.shown_spacing
        origin = (extent - np.subtract(shape, 1) * spacing) / 2 + (self.source.origin or 0)
        return replace(self.source, spacing=tuple(spacing.tolist()), origin=tuple(origin.tolist()))

    def whole_shape(self, lengths: Floats) -> tuple[int, ...]:
        if not lengths.max() < FARTHEST:
            raise ValueError(
                f"{self.name} makes at most {FARTHEST:.3g} pixels along an axis, but these "
                f"arguments ask for the shape {tuple(lengths.tolist())}"
            )
        return tuple(map(int, lengths))

    def about_centres(self, linear: Floats, shape: tuple[int, ...], order: int) -> Sampler:
        """The grid with this linear part that takes the result's centre to the input's."""
        offset = (np.subtract(self.source.shape, 1) - linear @ np.subtract(shape, 1)) / 2
        return Sampler(self.source, np.column_stack([linear, offset]), shape, order)


class Rotate(_Recalibrated):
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

    title = "Rotate"
    positional = ("angle",)

    angle = Number(REQUIRED, "In degrees; positive is anticlockwise.", usual=(-180, 180))
    plane = Choice("YX", "The two axes that turn.", ("YX", "ZX", "ZY"))
    resize = Flag(True, "Make the result large enough to hold the turned image.")
    order = order_parameter()

    def plan(self) -> tuple[Sampler, Layout]:
        axes = self.source.axes
        if not set(self.plane) <= set(axes):
            raise ValueError(f"plane must be two of the spatial axes {axes}, not {self.plane!r}")
        turning = sorted(map(axes.index, self.plane))
        cos, sin = _cos_and_sin(self.angle)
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


class _Zoom(Sampler):
    def aligned_coordinates(self, axis: int, indices: NDArray[np.int64]) -> Floats:
        """Rounded as in `scipy.ndimage.zoom`, which decides the ties at order 0."""
        return (indices + 0.5) * (self.source.shape[axis] / self.shape[axis]) - 0.5


class Rescale(_Recalibrated):
    """Resample an image to more or fewer pixels over the same field of view.

    Give `factor` or `to_spacing`; with neither, a calibrated image is made isotropic at its
    finest spacing. Each length is rounded to whole pixels, and the result's spacing follows from
    that, so it can differ slightly from the one asked for. The values are those of
    `skimage.transform.resize` with ``clip=False``. An uncalibrated `Image` comes back with its
    spacing in the input's pixels.

    Returns
    -------
    rescaled
        The input's dtype at order 0, and otherwise float32 in the input's units.

    Examples
    --------
    >>> stack = gt.as_image(np.zeros((10, 64, 64)), spacing=(2, 0.5, 0.5))
    >>> isotropic = gt.rescale(stack)
    >>> isotropic.shape, isotropic.spacing
    ((40, 64, 64), (0.5, 0.5, 0.5))
    """

    title = "Rescale"
    positional = ("factor",)

    factor = optional(
        PositivePerAxis(None, "How many times as many pixels to make.", usual=(0.1, 4))
    )
    to_spacing = optional(
        PositivePerAxis(
            None,
            "The voxel size to make, in place of a factor. One number makes the image isotropic.",
            usual=(0.05, 5),
        )
    )
    order = order_parameter()
    anti_alias = Flag(
        True, "Smooth along axes that shrink. Order 0 never does, so that labels stay labels."
    )

    def plan(self) -> tuple[Sampler, Layout]:
        lengths = np.array(self.source.shape)
        with np.errstate(over="ignore", invalid="ignore"):
            wanted = np.round(lengths * self._factors())
        shape = self.whole_shape(np.maximum(wanted, lengths > 0))
        steps = np.maximum(lengths, 1) / np.maximum(shape, 1)
        matrix = np.column_stack([np.diag(steps), (steps - 1) / 2])
        smoothing = _smoothing(steps) if self.anti_alias and self.order else []
        sampler = _Zoom(self.source, matrix, shape, self.order, "mirror", smoothing=smoothing)
        return sampler, self.centred(shape, self.shown_spacing * steps)

    def _factors(self) -> Floats:
        if self.factor is not None:
            if self.to_spacing is not None:
                raise ValueError(
                    f"Give factor or to_spacing, not both: factor is {self.factor} and "
                    f"to_spacing is {self.to_spacing}"
                )
            return np.array(self.factor)
        if self.voxel_size is None:
            raise ValueError(
                "rescale needs a factor, or else the voxel size that to_spacing starts from: "
                "pass spacing, or a calibrated Image"
            )
        return np.array(np.divide(self.voxel_size, self.to_spacing or min(self.voxel_size)))


def _smoothing(steps: Floats) -> list[Floats]:
    if steps.max() > _MOST_SMOOTHED_SHRINK:
        raise ValueError(
            f"With anti_alias, factor or to_spacing may shrink an axis at most "
            f"{_MOST_SMOOTHED_SHRINK} times, not {steps.max():g}"
        )
    sigmas = np.maximum((steps - 1) / 2, 0).tolist()
    weights = [gaussian_weights(sigma, int(4 * sigma + 0.5)) for sigma in sigmas]
    return weights if max(map(len, weights)) > 1 else []


class Deskew(_Recalibrated):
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

    title = "Deskew"
    positional = ("angle",)

    angle = Number(
        REQUIRED,
        "Between the light sheet and the coverslip, in degrees. Negative if the stage ran the "
        "other way.",
        minimum=-179,
        maximum=179,
        usual=(10, 80),
    )
    along = Choice("Y", "The camera's axis along which the sample drifts.", ("Y", "X"))
    coverslip = Flag(True, "Also turn the result, so that its planes are parallel to the glass.")
    order = order_parameter()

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
        cos, sin = _cos_and_sin(self.angle)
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


def _cos_and_sin(degrees: float) -> tuple[float, float]:
    """Exact at right angles, where a turn only moves pixels."""
    quarters, rest = divmod(degrees, 90)
    cos, sin = math.cos(math.radians(rest)), math.sin(math.radians(rest))
    return [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][int(quarters) % 4]


rotate = declare(Rotate)
rescale = declare(Rescale)
deskew = declare(Deskew)
