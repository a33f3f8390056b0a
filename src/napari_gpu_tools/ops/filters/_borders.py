"""What lies beyond the edge of an image, for filters."""

from collections.abc import Sequence

from ...execution import Box, Operation
from ...execution.declaration.parameters import (
    Choice,
    PixelValue,
)

BORDER_MODES = ("reflect", "nearest", "mirror", "constant", "wrap")  # as numbered in common.h


class BorderedFilter(Operation):
    """A filter that reads `halo` pixels to each side, with SciPy's border modes."""

    mode = Choice(
        "reflect", "How the image continues past its edges, as in SciPy.", BORDER_MODES
    ).shown("past the edge", advanced=True)
    cval = PixelValue(0, "The value past the edges in constant mode.").shown(
        "outside value", advanced=True
    )

    halo: Sequence[int]

    @property
    def mode_number(self) -> int:
        return BORDER_MODES.index(self.mode)

    def region(self, target: Box) -> Box:
        grown, shape = target.grown(self.halo), self.source.shape
        return grown.periodic(shape) if self.mode == "wrap" else grown.clipped(shape)
