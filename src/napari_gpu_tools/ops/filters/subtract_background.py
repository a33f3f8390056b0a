"""Background subtraction by a sliding paraboloid."""

import math
from typing import NamedTuple

from ...engine import DeviceArray, Program, ceil_div, empty, kernels
from ...execution import Box, Kind, Operation, Tile, as_3d, declare
from ...execution.declaration.parameters import Size
from ._rows import kernel_shape, launch_by_stretches
from ._sort_keys import lane_count, lane_macros

_MOST_REACH = 16  # in blocks; a larger radius takes larger blocks, which bounds the cost
_OUTPUTS = 17  # of a work-item on a GPU


class _Parabola(NamedTuple):
    """The paraboloid along one axis."""

    block: int  # in pixels
    reach: int  # in blocks
    curvature: float  # its drop at one block from the apex

    @classmethod
    def of(cls, radius: float, height: float) -> "_Parabola":
        radius = round(radius, 9)  # dividing by a spacing can just miss a whole number
        block = max(math.ceil(radius / _MOST_REACH), 1)
        reach = int(radius / block)
        return cls(block, reach, height * (block / radius) ** 2 if reach else 0)

    @property
    def halo(self) -> int:
        """Erosion and dilation reach out in turn; then come the next block and the pixel's own."""
        return (2 * self.reach + (2 if self.block > 1 else 0)) * self.block


class SubtractBackground(Operation):
    """Remove a smooth background, found by sliding a paraboloid under the image.

    Choose a radius larger than the objects to keep, and `invert` an image whose objects are dark.
    The paraboloid stands in for Sternberg's rolling ball. It reaches `radius` along each axis, and
    drops there by half the largest radius in pixels, as grey levels. So it is curved like that
    ball, and is nearly flat for an image whose values span much more than the radius.

    Up to 16 pixels, the background is exactly the grey opening by that shape. For a larger radius
    it is found from the minima of blocks about a sixteenth as wide, and interpolated, so the cost
    does not grow. NaN and infinity are left out of the background.

    Returns
    -------
    foreground
        float32, in the input's units, and never negative.

    Examples
    --------
    >>> gt.subtract_background(np.array([10, 10, 10, 90, 10, 10, 10]), radius=2).tolist()
    [0.0, 0.0, 0.0, 79.75, 0.0, 0.0, 0.0]
    """

    name = "subtract_background"
    title = "Subtract background"
    menu = "filter"
    synonyms = ("rolling", "ball", "uneven")
    positional = ("radius",)
    outputs = {"foreground": Kind.IMAGE}
    takes_runs = True

    radius = Size(50, "The radius of the ball.", maximum=10_000, usual=(1, 200))

    def prepare(self) -> None:
        height = max(self.radius) / 2
        radii = [r if n > 1 else 0 for r, n in zip(self.radius, self.source.shape, strict=True)]
        self._parabolas = [_Parabola.of(radius, height) for radius in as_3d(radii, 0)]

    def region(self, target: Box) -> Box:
        halo = [parabola.halo for parabola in self._parabolas[-self.source.ndim :]]
        return target.grown(halo).clipped(self.source.shape)

    def scratch(self, source: Box, target: Box) -> list[int]:
        # A pass holds its input and its output, and the first two outputs are the largest.
        shape, sizes = list(as_3d(source.shape, 1)), []
        for axis, parabola in enumerate(self._parabolas):
            if parabola.block > 1:
                shape[axis] = ceil_div(shape[axis], parabola.block) + 1
                sizes.append(4 * math.prod(shape))
        return [*sizes, *[4 * math.prod(shape)] * 2][:2]

    def compute(self, tile: Tile) -> DeviceArray:
        # Blocks lie on a grid that is fixed to the image, so that all tiles find the same ones.
        block = [parabola.block for parabola in self._parabolas]
        phase = list(map(int.__mod__, as_3d(tile.source.start, 0), block))
        if lane_count() == 1 and max(block) == 1 and self._parabolas[2].reach:
            return tile.crop(self._background(tile.data, phase, is_subtracted=True))
        background = self._background(tile.data, phase)
        result = empty((len(tile.data), *tile.target.shape))
        launch_by_stretches(
            _program(tile.data, tile.data),
            "subtract_enlarged",
            result,
            128,
            source=tile.data,
            background=background,
            target=result,
            shape=kernel_shape(tile.data),
            corner=as_3d(tile.target.within(tile.source).start, 0),
            part=kernel_shape(result),
            blocks=kernel_shape(background),
            block=block,
            phase=phase,
        )
        return result

    def _background(
        self, image: DeviceArray, phase: list[int], *, is_subtracted: bool = False
    ) -> DeviceArray:
        """A float32 value for each block. A GPU's last pass can subtract it from the image."""
        data = image
        for axis, (block, _, _) in enumerate(self._parabolas):
            if block > 1:
                taps = range(-phase[axis], block - phase[axis])
                data = _lowest_along(_program(data, image), data, axis, taps, block)
        # With no radius at all, a pass along X still has to make the floats.
        axes = [axis for axis, parabola in enumerate(self._parabolas) if parabola.reach] or [2]
        for sign in (1, -1):
            for axis in axes:
                above = image if is_subtracted and (sign, axis) == (-1, 2) else None
                data = _slide(_program(data, image), data, axis, self._parabolas[axis], sign, above)
        return data


def _slide(
    program: Program,
    data: DeviceArray,
    axis: int,
    parabola: _Parabola,
    sign: int,
    image: DeviceArray | None,
) -> DeviceArray:
    """Erode by a parabola, or with a `sign` of -1 dilate."""
    _, reach, curvature = parabola
    if lane_count() > 1:
        return _lowest_along(program, data, axis, range(-reach, reach + 1), 1, curvature, sign)
    shape, result = as_3d(data.shape[1:], 1), empty(data.shape)
    lines, stride = len(data) * math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    program.launch(
        "slide_parabola",
        lines * ceil_div(shape[axis], _OUTPUTS) * stride,
        source=data,
        target=result,
        lines=lines,
        length=shape[axis],
        stride=stride,
        reach=reach,
        curvature=curvature,
        sign=sign,
        image=image,
        work=_OUTPUTS * (32 + 3 * reach),
    )
    return result


def _lowest_along(
    program: Program,
    data: DeviceArray,
    axis: int,
    taps: range,
    step: int,
    curvature: float = 0,
    sign: int = 1,
) -> DeviceArray:
    *shape, frames = kernel_shape(data)
    if step > 1:
        shape[axis] = ceil_div(shape[axis] - taps.start, step)
    result = empty((frames, *shape))
    launch_by_stretches(
        program,
        "lowest_along",
        result,
        32 + 6 * len(taps),
        source=data,
        target=result,
        shape=kernel_shape(data),
        part=kernel_shape(result),
        axis=axis,
        step=step,
        first=taps.start,
        taps=len(taps),
        curvature=curvature,
        sign=sign,
    )
    return result


def _program(data: DeviceArray, image: DeviceArray) -> Program:
    return kernels(
        "filters/background",
        T=data.dtype,
        IMAGE=image.dtype,
        MOST_REACH=_MOST_REACH,
        OUTPUTS=_OUTPUTS,
        **lane_macros(),
    )


subtract_background = declare(SubtractBackground)
