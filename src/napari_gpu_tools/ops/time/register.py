"""Moving an image onto another."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...execution import Series, declare
from ...execution.declaration.inputs import ImageInput
from ...execution.declaration.parameters import REQUIRED
from ...execution.tiling.retries import with_retries
from ._alignment import Matches, align
from ._shifting import Compared, Shifting


class Register(Shifting):
    """Move each frame of an image onto a reference, by a shift.

    The shift is found by phase correlation, and refined to a tenth of a pixel on the part that
    the two have in common. It may be up to half of the image's size. Brightness need not agree, and
    NaN is left out. Along an axis of fewer than four pixels, nothing is moved.

    One reference serves for all frames, or it has one for each. All channels move alike; to move
    one channel onto another, `select` the two.

    Returns
    -------
    image
        float32, or with ``order=0`` the input's dtype, moved by whole pixels.
    shifts
        A pandas table with a row for each frame: a column for each looped axis but the channels,
        then ``shift_z`` ..., which is what was applied, as by `scipy.ndimage.shift`. It is in
        pixels, or in the units of `spacing`. ``correlation`` says how well the detail of the two
        then agrees: near 0, they have nothing in common and the shift means nothing.

    See Also
    --------
    correct_drift : The same along a time-lapse.

    Examples
    --------
    >>> y, x = np.ogrid[:48, :48]
    >>> def spot(row, column):
    ...     return np.exp(-((y - row) ** 2 + (x - column) ** 2) / 18)
    >>> moved, shifts = gt.register(spot(20, 27.5), spot(24, 24))
    >>> shifts.round(1)
       shift_y  shift_x  correlation
    0      4.0     -3.5          1.0
    """

    name = "register"
    title = "Register to a reference"
    synonyms = ("align", "phase correlation", "translation", "shift")
    positional = ("reference",)

    reference = ImageInput(REQUIRED, "The image that stays where it is.", together="C")

    def estimate(self, series: Series) -> NDArray[Any]:
        count = self.positions.frames
        shifts, correlations, done = np.zeros((count, self.source.ndim)), np.zeros(count), 0
        moving, reference = [
            Compared(series, name, self.channel) for name in ("image", "reference")
        ]
        while done < count and self.source.size * self.source.series.frames:
            found = with_retries(partial(self._next_run, moving, reference, done))
            part = slice(done, done + len(found.shifts))
            shifts[part], correlations[part], done = found.shifts, found.correlations, part.stop
            series.progress(done / count)
        return self.for_all_channels(shifts, correlations)

    def _next_run(self, moving: Compared, reference: Compared, done: int) -> Matches:
        run = self.positions.part(done, self.run_length(moving, reference, self.positions.frames))
        return align(moving.at(run), reference.serving(run), self.source.ndim)


register = declare(Register)
