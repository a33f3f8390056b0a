"""Shading correction."""

import numpy as np
from numpy.typing import NDArray

from ...engine import DeviceArray, empty, table
from ...execution import Kind, Operation, Tile, Volume, declare
from ...execution.declaration.inputs import ImageInput
from ...execution.declaration.parameters import REQUIRED
from ..statistics._extent import finite_extents
from ._pixelwise import launch_pixelwise


class FlatField(Operation):
    """Correct uneven illumination with an image of an evenly bright sample.

    The result is ``(image - dark) / (flat - dark)``, times the mean of `flat` less that of `dark`,
    so that it keeps its brightness. The means leave out NaN and infinity. A pixel at which `flat`
    is no brighter than `dark` saw no light, and becomes 0.

    One flat image serves for all frames, and may have its own channels. To use a 2D one for each
    plane of a stack, pass ``axes="TYX"``.

    Returns
    -------
    corrected
        float32, in the input's units.

    Examples
    --------
    >>> gt.flat_field(np.array([20, 40]), np.array([110, 310]), dark=10).round().tolist()
    [20.0, 20.0]
    """

    name = "flat_field"
    title = "Flat-field correction"
    menu = "filter"
    synonyms = ("shading", "vignetting", "illumination", "background")
    positional = ("flat", "dark")
    outputs = {"corrected": Kind.IMAGE}
    takes_runs = True
    has_statistics = True

    flat = ImageInput(
        REQUIRED, "An image of an evenly bright sample, taken with the same optics."
    ).shown("even image")
    dark = ImageInput(
        0, "The camera's offset, or an image taken without light.", or_number=True
    ).shown("dark level")

    def statistics(
        self, volume: Volume, flat: Volume, dark: Volume | None = None
    ) -> NDArray[np.float64]:
        """Each frame's mean of `flat` less `dark`."""
        light: NDArray[np.float64] = _means(flat) - (self.dark if dark is None else _means(dark))
        is_lit = np.isfinite(light) & (light > 0)
        if flat.whole.size and not is_lit.all():
            raise ValueError(
                "flat must be brighter than dark on average, but the difference of their means is "
                f"{light[~is_lit][0]:g}"
            )
        return light

    def compute(self, tile: Tile) -> DeviceArray:
        data, flat, dark = tile.data, tile.inputs["flat"], tile.inputs.get("dark")
        result = empty(data.shape)
        launch_pixelwise(
            "filters/flat_field",
            "correct_shading",
            data,
            {"T": data.dtype, "FLAT": flat.dtype, "DARK": (flat if dark is None else dark).dtype},
            source=data,
            flat=flat,
            dark=dark,
            dark_level=self.dark if dark is None else 0,
            means=table(tile.statistics, np.float32),
            target=result,
        )
        return result


def _means(volume: Volume) -> NDArray[np.float64]:
    extents = finite_extents(volume)
    return np.array([extents.at(frame).mean for frame in range(volume.frames)])


flat_field = declare(FlatField)
