from . import Case

CASES = [
    Case("rotate", "zx", {"angle": 25, "plane": "ZX"}),
    Case("rotate", "yx", {"angle": 25}, tiny_shape=(11, 7, 19)),
    Case("rescale", "smoothed", {"factor": (1.6, 0.7, 0.55)}),
    Case("deskew", "coverslip", {"angle": 31.8, "spacing": (0.3, 0.1, 0.1)}),
]
