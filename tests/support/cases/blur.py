from . import Case

CASES = [
    Case("gaussian_blur", "3d", {"sigma": (1, 1.5, 2)}),
    Case("gaussian_blur", "1d", {"sigma": 3}, shape=(20_000,), tiny_shape=(300,)),
    Case("gaussian_blur", "wrap", {"sigma": 2, "mode": "wrap"}, "float", (150, 170), (19, 37)),
]
