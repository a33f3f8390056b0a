"""The number of iterations at which deconvolution stops by itself."""

import numpy as np

from ...execution import Findings, Kind, Layout, Volume, declare
from ._deconvolution import Deconvolution
from ._stopping import best_iterations


class ChooseIterations(Deconvolution):
    """Find how many iterations of Richardson-Lucy restore the most detail before they fit noise.

    It is the number that `richardson_lucy` takes for ``iterations="auto"``. One voxel in eight of
    a sample of the image is hidden, and the number that best predicts those is chosen. The noise
    must be independent from voxel to voxel, as it is before denoising or interpolation; its gain
    and offset need not be known. The choice is repeatable, and does not depend on tiling.

    Returns
    -------
    iterations
        A number, or a NumPy array over the looped axes. It is at most 400, or as many as do the
        same work with `accelerate` or another `back_projector`.

    Examples
    --------
    >>> psf = np.outer(*[[1, 4, 6, 4, 1]] * 2)
    >>> flat = np.random.default_rng(0).poisson(10, (40, 40))
    >>> gt.choose_iterations(flat, psf)
    1
    """

    name = "choose_iterations"
    title = "Choose iterations"
    menu = "measure"
    synonyms = ("deconvolution", "automatic stop")
    positional = ("psf",)
    outputs = {"iterations": Kind.NUMBER}

    def describe(self) -> Layout:
        return self.source.holding(Kind.NUMBER, np.int64)

    def statistics(self, volume: Volume) -> int:
        return best_iterations(volume, self._psf, self._settings(volume), self._most_chosen)

    def report(self, findings: Findings) -> dict[str, list[int]]:
        return {"iterations": [findings.statistics]}


choose_iterations = declare(ChooseIterations)
