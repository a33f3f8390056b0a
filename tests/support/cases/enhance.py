from . import SECOND_IMAGE, Case

PLANE = {"shape": (250, 270), "tiny_shape": (7, 19)}

CASES = [
    Case("difference_of_gaussians", "2d", {"low_sigma": (1, 1.5)}, **PLANE),
    Case("gaussian_laplace", "3d", {"sigma": (0.6, 1, 1.5)}, tiny_shape=(3, 4, 19)),
    Case("gradient_magnitude", "2d", {"sigma": 1.5}, **PLANE),
    Case("invert", "2d", **PLANE),
    Case("flat_field", "2d", {"flat": SECOND_IMAGE, "dark": 0.5}, **PLANE),
    Case("normalize", "2d", {"low": 5}, **PLANE),
    Case("subtract_background", "2d", {"radius": (3, 18)}, shape=(250, 470), tiny_shape=(7, 19)),
    Case("variance_filter", "3d", {"radius": (1, 1, 2)}, tiny_shape=(3, 4, 19)),
    Case("ridge_filter", "2d", {"sigmas": (1, 1.5)}, **PLANE),
    Case("ridge_filter", "3d", {"sigmas": 0.5}, shape=(30, 60, 70), tiny_shape=(2, 3, 5)),
]
