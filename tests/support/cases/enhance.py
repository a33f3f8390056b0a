from . import SECOND_IMAGE, Case

PLANE = {"shape": (170, 190), "tiny_shape": (7, 19)}

CASES = [
    Case("difference_of_gaussians", "2d", {"low_sigma": (0.5, 0.7)}, **PLANE),
    Case("gaussian_laplace", "2d", {"sigma": (0.6, 1)}, **PLANE),
    Case("gradient_magnitude", "2d", {"sigma": 0.8}, **PLANE),
    Case("invert", "2d", **PLANE),
    Case("flat_field", "2d", {"flat": SECOND_IMAGE, "dark": 0.5}, **PLANE),
    Case("normalize", "2d", {"low": 5}, shape=(250, 270), tiny_shape=(7, 19)),
    Case("subtract_background", "2d", {"radius": (3, 18)}, shape=(250, 470), tiny_shape=(7, 19)),
    Case("variance_filter", "3d", {"radius": (1, 1, 2)}, tiny_shape=(2, 3, 19)),
    Case("variance_filter", "square", **PLANE),
    Case("ridge_filter", "2d", {"sigmas": 0.5}, **PLANE),
]
