from . import Case

SLANT = [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]]

CASES = [
    Case("erode", "mask", {"radius": 2}, "mask", (40, 120, 150), (4, 5, 75)),
    Case("erode", "box", {"radius": (1, 2, 9), "footprint": "box"}),
    Case("dilate", "array", {"footprint": SLANT}, "float", (250, 270), (9, 37)),
    Case("opening", "box", {"radius": 3, "footprint": "box"}, "mask", (600, 700), (9, 75)),
    Case("closing", "ball", {"radius": (1, 1, 2)}, shape=(40, 70, 80)),
    Case("top_hat", "ball", {"radius": 9}, shape=(400, 430), tiny_shape=(13, 37)),
    Case("erode_labels", "ball", {}, "labels"),
]
