"""Cutting out a box."""

from typing import Any

from ...execution import Kind, Pick, Rearrangement, declare
from ...execution.axes import per_axis, spatial_axes
from ...execution.declaration.parameters import Context, Parameter, optional


class Corner(Parameter[tuple[int, ...]]):
    """A place along each spatial axis, given in the units of `spacing` and held in pixels."""

    annotation = "PerAxis"
    is_length = True
    hint = "the edge; or z, y, x"

    @property
    def allowed(self) -> str:
        return "a place within the image for each spatial axis, in whole pixels without spacing"

    def check(self, value: Any, call: Context) -> tuple[int, ...]:
        axes = spatial_axes(call.source.axes)
        places = per_axis(value, self.name, axes)
        steps = call.given_spacing or (1,) * len(axes)
        pixels = tuple(
            [round(min(at / step, 2**62)) for at, step in zip(places, steps, strict=True)]
        )
        lengths = tuple([call.source.lengths[letter] for letter in axes])
        is_inside = all(0 <= at <= n for at, n in zip(pixels, lengths, strict=True))
        if not is_inside or (call.given_spacing is None and pixels != places):
            raise ValueError(f"{self.refusal(value)}; {axes} have {lengths} pixels")
        return pixels


class Crop(Rearrangement):
    """Cut a box out of the spatial axes, in every frame and channel.

    Places are counted from the first pixel. With `spacing` they are in its units, and are rounded
    to the nearest pixel. The origin of an `Image` moves, so that the box stays where it was.

    Returns
    -------
    cropped
        In the input's dtype. Lazy data stays lazy, and an array in memory is copied.

    Examples
    --------
    >>> box = gt.crop(gt.as_image(np.zeros((64, 64)), spacing=0.5), (8, 16), (40, 64))
    >>> box.shape, box.origin
    ((32, 48), (4.0, 8.0))
    """

    name = "crop"
    title = "Crop"
    synonyms = ("roi", "region", "box")
    positional = ("start", "stop")
    outputs = {"cropped": Kind.IMAGE}

    start = optional(Corner(None, "The box's first pixel. By default, the image's.")).shown("from")
    stop = optional(
        Corner(None, "One past the box's last pixel. By default, the image's end.")
    ).shown("up to")

    def picks(self) -> list[Pick]:
        axes = spatial_axes(self.source.axes)
        start = self.start or (0,) * len(axes)
        stop = self.stop or tuple([self.source.lengths[letter] for letter in axes])
        spans = list(map(range, start, stop))
        if not all(spans) and (self.start or self.stop):
            raise ValueError(
                f"stop must lie beyond start along each axis, but in pixels start is {start} and "
                f"stop is {stop}"
            )
        return [Pick.of(self.source, **dict(zip(axes, spans, strict=True)))]


crop = declare(Crop)
