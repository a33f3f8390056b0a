"""No peer makes or prepares a PSF, so these rows stand alone."""

import numpy as np

from . import Workload

OPTICS = {"spacing": (0.2, 0.1, 0.1), "wavelength": 0.52, "na": 1.2, "refractive_index": 1.33}


def bead():
    z, y, x = np.ogrid[-28:36, -30:34, -35:29]
    return (1000 * np.exp(-(z**2) / 50 - (y**2 + x**2) / 12) + 100).astype(np.float32)


def check_psf(_, psf):
    assert abs(psf.sum() - 1) < 1e-5
    assert np.unravel_index(psf.argmax(), psf.shape) == tuple(n // 2 for n in psf.shape)


WORKLOADS = [
    Workload(
        "theoretical PSF, widefield, 64³",
        bead,
        {"ours": lambda gt, like: gt.theoretical_psf(shape=like.shape, **OPTICS)},
        check_psf,
    ),
    Workload("prepare PSF, 64³", bead, {"ours": lambda gt, bead: gt.prepare_psf(bead)}, check_psf),
]
