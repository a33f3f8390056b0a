"""What deconvolving an image and choosing its iterations share."""

import math
from functools import cached_property
from itertools import count

from ...engine import build_meanwhile
from ...engine.fft.grid import unit_for
from ...engine.fft.transform import fft_program
from ...execution import Operation, Volume
from ...execution.declaration.parameters import REQUIRED, Choice, Flag, Number
from ..statistics._extent import finite_extent
from ._blur import Psf, PsfInput
from ._richardson_lucy_solver import Settings

_LEAST_START = 1e-4  # of the peak, so that the first model is well above rounding noise
_MOST_PLAIN_ITERATIONS = 400  # that are chosen automatically; tiles must overlap for as many
_UNMATCHED_SPEED = 10  # about how many plain iterations one does the work of


class Deconvolution(Operation):
    is_slow = True
    uses_spacing = True
    has_statistics = True

    psf = PsfInput(
        REQUIRED,
        "The image of one point, at the image's voxel size. It may have a C axis, with one for "
        "each channel.",
    ).shown("PSF")
    accelerate = Flag(
        False, "Extrapolate each step, so that about 25 iterations do the work of 100."
    ).shown(advanced=True)
    background = Number(
        0,
        "A constant level in the image, such as the camera's offset. The result is without it.",
        minimum=0,
        usual=(0, 1000),
    ).shown("camera offset")
    tv = Number(
        0,
        "The weight of total-variation smoothing, which damps noise and keeps edges. Try 0.002.",
        minimum=0,
        maximum=0.1,
        usual=(0, 0.02),
    ).shown("smoothing", advanced=True)
    back_projector = Choice(
        "matched",
        "What carries the misfit back to the estimate. 'matched' is the mirrored PSF. "
        "'wiener-butterworth' needs a third of the iterations or fewer, but soon overshoots.",
        ("matched", "wiener-butterworth"),
    ).shown(
        "method",
        advanced=True,
        words={"matched": "classic", "wiener-butterworth": "fast (Wiener-Butterworth)"},
    )

    def prepare(self) -> None:
        self._psf = Psf(self.psf, self.back_projector != "matched")

    @cached_property
    def _most_chosen(self) -> int:
        return next(n for n in count(1) if self._as_plain(n) >= _MOST_PLAIN_ITERATIONS)

    def _as_plain(self, iterations: int) -> float:
        """How many plain iterations these do the work of."""
        plain = max(iterations, iterations**2 / 6 if self.accelerate else 0)
        return plain if self._psf.boost is None else plain * _UNMATCHED_SPEED

    def _settings(self, volume: Volume) -> Settings:
        build_meanwhile(fft_program)
        extent = finite_extent(volume)
        if extent.count < volume.whole.size:
            raise ValueError(
                "image must be finite to be deconvolved, but it holds NaN or infinity. Replace "
                "those pixels first, for example with numpy.nan_to_num."
            )
        peak = max(extent.high, 0)
        mean = extent.mean if math.isfinite(extent.mean) else peak  # its sum can overflow
        start = max(mean - self.background, _LEAST_START * peak)
        options = (self.background, self.accelerate, self.tv, self.spacing)
        return Settings(unit_for(peak), start, *options)
