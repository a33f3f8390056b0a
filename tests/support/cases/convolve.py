from support.psfs import lopsided_psf

from . import Case

CASES = [
    Case("convolve", "3d", {"kernel": lopsided_psf((2, 6, 3)), "mode": "constant", "cval": 9}),
    Case(
        "convolve",
        "valid",
        {"kernel": lopsided_psf((3, 4)), "shape": "valid"},
        "float",
        (150, 170),
        (19, 37),
    ),
    Case(
        "convolve",
        "fft",
        {"kernel": lopsided_psf((41, 40))},
        "intensity",
        (800, 850),
        (9, 13),
        1e-6,
    ),
]
