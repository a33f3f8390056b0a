from support.psfs import lopsided_psf

from . import Case

_VALID = {"kernel": lopsided_psf((3, 4)), "shape": "valid"}

CASES = [
    Case("convolve", "3d", {"kernel": lopsided_psf((2, 6, 3)), "mode": "constant", "cval": 9}),
    Case("convolve", "valid", _VALID, "float", (150, 170), (19, 37)),
    Case("convolve", "fft", {"kernel": lopsided_psf((61, 60))}, "float", (700, 750), (5, 7), 1e-6),
]
