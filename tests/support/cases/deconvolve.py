import numpy as np

from support.psfs import gaussian_psf

from . import Case

_PSF = gaussian_psf((0.8, 0.6), (5, 3))
_HOLLOW = np.array([[1, 2, 1], [2, 0, 3], [1, 1, 1]])


def _case(variant, psf, iterations, tolerance, shape=(330, 350), tiny_shape=(9, 13), **options):
    values = {"psf": psf, "iterations": iterations, **options}
    return Case("richardson_lucy", variant, values, "intensity", shape, tiny_shape, tolerance)


CASES = [
    _case("3d", gaussian_psf((0.5, 0.5, 0.6), (3, 3, 3)), 1, 0.01, (12, 110, 120), (3, 5, 7)),
    _case("accelerated", _PSF, 2, 0.03, accelerate=True, tv=0.002, background=50),
    _case("zero-edges", _HOLLOW, 1, 0.01, edges="zero", callback=lambda *_: False),
    _case("unmatched", _PSF, 3, 0.01, back_projector="wiener-butterworth"),
    Case(
        "choose_iterations",
        "flat-psf",
        {"psf": np.ones((1, 1))},
        shape=(800, 800),
        tiny_shape=(3, 5),
    ),
]
