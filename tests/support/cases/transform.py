from . import Case

OBLIQUE = [[0.95, 0.05, -0.1, 1.5], [0.1, 0.9, 0.2, -3.2], [0.05, -0.2, 0.97, 2.4], [0, 0, 0, 1]]
TURN = [[0.9, 0.3, -4.2], [-0.3, 0.9, 6.1], [0, 0, 1]]
PLANE = {"shape": (150, 170), "tiny_shape": (19, 37)}

CASES = [
    Case("affine_transform", "linear", {"matrix": OBLIQUE}, tiny_shape=(12, 7, 19)),
    Case("affine_transform", "cubic", {"matrix": TURN, "order": 3, "mode": "grid-wrap"}, **PLANE),
    Case("affine_transform", "nearest", {"matrix": TURN, "order": 0, "mode": "reflect"}, **PLANE),
    Case(
        "affine_transform",
        "aligned",
        {"matrix": [[0.7, 0, -2], [0, -1.3, 30], [0, 0, 1]], "order": 0},
        **PLANE,
    ),
]
