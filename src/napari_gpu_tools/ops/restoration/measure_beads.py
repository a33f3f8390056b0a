"""The resolution of a microscope, from an image of beads."""

import numpy as np

from ...execution import Findings, Kind, Layout, Operation, Rows, Volume, declare
from ._bead_field import BeadField, find_beads
from ._psf import bead_background, bead_image, check_bead_image


class MeasureBeads(Operation):
    """Find the beads in an image, and measure each one's full width at half maximum (FWHM).

    It serves for a point spread function too, which is one bead. A bead is found if it stands
    well out of the noise and has a tenth of the brightest one's height. It is usable if it is
    whole, lies 2.5 widths from any other, and is within 25 % of the usual width along each axis.
    The image has at most 67 million voxels and 2000 beads.

    Returns
    -------
    beads
        A table with a row for each, brightest first: ``label``, ``centroid_z`` and so on,
        ``fwhm_z`` and so on, and ``usable``, which marks those that `prepare_psf` averages.
        Lengths are in pixels, or in the units of `spacing`. A width is NaN where the image ends
        before the bead has fallen to half.

    Examples
    --------
    >>> gt.measure_beads([0, 0, 0, 2, 4, 2, 0, 0, 0], spacing=0.1)
       label  centroid_x  fwhm_x  usable
    0      1         0.4     0.2    True
    """

    name = "measure_beads"
    title = "Measure beads"
    menu = "measure"
    synonyms = ("FWHM", "resolution", "PSF", "point spread function")
    takes = "measured"
    outputs = {"beads": Kind.TABLE}
    has_statistics = uses_spacing = True

    background = bead_background()

    def prepare(self) -> None:
        check_bead_image(self.source)

    def describe(self) -> Layout:
        return self.source.holding(Kind.TABLE, self.source.dtype)

    def statistics(self, volume: Volume) -> Rows:
        return self._rows(find_beads(bead_image(volume), self.background))

    def report(self, findings: Findings) -> dict[str, Rows]:
        none = np.empty((0, self.source.ndim))
        nothing = BeadField(none, 0, none, none, none[:, 0], np.empty(0, bool))
        return {"beads": findings.statistics or self._rows(nothing)}

    def _rows(self, field: BeadField) -> Rows:
        lengths = {
            f"{name}_{letter}": pixels[:, axis] * self.spacing[axis]
            for name, pixels in (("centroid", field.centres), ("fwhm", field.widths))
            for axis, letter in enumerate(self.source.axes.lower())
        }
        is_own_spacing = self.given_spacing == self.source.spacing
        unit = "px" if self.given_spacing is None else self.source.unit if is_own_spacing else None
        labels = np.arange(1, len(field.centres) + 1, dtype=np.int64)
        columns = {"label": labels, **lengths, "usable": field.is_usable}
        return Rows(columns, dict.fromkeys(lengths, unit or ""))


measure_beads = declare(MeasureBeads)
