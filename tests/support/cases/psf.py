from . import Case

_OPTICS = {"spacing": (0.1, 0.1), "wavelength": 0.52, "na": 1.2, "refractive_index": 1.33}
_CONFOCAL = {"kind": "confocal", "pinhole": 0.5, "na": 0.6, "image_shape": (5, 5)}

CASES = [
    Case("theoretical_psf", "plane", _OPTICS, shape=(1, 1), tiny_shape=(1, 1)),
    Case("theoretical_psf", "confocal", _OPTICS | _CONFOCAL, shape=(1, 1), tiny_shape=(1, 1)),
    # Over no background nothing is trimmed, so every frame's result has the same shape.
    Case("prepare_psf", "untrimmed", {"background": 0}, shape=(151, 171), tiny_shape=(9, 13)),
    Case("measure_beads", "one", {"background": 0}, shape=(151, 171), tiny_shape=(9, 13)),
]
